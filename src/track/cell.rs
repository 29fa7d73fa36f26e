//! One cell of the window, as the solvers see it.

use glam::DVec3;
use nalgebra::{Matrix2, Matrix6x2, SVector, Vector2, Vector6};

use super::chart::{Site, Traits};
use super::kernels::{CellSums, Detail};
use crate::{Light, Pose};

/// Translation in millimetres, then rotation in radians, both in camera axes.
pub(super) type Motion = Vector6<f64>;
pub(super) type Vector9 = SVector<f64, 9>;

/// Cells with less weight than this many pixels say too little.
const LEAST_WEIGHT: f32 = 3.0;

/// The two albedos, in the order of [`Cell::details`].
pub(super) const LASTING: usize = 0;
pub(super) const RECENT: usize = 1;

pub(super) struct Cell {
    /// Its place in the window, by rows.
    pub index: usize,
    /// How many pixels' worth of the face it holds.
    pub weight: f64,
    /// Its middle in head axes.
    pub point: DVec3,
    pub site: Site,
    /// Means of the basis images, of A and B under the light tried, and of the frame.
    pub basis: Vector9,
    pub motion: Motion,
    pub intensity: f64,
    /// The share of its pixels at the sensor's limit.
    pub clipped: f64,
    /// A and B for a slope of 1 along x, and along y.
    pub per_slope: Matrix6x2<f64>,
    pub traits: Traits,
    pub details: [Option<Match>; 2],
}

impl Cell {
    pub fn new(index: usize, sums: &CellSums, pose: &Pose) -> Option<Self> {
        (sums.weight >= LEAST_WEIGHT).then(|| {
            let point = pose.head_from_camera(sums.point.as_dvec3());
            Self {
                index,
                weight: sums.weight.into(),
                point,
                site: Site::of(point),
                basis: sums.basis.map(f64::from).into(),
                motion: sums.motion.map(f64::from).into(),
                intensity: sums.intensity.into(),
                clipped: sums.clipped.into(),
                per_slope: sums.per_slope.map(|row| row.map(f64::from)).into(),
                traits: Site::of(point).traits(),
                details: sums.details.each_ref().map(Match::new),
            }
        })
    }

    /// Where in the window, relative to itself, a pixel finds its new value after `motion`.
    pub fn flow(&self, motion: &Motion) -> Vector2<f64> {
        self.per_slope.tr_mul(motion)
    }

    /// The mean of the lasting albedo.
    pub fn albedo(&self) -> f64 {
        self.basis[0] / Light::basis(DVec3::Z)[0]
    }

    /// The mean normal, in camera axes: a little shorter than 1 where the surface bends.
    pub fn normal(&self) -> DVec3 {
        DVec3::new(self.basis[3], self.basis[1], self.basis[2]) / (self.albedo() * Light::basis(DVec3::Z)[2])
    }
}

/// How the detail inside a cell matches one albedo. All are means over its pixels, in logarithms of intensity.
pub(super) struct Match {
    pub weight: f64,
    /// gᵀg, gᵀr and rᵀr, with g the prediction's slope and r the residual.
    pub normal: Matrix2<f64>,
    pub pull: Vector2<f64>,
    pub error: f64,
    /// The variance of the prediction, and its covariance with the residual.
    pub contrast: f64,
    pub contrast_error: f64,
}

impl Match {
    fn new(detail: &Detail) -> Option<Self> {
        let weight = f64::from(detail.weight);
        let [mut xx, mut xy, xm, mut xr, mut yy, ym, mut yr, mm, mr, mut rr] = detail.products.map(|sum| f64::from(sum) / weight);
        let k = super::tune::tune!(CONTRAST, 1.0) / (mm.max(0.0) + 1e-4);
        xx -= k * xm * xm; xy -= k * xm * ym; yy -= k * ym * ym; xr -= k * xm * mr; yr -= k * ym * mr; rr -= k * mr * mr;
        let gain = (1.0 + super::tune::tune!(GAINFIT, 1.0) * mr / (mm.max(0.0) + 3e-4)).clamp(super::tune::tune!(GAINMIN, 0.7), 2.0);
        xx *= gain * gain; xy *= gain * gain; yy *= gain * gain; xr *= gain; yr *= gain;
        (detail.weight >= 0.1 * LEAST_WEIGHT).then(|| Self {
            weight,
            normal: Matrix2::new(xx.max(0.0), xy, xy, yy.max(0.0)),
            pull: Vector2::new(xr, yr),
            error: rr.max(0.0),
            contrast: mm.max(0.0),
            contrast_error: mr,
        })
    }

    /// The mean squared residual that would remain after a [`Cell::flow`].
    pub fn error_after(&self, flow: &Vector2<f64>) -> f64 {
        (self.error + flow.dot(&(self.normal * flow - 2.0 * self.pull))).max(0.0)
    }

    /// The variance of the frame.
    pub fn observed_contrast(&self) -> f64 {
        (self.contrast + 2.0 * self.contrast_error + self.error).max(0.0)
    }

    /// The correlation of frame and prediction. `floor` is the variance of noise, which draws it towards 1.
    pub fn correlation(&self, floor: f64) -> f64 {
        (self.contrast + self.contrast_error + floor)
            / ((self.contrast + floor) * (self.observed_contrast() + floor)).sqrt()
    }
}
