//! Alternates between light and motion on the sums of one dispatch.

use nalgebra::{Matrix2, Matrix6, Vector2};

use super::cell::{Cell, LASTING, Match, Motion, RECENT, Vector9};
use super::lighting::{Sample, brightness_weight, solve_light};
use super::tune::tune;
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

    fn add(&mut self, cell: &Cell, normal: &Matrix2<f64>, pull: &Vector2<f64>) {
        self.normal += cell.per_slope * normal * cell.per_slope.transpose();
        self.pull += cell.per_slope * pull;
    }

    /// Equation 11.
    pub fn solve(&self) -> Motion {
        self.normal.cholesky().map_or(Motion::zeros(), |factors| factors.solve(&self.pull))
    }
}

/// The weight of a cell's detail, given the error left in it.
pub(super) fn detail_weight(detail: &Match, layer: usize, error: f64) -> f64 {
    let (noise, slip) = match layer {
        LASTING => (tune!(NOISE_A, 0.015), tune!(SLIP_A, 0.08)),
        _ => (tune!(NOISE_R, 0.01), tune!(SLIP_R, 0.05)),
    };
    let variance = error + noise * noise + slip * slip * detail.normal.trace();
    let power = if layer == LASTING { tune!(POW_A, 1.0) } else { tune!(POW_R, 1.0) };
    let explained = (detail.contrast + noise * noise) / (detail.contrast + noise * noise + tune!(EXPL, 0.0) * error);
    detail.weight / f64::from(super::window::cell_side().pow(2)) / variance * if power == 1.0 { explained } else { explained.powf(power) }
}

pub(super) struct Solution {
    pub motion: Motion,
    pub light: Light,
}

/// `clear` is the chance that each cell is not covered, and `gains` weigh the two layers.
pub(super) fn alternate(
    cells: &[Cell],
    clear: &[f64],
    gains: [f64; 2],
    tried: &Light,
    prior: &System,
) -> Solution {
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let rigid: Vec<f64> = (cells.iter().zip(clear))
        .map(|(cell, clear)| clear * cell.traits.rigidity.max(0.02).powf(tune!(RIGID, 1.0)))
        .collect();
    let mut solution = Solution { motion: Motion::zeros(), light: *tried };
    for round in 0..tune!(ROUNDS, 4.0) as usize {
        let motion = solution.motion;
        let brightness = |cell: &Cell, light: &Light| {
            let (observed, predicted) =
                (cell.intensity - cell.motion.dot(&motion), cell.basis.dot(&Vector9::from(light.0)));
            (
                observed,
                predicted,
                cell.weight / f64::from(super::window::cell_side().pow(2)) * (1.0 - 0.9 * cell.clipped) * brightness_weight(observed, predicted, typical),
            )
        };
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            let (intensity, _, weight) = brightness(cell, &solution.light);
            Sample { basis: cell.basis, intensity, weight: clear * if round == 0 { cell.weight } else { weight } }
        });
        solution.light = solve_light(samples, tried, [1e-4, 1e-3, 1e-3]);

        let mut system = *prior;
        for (cell, rigid) in cells.iter().zip(&rigid) {
            let flow = cell.flow(&motion);
            let (mut normal, mut pull) = (Matrix2::zeros(), Vector2::zeros());
            for layer in [LASTING, RECENT] {
                if let Some(detail) = &cell.details[layer] {
                    let weight = gains[layer] * rigid * detail_weight(detail, layer, detail.error_after(&flow));
                    normal += weight * detail.normal;
                    pull += weight * detail.pull;
                }
            }
            system.add(cell, &normal, &pull);
            if let Some(detail) = &cell.details[LASTING] {
                let (_, predicted, weight) = brightness(cell, &solution.light);
                let weight = tune!(MEANS, 0.1) * gains[LASTING] * weight * rigid * detail.weight / cell.weight;
                system.normal += (weight * cell.motion) * cell.motion.transpose();
                system.pull += weight * (cell.intensity - predicted) * cell.motion;
            }
        }
        solution.motion = system.solve();
    }
    solution
}
