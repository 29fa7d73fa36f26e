//! Tells a cut from cover. Under the mesh both change everything at once, but cover leaves the rest of the picture.

use crate::Picture;

/// Samples across the picture.
const SAMPLES: u32 = 16;
/// At a cut most samples change by this many codes, and the two frames correlate less than [`ALIKE`]. Something large
/// that moves does only the second, and a switched lamp only the first.
const CHANGED: f32 = 12.0;
const ALIKE: f32 = 0.4;

/// The last frame's samples.
#[derive(Default)]
pub struct ShotBoundary(Vec<f32>);

impl ShotBoundary {
    /// Takes in the next frame, and tells whether it shows another scene.
    pub fn changes_to(&mut self, picture: &Picture) -> bool {
        let samples = picture.samples(SAMPLES, |place| place * picture.size().as_dvec2());
        let (before, now) = (std::mem::replace(&mut self.0, samples), &self.0);
        let changed = before.iter().zip(now).filter(|&(a, b)| (a - b).abs() > CHANGED).count();
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        let covariance = |a: &[f32], b: &[f32]| {
            let (mean_a, mean_b) = (mean(a), mean(b));
            a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f32>()
        };
        2 * changed > now.len()
            && covariance(&before, now) <= ALIKE * (covariance(&before, &before) * covariance(now, now)).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_picture_is_a_cut_but_cover_and_dimming_are_not() {
        let mut shot_boundary = ShotBoundary::default();
        let mut is_cut = |grey: &dyn Fn(u32, u32) -> u32| {
            let image = image::GrayImage::from_fn(160, 120, |x, y| [grey(x, y) as u8].into());
            shot_boundary.changes_to(&Picture::grey(160, 120, &image).unwrap())
        };
        assert!(!is_cut(&|x, _| x));
        assert!(!is_cut(&|x, y| if (50..110).contains(&x) && y > 30 { 30 } else { x }));
        assert!(!is_cut(&|x, _| x / 3));
        assert!(is_cut(&|_, y| 2 * y));
        assert!(is_cut(&|x, _| if x < 30 { 250 } else { 20 }));
        assert!(!is_cut(&|x, _| if (30..60).contains(&x) { 250 } else { 20 }));
    }
}
