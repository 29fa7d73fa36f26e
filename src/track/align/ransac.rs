//! Random sampling, for cover that comes too suddenly for the mask: section 4.2 of Roy-Chowdhury and Xu.

use nalgebra::Vector2;

use crate::track::Parameters;
use crate::track::linearise::cell::{Cell, DetailMatch, RECENT, add_flow, detail_weight};
use crate::track::linearise::normal_equations::{NormalEquations, NormalSums};
use crate::track::linearise::twist::Twist;

const TRIALS: usize = 24;
const CELLS_A_TRIAL: usize = 8;
/// Where a smaller share of the cells agree, the cause is motion or light and not cover.
const LEAST_SUPPORT: f64 = 0.3;

/// 1 where a motion explains a cell, and near 0 where the error is as large as the detail.
fn fits(cell: &Cell, detail: &DetailMatch, motion: &Twist) -> f64 {
    let allowed = 0.3 * detail.shared.clamp(0.0, detail.predicted) + 3e-4;
    1.0 / (1.0 + (detail.error_after(&cell.flow(motion)) / allowed).powi(2))
}

/// Solves for the motion from small sets of cells, and lowers `clear` for the cells that do not fit the motion
/// that most others do.
pub fn distrust_outliers(cells: &[Cell], clear: &mut [f64], prior: &NormalEquations, p: &Parameters) {
    let uncovered = cells.iter().zip(&*clear).filter(|&(_, &clear)| clear > 0.5);
    let detailed: Vec<_> = uncovered
        .filter_map(|(cell, _)| Some((cell, cell.details[RECENT].as_ref().filter(|detail| detail.predicted > 1e-3)?)))
        .collect();
    if detailed.len() < 2 * CELLS_A_TRIAL {
        return;
    }
    let mut random = fastrand::Rng::with_seed(0);
    let trials = (0..TRIALS).map(|_| {
        let mut sums = NormalSums::new();
        for (cell, detail) in (0..CELLS_A_TRIAL).map(|_| detailed[random.usize(..detailed.len())]) {
            let weight = detail_weight(detail, RECENT, &Vector2::zeros(), p) * (detailed.len() / CELLS_A_TRIAL) as f64;
            add_flow(&mut sums, &cell.flow_rows(), &(weight * detail.normal), &(weight * detail.rhs));
        }
        let motion = prior.with(&sums).solve();
        (detailed.iter().map(|(cell, detail)| fits(cell, detail, &motion)).sum::<f64>(), motion)
    });
    let best = trials.max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((_, motion)) = best.filter(|(support, _)| *support > LEAST_SUPPORT * detailed.len() as f64) {
        for (cell, clear) in cells.iter().zip(clear) {
            *clear *= cell.details[RECENT].as_ref().map_or(1.0, |detail| fits(cell, detail, &motion).max(0.05));
        }
    }
}
