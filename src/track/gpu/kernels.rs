//! The tracker's compiled shaders and their parameters.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec3};

use crate::gpu::{Gpu, Kernel, Shader, shader};
use crate::render::raster;
use crate::render::view::{Harmonics, Pinhole};
use crate::track::linearise::patch::PatchParams;

const PREDICT: Shader = shader!("common/view" "track/atlas" "track/gbuffer" "common/mesh" "common/bilinear_model" "common/shading" => "track/predict");
const DOWNSAMPLE: Shader = shader!("common/view" "track/atlas" "track/gbuffer" => "track/downsample");
const ACCUMULATE: Shader = shader!("common/view" "track/atlas" "track/gbuffer" "common/bilinear_model" "common/shading" "track/patch" => "track/accumulate");
const UNWRAP: Shader = shader!("common/view" "track/atlas" "track/gbuffer" "common/mesh" => "track/unwrap");
const UPDATE_ALBEDO: Shader = shader!("common/view" "track/atlas" "track/gbuffer" "common/bilinear_model" "common/shading" "track/patch" => "track/update_albedo");
const READ_ALBEDO: Shader = shader!("common/view" "track/atlas" => "track/read_albedo");

/// How a face's pixels are shared among threads. It does not change the results.
#[derive(Clone, Copy)]
pub struct Split {
    /// The threads that share a column of a window or of a map, and the rows of a triangle.
    pub rows: u32,
    pub lanes: u32,
}

impl Split {
    /// Few threads with long loops, since a software adapter pays to set up each workgroup.
    pub const NARROW: Self = Self { rows: 8, lanes: 1 };
    /// A thread for each pair of pixels, since a GPU has thousands to spare.
    pub const WIDE: Self = Self { rows: 56, lanes: 4 };

    pub fn for_adapter(gpu: &Gpu) -> Self {
        if gpu.adapter().is_software() { Self::NARROW } else { Self::WIDE }
    }
}

pub struct Kernels {
    pub gpu: Gpu,
    /// Whether they serve several faces in a dispatch.
    pub are_shared: bool,
    pub split: Split,
    pub rasterise: Kernel,
    pub predict: Kernel,
    pub downsample: Kernel,
    pub accumulate: Kernel,
    pub unwrap: Kernel,
    pub update_albedo: Kernel,
}

fn compile(gpu: &Gpu, shader: Shader, are_shared: bool) -> Kernel {
    Kernel::specialised(gpu, shader, shader.name, &[("SHARED", are_shared.into())])
}

impl Kernels {
    pub fn new(gpu: &Gpu, are_shared: bool, split: Split) -> Self {
        let [predict, downsample, accumulate, unwrap, update_albedo] =
            [PREDICT, DOWNSAMPLE, ACCUMULATE, UNWRAP, UPDATE_ALBEDO].map(|shader| compile(gpu, shader, are_shared));
        let rasterise = raster::kernel(gpu, are_shared);
        Self { gpu: gpu.clone(), are_shared, split, rasterise, predict, downsample, accumulate, unwrap, update_albedo }
    }

    /// Compiled when first needed, since tracking does without it.
    pub fn read_albedo(&self) -> Kernel {
        compile(&self.gpu, READ_ALBEDO, self.are_shared)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct AccumulateParams {
    pub head_from_drawn: [f32; 16],
    pub tried_from_head: [f32; 16],
    pub window: Pinhole,
    pub light: Harmonics,
    pub frame_patch: PatchParams,
    pub pivot: Vec3,
    pub side: u32,
    pub cells: UVec2,
    pub first_cell: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct UpdateParams {
    pub camera_from_head: [f32; 16],
    pub drawn_from_head: [f32; 16],
    pub window: Pinhole,
    pub light: Harmonics,
    pub frame_patch: PatchParams,
    pub rates: Rates,
    pub padding: u32,
    pub last_pixel: Vec2,
    pub end_padding: [u32; 2],
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Rates {
    /// The weight of a perfect sample in the lasting albedo, on skin that is new and on skin that is known.
    pub new_skin: f32,
    pub known_skin: f32,
    /// The frame's share of the recent albedo.
    pub recent: f32,
}

impl Rates {
    pub const FIRST_FRAME: Self = Self { new_skin: 0.7, known_skin: 0.7, recent: 1.0 };

    pub fn recent_only(self) -> Self {
        Self { new_skin: 0.0, known_skin: 0.0, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::reflect::{assert_same_layout, constant, validate};
    use crate::track::gpu::atlas;
    use crate::track::linearise::cell::{self, CellSums, DetailSums};
    use crate::track::linearise::patch;

    #[test]
    fn shaders_are_valid_and_layouts_match() {
        for shader in [PREDICT, DOWNSAMPLE, UNWRAP, READ_ALBEDO] {
            assert_eq!(validate(shader).entry_points[0].name, shader.name);
        }
        assert_same_layout!(ACCUMULATE, PatchParams { camera, last, gbuffer });
        assert_same_layout!(
            ACCUMULATE,
            AccumulateParams {
                head_from_drawn,
                tried_from_head,
                window,
                light,
                frame_patch,
                pivot,
                side,
                cells,
                first_cell
            }
        );
        assert_same_layout!(ACCUMULATE, DetailSums { squares, next, across });
        assert_same_layout!(ACCUMULATE, CellSums { point, means, motion, details });
        assert_same_layout!(
            UPDATE_ALBEDO,
            UpdateParams { camera_from_head, drawn_from_head, window, light, frame_patch, rates, last_pixel }
        );
        assert_same_layout!(UPDATE_ALBEDO, Rates { new_skin, known_skin, recent });
        let constants = ["CELL", "WINDOW_SIDE", "PATCH_SIDE", "FRAME_SIDE", "MAP_SIDE", "SQUARES_PER_ROW"];
        let in_rust =
            [cell::CELL_SIDE, cell::SIDE, patch::MAX_SIDE, atlas::FRAME_SIDE, atlas::MAP_SIDE, atlas::SQUARES_PER_ROW];
        assert_eq!(constants.map(|name| constant(ACCUMULATE, name)), in_rust);
    }
}
