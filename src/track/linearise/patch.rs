//! The face's part of a frame, shrunk by a whole factor and turned into linear light.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, UVec2, Vec2};

use crate::photometry::srgb;
use crate::render::view::Pinhole;
use crate::{Camera, Picture, Rect};

/// The longest side of a patch, in texels.
pub const MAX_SIDE: u32 = 152;

/// Averaging pixels gives more than eight bits, so the table is finer than the codes.
const STEPS: usize = 2048;

/// The sRGB curve is also how screens show video.
static LINEAR: LazyLock<[f32; STEPS]> =
    LazyLock::new(|| std::array::from_fn(|step| srgb::decode(step as f32 / (STEPS - 1) as f32)));

/// `PatchParams` in `shaders/track/patch.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PatchParams {
    pub camera: Pinhole,
    pub last: Vec2,
    pub gbuffer: u32,
    padding: u32,
}

impl PatchParams {
    pub fn new(camera: &Camera, gbuffer: u32) -> Self {
        Self { camera: camera.into(), last: (camera.size - 1).as_vec2(), gbuffer, padding: 0 }
    }
}

pub struct LinearPatch {
    /// The camera that would take this patch as its whole picture.
    pub camera: Camera,
    pub texels: Vec<f32>,
}

impl LinearPatch {
    /// The part of `region` that lies in the picture, each texel the mean of `factor`² pixels.
    pub fn new(picture: &Picture, camera: &Camera, region: Rect, factor: u32) -> Self {
        let factor = factor.clamp(1, picture.size().min_element());
        // Blocks keep to one grid, so that a still face gives still texels.
        let blocks = picture.size() / factor;
        let block_at = |pixel: DVec2| ((pixel + 0.5) / f64::from(factor)).as_uvec2().min(blocks - 1);
        let first = block_at(region.corner);
        let size = (block_at(region.corner + region.size) - first + 1).min(UVec2::splat(MAX_SIDE));
        let (corner, extent) = (first * factor, size * factor);

        let (black, white) = picture.luma_range();
        let per_code = (STEPS - 1) as f32 / (white - black);
        let (per_sum, offset) = (per_code / (factor * factor) as f32, 0.5 - black * per_code);
        let table = &*LINEAR;
        let linear = |sum: u32| table[usize::from((sum as f32 * per_sum + offset) as u16).min(STEPS - 1)];
        // Small blocks are many, and have few possible sums.
        let by_sum: Vec<_> = (0..if factor <= 2 { 256 * factor * factor } else { 0 }).map(linear).collect();
        let columns = corner.x as usize..(corner.x + extent.x) as usize;
        let mut texels = Vec::with_capacity(size.element_product() as usize);
        let (mut sums, mut scratch) = (vec![0_u32; columns.len()], Vec::new());
        for top in (corner.y..corner.y + extent.y).step_by(factor as usize) {
            sums.fill(0);
            for y in top..top + factor {
                let codes = picture.luma_row(y, columns.clone(), &mut scratch);
                sums.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += u32::from(code));
            }
            match factor {
                1 => texels.extend(sums.iter().map(|&sum| by_sum[sum as usize])),
                2 => texels.extend(sums.as_chunks().0.iter().map(|[a, b]| by_sum[(a + b) as usize])),
                _ => texels.extend(sums.chunks_exact(factor as usize).map(|block| linear(block.iter().sum()))),
            }
        }
        let covered = Rect { corner: corner.as_dvec2() - 0.5, size: extent.as_dvec2() };
        Self { camera: camera.cropped(covered, size), texels }
    }
}
