//! Which parts of the face are covered: section 4.2 of Roy-Chowdhury and Xu.
//!
//! Shadows creep, and the recent albedo keeps up with them; an occluder wipes out detail from one frame to the
//! next. So cover starts where the recent albedo stops matching, and lasts until the lasting one, under the
//! new light, matches again.

use glam::{DVec2, DVec3};

use crate::Light;
use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::linearise::cell::{CELL_PIXELS, CELLS_ACROSS, Cell, LASTING, RECENT};
use crate::track::linearise::cylindrical_grid::GRID;

/// The chance of cover at each node of the cylindrical grid.
pub struct OcclusionMask(Vec<f64>);

impl Default for OcclusionMask {
    fn default() -> Self {
        Self(vec![0.0; GRID.element_product() as usize])
    }
}

impl OcclusionMask {
    /// The chance that each cell is clear, going by the last frame.
    pub fn clear(&self, cells: &[Cell]) -> Vec<f64> {
        let covered = |cell: &Cell| cell.nodes.iter().map(|&(node, weight)| weight * self.0[node]).sum();
        cells.iter().map(|cell| 1.0 - 0.99 * ramp(covered(cell), 0.2, 0.6)).collect()
    }

    pub fn fade(&mut self, share: f64) {
        self.0.iter_mut().for_each(|covered| *covered *= 1.0 - share);
    }

    /// Takes in the fine cells of a tracked frame. `light` is the one that best explains them, `relit` how much it
    /// has changed, from 0 to 1, and `moved` how far the head has, in millimetres.
    pub fn update(&mut self, cells: &[Cell], light: &Light, relit: f64, moved: f64, p: &Parameters) {
        let [strange, sudden] = [LASTING, RECENT].map(|layer| mismatch(cells, layer));
        let wide = smooth(cells, |i| (sudden[i].min(strange[i]), cells[i].weight));
        let wide = smooth(cells, |i| (wide[i], cells[i].weight));
        let misfit = brightness_misfit(cells, light);
        let clear = self.clear(cells);
        let near_cover = smooth(cells, |i| (1.0 - clear[i], CELL_PIXELS));
        // Noise, blur and expression raise the mismatch everywhere.
        let (usual_sudden, usual_strange) = (lower_third(sudden.clone()), lower_third(strange.clone()));
        let (starts, spreads) = (p.cover_starts + 2.0 * usual_sudden, p.cover_spreads + 2.0 * usual_sudden);
        let stays = p.cover_stays + 1.5 * usual_strange;

        // Nodes that no cell shows keep their state.
        let mut sums = vec![DVec3::new(0.0, 0.009, 0.01); self.0.len()];
        for (i, cell) in cells.iter().enumerate() {
            let started = (1.0 - relit) * ramp(wide[i], starts, 1.3 * starts);
            let spread = ramp(near_cover[i], 0.0, 0.3) * ramp(sudden[i], spreads, 1.5 * spreads);
            let dimmed = ramp(misfit[i], p.cover_stays_brightness, 1.6 * p.cover_stays_brightness);
            let evidence = DVec3::new(started.max(spread), ramp(strange[i], stays, 2.0 * stays).max(dimmed), 1.0);
            cell.nodes.iter().for_each(|&(node, weight)| sums[node] += weight * evidence);
        }
        let fade = p.cover_fade_relit * relit * relit + p.cover_fade_moved * moved;
        for (covered, sum) in self.0.iter_mut().zip(sums) {
            let (struck, stays) = (sum.x / sum.z, sum.y / sum.z);
            // Without this, noise would wear still cover away.
            let renewed = if *covered > 0.5 { 0.02 } else { 0.0 };
            *covered = (*covered + renewed - fade - 0.6 * (1.0 - stays).powi(2)).max(struck * stays).min(1.0);
        }
    }
}

pub fn covered<'a>(cells: &'a [Cell], clear: &[f64]) -> impl Iterator<Item = &'a Cell> {
    cells.iter().zip(clear).filter(|&(_, &clear)| clear < 0.5).map(|(cell, _)| cell)
}

/// The share of the face in view that is covered.
pub fn covered_share(cells: &[Cell], clear: &[f64]) -> f64 {
    let add = |sum: f64, cell: &Cell| sum + cell.weight * cell.skin.on_face;
    covered(cells, clear).fold(0.0, add) / cells.iter().fold(1e-9, add)
}

/// How unlike one albedo the detail around each cell is. Speech, blinks and clipping count less.
fn mismatch(cells: &[Cell], layer: usize) -> Vec<f64> {
    smooth(cells, |i| {
        let Cell { details, skin, clipped, .. } = &cells[i];
        let Some(detail) = &details[layer] else { return (0.0, 0.0) };
        let unlike = (1.0 - detail.correlation(0.002)).min(0.6);
        (unlike * (0.4 + 0.6 * skin.rigidity) * (1.0 - clipped), detail.weight * skin.on_face)
    })
}

/// The relative error of the brightness around each cell, with the lasting albedo under `light`.
fn brightness_misfit(cells: &[Cell], light: &Light) -> Vec<f64> {
    let floor = 0.5 * lower_third(cells.iter().map(|cell| cell.intensity).collect()) + 1e-3;
    smooth(cells, |i| {
        let cell = &cells[i];
        let predicted = cell.lit_by(light).clamp(0.0, 1.0);
        let misfit = (cell.intensity - predicted).abs() / (cell.intensity + predicted + floor);
        (misfit * (1.0 - cell.clipped), cell.details[LASTING].as_ref().map_or(0.0, |detail| detail.weight))
    })
}

/// The weighted mean over each cell and its neighbours, of the value and weight that `of` gives for a cell's index.
/// It falls off at the rim, where hair and background come and go.
fn smooth(cells: &[Cell], of: impl Fn(usize) -> (f64, f64)) -> Vec<f64> {
    const ROW: usize = CELLS_ACROSS as usize + 2;
    let place = |cell: &Cell| (cell.place.y as usize + 1) * ROW + cell.place.x as usize + 1;
    let mut grid = [DVec2::ZERO; ROW * ROW];
    for (index, cell) in cells.iter().enumerate() {
        let (value, weight) = of(index);
        grid[place(cell)] = DVec2::new(value * weight, weight);
    }
    let mean_at = |at: usize| {
        let sum: DVec2 = [at - ROW, at, at + ROW].iter().map(|&row| grid[row - 1] + grid[row] + grid[row + 1]).sum();
        sum.x / sum.y.max(5.0 * CELL_PIXELS)
    };
    cells.iter().map(place).map(mean_at).collect()
}

/// The value a third of the way up, which is still that of bare skin when half the face is covered.
fn lower_third(mut values: Vec<f64>) -> f64 {
    let rank = values.len() / 3;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f64::total_cmp).1 }
}
