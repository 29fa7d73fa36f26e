//! OpenCV's two models of a lens.

use glam::DVec2;

use crate::Camera;

/// How a lens departs from a pinhole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Distortion {
    /// It does not.
    #[default]
    None,
    /// k1, k2, p1, p2, k3 to k6, and s1 to s4: ROS's `plumb_bob` and `rational_polynomial`.
    Polynomial([f64; 12]),
    /// k1 to k4: ROS's `equidistant`.
    Fisheye([f64; 4]),
}

impl Distortion {
    /// Where the lens puts what a pinhole `camera` would show at `pixel`.
    pub fn apply(&self, camera: &Camera, pixel: DVec2) -> DVec2 {
        let point = camera.ray(pixel).truncate();
        let r2 = point.length_squared();
        // 1 + k1·x + k2·x² + ...
        let series = |x: f64, k: &[f64]| 1.0 + k.iter().rev().fold(0.0, |sum, k| (sum + k) * x);
        let bent = match *self {
            Self::None => return pixel,
            Self::Polynomial([k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4]) => {
                let radial = series(r2, &[k1, k2, k3]) / series(r2, &[k4, k5, k6]);
                let tangential = DVec2::new(p2, p1);
                let prism = DVec2::new(s1, s3) + DVec2::new(s2, s4) * r2;
                point * (radial + 2.0 * tangential.dot(point)) + (tangential + prism) * r2
            }
            Self::Fisheye(k) => {
                let angle = r2.sqrt().atan();
                point.normalize_or_zero() * angle * series(angle * angle, &k)
            }
        };
        camera.project(bent.extend(1.0))
    }

    /// The inverse of [`Self::apply`], by fixed-point iteration.
    pub fn remove(&self, camera: &Camera, pixel: DVec2) -> DVec2 {
        (0..50).fold(pixel, |guess, _| guess + (pixel - self.apply(camera, guess)))
    }
}
