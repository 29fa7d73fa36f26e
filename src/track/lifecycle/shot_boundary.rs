//! The one decision about cuts: what links a face that is lost to the frames after it.
//!
//! Under the mesh a cut and cover both change everything at once, but cover leaves the rest of the picture.

use std::collections::VecDeque;

use glam::{UVec2, Vec3};

use crate::Picture;
use crate::track::Parameters;

/// Samples across the picture, each of three colours.
const SAMPLES: u32 = 16;
const CODES: usize = 3 * (SAMPLES * SAMPLES) as usize;

/// A sample has changed when it differs by this many codes.
const CHANGED: u8 = 12;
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
/// Seconds for which a dissolve may go on unseen. A loss in that time is put down to it.
const UNSEEN_TIME: f64 = 0.7;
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

/// A recent frame.
struct Earlier {
    age: f64,
    samples: Samples,
    /// Its squared distances from those kept before it, from the newest, and from the present frame. Any dot product of
    /// differences follows from these.
    from_older: Vec<f32>,
    from_now: f32,
}

#[derive(Default)]
pub struct ShotBoundary {
    /// The last frame's samples, and how far they were from those before.
    last: Option<(Samples, f32)>,
    /// From the oldest.
    history: VecDeque<Earlier>,
    /// Seconds since the last cut, and since the last frame of a dissolve.
    since_cut: Option<f64>,
    since_dissolve: Option<f64>,
    /// Whether the last frame is near the end of a dissolve.
    pub is_dissolving: bool,
    /// Whether a part of it, at least, is; and whether that or a sudden change has replaced a part.
    pub is_partly_dissolving: bool,
    pub is_replacing: bool,
}

impl ShotBoundary {
    /// Takes in a frame that comes `seconds` after the last, and tells whether it shows another scene: after a cut, or
    /// near the end of a dissolve.
    pub fn observe(&mut self, picture: &Picture, seconds: f64) -> bool {
        let now = Samples::of(picture);
        for earlier in &mut self.history {
            (earlier.age, earlier.from_now) = (earlier.age + seconds, earlier.samples.squared_distance(&now));
        }
        while self.history.pop_front_if(|oldest| oldest.age > SPANS[SPANS.len() - 1]).is_some() {}
        let change = self.last.as_ref().map_or(0.0, |(last, _)| last.mean_square(&now).sqrt());
        let is_dissolving = SPANS.iter().any(|&span| self.dissolves_to(&now, span, UNLIKE_AT_REST, UNEXPLAINED[0]));
        self.is_partly_dissolving =
            SPANS.iter().any(|&span| self.dissolves_to(&now, span, PARTLY_UNLIKE, UNEXPLAINED[1]));
        self.since_dissolve = if is_dissolving { Some(0.0) } else { self.since_dissolve.map(|since| since + seconds) };
        if std::mem::replace(&mut self.is_dissolving, is_dissolving) && !is_dissolving {
            // Any later motion would seem to carry it on.
            self.history.clear();
        }
        self.is_replacing = self.is_partly_dissolving;
        let mut is_cut = is_dissolving;
        if let Some((last, usual)) = self.last.replace((now.clone(), change)) {
            let is_sudden = change > SUDDEN * usual;
            self.is_replacing |= is_sudden && last.differs(&now, PARTLY_UNLIKE);
            is_cut |= last.differs(&now, if is_sudden { UNLIKE_AT_REST } else { UNLIKE });
        }
        if self.history.back().is_none_or(|newest| newest.age >= KEEPING_INTERVAL) {
            let from_older = self.history.iter().rev().map(|earlier| earlier.from_now).collect();
            self.history.push_back(Earlier { age: 0.0, samples: now, from_older, from_now: 0.0 });
        }
        self.since_cut = if is_cut { Some(0.0) } else { self.since_cut.map(|since| since + seconds) };
        is_cut
    }

    /// For a face that is lost in that frame. `flows_on` says that the frame plainly follows from the last around it.
    pub fn continuity(&self, flows_on: bool, seconds: f64, p: &Parameters) -> Continuity {
        match self.since_cut {
            Some(since) if since < p.cut_time => Continuity::None,
            _ if self.since_dissolve.is_some_and(|since| since < UNSEEN_TIME) => Continuity::None,
            _ if flows_on || seconds > SPARSE => Continuity::Smooth,
            _ => Continuity::Jump,
        }
    }

