//! The pixels over one eye, as seen from the front.

use glam::{DVec2, DVec3, Vec3};

use crate::face::anatomy::{EYES, centre_of};
use crate::register::EyeCrop;
use crate::{Camera, Pose};

/// The patch over an eye has this many samples, a millimetre apart.
const PATCH: [usize; 2] = [36, 11];
/// Its middle, from the middle of the lids' rims: over the upper half of the iris, on the front of the eye.
const PATCH_CENTRE: DVec3 = DVec3::new(0.0, -1.3, -1.5);
/// The half width and half height of the part of it that counts, in millimetres.
const WINDOW: DVec2 = DVec2::new(11.5, 3.0);
/// Added to luma before its logarithm is taken, so that noise in the dark does not count as contrast.
const BLACK: f32 = 0.03;

pub struct EyePatch {
    /// The RMS slope of the logarithm of luma across the eye, in a millimetre.
    pub contrast: f64,
    /// The mean luma, from 0 to 1.
    pub luma: f64,
}

impl EyePatch {
    pub fn new(crop: &EyeCrop, side: usize, shape: &[Vec3], pose: &Pose, camera: &Camera) -> Self {
        let [width, height] = PATCH;
        let place =
            |x: usize, y: usize| DVec2::new(x as f64 - (width - 1) as f64 / 2.0, y as f64 - (height / 2) as f64);
        let centre = centre_of(shape, &EYES[side]).as_dvec3() + PATCH_CENTRE;
        let pixel = |x, y| camera.project(pose.camera_from_head(centre + place(x, y).extend(0.0)));
        let patch: Vec<_> = (0..width * height).map(|i| crop.luma(pixel(i % width, i / width))).collect();
        let luma = f64::from(patch.iter().sum::<f32>()) / patch.len() as f64;
        let patch: Vec<_> = patch.iter().map(|luma| (luma + BLACK).ln()).collect();
        let mut sums = DVec2::ZERO;
        for (x, y) in (1..height - 1).flat_map(|y| (2..width - 2).map(move |x| (x, y))) {
            // A smoothed derivative: 1 2 0 −2 −1 across, and 1 2 1 down.
            let row = |at: &[f32]| (at[4] + 2.0 * (at[3] - at[1]) - at[0]) / 8.0;
            let [above, level, below] = [y - 1, y, y + 1].map(|y| row(&patch[y * width + x - 2..]));
            let within = place(x, y) / WINDOW;
            let weight = (-within.x.powi(4) - within.y.powi(2)).exp();
            sums += weight * DVec2::new(f64::from(above + 2.0 * level + below).powi(2) / 16.0, 1.0);
        }
        Self { contrast: (sums.x / sums.y).sqrt() + 1e-3, luma }
    }
}
