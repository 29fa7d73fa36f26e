//! The One Euro filter of Casiez, Roussel and Vogel: a low-pass whose cut-off rises with speed.

use std::f64::consts::TAU;

use glam::DVec3;

use crate::Pose;

/// The cut-off for the speeds, in hertz.
const SPEED_CUTOFF: f64 = 1.0;
/// Hertz added to the cut-off for each millimetre a second, and for each radian a second.
const GAINS: [f64; 2] = [0.05, 6.0];

/// Steadies a head at rest, and lags little behind one that moves.
#[derive(Clone, Debug)]
pub struct OneEuro {
    rest_cutoff: f64,
    /// The last time and smoothed pose.
    last: Option<(f64, Pose)>,
    /// Of translation and of rotation.
    velocities: [DVec3; 2],
}

impl OneEuro {
    /// A filter that passes `rest_cutoff` hertz while the head is still. Lower is steadier; 1 suits most.
    pub fn new(rest_cutoff: f64) -> Self {
        Self { rest_cutoff, last: None, velocities: [DVec3::ZERO; 2] }
    }

    /// The smoothed pose at `timestamp` seconds.
    pub fn smooth(&mut self, timestamp: f64, mut pose: Pose) -> Pose {
        if let Some((before, last)) = self.last.filter(|&(before, _)| timestamp > before) {
            let interval = timestamp - before;
            let share = |cutoff: f64| 1.0 / (1.0 + 1.0 / (TAU * cutoff * interval));
            let steps: [DVec3; 2] = last.motion_to(&pose, DVec3::ZERO).into();
            let [shift, turn] = [0, 1].map(|part| {
                let velocity = &mut self.velocities[part];
                *velocity = velocity.lerp(steps[part] / interval, share(SPEED_CUTOFF));
                steps[part] * share(self.rest_cutoff + GAINS[part] * velocity.length())
            });
            pose = last.moved(shift, turn, DVec3::ZERO);
        }
        self.last = Some((timestamp, pose));
        pose
    }
}