    fn dissolves_to(&self, now: &Samples, span: f64, unlike: [f32; 2], unexplained: f32) -> bool {
        let mut frames = self.history.range(self.history.partition_point(|earlier| earlier.age > span)..);
        let Some(first) = frames.next().filter(|first| first.samples.differs(now, unlike)) else { return false };
        // Each later frame's share of the way from the first to this, and its squared distance from that line.
        let whole = first.from_now;
        let mut later = frames.enumerate().map(|(between, frame)| {
            let from_first = frame.from_older[between];
            let share = 0.5 * (from_first + whole - frame.from_now) / whole;
            (frame, share, from_first - share * share * whole)
        });
        // The means count here: unlike the detail, they are hardly moved by whatever follows the dissolve.
        let by_means = |from: &Samples| (now.mean - from.mean).dot(now.mean - first.samples.mean) / 3.0;
        let is_under_way =
            later.clone().find(|(frame, ..)| frame.age <= UNDER_WAY.0).is_some_and(|(lately, share, _)| {
                (1.0 - share) * whole + by_means(&lately.samples) > UNDER_WAY.1 * (whole + by_means(&first.samples))
            });
        is_under_way
            && now.variance < FADING_IN.powi(2) * first.samples.variance
            && later.any(|(_, share, off_line)| BLEND.contains(&share) && off_line < unexplained * whole)
    }
}

#[derive(Clone)]
struct Samples {
    codes: [u8; CODES],
    /// Each colour has a mean of its own, so that a lamp that changes its colour does not make another scene.
    mean: Vec3,
    variance: f32,
}

impl Samples {
    fn of(picture: &Picture) -> Self {
        let mut codes = [0; CODES];
        for (colour, index) in codes.as_chunks_mut().0.iter_mut().zip(0..) {
            let at = (2 * UVec2::new(index % SAMPLES, index / SAMPLES) + 1) * picture.size() / (2 * SAMPLES);
            *colour = picture.colour(at.x, at.y).map(|code| (code + 0.5) as u8);
        }
        let mean = codes.as_chunks().0.iter().map(|colour| Vec3::from(colour.map(f32::from))).sum::<Vec3>()
            / (CODES / 3) as f32;
        let squares = codes.iter().map(|&code| u32::from(code).pow(2)).sum::<u32>() as f32 / CODES as f32;
        Self { codes, mean, variance: (squares - mean.length_squared() / 3.0).max(0.0) }
    }

    fn gaps(&self, other: &Self) -> impl Iterator<Item = u8> {
        self.codes.iter().zip(&other.codes).map(|(a, &b)| a.abs_diff(b))
    }

    /// The mean square of the gaps.
    fn mean_square(&self, other: &Self) -> f32 {
        self.gaps(other).map(|gap| u32::from(u16::from(gap).pow(2))).sum::<u32>() as f32 / CODES as f32
    }

    /// The same once each has lost its mean.
    fn squared_distance(&self, other: &Self) -> f32 {
        self.mean_square(other) - self.mean.distance_squared(other.mean) / 3.0
    }

    fn differs(&self, other: &Self, [share, alike]: [f32; 2]) -> bool {
        let changed: u16 = self.gaps(other).map(|gap| u16::from(gap > CHANGED)).sum();
        f32::from(changed) > share * CODES as f32 && {
            let covariance = 0.5 * (self.variance + other.variance - self.squared_distance(other));
            // A flat picture is like no other, whatever the rounding.
            covariance <= alike * (self.variance * other.variance).sqrt() + 0.05
        }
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
    fn a_dissolve_is_a_boundary_but_a_pan_a_rising_light_and_a_fade_in_are_not() {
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
        assert_eq!(boundaries(&|x, _, share| 0.2 * stripes(x + 40.0 * share) + 200.0 * share), [0; 0]);
        assert_eq!(boundaries(&|x, _, share| (0.02 + 0.98 * share) * stripes(x)), [0; 0]);
    }
}
