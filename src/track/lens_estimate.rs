//! The focal length, where nobody has given it. The bundle adjustment measures it from the perspective in a face.

use glam::{DQuat, FloatExt};

use crate::Pose;
use crate::track::Parameters;
use crate::track::linearise::twist::FACE;

/// A measurement of 1/f, in which perspective is linear. f is in pixels.
#[derive(Clone, Copy, Debug)]
pub struct InverseFocal {
    pub mean: f64,
    pub spread: f64,
    /// The mean 1/f that the key frames were tracked with, towards which the measurement is biased.
    pub tracked_with: f64,
    /// The spread of the face's place over them, in pixels.
    pub baseline: f64,
}

pub struct LensEstimate {
    /// The focal length in use, the one that it is moving to, and the one assumed at the start.
    pub focal: f64,
    target: f64,
    pub assumed: f64,
    /// The spread of the measurement that the target is from.
    spread: f64,
}

impl LensEstimate {
    pub fn new(assumed: f64) -> Self {
        Self { focal: assumed, target: assumed, assumed, spread: f64::INFINITY }
    }

    /// Takes in a measurement, unless an earlier one was much better.
    pub fn measure(&mut self, InverseFocal { mean, spread, tracked_with, baseline }: InverseFocal, p: &Parameters) {
        // In a face that keeps its place, perspective is hard to tell from shape, and a wrong lens does little harm.
        let ambiguity = 1.0 + (p.focal_baseline * self.assumed / baseline).powi(2);
        let spread = ambiguity * (p.focal_spread_factor * spread * self.assumed).hypot(p.least_focal_spread);
        if !(spread < 1.5 * self.spread && mean.is_finite()) {
            return;
        }
        self.spread = self.spread.min(spread);
        // Like the spread, as a share of the assumed value.
        let departure = tracked_with.lerp(mean, p.focal_gain) * self.assumed - 1.0;
        // The assumption stands until the measurement clearly contradicts it, so that positions do not wander.
        let belief = 1.0 - (-(departure / (p.focal_gate * spread)).powi(4)).exp();
        let shrunk = departure / (1.0 + (spread / p.lens_spread).powi(2));
        self.target = self.assumed / (1.0 + belief * shrunk).clamp(0.35, 2.0);
    }

    /// Moves towards the target for `seconds`, slowly enough that positions glide.
    pub fn advance(&mut self, seconds: f64, p: &Parameters) {
        let (gap, most) = ((self.target / self.focal).ln(), p.focal_speed * seconds.min(1.0 / 25.0));
        if gap.abs() > 0.02 {
            self.focal *= (0.15 * gap).clamp(-most, most).exp();
        }
    }
}

/// The pose in which a face looks the same through a lens `ratio` times as long: in the same place, as large, and from
/// the same side.
pub fn refocused(pose: &Pose, ratio: f64) -> Pose {
    let face = pose.camera_from_head(FACE);
    let moved = face.with_z(face.z * ratio);
    let rotation = (DQuat::from_rotation_arc(face.normalize(), moved.normalize()) * pose.rotation).normalize();
    Pose { rotation, translation: moved - rotation * FACE }
}
