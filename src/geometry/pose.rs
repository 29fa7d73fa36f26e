//! Rigid transforms from head axes to camera axes.

use glam::{DMat3, DQuat, DVec3, EulerRot};

/// Where the head is: `camera_point = rotation * head_point + translation`.
///
/// The head's origin is midway between the eyes. Its axes are the camera's when it faces the camera.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// Turns head axes into camera axes.
    pub rotation: DQuat,
    /// The head's origin in camera axes, in millimetres.
    pub translation: DVec3,
}

impl Pose {
    /// The pose with rotation `Rx·Ry·Rz` for `angles` in radians.
    pub fn from_angles(angles: DVec3, translation: DVec3) -> Self {
        Self { rotation: DQuat::from_euler(EulerRot::XYZ, angles.x, angles.y, angles.z), translation }
    }

    /// The angles in radians for which the rotation is `Rx·Ry·Rz`.
    pub fn angles(&self) -> DVec3 {
        DMat3::from_quat(self.rotation).to_euler(EulerRot::XYZ).into()
    }

    /// A point of the head in camera axes.
    pub fn camera_from_head(&self, point: DVec3) -> DVec3 {
        self.rotation * point + self.translation
    }

    /// A point in camera axes, in those of the head.
    pub fn head_from_camera(&self, point: DVec3) -> DVec3 {
        self.rotation.inverse() * (point - self.translation)
    }

    /// The unit vector from the head's origin towards the camera, in head axes: (0, 0, −1) for a frontal view.
    pub fn viewpoint(&self) -> DVec3 {
        self.head_from_camera(DVec3::ZERO).normalize_or(DVec3::NEG_Z)
    }

    /// The pose after the head turns by the rotation vector `turn` about its point `pivot`, and that
    /// point moves by `shift`. `turn` and `shift` are in camera axes.
    pub fn moved(&self, shift: DVec3, turn: DVec3, pivot: DVec3) -> Self {
        let rotation = (DQuat::from_scaled_axis(turn) * self.rotation).normalize();
        Self { rotation, translation: self.camera_from_head(pivot) + shift - rotation * pivot }
    }

    /// The shift and turn for which [`Self::moved`] gives `target`.
    pub fn motion_to(&self, target: &Self, pivot: DVec3) -> (DVec3, DVec3) {
        let turn = target.rotation * self.rotation.inverse();
        let shortest = if turn.w < 0.0 { -turn } else { turn };
        (target.camera_from_head(pivot) - self.camera_from_head(pivot), shortest.to_scaled_axis())
    }
}
