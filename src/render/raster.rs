//! The rasteriser stage: from a mesh and a scene to a visibility buffer.

use glam::UVec2;
use wgpu::BufferUsages;

use super::Scene;
use super::mesh::GpuMesh;
use super::view::{BATCH, View};
use crate::gpu::{Dispatch, Gpu, Kernel, Shader, Texture, Uniform, shader};

pub(super) const RASTERISE: Shader = shader!("view" "mesh" => "rasterise");

/// The kernel for one view or for a batch. It binds the views, a mesh's corners, and words that are clear.
pub(crate) fn kernel(gpu: &Gpu, is_for_batches: bool) -> Kernel {
    Kernel::new(gpu, RASTERISE, if is_for_batches { "rasterise_batch" } else { "rasterise" })
}

/// The compiled rasteriser.
#[derive(Clone)]
pub(crate) struct Rasteriser(Kernel);

impl Rasteriser {
    pub fn new(gpu: &Gpu) -> Self {
        Self(kernel(gpu, false))
    }

    /// A buffer in which to draw `mesh` at `size` pixels.
    pub fn target(&self, gpu: &Gpu, mesh: &GpuMesh, size: UVec2) -> Visibility {
        let view = Uniform::new(gpu);
        let words = gpu.buffer(4 * size.element_product() as usize, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let rasterise = self.0.bind(&[view.binding(), mesh.corners.binding(), words.as_entire_binding()]);
        Visibility { view, words, rasterise }
    }
}

/// The nearest triangle at each pixel, and the view that it was drawn for.
pub(crate) struct Visibility {
    pub view: Uniform<View>,
    pub words: wgpu::Buffer,
    rasterise: Dispatch,
}

impl Visibility {
    pub fn draw(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, mesh: &GpuMesh, scene: &Scene) {
        let view = View::new(scene, &mesh.extent);
        self.view.write(gpu, &view);
        encoder.clear_buffer(&self.words, 0, None);
        self.rasterise.record(encoder, threads(&[view]));
    }
}

/// The rasteriser, compiled for many views of many meshes in one dispatch.
pub(crate) struct BatchRasteriser(Kernel);

impl BatchRasteriser {
    pub fn new(gpu: &Gpu) -> Self {
        Self(kernel(gpu, true))
    }

    /// Records the drawing of `views`, which `uniform` holds, into `words`, which must be clear.
    pub fn draw(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        views: &[View],
        uniform: &Uniform<[View; BATCH]>,
        corners: &Texture,
        words: &wgpu::Buffer,
    ) {
        let rasterise = self.0.bind(&[uniform.binding(), corners.binding(), words.as_entire_binding()]);
        rasterise.record_layers(encoder, threads(views), views.len() as u32);
    }
}

/// The grid for each of these views. A workgroup takes 64 triangles in one lane.
pub(crate) fn threads(views: &[View]) -> UVec2 {
    let of = |view: &View| Kernel::row_of(view.triangle_count) * UVec2::new(1, view.lanes);
    views.iter().map(of).fold(UVec2::ZERO, UVec2::max)
}
