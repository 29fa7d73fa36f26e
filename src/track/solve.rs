//! Alternates between light and motion on the sums of one dispatch.

use nalgebra::{Matrix2, Matrix6, Vector2};

use super::cell::{Cell, LASTING, Match, Motion, RECENT, Vector9};
use super::lighting::{Sample, brightness_weight, solve_light};
use super::tune::tune;
use super::window::cell_side;
use crate::Light;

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

    /// Adds a cost in a cell's flow.
    pub fn add(&mut self, cell: &Cell, normal: &Matrix2<f64>, pull: &Vector2<f64>) {
        self.normal += cell.per_slope * normal * cell.per_slope.transpose();
        self.pull += cell.per_slope * pull;
    }

    /// Equation 11.
    pub fn solve(&self) -> Motion {
        self.normal.cholesky().map_or(Motion::zeros(), |factors| factors.solve(&self.pull))
    }
}

/// The weight of a cell's detail: the inverse of the error left in it after `flow`.
pub(super) fn detail_weight(detail: &Match, layer: usize, flow: &Vector2<f64>) -> f64 {
    let (noise, slip) = match layer {
        LASTING => (tune!(NOISE_A, 0.014), tune!(SLIP_A, 0.02)),
        _ => (tune!(NOISE_R, 0.02), tune!(SLIP_R, 0.02)),
    };
    let variance = detail.error_after(flow) + noise * noise + slip * slip * detail.normal.trace().max(0.0);
    detail.weight / f64::from(cell_side().pow(2)) / variance
}

/// How far each albedo's detail in a cell is believed to move with the skull.
pub(super) fn reliability(cell: &Cell) -> [f64; 2] {
    let rigid = tune!(RIGID_MIN, 0.3) + (1.0 - tune!(RIGID_MIN, 0.3)) * cell.traits.rigidity;
    let lasting = cell.details[LASTING]
        .as_ref()
        .map_or(0.5, |detail| detail.correlation(tune!(CORR_FLAT, 0.001)).clamp(0.05, 1.0));
    [lasting.powf(tune!(CORR_A, 1.3)), lasting.powf(tune!(CORR_R, 1.0))]
        .map(|alike| alike * rigid * (tune!(SK_W, 0.7) + (1.0 - tune!(SK_W, 0.7)) * cell.traits.on_face))
}

pub(super) struct Solution {
    pub motion: Motion,
    pub light: Light,
    /// The inverse covariance of the motion.
    pub information: Matrix6<f64>,
}

/// Solves equation 5 for the motion and the change of light. `clear` is the chance that each cell is not covered.
pub(super) fn alternate(cells: &[Cell], clear: &[f64], gains: [f64; 2], tried: &Light, prior: &System) -> Solution {
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let trust: Vec<_> = cells
        .iter()
        .zip(clear)
        .map(|(cell, clear)| {
            let [lasting, recent] = reliability(cell);
            [lasting * clear.max(tune!(COVERED_W, 0.1)), recent * clear]
        })
        .collect();
    let mut solution = Solution { motion: Motion::zeros(), light: *tried, information: Matrix6::zeros() };
    for round in 0..tune!(ROUNDS, 3.0) as usize {
        let motion = solution.motion;
        let brightness = |cell: &Cell, light: &Light| {
            let observed = cell.intensity - cell.motion.dot(&motion);
            let predicted = cell.basis.dot(&Vector9::from(light.0));
            let exposed = cell.weight / f64::from(cell_side().pow(2)) * (1.0 - 0.9 * cell.clipped);
            (observed, predicted, exposed * brightness_weight(observed, predicted, typical))
        };
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            let (intensity, _, weight) = brightness(cell, &solution.light);
            Sample { basis: cell.basis, intensity, weight: clear * if round == 0 { cell.weight } else { weight } }
        });
        solution.light = solve_light(samples, tried, [1e-4, 1e-3, 1e-3]);

        let mut system = *prior;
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
            system.add(cell, &normal, &pull);
            if let Some(detail) = &cell.details[LASTING] {
                let (_, predicted, weight) = brightness(cell, &solution.light);
                let weight = tune!(MEANS, 0.1) * gains[LASTING] * weight * trust[LASTING] * detail.weight / cell.weight;
                system.normal += (weight * cell.motion) * cell.motion.transpose();
                system.pull += weight * (cell.intensity - predicted) * cell.motion;
            }
        }
        solution.motion = system.solve();
        solution.information = system.normal;
    }
    solution
}
