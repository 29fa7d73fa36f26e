//! The rasteriser stage: from a mesh and a scene to a visibility buffer.

use glam::UVec2;
use wgpu::BufferUsages;

use super::Scene;
use super::mesh::GpuMesh;
use super::view::ViewParams;
use crate::gpu::{Dispatch, Gpu, Kernel, Shader, Uniform, shader};

pub(super) const RASTERISE: Shader = shader!("common/view" "common/mesh" => "render/rasterise");

/// The kernel for one view or for a batch. It binds the views, a mesh's corners, and words that are clear.
pub(crate) fn kernel(gpu: &Gpu, is_for_batches: bool) -> Kernel {
    Kernel::new(gpu, RASTERISE, if is_for_batches { "rasterise_batch" } else { "rasterise" })
}

/// The nearest triangle at each pixel, and the view that it was drawn for.
pub(crate) struct Visibility {
    pub view: Uniform<ViewParams>,
    pub words: wgpu::Buffer,
    rasterise: Dispatch,
}

impl Visibility {
    /// A buffer in which to draw `mesh` in up to so many pixels.
    pub fn new(gpu: &Gpu, mesh: &GpuMesh, pixels: u32) -> Self {
        let view = Uniform::new(gpu);
        let words = gpu.buffer(4 * pixels as usize, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let rasterise = kernel(gpu, false).bind(&[view.binding(), mesh.corners.binding(), words.as_entire_binding()]);
        Self { view, words, rasterise }
    }

    pub fn draw(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, mesh: &GpuMesh, scene: &Scene) {
        let view = ViewParams::new(scene, &mesh.extent);
        self.view.write(gpu, &view);
        encoder.clear_buffer(&self.words, 0, None);
        self.rasterise.record(encoder, threads(&[view]));
    }
}

/// The grid for each of these views. A workgroup takes 64 triangles in one lane.
pub(crate) fn threads(views: &[ViewParams]) -> UVec2 {
    let of = |view: &ViewParams| Kernel::row_of(view.triangle_count) * UVec2::new(1, view.lanes);
    views.iter().map(of).fold(UVec2::ZERO, UVec2::max)
}
