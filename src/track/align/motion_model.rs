//! How heads move: the prediction for the next frame, and the regulariser of equation 11.

use nalgebra::Matrix6;

use crate::Pose;
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::{FACE, FACE_RADIUS, Twist, apply, between, information};

pub struct MotionModel {
    pub pose: Pose,
    /// The motion over one frame, and its change.
    velocity: Twist,
    acceleration: Twist,
    /// How fast the face has lately crossed the picture, in millimetres a frame.
    activity: f64,
    /// How far it has lately strayed from the prediction, in millimetres.
    pub surprise: f64,
    /// Seconds between the last two frames.
    interval: f64,
    /// The motion to where the landmarks lately put the face, and its weight.
    tug: Twist,
    tug_weight: f64,
}

/// How far the face's middle crosses the line of sight between two poses, with its roll, in millimetres.
/// Unlike a turn, this is hardly fooled by the light.
fn visible_motion(from: &Pose, to: &Pose) -> f64 {
    let (shift, turn) = from.motion_to(to, FACE);
    let sight = to.translation.normalize();
    shift.reject_from_normalized(sight).length() + FACE_RADIUS * turn.dot(sight).abs()
}

impl MotionModel {
    pub fn new(pose: Pose) -> Self {
        let [velocity, acceleration, tug] = [Twist::zeros(); 3];
        Self { pose, velocity, acceleration, activity: 0.7, surprise: 1.0, interval: 0.0, tug, tug_weight: 0.0 }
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

    /// Pulls the next poses by `offset`. At a `weight` of 1 its error is taken as 0.8°.
    pub fn tug(&mut self, offset: &Twist, weight: f64) {
        (self.tug, self.tug_weight) = (self.tug.lerp(offset, 0.6), weight);
    }

    fn tug_information(&self) -> Matrix6<f64> {
        self.tug_weight * information(8.0, 30.0, 0.8)
    }

    pub fn predicted(&self) -> Pose {
        apply(&self.pose, &(0.95 * self.velocity + 0.15 * self.acceleration))
    }

    /// What is expected of a motion from `tried`.
    pub fn prior(&self, tried: &Pose) -> NormalEquations {
        let predicted = self.predicted();
        let activity = self.activity.max(visible_motion(&self.pose, tried));
        let surprise = self.surprise.max(visible_motion(&predicted, tried));
        let mut prior = NormalEquations::default();
        // The head keeps its velocity about as well as it lately has. A shaking camera surprises without turning
        // it, so the spread of the turn stays under 2°.
        let spread = 0.08 + 0.025 * activity + 0.7 * surprise;
        let to_predicted = between(tried, &predicted);
        prior.expect(&to_predicted, &information(3.0 * spread, 2.0 * spread, spread / (1.0 + spread / 2.0)));
        // A face that stays put in the picture is hardly turning.
        let spread = 0.05 + (2.4 * activity).powi(2);
        prior.expect(&between(tried, &self.pose), &information(4.0 * spread, 3.0 * spread, spread));
        prior.expect(&(to_predicted + self.tug), &self.tug_information());
        prior
    }

    /// Moves on to `pose`, which was solved with this total `information`.
    pub fn advance(&mut self, pose: Pose, information: &Matrix6<f64>) {
        // What the landmarks corrected is no motion of the head, and is no longer owed.
        let corrected = NormalEquations { normal: *information, rhs: self.tug_information() * self.tug }.solve();
        self.tug -= corrected;
        self.tug_weight *= 0.97;
        self.pose = apply(&self.pose, &corrected);

        self.activity += 0.2 * (visible_motion(&self.pose, &pose) - self.activity);
        self.surprise += 0.3 * (visible_motion(&self.predicted(), &pose) - self.surprise);
        // Smooth motion is filtered, and erratic motion taken as it comes.
        let change = (0.6 + 0.4 * self.surprise / (self.surprise + 0.5)) * (between(&self.pose, &pose) - self.velocity);
        self.acceleration = self.acceleration.lerp(&change, 0.4);
        self.velocity += change;
        self.pose = pose;
    }
}
