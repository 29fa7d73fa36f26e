//! Small motions of the head, as the six unknowns of the solver.

use glam::DVec3;
use nalgebra::{Matrix6, Vector6};

use crate::Pose;

/// Translation in millimetres, then rotation in radians, both in camera axes.
pub type Twist = Vector6<f64>;

/// The point that motions turn about, in head axes: the middle of the head.
pub const PIVOT: DVec3 = DVec3::new(0.0, 25.0, 75.0);

/// The middle of the face's texture. Its place in the picture is known far better than the rotation.
pub const FACE: DVec3 = DVec3::new(0.0, 25.0, 0.0);

/// Millimetres from there to a typical feature.
pub const FACE_RADIUS: f64 = 40.0;

pub fn apply(pose: &Pose, motion: &Twist) -> Pose {
    pose.moved(DVec3::from_slice(&motion.as_slice()[..3]), DVec3::from_slice(&motion.as_slice()[3..]), PIVOT)
}

pub fn between(from: &Pose, to: &Pose) -> Twist {
    let (shift, turn) = from.motion_to(to, PIVOT);
    Twist::new(shift.x, shift.y, shift.z, turn.x, turn.y, turn.z)
}

/// Roughly how far a motion carries the face's skin, in millimetres.
pub fn extent(motion: &Twist) -> f64 {
    (motion[0] - (PIVOT - FACE).z * motion[4]).hypot(motion[1] + (PIVOT - FACE).z * motion[3])
        + 0.1 * motion[2].abs()
        + FACE_RADIUS * motion.rows(3, 3).norm()
}

/// The information of independent errors: millimetres across and along the line of sight, and degrees.
pub fn information(across: f64, along: f64, degrees: f64) -> Matrix6<f64> {
    let radians = degrees.to_radians();
    Matrix6::from_diagonal(
        &Vector6::new(across, across, along, radians, radians, radians).map(|spread| spread.powi(-2)),
    )
}
