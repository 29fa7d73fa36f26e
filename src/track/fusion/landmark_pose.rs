//! The pose that landmarks give, and how far to trust it.

use glam::{DMat3, DVec3, DVec4, Vec3};

use crate::face::{Face, anatomy};
use crate::register::Landmarks;
use crate::track::Parameters;
use crate::{Camera, Pose};

#[derive(Clone, Copy, Debug)]
pub struct LandmarkPose {
    pub pose: Pose,
    /// The spread of its error about each axis, in degrees.
    pub spread: f64,
}

impl LandmarkPose {
    pub fn new(landmarks: &Landmarks, camera: &Camera, p: &Parameters) -> Self {
        let (fitted, seen) = landmarks.in_head_axes(camera);
        let (turn, middle) = turn_by_layout(&seen, p);
        let pose = fitted.moved(DVec3::ZERO, fitted.rotation * (turn + missed_turn(fitted.viewpoint())), middle);
        // Fitted to the errors on rendered clips, which the network's own certainty predicts well.
        Self { pose, spread: p.landmark_spread * (1.4 + 9.0 * (-landmarks.log_odds() / 6.0).exp()) }
    }

    /// The person's shape, as far as these landmarks can be trusted to show it.
    pub fn shape(&self, landmarks: &Landmarks, camera: &Camera, p: &Parameters) -> Vec<Vec3> {
        let trust = (2.0 / self.spread).min(1.0) as f32;
        let pairs = Face::generic().mesh.positions.iter().zip(landmarks.shape_in(&self.pose, camera, p.relief_share));
        pairs.map(|(generic, own)| generic.lerp(own, trust)).collect()
    }
}

/// The turn that fits the generic face to landmarks in its axes when their depth counts little, and the point that it
/// is about. The network's depths err with expression and from person to person.
fn turn_by_layout(seen: &[Vec3], p: &Parameters) -> (DVec3, DVec3) {
    let points =
        Face::generic().mesh.positions.iter().zip(anatomy::rigidity()).map(|(g, &w)| (g.as_dvec3(), f64::from(w)));
    let sum = points.clone().map(|(point, weight)| weight * point.extend(1.0)).sum::<DVec4>();
    let (middle, mut normal, mut rhs) = (sum.truncate() / sum.w, DMat3::ZERO, DVec3::ZERO);
    for ((generic, weight), seen) in points.zip(seen) {
        for (axis, trust) in DVec3::AXES.into_iter().zip([1.0, 1.0, p.landmark_depth_trust]) {
            let row = (generic - middle).cross(axis);
            normal += weight * trust * DMat3::from_cols(row * row.x, row * row.y, row * row.z);
            rhs += weight * trust * (seen.as_dvec3() - generic).dot(axis) * row;
        }
    }
    (normal.inverse() * rhs, middle)
}

/// What that fit misses from a viewpoint, in radians about the head's axes. It is fitted to rendered heads, and
/// photographs show the same pitch and yaw.
fn missed_turn(viewpoint: DVec3) -> DVec3 {
    let (pitch, yaw) = (-viewpoint.y.asin(), viewpoint.x.atan2(-viewpoint.z).clamp(-1.2, 1.2));
    DVec3::new(0.1 * pitch, (0.22 * yaw * yaw - 0.06) * yaw, (0.05 * pitch - 0.055 * yaw * yaw - 0.025) * yaw)
}
