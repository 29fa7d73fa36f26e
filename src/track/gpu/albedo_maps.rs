//! A tracked face on the device: its mesh, and the maps of what has been learned about its skin.

use glam::UVec2;

use crate::face::{MEAN_ALBEDO, Mesh};
use crate::gpu::{Dispatch, Gpu, GpuError, Output, Uniform};
use crate::render::Scene;
use crate::render::mesh::{GpuMesh, TRIANGLE_TEXELS};
use crate::render::raster;
use crate::render::uv_space::laid_flat;
use crate::render::view::{BATCH, ViewParams};
use crate::track::gpu::atlas::{DrawJob, MAP_SIDE, Slot, corner_of};
use crate::track::gpu::batcher::Batcher;
use crate::track::linearise::cell::SIDE;

const MAP_SIZE: UVec2 = UVec2::splat(MAP_SIDE);
const MAP_TEXELS: usize = (MAP_SIDE * MAP_SIDE) as usize;

pub struct AlbedoMaps {
    pub slot: Slot,
    slot_uniform: Uniform<[u32; 4]>,
    mesh: GpuMesh,
    /// Which of the atlas's two albedo textures holds the latest.
    pub current: usize,
    unwrap: Dispatch,
}

impl AlbedoMaps {
    /// A face of this shape, of which nothing has been seen.
    pub fn new(batcher: &Batcher, mesh: &Mesh) -> Self {
        let (flat, scene) = laid_flat(mesh, MAP_SIDE);
        let gpu = &batcher.gpu;
        let (flat, mesh) = (GpuMesh::new(gpu, &flat), GpuMesh::new(gpu, mesh));
        let slot = batcher.slot(mesh.corners.size());
        let (atlas, slot_uniform, chart) = (&slot.atlas, Uniform::new(gpu), Uniform::<[ViewParams; BATCH]>::new(gpu));
        slot_uniform.write(gpu, &[slot.index; 4]);
        let views = [ViewParams::new(&scene, &flat.extent)];
        chart.write_start(gpu, &views);
        let words = gpu.buffer(4 * MAP_TEXELS, wgpu::BufferUsages::STORAGE);
        let mut encoder = gpu.encoder();
        let rasterise =
            atlas.kernels.rasterise.bind(&[chart.binding(), flat.corners.binding(), words.as_entire_binding()]);
        rasterise.record(&mut encoder, raster::threads(&views));

        let unwrap = atlas.kernels.unwrap.bind(&[
            chart.binding(),
            words.as_entire_binding(),
            mesh.corners.binding(),
            atlas.surface.binding(),
            slot_uniform.binding(),
        ]);
        let unseen = vec![[MEAN_ALBEDO, MEAN_ALBEDO, 0.0, 0.0]; MAP_TEXELS];
        atlas.albedos[0].write_at(gpu, corner_of(slot.index, MAP_SIDE), MAP_SIDE, &unseen);
        let maps = Self { slot, slot_uniform, mesh, current: 0, unwrap };
        maps.take_shape(gpu, encoder);
        maps
    }

    /// Moves the vertices. What has been learned moves with them.
    pub fn reshape(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.mesh.update(gpu, mesh);
        self.take_shape(gpu, gpu.encoder());
    }

    fn take_shape(&self, gpu: &Gpu, mut encoder: wgpu::CommandEncoder) {
        let corner = self.mesh.corners.size() * UVec2::new(0, self.slot.index);
        self.mesh.corners.copy_to(&mut encoder, &self.slot.atlas.corners, corner);
        self.unwrap.record(&mut encoder, MAP_SIZE);
        gpu.submit(encoder);
    }

    /// The work of drawing the face, as it is now known, on one of its G-buffers.
    pub fn drawing(&self, scene: &Scene, gbuffer: u32) -> DrawJob {
        let mut view = ViewParams::new(scene, &self.mesh.extent);
        view.first_triangle = self.slot.index * self.mesh.corners.size().element_product() / TRIANGLE_TEXELS;
        view.lanes = view.lanes.max(self.slot.atlas.kernels.split.lanes);
        view.first_word = gbuffer * SIDE * SIDE;
        DrawJob { view, width: scene.camera.size.x, albedo: self.current }
    }

    /// The lasting albedo, read back from the device.
    pub fn albedo(&self, gpu: &Gpu) -> Result<image::Rgb32FImage, GpuError> {
        let (atlas, output, mut encoder) = (&self.slot.atlas, Output::<f32>::new(gpu, MAP_TEXELS), gpu.encoder());
        let resources = [atlas.albedos[self.current].binding(), output.binding(), self.slot_uniform.binding()];
        atlas.kernels.read_albedo().bind(&resources).record(&mut encoder, MAP_SIZE);
        output.finish(gpu, encoder, |texels| {
            image::Rgb32FImage::from_fn(MAP_SIDE, MAP_SIDE, |x, y| [texels[(y * MAP_SIDE + x) as usize]; 3].into())
        })
    }
}
