//! How heads move: the prediction for the next frame, and the regulariser of equation 11.

use glam::DVec3;
use nalgebra::{Matrix6, Vector6};

use super::cell::Motion;
use super::solve::System;
use super::tune::tune;
use crate::Pose;

/// The point that motions turn about, in head axes: the middle of the head.
pub(super) const PIVOT: DVec3 = DVec3::new(0.0, 25.0, 75.0);

/// The middle of the face's texture. Its place in the picture is known far better than the rotation.
pub(super) const FACE: DVec3 = DVec3::new(0.0, 25.0, 0.0);

pub(super) fn apply(pose: &Pose, motion: &Motion) -> Pose {
    pose.moved(DVec3::from_slice(&motion.as_slice()[..3]), DVec3::from_slice(&motion.as_slice()[3..]), PIVOT)
}

pub(super) fn between(from: &Pose, to: &Pose) -> Motion {
    let (shift, turn) = from.motion_to(to, PIVOT);
    Motion::new(shift.x, shift.y, shift.z, turn.x, turn.y, turn.z)
}

/// Roughly how far a motion carries the face's skin, in millimetres.
pub(super) fn extent(motion: &Motion) -> f64 {
    (motion[0] - 75.0 * motion[4]).hypot(motion[1] + 75.0 * motion[3])
        + 0.1 * motion[2].abs()
        + 40.0 * motion.rows(3, 3).norm()
}

/// The information of independent errors: millimetres across and along the line of sight, and degrees.
pub(super) fn information(across: f64, along: f64, degrees: f64) -> Matrix6<f64> {
    let radians = degrees.to_radians();
    Matrix6::from_diagonal(
        &Vector6::new(across, across, along, radians, radians, radians).map(|spread| spread.powi(-2)),
    )
}

#[derive(Clone)]
pub(super) struct Trajectory {
    pub pose: Pose,
    /// The motion over one frame.
    velocity: Motion,
    acceleration: Motion,
    /// How fast the face has lately crossed the picture, in millimetres a frame.
    activity: f64,
    /// How far it has lately strayed from the prediction, in millimetres.
    pub surprise: f64,
    /// Seconds between the last two frames.
    interval: f64,
    /// The motion to where the landmarks lately put the face, and its weight.
    tug: (Motion, f64),
}

/// How far the face's middle crosses the line of sight between two poses, with its roll, in millimetres.
fn visible_motion(from: &Pose, to: &Pose) -> f64 {
    let (shift, turn) = from.motion_to(to, FACE);
    let sight = to.translation.normalize();
    shift.reject_from_normalized(sight).length() + 40.0 * turn.dot(sight).abs()
}

impl Trajectory {
    pub fn new(pose: Pose) -> Self {
        Self {
            pose,
            velocity: Motion::zeros(),
            acceleration: Motion::zeros(),
            activity: 0.7,
            surprise: 1.0,
            interval: 0.0,
            tug: Default::default(),
        }
    }

    /// Gets ready for a frame that comes `interval` seconds after the last: frames may be dropped or uneven.
    pub fn wait(&mut self, interval: f64) {
        let stretch = interval / self.interval;
        if stretch.is_finite() && stretch > 0.0 {
            self.velocity *= stretch.clamp(0.25, 4.0);
            self.surprise += (stretch - 1.0).clamp(0.0, 4.0) * 0.2 * self.activity;
        }
        self.interval = interval;
    }

    pub fn tug(&mut self, offset: &Motion, weight: f64) {
        self.tug = (self.tug.0.lerp(offset, tune!(TUG_RATE, 0.6)), weight);
    }

    pub fn predicted(&self) -> Pose {
        apply(&self.pose, &(tune!(DAMP, 0.95) * self.velocity + tune!(ACCEL, 0.15) * self.acceleration))
    }

    /// What is expected of a motion from `tried`. A face that stays put in the picture is hardly turning.
    pub fn prior(&self, tried: &Pose) -> System {
        let mut prior = System::default();
        let predicted = self.predicted();
        let activity = self.activity.max(visible_motion(&self.pose, tried));
        let surprise = self.surprise.max(visible_motion(&predicted, tried));
        let soften = |x: f64| x / (1.0 + x / tune!(ACC_MAX, 2.0));
        let change = tune!(ACC0, 0.08) + tune!(ACC1, 0.025) * activity + tune!(ACC2, 0.7) * surprise;
        let spread = information(change * tune!(ACC_T, 3.0), change * tune!(ACC_Z, 2.0), soften(change));
        prior.expect(&between(tried, &predicted), &spread);
        let speed = tune!(VEL0, 0.05) + (tune!(VEL1, 2.4) * activity).powi(2);
        let spread = information(speed * tune!(VEL_T, 4.0), speed * tune!(VEL_Z, 3.0), speed);
        prior.expect(&between(tried, &self.pose), &spread);
        prior.expect(&(between(tried, &predicted) + self.tug.0), &self.tug_information());
        prior
    }

    fn tug_information(&self) -> Matrix6<f64> {
        self.tug.1 * information(tune!(TUG_XY, 8.0), tune!(TUG_Z, 30.0), tune!(TUG, 0.8))
    }

    /// Moves on to `pose`, which was solved with this total `information`.
    pub fn advance(&mut self, pose: Pose, information: &Matrix6<f64>) {
        // What the landmarks corrected is no motion of the head, and is no longer owed.
        let corrected = System { normal: *information, pull: self.tug_information() * self.tug.0 }.solve();
        self.tug.0 -= corrected;
        self.pose = apply(&self.pose, &corrected);
        self.activity += tune!(ACT_RATE, 0.2) * (visible_motion(&self.pose, &pose) - self.activity);
        self.surprise += tune!(SUR_RATE, 0.3) * (visible_motion(&self.predicted(), &pose) - self.surprise);
        let blend = tune!(BETA, 0.6) + (1.0 - tune!(BETA, 0.6)) * self.surprise / (self.surprise + tune!(BETA_AT, 0.5));
        let change = blend * (between(&self.pose, &pose) - self.velocity);
        self.acceleration += tune!(GAMMA, 0.4) * (change - self.acceleration);
        self.velocity += change;
        self.tug.1 *= tune!(TUG_DECAY, 0.97);
        self.pose = pose;
    }
}
