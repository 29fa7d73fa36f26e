//! A mesh on the device, laid out as `shaders/common/mesh.wgsl` reads it.

use glam::DVec3;

use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};

/// Texels that hold one triangle.
pub(crate) const TRIANGLE_TEXELS: u32 = 6;
pub(crate) const TRIANGLES_PER_ROW: u32 = 256;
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
        Self { corners: Texture::packed_from(gpu, ROW_TEXELS, &whole_rows(mesh)), extent: Extent::of(mesh) }
    }

    /// Replaces the shape by one with as many triangles.
    pub fn update(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.corners.write(gpu, ROW_TEXELS, &whole_rows(mesh));
        self.extent = Extent::of(mesh);
    }
}

fn whole_rows(mesh: &Mesh) -> Vec<[u32; 4]> {
    let mut texels: Vec<_> = triangle_texels(mesh).collect();
    texels.resize(texels.len().next_multiple_of(ROW_TEXELS as usize), [0; 4]);
    texels
}

/// Each corner's position, then each corner's texture coordinates and normal. The normal's x and y share a word.
fn triangle_texels(mesh: &Mesh) -> impl Iterator<Item = [u32; 4]> {
    let position = |vertex: u32| bytemuck::cast(mesh.positions[vertex as usize].extend(0.0));
    let rest = |vertex: u32| {
        let (uv, normal) = (mesh.uvs[vertex as usize], mesh.normals[vertex as usize].normalize_or_zero());
        let [x, y, z] = (normal * f32::from(i16::MAX)).to_array().map(|part| u32::from(part as i16 as u16));
        [uv.x.to_bits(), uv.y.to_bits(), x | y << 16, z << 16]
    };
    mesh.triangles.iter().flat_map(move |corners| [corners.map(position), corners.map(rest)].into_iter().flatten())
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_match_wgsl() {
        let in_shader = crate::gpu::reflect::constant(crate::render::raster::RASTERISE, "TRIANGLES_PER_ROW");
        assert_eq!(in_shader, super::TRIANGLES_PER_ROW);
    }
}
