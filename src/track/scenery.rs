//! Tells a cut from cover. Under the mesh both change everything at once, but cover leaves the rest of the picture.

use crate::Picture;

/// Samples across the picture.
const SAMPLES: u32 = 16;
/// Frames that correlate less than this are from different shots.
const ALIKE: f32 = 0.4;
/// A variance, in codes squared, below which a picture is plain, and like any other plain one.
const PLAIN: f32 = 25.0;

/// The last frame's samples, less their mean.
#[derive(Default)]
pub(super) struct Scenery(Vec<f32>);

impl Scenery {
    /// Takes in the next frame, and tells whether it shows another scene.
    pub fn changes_to(&mut self, picture: &Picture) -> bool {
        let mut now = picture.samples(SAMPLES, |place| place * picture.size().as_dvec2());
        let mean = now.iter().sum::<f32>() / now.len() as f32;
        now.iter_mut().for_each(|sample| *sample -= mean);
        let before = std::mem::replace(&mut self.0, now);
        let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / a.len() as f32 + PLAIN;
        let now = &self.0;
        !before.is_empty() && product(&before, now) < ALIKE * (product(&before, &before) * product(now, now)).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_picture_is_a_cut_but_cover_and_dimming_are_not() {
        let mut scenery = Scenery::default();
        let mut is_cut = |grey: &dyn Fn(u32, u32) -> u32| {
            let image = image::GrayImage::from_fn(160, 120, |x, y| [grey(x, y) as u8].into());
            scenery.changes_to(&Picture::grey(160, 120, &image).unwrap())
        };
        assert!(!is_cut(&|x, _| x));
        assert!(!is_cut(&|x, y| if (50..110).contains(&x) && y > 30 { 30 } else { x }));
        assert!(!is_cut(&|x, _| x / 3));
        assert!(is_cut(&|_, y| 2 * y));
    }
}
