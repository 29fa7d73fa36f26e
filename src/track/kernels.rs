//! The tracker's compiled shaders and their parameters.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec3};

use super::crop::Crop;
use super::pace::Rates;
use crate::gpu::{Gpu, Kernel, Shader, shader};
use crate::render::raster::Rasteriser;
use crate::render::view::{Harmonics, Pinhole};

const PREDICT: Shader = shader!("view" "mesh" "bilinear_model" "shading" => "predict");
const HALVE: Shader = shader!("view" "bilinear_model" "shading" => "halve");
const MEASURE: Shader = shader!("view" "bilinear_model" "shading" "crop" => "measure");
const UNWRAP: Shader = shader!("view" "mesh" => "unwrap");
const LEARN: Shader = shader!("view" "bilinear_model" "shading" "crop" => "learn");
const READ_MAP: Shader = shader!("view" => "read_map");

pub(super) struct Kernels {
    pub gpu: Gpu,
    pub rasteriser: Rasteriser,
    pub predict: Kernel,
    pub halve: Kernel,
    pub measure: Kernel,
    pub unwrap: Kernel,
    pub learn: Kernel,
    read_map: OnceLock<Kernel>,
}

impl Kernels {
    pub fn new(gpu: &Gpu) -> Self {
        let compile = |shader: Shader| Kernel::new(gpu, shader, shader.name);
        Self {
            gpu: gpu.clone(),
            rasteriser: Rasteriser::new(gpu),
            predict: compile(PREDICT),
            halve: compile(HALVE),
            measure: compile(MEASURE),
            unwrap: compile(UNWRAP),
            learn: compile(LEARN),
            read_map: OnceLock::new(),
        }
    }

    /// Compiled when first needed, since tracking does without it.
    pub fn read_map(&self) -> &Kernel {
        self.read_map.get_or_init(|| Kernel::new(&self.gpu, READ_MAP, READ_MAP.name))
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
    pub padding: u32,
    pub cells: UVec2,
    pub end_padding: [u32; 2],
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

    #[test]
    fn shaders_are_valid_and_layouts_match() {
        for shader in [PREDICT, HALVE, UNWRAP, READ_MAP] {
            assert_eq!(validate(shader).entry_points[0].name, shader.name);
        }
        assert_same_layout!(MEASURE, Crop { camera, last });
        assert_same_layout!(MEASURE, Probe { tried_from_drawn, window, light, crop, pivot, cells });
        assert_same_layout!(MEASURE, Detail { squares, next, across });
        assert_same_layout!(MEASURE, CellSums { point, means, motion, details });
        assert_same_layout!(
            LEARN,
            Lesson { camera_from_head, drawn_from_head, window, light, crop, rates, last_pixel }
        );
        assert_same_layout!(LEARN, Rates { new_skin, known_skin, recent });
        assert_eq!(constant(MEASURE, "CELL"), crate::track::window::CELL_SIDE);
    }
}
