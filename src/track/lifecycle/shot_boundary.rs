//! The one decision about cuts: what links a face that is lost to the frames after it.
//!
//! Under the mesh a cut and cover both change everything at once, but cover leaves the rest of the picture.

use crate::Picture;
use crate::track::Parameters;

/// Samples across the picture.
const SAMPLES: u32 = 16;
/// At a cut most samples change by this many codes, and the two frames correlate less than [`ALIKE`]. Something large
/// that moves does only the second, and a switched lamp only the first.
const CHANGED: f32 = 12.0;
const ALIKE: f32 = 0.4;

/// Seconds between frames from which a head may move too far for one frame to resemble the last.
const SPARSE: f64 = 0.105;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuity {
    /// The face faded or was covered. One that soon shows in its place is the same person, however different they look.
    Smooth,
    /// The face changed at once and the scene did not: a jolt, or a cut between like scenes. Looks must decide.
    Jump,
    /// There was a cut, or too much time has passed.
    None,
}

#[derive(Default)]
pub struct ShotBoundary {
    /// The last frame's samples.
    samples: Vec<f32>,
    /// Seconds since the last cut.
    since_cut: Option<f64>,
}

impl ShotBoundary {
    /// Takes in a frame that comes `seconds` after the last, and tells whether it shows another scene.
    pub fn observe(&mut self, picture: &Picture, seconds: f64) -> bool {
        let is_cut = self.changes_to(picture);
        self.since_cut = if is_cut { Some(0.0) } else { self.since_cut.map(|since| since + seconds) };
        is_cut
    }

    /// For a face that is lost in that frame. `flows_on` says that the frame plainly follows from the last around it.
    pub fn continuity(&self, flows_on: bool, seconds: f64, p: &Parameters) -> Continuity {
        match self.since_cut {
            Some(since) if since < p.cut_time => Continuity::None,
            _ if flows_on || seconds > SPARSE => Continuity::Smooth,
            _ => Continuity::Jump,
        }
    }

    fn changes_to(&mut self, picture: &Picture) -> bool {
        let samples = picture.samples(SAMPLES, |place| place * picture.size().as_dvec2());
        let (before, now) = (std::mem::replace(&mut self.samples, samples), &self.samples);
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
            shot_boundary.observe(&Picture::grey(160, 120, &image).unwrap(), 0.03)
        };
        assert!(!is_cut(&|x, _| x));
        assert!(!is_cut(&|x, y| if (50..110).contains(&x) && y > 30 { 30 } else { x }));
        assert!(!is_cut(&|x, _| x / 3));
        assert!(is_cut(&|_, y| 2 * y));
        assert!(is_cut(&|x, _| if x < 30 { 250 } else { 20 }));
        assert!(!is_cut(&|x, _| if (30..60).contains(&x) { 250 } else { 20 }));
    }
}
