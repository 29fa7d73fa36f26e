//! A tracked face on the device: its mesh, and the maps of what has been learned about its skin.

use glam::{DVec2, UVec2, Vec3};

use super::kernels::Kernels;
use super::tune::tune;
use crate::face::Mesh;
use crate::gpu::{Dispatch, Gpu, Texture};
use crate::render::Scene;
use crate::render::mesh::GpuMesh;
use crate::{Camera, Light, Pose};

/// Texels across each map.
pub(super) fn map_size() -> UVec2 {
    UVec2::splat(tune!(MAP, 104.0) as u32)
}

pub(super) struct Appearance {
    pub mesh: GpuMesh,
    pub positions: Texture,
    pub normals: Texture,
    /// Learning reads one and writes the other.
    pub albedos: [Texture; 2],
    pub current: usize,
    unwrap: Dispatch,
}

impl Appearance {
    /// A face of this shape, of which nothing has been seen.
    pub fn new(kernels: &Kernels, mesh: &Mesh) -> Self {
        let gpu = &kernels.gpu;
        let flat = Mesh {
            positions: mesh.uvs.iter().map(|uv| uv.extend(2.0) * Vec3::new(2.0, 2.0, 1.0)).collect(),
            ..mesh.clone()
        };
        let flat = GpuMesh::new(gpu, &flat);
        let chart = kernels.rasteriser.target(gpu, &flat, map_size());
        let camera = Camera { size: map_size(), focal: map_size().as_dvec2(), centre: DVec2::splat(-0.5) };
        let mut encoder = gpu.encoder();
        chart.draw(gpu, &mut encoder, &flat, &Scene { camera, pose: Pose::default(), light: Light::default() });

        let mesh = GpuMesh::new(gpu, mesh);
        let [positions, normals, first, second] = [(); 4].map(|()| Texture::vector(gpu, map_size()));
        let unwrap = kernels.unwrap.bind(&[
            chart.view.binding(),
            chart.words.as_entire_binding(),
            mesh.corners.binding(),
            positions.binding(),
            normals.binding(),
        ]);
        unwrap.record(&mut encoder, map_size());
        let unseen = [crate::face::MEAN_ALBEDO, crate::face::MEAN_ALBEDO, 0.0, 0.0];
        first.write(gpu, map_size().x, &vec![unseen; map_size().element_product() as usize]);
        gpu.submit(encoder);
        Self { mesh, positions, normals, albedos: [first, second], current: 0, unwrap }
    }

    /// Moves the vertices. What has been learned moves with them.
    pub fn reshape(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.mesh.update(gpu, mesh);
        let mut encoder = gpu.encoder();
        self.unwrap.record(&mut encoder, map_size());
        gpu.submit(encoder);
    }
}
