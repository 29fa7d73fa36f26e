//! The one decision about cuts: what links a face that is lost to the frames after it.
//!
//! Under the mesh a cut and cover both change everything at once, but cover leaves the rest of the picture.

use std::collections::VecDeque;

use glam::UVec2;
use nalgebra::SVector;

use crate::Picture;
use crate::track::Parameters;

/// Samples across the picture, each of three colours.
const SAMPLES: u32 = 16;
type Samples = SVector<f32, { 3 * (SAMPLES * SAMPLES) as usize }>;

/// A sample has changed when it differs by this many codes.
const CHANGED: f32 = 12.0;
/// Two pictures show different scenes if the first share of samples has changed, and they correlate less than the second.
/// Something large that moves does only the second, and a switched lamp only the first.
const UNLIKE: [f32; 2] = [0.5, 0.4];
/// The same where no motion explains it: the change is this many times the one before, or it is a dissolve.
const UNLIKE_AT_REST: [f32; 2] = [0.33, 0.7];
const SUDDEN: f32 = 3.0;
/// The same for a part of the picture, such as one person before a background that stays.
const PARTLY_UNLIKE: [f32; 2] = [0.12, 0.985];
/// The seconds over which a dissolve is looked for, and the least between the frames that are kept for that.
const SPANS: [f64; 5] = [0.2, 0.4, 0.8, 1.6, 3.0];
const KEEPING_INTERVAL: f64 = 0.03;
/// Some frame of a dissolve is a blend of its ends with about equal shares, but for this share of their squared difference.
/// Slow motion also looks like a blend, so a partial dissolve must fit more closely.
const BLEND: std::ops::Range<f32> = 0.3..0.7;
const UNEXPLAINED: [f32; 2] = [0.08, 0.035];
/// It is over once the last so many seconds hold under this share of it.
const UNDER_WAY: (f64, f32) = (0.13, 0.025);
/// A picture whose contrast grows by this factor is fading in.
const FADING_IN: f32 = 3.0;

/// Seconds between frames from which a head may move too far for one frame to resemble the last.
const SPARSE: f64 = 0.105;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuity {
    /// The face faded or was covered. One that soon shows in its place is the same person, unless they plainly look otherwise.
    Smooth,
    /// The face changed at once and the scene did not: a jolt, or a cut between like scenes. Looks must decide.
    Jump,
    /// The face left the picture, or is too far from the one that shows. That must look like it.
    Apart,
    /// There was a cut, or too much time has passed.
    None,
}

#[derive(Default)]
pub struct ShotBoundary {
    /// The last frame's samples, and how far they were from those before.
    last: Option<(Samples, f32)>,
    /// The age in seconds and the samples of recent frames, from the oldest.
    history: VecDeque<(f64, Samples)>,
    /// Seconds since the last cut.
    since_cut: Option<f64>,
    /// Whether the last frame is near the end of a dissolve.
    pub is_dissolving: bool,
    /// Whether a part of it, at least, was replaced: at once, or by a dissolve.
    pub is_replacing: bool,
}

impl ShotBoundary {
    /// Takes in a frame that comes `seconds` after the last, and tells whether it shows another scene: after a cut, or
    /// near the end of a dissolve.
    pub fn observe(&mut self, picture: &Picture, seconds: f64) -> bool {
        let pixel =
            |index: u32| (2 * UVec2::new(index % SAMPLES, index / SAMPLES) + 1) * picture.size() / (2 * SAMPLES);
        let now = Samples::from_iterator((0..SAMPLES * SAMPLES).map(pixel).flat_map(|at| picture.colour(at.x, at.y)));
        self.history.iter_mut().for_each(|(age, _)| *age += seconds);
        self.history.retain(|(age, _)| *age <= SPANS[SPANS.len() - 1]);
        let change = self.last.map_or(0.0, |(last, _)| (now - last).norm());
        let is_dissolving = SPANS.iter().any(|&span| self.dissolves_to(&now, span, UNLIKE_AT_REST, UNEXPLAINED[0]));
        self.is_replacing = SPANS.iter().any(|&span| self.dissolves_to(&now, span, PARTLY_UNLIKE, UNEXPLAINED[1]));
        if std::mem::replace(&mut self.is_dissolving, is_dissolving) && !is_dissolving {
            // Any later motion would seem to carry it on.
            self.history.clear();
        }
        self.is_replacing |=
            self.last.is_some_and(|(last, usual)| change > SUDDEN * usual && differ(&last, &now, PARTLY_UNLIKE));
        let is_cut = self.last.replace((now, change)).is_some_and(|(last, usual)| {
            differ(&last, &now, if change > SUDDEN * usual { UNLIKE_AT_REST } else { UNLIKE })
        }) || self.is_dissolving;
        if self.history.back().is_none_or(|(age, _)| *age >= KEEPING_INTERVAL) {
            self.history.push_back((0.0, now));
        }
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

    fn dissolves_to(&self, now: &Samples, span: f64, unlike: [f32; 2], unexplained: f32) -> bool {
        let mut frames = self.history.iter().filter(|(age, _)| *age <= span).map(|(_, samples)| samples);
        let Some(first) = frames.next().filter(|first| differ(first, now, unlike)) else { return false };
        let whole = now - first;
        let is_blend = |between: &Samples| {
            let share = (between - first).dot(&whole) / whole.norm_squared();
            BLEND.contains(&share)
                && (between - first - whole * share).norm_squared() < unexplained * whole.norm_squared()
        };
        let lately = self.history.iter().find(|(age, _)| *age <= UNDER_WAY.0).map_or(now, |(_, samples)| samples);
        let is_under_way = (now - lately).dot(&whole) > UNDER_WAY.1 * whole.norm_squared();
        is_under_way && now.variance() < FADING_IN.powi(2) * first.variance() && frames.any(is_blend)
    }
}

fn differ(before: &Samples, now: &Samples, [share, alike]: [f32; 2]) -> bool {
    let changed: u32 =
        before.as_slice().iter().zip(now.as_slice()).map(|(a, b)| u32::from((a - b).abs() > CHANGED)).sum();
    changed as f32 > share * now.len() as f32 && {
        let [a, b] = [before, now].map(|samples| samples.add_scalar(-samples.mean()));
        a.dot(&b) <= alike * a.norm() * b.norm()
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

    #[test]
    fn a_dissolve_is_a_boundary_but_a_pan_and_a_fade_in_are_not() {
        let boundaries = |grey: &dyn Fn(f64, f64, f64) -> f64| {
            let mut shot_boundary = ShotBoundary::default();
            let is_boundary = |&frame: &u32| {
                let pixel = |x: u32, y: u32| [grey(x.into(), y.into(), f64::from(frame) / 30.0) as u8].into();
                shot_boundary
                    .observe(&Picture::grey(160, 120, &image::GrayImage::from_fn(160, 120, pixel)).unwrap(), 0.033)
            };
            Vec::from_iter((0..=30).filter(is_boundary))
        };
        // They have edges. A pan over nothing but smooth shading is a blend, and is taken for a dissolve.
        let stripes = |at: f64| 30.0 + 200.0 * fastrand::Rng::with_seed((at / 7.0) as u64).f64();
        assert!(boundaries(&|x, y, share| (1.0 - share) * stripes(x) + share * stripes(y)).contains(&30));
        assert_eq!(boundaries(&|x, _, share| stripes(x + 40.0 * share)), [0; 0]);
        assert_eq!(boundaries(&|x, _, share| (0.02 + 0.98 * share) * stripes(x)), [0; 0]);
    }
}
