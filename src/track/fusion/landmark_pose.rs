//! The pose that landmarks give, and how far to trust it.

use glam::{DVec3, Vec3};

use crate::face::Face;
use crate::geometry::ramp::ramp;
use crate::register::Landmarks;
use crate::track::Parameters;
use crate::track::linearise::twist::FACE;
use crate::{Camera, Pose};

/// The network underrates a yaw of a radians by this times a³, on rendered heads and on photographs alike.
const YAW_BIAS: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
pub struct LandmarkPose {
    pub pose: Pose,
    /// The spread of its error about each axis, in degrees.
    pub spread: f64,
}

impl LandmarkPose {
    pub fn new(landmarks: &Landmarks, camera: &Camera, p: &Parameters) -> Self {
        let fitted = landmarks.fit(camera, &Face::generic().mesh.positions);
        let viewpoint = fitted.viewpoint();
        let yaw = viewpoint.x.atan2(-viewpoint.z).clamp(-1.2, 1.2);
        let pose = fitted.moved(DVec3::ZERO, fitted.rotation * DVec3::Y * YAW_BIAS * yaw.powi(3), FACE);
        // Fitted to the errors on rendered clips, which the network's own certainty predicts well.
        Self { pose, spread: p.landmark_spread * (1.4 + 9.0 * (-landmarks.log_odds() / 6.0).exp()) }
    }

    /// The same with a wider spread if a mesh is turned further. Both the network and the alignment err towards too
    /// small a turn, so the larger of the two is the likelier.
    pub fn beside(self, mesh: &Pose, p: &Parameters) -> Self {
        let [own, other] = [&self.pose, mesh].map(|pose| pose.viewpoint().angle_between(DVec3::NEG_Z).to_degrees());
        let widening =
            p.landmark_spread_per_turn * (other - p.landmark_sure_turn).max(0.0) * ramp(other - own, -3.0, 3.0);
        Self { spread: self.spread + widening, ..self }
    }

    /// The person's shape, as far as these landmarks can be trusted to show it.
    pub fn shape(&self, landmarks: &Landmarks, camera: &Camera, p: &Parameters) -> Vec<Vec3> {
        let trust = (p.shape_trust * (2.0 / self.spread).min(1.0)) as f32;
        let pairs = Face::generic().mesh.positions.iter().zip(landmarks.personal_shape(camera).1);
        pairs.map(|(generic, own)| generic.lerp(own, trust)).collect()
    }
}
