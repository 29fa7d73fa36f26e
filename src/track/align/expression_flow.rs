//! The unknowns of expression in the normal equations.

use glam::{Mat3, Vec2, Vec3};
use nalgebra::{Matrix2, SMatrix, Vector2};

use crate::Pose;
use crate::face::expression::BROAD_SHAPES;
use crate::track::Parameters;
use crate::track::linearise::cell::Cell;
use crate::track::linearise::deformation::{BroadWeights, basis_at, rest_information};
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::Twist;

const UNKNOWNS: usize = 6 + BROAD_SHAPES;
/// A row holds the unknowns, then the right-hand side.
type Row = [f32; UNKNOWNS + 1];

/// A cell's flow along x and along y, for a unit of each unknown: the twist, then the weights.
pub struct FlowJacobian([Row; 2]);

impl FlowJacobian {
    pub fn of_cells(cells: &[Cell], pose: &Pose) -> Vec<Self> {
        let head_from_camera = Mat3::from_quat(pose.rotation.as_quat()).transpose();
        let of_cell = |cell: &Cell| {
            let shapes = basis_at(cell.point);
            Self([0, 1].map(|axis| {
                let rigid = cell.per_slope.column(axis).map(|value| value as f32);
                // Skin that moves over the skull flows as it would if the head moved so: by A.
                let by_shift = head_from_camera * Vec3::new(rigid[0], rigid[1], rigid[2]);
                let mut row = Row::default();
                row[..6].copy_from_slice(rigid.as_slice());
                row[6..].iter_mut().zip(shapes).for_each(|(entry, shape)| *entry = by_shift.dot(shape));
                row
            }))
        };
        cells.iter().map(of_cell).collect()
    }

    pub fn flow(&self, step: &Step) -> Vector2<f64> {
        Vector2::from(self.0.map(|row| f64::from(row.iter().zip(&step.0).map(|(a, b)| a * b).sum::<f32>())))
    }
}

/// A change of all the unknowns.
#[derive(Default)]
pub struct Step(Row);

impl Step {
    pub fn new(motion: &Twist, weights: &BroadWeights) -> Self {
        let mut row = Row::default();
        row.iter_mut().zip(motion.iter().chain(weights)).for_each(|(entry, value)| *entry = *value as f32);
        Self(row)
    }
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

#[derive(Default)]
pub struct FlowSums([Row; UNKNOWNS]);

impl FlowSums {
    /// Adds the cost `fᵀ·normal·f − 2·rhsᵀ·f` in a cell's flow f.
    #[inline]
    pub fn add(&mut self, FlowJacobian([x, y]): &FlowJacobian, normal: &Matrix2<f64>, rhs: &Vector2<f64>) {
        let [first, second] = [0, 1].map(|axis| {
            let factors = Vec2::new(normal[(0, axis)] as f32, normal[(1, axis)] as f32);
            let mut weighted: Row = std::array::from_fn(|k| factors.x * x[k] + factors.y * y[k]);
            weighted[UNKNOWNS] = rhs[axis] as f32;
            weighted
        });
        for (unknown, sums) in self.0.iter_mut().enumerate().filter(|&(k, _)| x[k].abs() + y[k].abs() > 0.01 || k < 6) {
            (0..=UNKNOWNS).for_each(|k| sums[k] += x[unknown] * first[k] + y[unknown] * second[k]);
        }
    }

    /// Eliminates the weights, solves the 6×6 system of equation 11 for the motion, and substitutes back.
    pub fn solve(&self, rigid: &NormalEquations, prior: &WeightPrior) -> (Twist, BroadWeights) {
        let sums = SMatrix::<f64, UNKNOWNS, { UNKNOWNS + 1 }>::from_fn(|row, column| self.0[row][column].into());
        let coupling = sums.fixed_view::<BROAD_SHAPES, 6>(6, 0);
        let own = sums.fixed_view::<BROAD_SHAPES, BROAD_SHAPES>(6, 6) + SMatrix::from_diagonal(&prior.information);
        let covariance = own.cholesky().map_or(SMatrix::zeros(), |factors| factors.inverse());
        let unmoved = covariance
            * (sums.fixed_view::<BROAD_SHAPES, 1>(6, UNKNOWNS) + prior.information.component_mul(&prior.mean));
        let normal = rigid.normal + sums.fixed_view::<6, 6>(0, 0) - coupling.tr_mul(&(covariance * coupling));
        let rhs = rigid.rhs + sums.fixed_view::<6, 1>(0, UNKNOWNS) - coupling.tr_mul(&unmoved);
        let motion = NormalEquations { normal, rhs }.solve();
        (motion, unmoved - covariance * coupling * motion)
    }
}
