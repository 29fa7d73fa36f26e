//! What one frame's cells say about the light.

use glam::DVec3;

use crate::Pose;
use crate::face::MEAN_ALBEDO;
use crate::track::Parameters;
use crate::track::light::albedo_grid::{self, LogAlbedo};
use crate::track::linearise::cell::Cell;
use crate::track::linearise::cylindrical_grid::Nodes;

/// Cells that count for less than this many pixels are left out.
const LEAST_WEIGHT: f64 = 0.2;

/// A black frame is taken as this even irradiance, so that its light is still positive.
pub const LEAST_IRRADIANCE: f64 = 1e-5;

pub struct ShadingSample {
    /// In camera axes.
    pub normal: DVec3,
    /// The cell's intensity over the generic face's albedo.
    pub irradiance: f64,
    pub weight: f64,
    /// Its nodes in the albedo grid.
    pub nodes: Nodes,
}

impl ShadingSample {
    pub fn log_albedo(&self, albedo: &LogAlbedo) -> f64 {
        self.nodes.iter().map(|&(node, share)| share * albedo[node]).sum()
    }
}

/// Samples whose weights sum to 1 and whose mean irradiance is 1, so that the face's size and the exposure drop out.
pub struct Shading {
    pub samples: Vec<ShadingSample>,
    pub pose: Pose,
}

impl Shading {
    /// `clear` is the chance that each cell is not covered.
    pub fn of_cells(cells: &[Cell], clear: &[f64], pose: Pose, p: &Parameters) -> Self {
        let samples = cells.iter().zip(clear).map(|(cell, clear)| {
            // Brows, eyes and lips differ between people, and skin that was learned darker is mostly hair or shadow.
            let plain = (cell.skin.albedo / f64::from(MEAN_ALBEDO)).min(1.0).powi(2)
                * (cell.albedo() / cell.skin.albedo).min(1.0).powi(3);
            ShadingSample {
                normal: cell.normal(),
                irradiance: (cell.intensity / cell.skin.albedo).max(LEAST_IRRADIANCE),
                weight: cell.weight * clear * plain * (1.0 - p.clipped_distrust * cell.clipped),
                nodes: albedo_grid::nodes(cell.site),
            }
        });
        Self::new(samples, pose)
    }

    pub fn new(all: impl ExactSizeIterator<Item = ShadingSample>, pose: Pose) -> Self {
        let mut samples = Vec::with_capacity(all.len());
        samples.extend(all.filter(|sample| sample.weight >= LEAST_WEIGHT));
        let total = samples.iter().map(|sample| sample.weight).sum::<f64>();
        let mean = samples.iter().map(|sample| sample.weight * sample.irradiance).sum::<f64>() / total;
        let (per_total, per_mean) = (total.recip(), mean.recip());
        for sample in &mut samples {
            (sample.weight, sample.irradiance) = (sample.weight * per_total, sample.irradiance * per_mean);
        }
        Self { samples, pose }
    }
}
