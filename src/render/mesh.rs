//! A mesh on the device, laid out as `shaders/common/mesh.wgsl` reads it.

use glam::{DVec3, UVec2};

use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};

/// Texels that hold one triangle.
pub(crate) const TRIANGLE_TEXELS: u32 = 6;
const TRIANGLES_PER_ROW: u32 = 256;
const ROW_TEXELS: u32 = TRIANGLE_TEXELS * TRIANGLES_PER_ROW;

/// What a view needs to know of a mesh.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub triangle_count: u32,
    /// The mean of the vertices, in head axes.
    pub centroid: DVec3,
    /// No vertex is further than this from the centroid.
    pub radius: f64,
    pub longest_edge: f64,
}

impl Extent {
    pub fn of(mesh: &Mesh) -> Self {
        let positions = || mesh.positions.iter().map(|position| position.as_dvec3());
        let centroid = positions().sum::<DVec3>() / mesh.positions.len() as f64;
        let corners = mesh.triangles.iter().map(|triangle| triangle.map(|index| mesh.positions[index as usize]));
        let edges = corners.map(|[a, b, c]| a.distance(b).max(b.distance(c)).max(c.distance(a)));
        Self {
            triangle_count: mesh.triangles.len() as u32,
            centroid,
            radius: positions().map(|position| position.distance(centroid)).fold(0.0, f64::max),
            longest_edge: edges.fold(0.0, f32::max).into(),
        }
    }
}

pub(crate) struct GpuMesh {
    pub corners: Texture,
    pub extent: Extent,
}

impl GpuMesh {
    pub fn new(gpu: &Gpu, mesh: &Mesh) -> Self {
        let texels = corner_texels(mesh);
        let corners = Texture::vector(gpu, UVec2::new(ROW_TEXELS, texels.len() as u32 / ROW_TEXELS));
        corners.write(gpu, ROW_TEXELS, &texels);
        Self { corners, extent: Extent::of(mesh) }
    }

    /// Replaces the shape by one with as many triangles.
    pub fn update(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.corners.write(gpu, ROW_TEXELS, &corner_texels(mesh));
        self.extent = Extent::of(mesh);
    }
}

fn corner_texels(mesh: &Mesh) -> Vec<[f32; 4]> {
    let length = (TRIANGLE_TEXELS as usize * mesh.triangles.len()).next_multiple_of(ROW_TEXELS as usize);
    let mut texels = Vec::with_capacity(length);
    for triangle in &mesh.triangles {
        let corners = triangle.map(|index| index as usize);
        texels.extend(corners.map(|i| mesh.positions[i].extend(mesh.uvs[i].x).to_array()));
        texels.extend(corners.map(|i| mesh.normals[i].extend(mesh.uvs[i].y).to_array()));
    }
    texels.resize(length, [0.0; 4]);
    texels
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_match_wgsl() {
        let in_shader = crate::gpu::reflect::constant(crate::render::raster::RASTERISE, "TRIANGLES_PER_ROW");
        assert_eq!(in_shader, super::TRIANGLES_PER_ROW);
    }
}
