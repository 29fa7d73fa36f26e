//! A mesh on the device, laid out as `shaders/mesh.wgsl` reads it.

use glam::{DVec3, UVec2};

use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};

const TRIANGLES_PER_ROW: u32 = 256;
const ROW_TEXELS: u32 = 6 * TRIANGLES_PER_ROW;

pub(crate) struct GpuMesh {
    pub corners: Texture,
    pub triangle_count: u32,
    /// The mean of the vertices, in head axes.
    pub centroid: DVec3,
    /// No vertex is further than this from the centroid.
    pub radius: f64,
    pub longest_edge: f64,
}

impl GpuMesh {
    pub fn new(gpu: &Gpu, mesh: &Mesh) -> Self {
        let triangle_count = mesh.triangles.len() as u32;
        let corners = Texture::vector(gpu, UVec2::new(ROW_TEXELS, triangle_count.div_ceil(TRIANGLES_PER_ROW)));
        let mut uploaded = Self { corners, triangle_count, centroid: DVec3::ZERO, radius: 0.0, longest_edge: 0.0 };
        uploaded.update(gpu, mesh);
        uploaded
    }

    /// Replaces the shape by one with as many triangles.
    pub fn update(&mut self, gpu: &Gpu, mesh: &Mesh) {
        let mut texels = Vec::with_capacity(6 * mesh.triangles.len().next_multiple_of(TRIANGLES_PER_ROW as usize));
        let mut longest_edge = 0.0_f32;
        for triangle in &mesh.triangles {
            let corners = triangle.map(|index| index as usize);
            texels.extend(corners.map(|i| mesh.positions[i].extend(mesh.uvs[i].x).to_array()));
            texels.extend(corners.map(|i| mesh.normals[i].extend(mesh.uvs[i].y).to_array()));
            let [a, b, c] = corners.map(|i| mesh.positions[i]);
            longest_edge = longest_edge.max(a.distance(b)).max(b.distance(c)).max(c.distance(a));
        }
        texels.resize(texels.len().next_multiple_of(ROW_TEXELS as usize), [0.0; 4]);
        self.corners.write(gpu, ROW_TEXELS, &texels);

        let positions = || mesh.positions.iter().map(|position| position.as_dvec3());
        self.centroid = positions().sum::<DVec3>() / mesh.positions.len() as f64;
        self.radius = positions().map(|position| position.distance(self.centroid)).fold(0.0, f64::max);
        self.longest_edge = f64::from(longest_edge);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_match_wgsl() {
        let in_shader = crate::gpu::reflect::constant(crate::render::raster::RASTERISE, "TRIANGLES_PER_ROW");
        assert_eq!(in_shader, super::TRIANGLES_PER_ROW);
    }
}
