//! The unknowns of expression in the normal equations.

use glam::{Mat3, Vec3};
use nalgebra::SMatrix;

use crate::face::expression::BROAD_SHAPES;
use crate::track::Parameters;
use crate::track::linearise::cell::Cell;
use crate::track::linearise::deformation::{BroadWeights, basis_at, rest_information};
use crate::track::linearise::normal_equations::{NormalEquations, NormalSums, Row};
use crate::track::linearise::twist::Twist;

/// The twist, then the weights.
pub const UNKNOWNS: usize = 6 + BROAD_SHAPES;

/// A cell's flow along x and along y, for a unit of each unknown.
pub fn flow_rows(cell: &Cell, head_from_camera: &Mat3) -> [Row; 2] {
    let (mut rows, shapes) = (cell.flow_rows(), basis_at(cell.point));
    for row in &mut rows {
        let row = row.values_mut();
        // Skin that moves over the skull flows as it would if the head moved so: by A.
        let by_shift = head_from_camera * Vec3::from_slice(row);
        row[6..].iter_mut().zip(shapes).for_each(|(entry, shape)| *entry = by_shift.dot(shape));
    }
    rows
}

/// Independent beliefs about each weight's step.
pub struct WeightPrior {
    pub mean: BroadWeights,
    pub information: BroadWeights,
}

impl WeightPrior {
    /// For a step from the weights `tried`. `last` are those of `seconds` ago, from which they change little.
    pub fn new(tried: &BroadWeights, last: &BroadWeights, seconds: f64, p: &Parameters) -> Self {
        let to_last = (p.expression_speed * seconds).powi(-2);
        let information = rest_information(tried, p).add_scalar(to_last);
        Self { mean: (to_last * last).component_div(&information) - tried, information }
    }
}

/// Eliminates the weights, solves the 6×6 system of equation 11 for the motion, and substitutes back.
pub fn solve(sums: &NormalSums<UNKNOWNS>, rigid: &NormalEquations, prior: &WeightPrior) -> (Twist, BroadWeights) {
    let (matrix, right) = sums.total();
    let coupling = matrix.fixed_view::<BROAD_SHAPES, 6>(6, 0);
    let own = matrix.fixed_view::<BROAD_SHAPES, BROAD_SHAPES>(6, 6) + SMatrix::from_diagonal(&prior.information);
    let covariance = own.cholesky().map_or(SMatrix::zeros(), |factors| factors.inverse());
    let unmoved = covariance * (right.fixed_rows::<BROAD_SHAPES>(6) + prior.information.component_mul(&prior.mean));
    let normal = rigid.normal + matrix.fixed_view::<6, 6>(0, 0) - coupling.tr_mul(&(covariance * coupling));
    let rhs = rigid.rhs + right.fixed_rows::<6>(0) - coupling.tr_mul(&unmoved);
    let motion = NormalEquations { normal, rhs }.solve();
    (motion, unmoved - covariance * coupling * motion)
}
