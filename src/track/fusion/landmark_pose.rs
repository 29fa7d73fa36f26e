//! The pose that landmarks give, and how far to trust it.

use glam::{DVec3, Vec3};

use crate::face::Face;
use crate::geometry::ramp::ramp;
use crate::register::Landmarks;
use crate::track::Parameters;
use crate::track::linearise::twist::FACE;
use crate::{Camera, Pose};

/// The network misses a yaw of a radians by this times a³ about the head's axes, on rendered heads and on photographs.
const YAW_BIAS: DVec3 = DVec3::new(0.0, 0.16, -0.06);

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
        let pose = fitted.moved(DVec3::ZERO, fitted.rotation * YAW_BIAS * yaw.powi(3), FACE);
        // Fitted to the errors on rendered clips, which the network's own certainty predicts well.
        Self { pose, spread: p.landmark_spread * (1.4 + 9.0 * (-landmarks.log_odds() / 6.0).exp()) }
    }

    /// The same with a wider spread if a mesh is turned further, and a narrower one if less. Both the network and the alignment err towards too
    /// small a turn, so the larger of the two is the likelier.
    pub fn beside(self, mesh: &Pose, p: &Parameters) -> Self {
        let [own, other] = [&self.pose, mesh].map(|pose| pose.viewpoint().angle_between(DVec3::NEG_Z).to_degrees());
        // Sure landmarks underrate a turn by little, and unsure ones by any amount.
        let turn = other.min(own + p.most_underrated * self.spread);
        let widening =
            p.landmark_spread_per_turn * (turn - p.landmark_sure_turn).max(0.0) * ramp(other - own, -3.0, 3.0);
        let narrowing = ramp(own - other, 3.0, 8.0) * ramp(own, p.landmark_sure_turn, p.landmark_sure_turn + 15.0);
        Self { spread: (self.spread + widening) * (1.0 - p.turned_landmark_trust * narrowing), ..self }
    }

    /// The person's shape, as far as these landmarks can be trusted to show it.
    pub fn shape(&self, landmarks: &Landmarks, camera: &Camera, p: &Parameters) -> Vec<Vec3> {
        let trust = (p.shape_trust * (2.0 / self.spread).min(1.0)) as f32;
        let pairs = Face::generic().mesh.positions.iter().zip(landmarks.personal_shape(camera).1);
        pairs.map(|(generic, own)| generic.lerp(own, trust)).collect()
    }
}
