//! Which parts of the face are covered: section 4.2 of Roy-Chowdhury and Xu.
//!
//! Shadows creep, and the recent albedo keeps up with them; an occluder wipes out detail from one frame to the
//! next. So cover starts where the recent albedo stops matching, and lasts until the lasting one, under the
//! new light, matches again.

use glam::{DVec2, DVec3};

use super::cell::{Cell, LASTING, RECENT, Vector9};
use super::chart::GRID;
use super::solve::{System, detail_weight};
use super::tune::tune;
use super::window::{cell_side, side};
use crate::Light;

/// The chance of cover at each node of the chart.
pub(super) struct Mask(Vec<f64>);

fn ramp(value: f64, low: f64, high: f64) -> f64 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

/// The weighted mean of each cell's value with those of its neighbours. Each item is a value and its weight.
fn smooth(cells: &[Cell], values: impl Iterator<Item = DVec2>) -> Vec<f64> {
    let least_weight = tune!(O_RIM, 80.0);
    let across = (side() / cell_side()) as usize;
    let place = |cell: &Cell| (cell.place.y as usize + 1) * (across + 2) + cell.place.x as usize + 1;
    let mut grid = vec![DVec2::ZERO; (across + 2).pow(2)];
    cells.iter().zip(values).for_each(|(cell, value)| grid[place(cell)] = DVec2::new(value.x * value.y, value.y));
    let mean_at = |at: usize| {
        let sum: DVec2 =
            [at - across - 2, at, at + across + 2].iter().map(|&row| grid[row - 1] + grid[row] + grid[row + 1]).sum();
        sum.x / sum.y.max(least_weight)
    };
    cells.iter().map(place).map(mean_at).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 3;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

impl Mask {
    pub fn new() -> Self {
        Self(vec![0.0; GRID.element_product() as usize])
    }

    /// The chance that each cell is clear, going by the last frame.
    pub fn clear(&self, cells: &[Cell]) -> Vec<f64> {
        let covered = |cell: &Cell| cell.site.nodes(GRID).iter().map(|&(node, weight)| weight * self.0[node]).sum();
        cells.iter().map(|cell| 1.0 - 0.99 * ramp(covered(cell), 0.2, 0.6)).collect()
    }

    /// Takes in the finest cells of a tracked frame. `light` is the one that best explains them, and `relit` how
    /// much it has changed, from 0 to 1.
    pub fn update(&mut self, cells: &[Cell], light: &Light, relit: f64, moved: f64) {
        let flat = tune!(O_FLAT, 0.002);
        let unlike = |layer: usize| {
            let each = cells.iter().map(move |cell| match &cell.details[layer] {
                Some(detail) => {
                    let rigid = tune!(O_RIGID, 0.4) + (1.0 - tune!(O_RIGID, 0.4)) * cell.traits.rigidity;
                    DVec2::new(
                        (1.0 - detail.correlation(flat)).min(tune!(O_CAP, 0.6)) * rigid * (1.0 - cell.clipped),
                        detail.weight * cell.traits.on_face,
                    )
                }
                None => DVec2::ZERO,
            });
            smooth(cells, each)
        };
        let (sudden, strange) = (unlike(RECENT), unlike(LASTING));
        let wide = smooth(
            cells,
            sudden.iter().zip(&strange).zip(cells).map(|((a, b), cell)| DVec2::new(a.min(*b), cell.weight)),
        );
        let wide = smooth(cells, wide.iter().zip(cells).map(|(a, cell)| DVec2::new(*a, cell.weight)));
        let typical = median(cells.iter().map(|cell| cell.intensity).collect());
        let misfit = smooth(
            cells,
            cells.iter().map(|cell| {
                let predicted = cell.basis.dot(&Vector9::from(light.0)).clamp(0.0, 1.0);
                let misfit = (cell.intensity - predicted).abs() / (cell.intensity + predicted + 0.5 * typical + 1e-3);
                DVec2::new(
                    misfit * (1.0 - cell.clipped),
                    cell.details[LASTING].as_ref().map_or(0.0, |detail| detail.weight),
                )
            }),
        );
        let (usual_sudden, usual_strange) = (median(sudden.clone()), median(strange.clone()));
        let clear = self.clear(cells);
        let near_cover = smooth(cells, clear.iter().map(|clear| DVec2::new(1.0 - clear, 16.0)));

        let mut sums = vec![DVec3::ZERO; self.0.len()];
        for (i, cell) in cells.iter().enumerate() {
            let least = tune!(O_SEED, 0.1) + tune!(O_USUAL, 2.0) * usual_sudden;
            let struck = (1.0 - relit) * ramp(wide[i], least, 1.3 * least);
            let least = tune!(O_GROW, 0.04) + tune!(O_USUAL3, 2.0) * usual_sudden;
            let spread = ramp(near_cover[i], 0.0, 0.3) * ramp(sudden[i], least, 1.5 * least);
            let least = tune!(O_HOLD, 0.04) + tune!(O_USUAL2, 1.5) * usual_strange;
            let stays = ramp(strange[i], least, 2.0 * least).max(ramp(
                misfit[i],
                tune!(O_MISFIT, 0.15),
                1.6 * tune!(O_MISFIT, 0.15),
            ));
            for (node, weight) in cell.site.nodes(GRID) {
                sums[node] += weight * DVec3::new(struck.max(spread), stays, 1.0);
            }
        }
        let fade = tune!(O_FADE, 0.3) * relit * relit + tune!(O_RIDE, 0.007) * moved;
        for (covered, sum) in self.0.iter_mut().zip(sums) {
            let [struck, stays] = [sum.x + 0.0, sum.y + 0.009].map(|part| part / (sum.z + 0.01));
            let healed = if *covered > 0.5 { 0.02 } else { 0.0 };
            *covered = (*covered + healed - fade - 0.6 * (1.0 - stays).powi(2)).max(struck * stays).min(1.0);
        }
    }
}

/// The share of the face in view that is covered.
pub(super) fn covered_share(cells: &[Cell], clear: &[f64]) -> f64 {
    let covered = cells.iter().zip(clear).filter(|&(_, &clear)| clear < 0.5).map(|(cell, _)| cell.weight);
    covered.fold(0.0, |sum, weight| sum + weight) / (cells.iter().map(|cell| cell.weight).sum::<f64>() + 1e-9)
}

/// Random sampling, for cover that comes too suddenly for the mask: solves for the motion from small sets of
/// cells, and lowers `clear` for the cells that do not fit the motion that most others do.
pub(super) fn sample_consensus(cells: &[Cell], clear: &mut [f64], prior: &System) {
    const TRIALS: usize = 24;
    const DRAWN: usize = 8;
    let usable = cells.iter().zip(&*clear).filter(|&(_, &clear)| clear > 0.5);
    let detailed: Vec<_> = usable
        .filter_map(|(cell, _)| Some((cell, cell.details[RECENT].as_ref().filter(|detail| detail.predicted > 1e-3)?)))
        .collect();
    if detailed.len() < 2 * DRAWN {
        return;
    }
    // 1 where motion explains the cell, near 0 where the error is as large as the detail.
    let fits = |cell: &Cell, detail: &super::cell::Match, motion: &_| {
        1.0 / (1.0
            + (detail.error_after(&cell.flow(motion)) / (0.3 * detail.shared.max(0.0).min(detail.predicted) + 3e-4))
                .powi(2))
    };
    let mut random = fastrand::Rng::with_seed(0);
    let trials = (0..TRIALS).map(|_| {
        let mut system = *prior;
        for (cell, detail) in (0..DRAWN).map(|_| detailed[random.usize(..detailed.len())]) {
            let weight = detail_weight(detail, RECENT, &nalgebra::Vector2::zeros()) * (detailed.len() / DRAWN) as f64;
            system.add(cell, &(weight * detail.normal), &(weight * detail.pull));
        }
        let motion = system.solve();
        (detailed.iter().map(|(cell, detail)| fits(cell, detail, &motion)).sum::<f64>(), motion)
    });
    let Some((support, motion)) = trials.max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
    // With no consensus the cause is motion or light, not cover.
    if support > tune!(O_SUPPORT, 0.3) * detailed.len() as f64 {
        for (cell, clear) in cells.iter().zip(clear) {
            *clear *= cell.details[RECENT].as_ref().map_or(1.0, |detail| fits(cell, detail, &motion).max(0.05));
        }
    }
}
