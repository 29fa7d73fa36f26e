//! Colours for the parts that a neutral face does not show, in rows below its albedo.

use glam::{Vec2, Vec3};
use image::{Rgb32FImage, imageops};

use crate::face::Face;
use crate::render::Renderer;

/// Albedos, darkened for the light that the lips keep out.
const FLESH: Vec3 = Vec3::new(0.13, 0.035, 0.035);
const HOLLOW: Vec3 = Vec3::new(0.01, 0.004, 0.003);
const ENAMEL: Vec3 = Vec3::new(0.6, 0.5, 0.38);
/// The rows from each of those to the next, and the rows that keep them from bleeding into the skin.
const RAMP_ROWS: u32 = 6;
const GUARD_ROWS: u32 = 3;
const ADDED_ROWS: u32 = GUARD_ROWS + 2 * RAMP_ROWS + 1;

#[derive(Clone, Copy)]
pub(super) struct Palette {
    skin_rows: u32,
}

impl Palette {
    pub fn add_to(Face { mesh, albedo }: &mut Face) -> Self {
        if albedo.height() + ADDED_ROWS > Renderer::MAX_ALBEDO_SIDE {
            *albedo = imageops::resize(albedo, albedo.width(), albedo.height() / 2, imageops::FilterType::Triangle);
        }
        let (width, skin_rows) = albedo.dimensions();
        let (mut values, rows) = (std::mem::take(albedo).into_raw(), skin_rows + ADDED_ROWS);
        (0..GUARD_ROWS).for_each(|_| values.extend_from_within(values.len() - 3 * width as usize..));
        for shade in (0..=2 * RAMP_ROWS).map(|row| row as f32 / RAMP_ROWS as f32 - 1.0) {
            let colour = HOLLOW.lerp(if shade < 0.0 { FLESH } else { ENAMEL }, shade.abs());
            values.extend(colour.to_array().repeat(width as usize));
        }
        *albedo = Rgb32FImage::from_raw(width, rows, values).expect("whole rows were added");
        mesh.uvs.iter_mut().for_each(|uv| uv.y = uv.y.min(1.0) * skin_rows as f32 / rows as f32);
        Self { skin_rows }
    }

    /// The texture coordinates of a shade: −1 is flesh, 0 almost black, and 1 enamel.
    pub fn uv(self, shade: f32) -> Vec2 {
        let row = (self.skin_rows + GUARD_ROWS) as f32 + 0.5 + (shade + 1.0) * RAMP_ROWS as f32;
        Vec2::new(0.5, row / (self.skin_rows + ADDED_ROWS) as f32)
    }
}
