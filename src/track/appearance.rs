//! A tracked face on the device: its mesh, and the maps of what has been learned about its skin.

use glam::{DVec2, UVec2};

use super::kernels::Kernels;
use crate::face::{MEAN_ALBEDO, Mesh};
use crate::gpu::{Dispatch, Gpu, Texture};
use crate::render::Scene;
use crate::render::mesh::GpuMesh;
use crate::{Camera, Light, Pose};

/// Texels across each map.
pub(super) const MAP_SIZE: UVec2 = UVec2::splat(104);

pub(super) struct Appearance {
    pub mesh: GpuMesh,
    /// In head axes, for each texel.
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
        // The mesh is drawn once in its texture coordinates, beyond the near plane, to find each texel's triangle.
        let flat = Mesh { positions: mesh.uvs.iter().map(|uv| 2.0 * uv.extend(1.0)).collect(), ..mesh.clone() };
        let flat = GpuMesh::new(gpu, &flat);
        let chart = kernels.rasteriser.target(gpu, &flat, MAP_SIZE);
        let camera = Camera { size: MAP_SIZE, focal: MAP_SIZE.as_dvec2(), centre: DVec2::splat(-0.5) };
        let mut encoder = gpu.encoder();
        chart.draw(gpu, &mut encoder, &flat, &Scene { camera, pose: Pose::default(), light: Light::default() });

        let mesh = GpuMesh::new(gpu, mesh);
        let [positions, normals, first, second] = [(); 4].map(|()| Texture::vector(gpu, MAP_SIZE));
        let unwrap = kernels.unwrap.bind(&[
            chart.view.binding(),
            chart.words.as_entire_binding(),
            mesh.corners.binding(),
            positions.binding(),
            normals.binding(),
        ]);
        unwrap.record(&mut encoder, MAP_SIZE);
        let unseen = [MEAN_ALBEDO, MEAN_ALBEDO, 0.0, 0.0];
        first.write(gpu, MAP_SIZE.x, &vec![unseen; MAP_SIZE.element_product() as usize]);
        gpu.submit(encoder);
        Self { mesh, positions, normals, albedos: [first, second], current: 0, unwrap }
    }

    /// Moves the vertices. What has been learned moves with them.
    pub fn reshape(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.mesh.update(gpu, mesh);
        let mut encoder = gpu.encoder();
        self.unwrap.record(&mut encoder, MAP_SIZE);
        gpu.submit(encoder);
    }
}
