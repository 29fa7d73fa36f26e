//! The tracker's compiled shaders and their parameters.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec3};

use super::crop::Crop;
use super::pace::Rates;
use crate::gpu::{Gpu, Kernel, Shader, shader};
use crate::render::raster;
use crate::render::view::{Harmonics, Pinhole};

const PREDICT: Shader = shader!("view" "seats" "canvas" "mesh" "bilinear_model" "shading" => "predict");
const HALVE: Shader = shader!("view" "seats" "canvas" => "halve");
const MEASURE: Shader = shader!("view" "seats" "canvas" "bilinear_model" "shading" "crop" => "measure");
const UNWRAP: Shader = shader!("view" "seats" "canvas" "mesh" => "unwrap");
const LEARN: Shader = shader!("view" "seats" "canvas" "bilinear_model" "shading" "crop" => "learn");
const READ_MAP: Shader = shader!("view" "seats" => "read_map");

pub(super) struct Kernels {
    pub gpu: Gpu,
    /// Whether they serve several faces in a dispatch.
    pub are_shared: bool,
    pub rasterise: Kernel,
    pub predict: Kernel,
    pub halve: Kernel,
    pub measure: Kernel,
    pub unwrap: Kernel,
    pub learn: Kernel,
}

fn compile(gpu: &Gpu, shader: Shader, are_shared: bool) -> Kernel {
    Kernel::specialised(gpu, shader, shader.name, &[("SHARED", are_shared.into())])
}

impl Kernels {
    pub fn new(gpu: &Gpu, are_shared: bool) -> Self {
        let [predict, halve, measure, unwrap, learn] =
            [PREDICT, HALVE, MEASURE, UNWRAP, LEARN].map(|shader| compile(gpu, shader, are_shared));
        let rasterise = raster::kernel(gpu, are_shared);
        Self { gpu: gpu.clone(), are_shared, rasterise, predict, halve, measure, unwrap, learn }
    }

    /// Compiled when first needed, since tracking does without it.
    pub fn read_map(&self) -> Kernel {
        compile(&self.gpu, READ_MAP, self.are_shared)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Probe {
    pub tried_from_drawn: [f32; 16],
    pub window: Pinhole,
    pub light: Harmonics,
    pub crop: Crop,
    pub pivot: Vec3,
    pub side: u32,
    pub cells: UVec2,
    pub first_cell: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Detail {
    pub squares: [f32; 4],
    pub next: [f32; 4],
    pub across: [f32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct CellSums {
    pub point: [f32; 4],
    pub means: [f32; 12],
    pub motion: [f32; 20],
    pub details: [Detail; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Lesson {
    pub camera_from_head: [f32; 16],
    pub drawn_from_head: [f32; 16],
    pub window: Pinhole,
    pub light: Harmonics,
    pub crop: Crop,
    pub rates: Rates,
    pub padding: u32,
    pub last_pixel: Vec2,
    pub end_padding: [u32; 2],
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::reflect::{assert_same_layout, constant, validate};
    use crate::track::{crop, sheet, window};

    #[test]
    fn shaders_are_valid_and_layouts_match() {
        for shader in [PREDICT, HALVE, UNWRAP, READ_MAP] {
            assert_eq!(validate(shader).entry_points[0].name, shader.name);
        }
        assert_same_layout!(MEASURE, Crop { camera, last, canvas });
        assert_same_layout!(MEASURE, Probe { tried_from_drawn, window, light, crop, pivot, side, cells, first_cell });
        assert_same_layout!(MEASURE, Detail { squares, next, across });
        assert_same_layout!(MEASURE, CellSums { point, means, motion, details });
        assert_same_layout!(
            LEARN,
            Lesson { camera_from_head, drawn_from_head, window, light, crop, rates, last_pixel }
        );
        assert_same_layout!(LEARN, Rates { new_skin, known_skin, recent });
        let constants = ["CELL", "WINDOW_SIDE", "CROP_SIDE", "FRAME_SIDE", "MAP_SIDE", "SQUARES_PER_ROW"];
        let in_rust = [
            window::CELL_SIDE,
            window::SIDE,
            crop::MAX_SIDE,
            sheet::FRAME_SIDE,
            sheet::MAP_SIDE,
            sheet::SQUARES_PER_ROW,
        ];
        assert_eq!(constants.map(|name| constant(MEASURE, name)), in_rust);
    }
}
