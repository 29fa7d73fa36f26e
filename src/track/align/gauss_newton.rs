//! Alternates between light and motion on the sums of one dispatch.

use nalgebra::{Matrix2, Matrix6, Vector2};

use crate::Light;
use crate::track::light::sh_fit::{LightEquation, brightness_weight, solve_light};
use crate::track::linearise::cell::{CELL_PIXELS, Cell, LASTING, RECENT, add_flow, detail_weight};
use crate::track::linearise::normal_equations::{NormalEquations, NormalSums};
use crate::track::linearise::twist::Twist;

/// Rounds of light, then motion, each with new robust weights.
const ROUNDS: usize = 3;
/// What a cell's mean counts for the motion, beside its detail. Errors of shading go straight into it.
const MEANS: f64 = 0.1;

/// How far each albedo's detail in a cell is believed to move with the skull. `clear` is the chance that it is
/// not covered.
fn reliability(cell: &Cell, clear: f64) -> [f64; 2] {
    let rigid = (0.3 + 0.7 * cell.skin.rigidity) * (0.7 + 0.3 * cell.skin.on_face);
    // DetailSums that the lasting albedo lacks is mostly the edge of a shadow or a highlight.
    let alike = cell.details[LASTING].as_ref().map_or(0.5, |detail| detail.likeness().max(0.05));
    // Occluders is in the recent albedo, so only the lasting one can show that the mask is wrong.
    [rigid * alike.powf(1.3) * clear.max(0.1), rigid * alike * clear]
}

pub struct Solution {
    pub motion: Twist,
    pub light: Light,
    /// The inverse covariance of the motion.
    pub information: Matrix6<f64>,
}

/// Solves equation 5 for the motion and the change from the light that was `tried`. `clear` is the chance that
/// each cell is not covered, and `gains` weigh the two albedos.
///
/// The cells' means give the light, and the detail within them gives most of the motion.
pub fn alternate(cells: &[Cell], clear: &[f64], gains: [f64; 2], tried: &Light, prior: &NormalEquations) -> Solution {
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let trust: Vec<_> = cells.iter().zip(clear).map(|(cell, &clear)| reliability(cell, clear)).collect();
    let mut solution = Solution { motion: Twist::zeros(), light: *tried, information: Matrix6::zeros() };
    for round in 0..ROUNDS {
        let motion = solution.motion;
        let unmoved = |cell: &Cell| cell.intensity - cell.motion.dot(&motion);
        let mean_weight = |cell: &Cell, predicted: f64| {
            (1.0 - 0.9 * cell.clipped) * brightness_weight(unmoved(cell), predicted, typical) / CELL_PIXELS
        };
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            // The light may have been switched, so nothing is an outlier at first.
            let robust = if round == 0 { 1.0 } else { mean_weight(cell, cell.lit_by(&solution.light)) };
            LightEquation { basis: cell.basis, intensity: unmoved(cell), weight: clear * cell.weight * robust }
        });
        solution.light = solve_light(samples, tried, [1e-4, 1e-3, 1e-3]);

        let mut sums = NormalSums::new();
        for (cell, trust) in cells.iter().zip(&trust) {
            let flow = cell.flow(&motion);
            let (mut normal, mut rhs) = (Matrix2::zeros(), Vector2::zeros());
            for layer in [LASTING, RECENT] {
                if let Some(detail) = &cell.details[layer] {
                    let weight = gains[layer] * trust[layer] * detail_weight(detail, layer, &flow);
                    normal += weight * detail.normal;
                    rhs += weight * detail.rhs;
                }
            }
            add_flow(&mut sums, cell, &normal, &rhs);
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
