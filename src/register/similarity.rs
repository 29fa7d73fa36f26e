//! The rotation, scale and shift that best lay one set of points on another.

use glam::{DMat3, DQuat, DVec3};
use nalgebra::Matrix3;

/// The map `point → scale · rotation · point + shift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similarity {
    /// The rotation.
    pub rotation: DQuat,
    /// The scale.
    pub scale: f64,
    /// The shift.
    pub shift: DVec3,
}

impl Similarity {
    /// The map that takes each `from` nearest to its `to` in the weighted least-squares sense, given
    /// `(from, to, weight)`. Points that are not finite give a map that is not.
    pub fn between(pairs: impl Iterator<Item = (DVec3, DVec3, f64)> + Clone) -> Self {
        let total: f64 = pairs.clone().map(|(_, _, weight)| weight).sum();
        let from_mean = pairs.clone().map(|(from, _, weight)| from * weight).sum::<DVec3>() / total;
        let to_mean = pairs.clone().map(|(_, to, weight)| to * weight).sum::<DVec3>() / total;
        let (mut covariance, mut spread) = (DMat3::ZERO, 0.0);
        for (from, to, weight) in pairs {
            let (from, to) = (from - from_mean, (to - to_mean) * weight);
            covariance += DMat3::from_cols(to * from.x, to * from.y, to * from.z);
            spread += weight * from.length_squared();
        }
        let rotation = nearest_rotation(covariance);
        let aligned = DMat3::from_quat(rotation).transpose() * covariance;
        let scale = (aligned.x_axis.x + aligned.y_axis.y + aligned.z_axis.z) / spread;
        Self { rotation, scale, shift: to_mean - scale * (rotation * from_mean) }
    }

    /// Where the map takes `point`.
    pub fn apply(&self, point: DVec3) -> DVec3 {
        self.scale * (self.rotation * point) + self.shift
    }
}

fn nearest_rotation(matrix: DMat3) -> DQuat {
    if !matrix.is_finite() {
        return DQuat::IDENTITY;
    }
    let svd = Matrix3::from_column_slice(&matrix.to_cols_array()).svd(true, true);
    let [mut u, v_t] = [svd.u, svd.v_t].map(|factor| DMat3::from_cols_slice(factor.expect("asked for").as_slice()));
    // A reflection is undone along the axis that matters least.
    u.z_axis *= (u * v_t).determinant().signum();
    DQuat::from_mat3(&(u * v_t)).normalize()
}
