//! Alternates between light and motion on the sums of one dispatch.

use glam::{FloatExt, Mat3};
use nalgebra::{Matrix2, Vector2};

use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::align::expression_flow::{UNKNOWNS, WeightPrior, flow_rows, solve};
use crate::track::light::sh_fit::{LightEquation, brightness_weight, solve_light};
use crate::track::linearise::cell::{CELL_PIXELS, Cell, LASTING, RECENT, add_flow, detail_weight};
use crate::track::linearise::deformation::BroadWeights;
use crate::track::linearise::normal_equations::{NormalEquations, NormalSums, Row};
use crate::track::linearise::twist::{Twist, extent};
use crate::{Light, Pose};

/// Rounds of light, then motion, each with new robust weights.
const ROUNDS: usize = 3;

/// From near 0 for a cell that is far darker or brighter than skin would be there, to 1. Hair and background have the
/// strongest edges, and do not turn as the face does.
fn skin_likelihood(cell: &Cell, light: &Light, p: &Parameters) -> f64 {
    // Eyes, brows and lips may be any shade.
    let outer = ramp(((cell.site.0.x - 0.5).abs() / 0.17).max(-cell.point.y / 35.0), 0.8, 1.2);
    if outer == 0.0 {
        return 1.0;
    }
    let expected = cell.lit_by(light).max(0.0) * cell.skin.albedo / cell.albedo();
    let (expected, floor) = (expected.min(1.0), p.skin_floor * light.peak_irradiance());
    let apart = ((cell.intensity + floor) / (expected + floor)).ln() / p.skin_spread;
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
    [rigid * alike * alike.sqrt().sqrt() * clear.max(0.1), rigid * alike * clear]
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
    let (tried, head_from_camera) = (&start.light, Mat3::from_quat(start.pose.rotation.as_quat()).transpose());
    let total = cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-12;
    let typical = cells.iter().map(|cell| cell.weight * cell.intensity).sum::<f64>() / total;
    let terms = cells.iter().zip(clear).map(|(cell, &clear)| Terms {
        basis: Row::new(cell.basis.as_slice()),
        motion: Row::new(cell.motion.as_slice()),
        flow: flow_rows(cell, &head_from_camera),
        trust: reliability(cell, clear, tried, p),
        unmoved: cell.intensity,
        // The light may have been switched, so nothing is an outlier at first.
        light_weight: clear * cell.weight,
    });
    let (mut terms, mut solution) = (terms.collect::<Vec<_>>(), Solution::at_rest(*tried, cells.len()));
    for round in 0..ROUNDS {
        let equation =
            |terms: &Terms| LightEquation { basis: terms.basis, intensity: terms.unmoved, weight: terms.light_weight };
        solution.light = solve_light(terms.iter().map(equation), tried, [1e-4, 1e-3, 1e-3]);

        let (mut sums, mut flow_sums, light) = (NormalSums::new(), NormalSums::new(), Row::new(&solution.light.0));
        for ((cell, terms), flow) in cells.iter().zip(&terms).zip(&solution.flows) {
            let (mut normal, mut rhs) = (Matrix2::zeros(), Vector2::zeros());
            for layer in [LASTING, RECENT] {
                if let Some(detail) = &cell.details[layer] {
                    let weight = gains[layer] * terms.trust[layer] * detail_weight(detail, layer, flow, p);
                    normal += weight * detail.normal;
                    rhs += weight * detail.rhs;
                }
            }
            add_flow(&mut flow_sums, &terms.flow, &normal, &rhs);
            if let Some(detail) = &cell.details[LASTING] {
                let predicted = terms.basis.dot::<9>(&light);
                let weight = p.mean_gain * gains[LASTING] * terms.trust[LASTING] * detail.weight;
                sums.add(
                    weight * mean_weight(cell, terms.unmoved, predicted, typical, p),
                    &terms.motion,
                    cell.intensity - predicted,
                );
            }
        }
        let before = solution.motion;
        (solution.motion, solution.expression) =
            solve(&flow_sums, &start.motion_prior.with(&sums), &start.expression_prior);

        let motion = Row::new(solution.motion.as_slice());
        let step = Row::new(&[solution.motion.as_slice(), solution.expression.as_slice()].concat());
        for (terms, flow) in terms.iter().zip(&mut solution.flows) {
            *flow = Vector2::new(terms.flow[0].dot::<UNKNOWNS>(&step), terms.flow[1].dot::<UNKNOWNS>(&step));
        }
        if round + 1 == ROUNDS || (round > 0 && extent(&(solution.motion - before)) < p.settled_round) {
            break;
        }
        for ((cell, terms), clear) in cells.iter().zip(&mut terms).zip(clear) {
            terms.unmoved = cell.intensity - terms.motion.dot::<6>(&motion);
            terms.light_weight =
                clear * cell.weight * mean_weight(cell, terms.unmoved, terms.basis.dot::<9>(&light), typical, p);
        }
    }
    Solution { weights: start.weights + solution.expression, ..solution }
}

/// A cell's part in the rounds.
struct Terms {
    basis: Row,
    motion: Row,
    flow: [Row; 2],
    trust: [f64; 2],
    /// Its intensity with the motion so far undone, and the weight of that in the next solve for the light.
    unmoved: f64,
    light_weight: f64,
}

#[inline]
fn mean_weight(cell: &Cell, intensity: f64, predicted: f64, typical: f64, p: &Parameters) -> f64 {
    (1.0 - p.clipped_distrust * cell.clipped) * brightness_weight(intensity, predicted, typical) / CELL_PIXELS
}
