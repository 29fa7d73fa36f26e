//! How heads move: the prediction for the next frame, and the regulariser of equation 11.

use crate::Pose;
use crate::track::Parameters;
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::{FACE, FACE_RADIUS, Twist, apply, between, information};

pub struct MotionModel {
    pub pose: Pose,
    /// The motion over one frame, and its change.
    velocity: Twist,
    acceleration: Twist,
    /// How fast the face has lately crossed the picture, in millimetres a frame.
    speed: f64,
    /// By how many millimetres the predictions have lately missed.
    pub miss: f64,
    /// Seconds between the last two frames.
    interval: f64,
}

/// How far the face's middle crosses the line of sight between two poses, with its roll, in millimetres.
/// Unlike a turn, this is hardly fooled by the light.
pub fn visible_motion(from: &Pose, to: &Pose) -> f64 {
    let (shift, turn) = from.motion_to(to, FACE);
    let sight = to.translation.normalize();
    shift.reject_from_normalized(sight).length() + FACE_RADIUS * turn.dot(sight).abs()
}

impl MotionModel {
    pub fn new(pose: Pose) -> Self {
        Self {
            pose,
            velocity: Twist::zeros(),
            acceleration: Twist::zeros(),
            speed: 0.7,
            miss: 1.0,
            interval: 1.0 / 30.0,
        }
    }

    /// Gets ready for a frame that comes `interval` seconds after the last: frames may be dropped or uneven.
    pub fn wait(&mut self, interval: f64) {
        let stretch = interval / std::mem::replace(&mut self.interval, interval);
        self.velocity *= stretch.clamp(0.25, 4.0);
        self.miss += (stretch - 1.0).clamp(0.0, 4.0) * 0.2 * self.speed;
    }

    pub fn predicted(&self, p: &Parameters) -> Pose {
        let kept = (-self.interval / p.velocity_memory).exp();
        apply(&self.pose, &(kept * self.velocity + p.acceleration_kept * self.acceleration))
    }

    /// What is expected of a motion from `tried`.
    pub fn prior(&self, tried: &Pose, p: &Parameters) -> NormalEquations {
        let predicted = self.predicted(p);
        let speed = self.speed.max(visible_motion(&self.pose, tried));
        let miss = self.miss.max(visible_motion(&predicted, tried));
        let mut prior = NormalEquations::default();
        // The head keeps its velocity about as well as it lately has.
        let spread = p.prediction_spread + p.spread_per_speed * speed + p.spread_per_miss * miss;
        let turn = spread / (1.0 + spread / (p.most_turn_spread * self.interval.max(1.0 / 30.0)));
        prior.expect(&between(tried, &predicted), &information(3.0 * spread, 2.0 * spread, turn));
        // A face that stays put in the picture is hardly turning, unless it has been seen to turn steadily.
        let turning = p.steady_turn_share * FACE_RADIUS * self.velocity.rows(3, 3).norm();
        let spread = p.still_spread + (p.still_spread_per_speed * speed.max(turning)).powi(2);
        prior.expect(&between(tried, &self.pose), &information(4.0 * spread, 3.0 * spread, spread));
        prior
    }

    pub fn advance(&mut self, pose: Pose, p: &Parameters) {
        self.speed += 0.2 * (visible_motion(&self.pose, &pose) - self.speed);
        self.miss += 0.3 * (visible_motion(&self.predicted(p), &pose) - self.miss);
        // Smooth motion is filtered, and erratic motion taken as it comes.
        let change = (0.6 + 0.4 * self.miss / (self.miss + 0.5)) * (between(&self.pose, &pose) - self.velocity);
        self.acceleration = self.acceleration.lerp(&change, 0.4);
        self.velocity += change;
        self.pose = pose;
    }
}
