//! Alternates between light and motion on the sums of one dispatch.

use glam::FloatExt;
use nalgebra::{Matrix2, Vector2};

use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::align::expression_flow::{FlowJacobian, FlowSums, Step, WeightPrior};
use crate::track::light::sh_fit::{LightEquation, brightness_weight, solve_light};
use crate::track::linearise::cell::{CELL_PIXELS, Cell, LASTING, RECENT, detail_weight};
use crate::track::linearise::deformation::BroadWeights;
use crate::track::linearise::normal_equations::{NormalEquations, NormalSums};
use crate::track::linearise::twist::Twist;
use crate::{Light, Pose};

/// Rounds of light, then motion, each with new robust weights.
const ROUNDS: usize = 3;

/// From near 0 for a cell that is far darker or brighter than skin would be there, to 1. Hair and background have the
/// strongest edges, and do not turn as the face does.
fn skin_likelihood(cell: &Cell, light: &Light, p: &Parameters) -> f64 {
    let expected = cell.lit_by(light).max(0.0) * cell.skin.albedo / cell.albedo();
    let (expected, floor) = (expected.min(1.0), p.skin_floor * light.peak_irradiance());
    let apart = ((cell.intensity + floor) / (expected + floor)).ln() / p.skin_spread;
    // Eyes, brows and lips may be any shade.
    let outer = ramp(((cell.site.0.x - 0.5).abs() / 0.17).max(-cell.point.y / 35.0), 0.8, 1.2);
    1.0 - outer * (1.0 - p.hair_weight) * (1.0 - 1.0 / (1.0 + apart.powi(4)))
}

/// How far each albedo's detail in a cell is believed to move with the skull. `clear` is the chance that it is
/// not covered.
fn reliability(cell: &Cell, clear: f64, light: &Light, p: &Parameters) -> [f64; 2] {
    let rigid = p.mobile_skin_weight.lerp(1.0, cell.skin.rigidity) * p.rim_weight.lerp(1.0, cell.skin.on_face);
    let rigid = rigid * skin_likelihood(cell, light, p);
    // Detail that the lasting albedo lacks is mostly the edge of a shadow or a highlight.
    let alike = cell.details[LASTING].as_ref().map_or(0.5, |detail| detail.likeness().max(0.05));
    // Cover is in the recent albedo, so only the lasting one can show that the mask is wrong.
    [rigid * alike.powf(p.lasting_likeness) * clear.max(0.1), rigid * alike.powf(p.recent_likeness) * clear]
}

pub struct Solution {
    pub motion: Twist,
    pub light: Light,
    /// The expression, and its change from the one that was tried.
    pub weights: BroadWeights,
    pub expression: BroadWeights,
    /// Each cell's flow for that motion and change.
    pub flows: Vec<Vector2<f64>>,
}

impl Solution {
    /// No change from `light`, for this many cells.
    pub fn at_rest(light: Light, cells: usize) -> Self {
        Self {
            motion: Twist::zeros(),
            light,
            weights: BroadWeights::zeros(),
            expression: BroadWeights::zeros(),
            flows: vec![Vector2::zeros(); cells],
        }
    }
}

/// What is known before the solve.
pub struct Start {
    /// The pose, the light and the expression that the cells were measured with.
    pub pose: Pose,
    pub light: Light,
    pub weights: BroadWeights,
    pub motion_prior: NormalEquations,
    pub expression_prior: WeightPrior,
}

/// Solves equation 5 for the changes of motion, light and expression. `clear` is the chance that each cell is not
/// covered, and `gains` weigh the two albedos.
///
/// The cells' means give the light, and the detail within them gives the expression and most of the motion.
pub fn alternate(cells: &[Cell], clear: &[f64], gains: [f64; 2], start: &Start, p: &Parameters) -> Solution {
    let (tried, jacobians) = (&start.light, FlowJacobian::of_cells(cells, &start.pose));
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let trust: Vec<_> = cells.iter().zip(clear).map(|(cell, &clear)| reliability(cell, clear, tried, p)).collect();
    let mut solution = Solution::at_rest(*tried, cells.len());
    for round in 0..ROUNDS {
        let motion = solution.motion;
        let unmoved = |cell: &Cell| cell.intensity - cell.motion.dot(&motion);
        let mean_weight = |cell: &Cell, predicted: f64| {
            (1.0 - p.clipped_distrust * cell.clipped) * brightness_weight(unmoved(cell), predicted, typical)
                / CELL_PIXELS
        };
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            // The light may have been switched, so nothing is an outlier at first.
            let robust = if round == 0 { 1.0 } else { mean_weight(cell, cell.lit_by(&solution.light)) };
            LightEquation { basis: cell.basis, intensity: unmoved(cell), weight: clear * cell.weight * robust }
        });
        solution.light = solve_light(samples, tried, [1e-4, 1e-3, 1e-3]);

        let (mut sums, mut flow_sums) = (NormalSums::new(), FlowSums::default());
        for ((cell, trust), (jacobian, flow)) in cells.iter().zip(&trust).zip(jacobians.iter().zip(&solution.flows)) {
            let (mut normal, mut rhs) = (Matrix2::zeros(), Vector2::zeros());
            for layer in [LASTING, RECENT] {
                if let Some(detail) = &cell.details[layer] {
                    let weight = gains[layer] * trust[layer] * detail_weight(detail, layer, flow, p);
                    normal += weight * detail.normal;
                    rhs += weight * detail.rhs;
                }
            }
            flow_sums.add(jacobian, &normal, &rhs);
            if let Some(detail) = &cell.details[LASTING] {
                let predicted = cell.lit_by(&solution.light);
                let weight =
                    p.mean_gain * gains[LASTING] * trust[LASTING] * detail.weight * mean_weight(cell, predicted);
                sums.add(weight, &cell.motion, cell.intensity - predicted);
            }
        }
        (solution.motion, solution.expression) =
            flow_sums.solve(&start.motion_prior.with(&sums), &start.expression_prior);
        let step = Step::new(&solution.motion, &solution.expression);
        solution.flows = jacobians.iter().map(|jacobian| jacobian.flow(&step)).collect();
    }
    Solution { weights: start.weights + solution.expression, ..solution }
}
