//! One cell of the window, as the solvers see it.

use glam::DVec3;
use nalgebra::{Matrix6, SVector, Vector6};

use super::chart::Site;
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
                details: sums.details.each_ref().map(Match::new),
            }
        })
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
    /// JᵀJ, Jᵀr and rᵀr, with J = (A, B) and r the residual.
    pub normal: Matrix6<f64>,
    pub pull: Motion,
    pub error: f64,
    /// The variance of the prediction, and its covariance with the residual.
    pub contrast: f64,
    pub contrast_error: f64,
}

impl Match {
    fn new(detail: &Detail) -> Option<Self> {
        if detail.weight < 0.1 * LEAST_WEIGHT {
            return None;
        }
        let weight = f64::from(detail.weight);
        let mut products = detail.products.as_flattened().iter().map(|&sum| f64::from(sum) / weight);
        let mut full = nalgebra::SMatrix::<f64, 8, 8>::zeros();
        for row in 0..8 {
            for column in row..8 {
                full[(row, column)] = products.next()?;
                full[(column, row)] = full[(row, column)];
            }
        }
        let k = super::tune::tune!(CONTRAST, 0.0);
        let (contrast, contrast_error) = (full[(6, 6)].max(0.0), full[(6, 7)]);
        if k > 0.0 {
            let c = full.column(6).into_owned();
            full -= c * c.transpose() * (k / (contrast + 1e-4));
        }
        Some(Self {
            weight,
            normal: full.fixed_view::<6, 6>(0, 0).into(),
            pull: full.fixed_view::<6, 1>(0, 7).into(),
            error: full[(7, 7)].max(0.0),
            contrast,
            contrast_error,
        })
    }

    /// The mean squared residual that would remain after `motion`.
    pub fn error_after(&self, motion: &Motion) -> f64 {
        (self.error + motion.dot(&(self.normal * motion - 2.0 * self.pull))).max(0.0)
    }

    /// The mean squared change for a millimetre of sideways motion.
    pub fn sharpness(&self) -> f64 {
        (self.normal[(0, 0)] + self.normal[(1, 1)]).max(0.0)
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
