//! Alternates between light and motion on the sums of one dispatch.

use nalgebra::{Matrix2, Matrix6, Vector2};

use super::cell::{Cell, LASTING, Match, Motion, RECENT};
use super::lighting::{Sample, brightness_weight, solve_light};
use super::normal_sums::NormalSums;
use super::window::CELL_PIXELS;
use crate::Light;

/// Rounds of light, then motion, each with new robust weights.
const ROUNDS: usize = 3;
/// The least error of a pixel's logarithm, against the lasting and the recent albedo.
const NOISE: [f64; 2] = [0.014, 0.02];
/// The least error of a cell's place, in pixels. It keeps one sharp edge from outweighing the rest.
const SLIP: f64 = 0.02;
/// What a cell's mean counts for the motion, beside its detail. Errors of shading go straight into it.
const MEANS: f64 = 0.1;

/// A quadratic cost in the motion m: `mᵀ·normal·m − 2·pullᵀ·m`.
#[derive(Clone, Copy, Default)]
pub(super) struct System {
    pub normal: Matrix6<f64>,
    pub pull: Motion,
}

impl System {
    /// Adds the belief that the motion is `mean`.
    pub fn expect(&mut self, mean: &Motion, information: &Matrix6<f64>) {
        self.normal += information;
        self.pull += information * mean;
    }

    /// Adds the cells' terms.
    pub fn with(&self, sums: &NormalSums<6>) -> Self {
        let (normal, pull) = sums.total();
        Self { normal: self.normal + normal, pull: self.pull + pull }
    }

    /// Equation 11.
    pub fn solve(&self) -> Motion {
        self.normal.cholesky().map_or(Motion::zeros(), |factors| factors.solve(&self.pull))
    }
}

/// Adds a cost in a cell's flow.
#[inline]
pub(super) fn add_flow(sums: &mut NormalSums<6>, cell: &Cell, normal: &Matrix2<f64>, pull: &Vector2<f64>) {
    let weighted = cell.per_slope * normal;
    for axis in 0..2 {
        sums.add_product(&cell.per_slope.column(axis).into(), &weighted.column(axis).into(), pull[axis]);
    }
}

/// The weight of a cell's detail: the inverse of the error left in it after `flow`.
pub(super) fn detail_weight(detail: &Match, layer: usize, flow: &Vector2<f64>) -> f64 {
    let variance = detail.error_after(flow) + NOISE[layer].powi(2) + SLIP.powi(2) * detail.normal.trace().max(0.0);
    detail.weight / CELL_PIXELS / variance
}

/// How far each albedo's detail in a cell is believed to move with the skull. `clear` is the chance that it is
/// not covered.
fn reliability(cell: &Cell, clear: f64) -> [f64; 2] {
    let rigid = (0.3 + 0.7 * cell.traits.rigidity) * (0.7 + 0.3 * cell.traits.on_face);
    // Detail that the lasting albedo lacks is mostly the edge of a shadow or a highlight.
    let alike = cell.details[LASTING].as_ref().map_or(0.5, |detail| detail.likeness().max(0.05));
    // Cover is in the recent albedo, so only the lasting one can show that the mask is wrong.
    [rigid * alike.powf(1.3) * clear.max(0.1), rigid * alike * clear]
}

pub(super) struct Solution {
    pub motion: Motion,
    pub light: Light,
    /// The inverse covariance of the motion.
    pub information: Matrix6<f64>,
}

/// Solves equation 5 for the motion and the change from the light that was `tried`. `clear` is the chance that
/// each cell is not covered, and `gains` weigh the two albedos.
///
/// The cells' means give the light, and the detail within them gives most of the motion.
pub(super) fn alternate(cells: &[Cell], clear: &[f64], gains: [f64; 2], tried: &Light, prior: &System) -> Solution {
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let trust: Vec<_> = cells.iter().zip(clear).map(|(cell, &clear)| reliability(cell, clear)).collect();
    let mut solution = Solution { motion: Motion::zeros(), light: *tried, information: Matrix6::zeros() };
    for round in 0..ROUNDS {
        let motion = solution.motion;
        let unmoved = |cell: &Cell| cell.intensity - cell.motion.dot(&motion);
        let mean_weight = |cell: &Cell, predicted: f64| {
            (1.0 - 0.9 * cell.clipped) * brightness_weight(unmoved(cell), predicted, typical) / CELL_PIXELS
        };
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            // The light may have been switched, so nothing is an outlier at first.
            let robust = if round == 0 { 1.0 } else { mean_weight(cell, cell.lit_by(&solution.light)) };
            Sample { basis: cell.basis, intensity: unmoved(cell), weight: clear * cell.weight * robust }
        });
        solution.light = solve_light(samples, tried, [1e-4, 1e-3, 1e-3]);

        let mut sums = NormalSums::new();
        for (cell, trust) in cells.iter().zip(&trust) {
            let flow = cell.flow(&motion);
            let (mut normal, mut pull) = (Matrix2::zeros(), Vector2::zeros());
            for layer in [LASTING, RECENT] {
                if let Some(detail) = &cell.details[layer] {
                    let weight = gains[layer] * trust[layer] * detail_weight(detail, layer, &flow);
                    normal += weight * detail.normal;
                    pull += weight * detail.pull;
                }
            }
            add_flow(&mut sums, cell, &normal, &pull);
            if let Some(detail) = &cell.details[LASTING] {
                let predicted = cell.lit_by(&solution.light);
                let weight = MEANS * gains[LASTING] * trust[LASTING] * detail.weight * mean_weight(cell, predicted);
                sums.add(weight, &cell.motion, cell.intensity - predicted);
            }
        }
        let system = prior.with(&sums);
        (solution.motion, solution.information) = (system.solve(), system.normal);
    }
    solution
}
