//! The direction of the main light.
//!
//! The first-request harmonics point the wrong way when the camera's curve is not sRGB, or a beard or a fringe
//! darkens part of the face. So these are fitted along with the direction d:
//! `ln E = level + contrast·ln(ambient + max(0, n·d)) + beard + fringe`.

use glam::DVec3;
use nalgebra::{SMatrix, SVector};

use crate::track::linearise::cell::Cell;
use crate::track::linearise::normal_equations::NormalSums;

/// The logarithms of the level and the ambient share, the contrast, and the darkening by beard and by fringe.
type Terms = SVector<f64, 5>;
const USUAL: Terms = Terms::new(0.0, -1.6, 1.3, 0.0, 0.0);
const SPREAD: Terms = Terms::new(1e3, 1.4, 2.0, 0.3, 0.4);
/// The errors of neighbouring cells go together, so a whole face counts as this many samples, of this spread.
const SAMPLES: f64 = 60.0;
const SAMPLE_SPREAD: f64 = 0.2;
/// Added to irradiance before its logarithm is taken, as a share of the mean.
const DARK: f64 = 0.06;
/// The width of the terminator, as a cosine.
const SOFTNESS: f64 = 0.1;

/// What one cell says about the light.
pub struct ShadingSample {
    pub normal: DVec3,
    /// Its intensity over the generic face's albedo.
    pub irradiance: f64,
    pub weight: f64,
    /// How far it lies in the region of a beard, and of a fringe.
    hair: [f64; 2],
}

impl ShadingSample {
    pub fn new(cell: &Cell, clear: f64) -> Self {
        let plain = (cell.skin.albedo / f64::from(crate::face::MEAN_ALBEDO)).min(1.0).powi(6);
        // The rim may be hair, neck or background.
        let rim = ((cell.site.0.x - 0.5) / 0.25).powi(4) + ((cell.point.y - 35.0) / 60.0).powi(4);
        let beyond = |millimetres: f64| (0.5 + millimetres / 36.0).clamp(0.0, 1.0);
        Self {
            normal: cell.normal(),
            irradiance: cell.intensity / cell.skin.albedo,
            weight: cell.weight * cell.skin.on_face * clear * plain * (1.0 - 0.9 * cell.clipped) / (1.0 + 0.3 * rim),
            hair: [beyond(cell.point.y - 52.0), beyond(-25.0 - cell.point.y)],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DominantLight {
    /// The unit vector towards it.
    pub direction: DVec3,
    terms: Terms,
}

impl Default for DominantLight {
    fn default() -> Self {
        Self { direction: DVec3::NEG_Z, terms: USUAL }
    }
}

impl DominantLight {
    /// The light from all sides, as a share of the lamp's, in the frame's own contrast.
    pub fn ambient(&self) -> f64 {
        (self.terms[1].exp() / self.terms[2]).min(20.0)
    }

    /// For a lamp of strength 1.
    pub fn irradiance(&self, normal: DVec3) -> f64 {
        self.ambient() + normal.dot(self.direction).max(0.0)
    }

    /// `typical` is the patches' mean irradiance. From the lamp of a moment `before`, one step is enough.
    pub fn fit(patches: &[ShadingSample], typical: f64, before: Option<Self>) -> Self {
        let total = patches.iter().map(|patch| patch.weight).sum::<f64>();
        if total < 1.0 {
            return before.unwrap_or_default();
        }
        let mut lamp = before.unwrap_or_else(|| {
            let brighter =
                patches.iter().map(|p| p.weight / total * ((p.irradiance / typical).powf(0.7) - 1.0) * p.normal);
            let direction = (5.0 * brighter.sum::<DVec3>().with_z(0.0) + DVec3::NEG_Z).normalize();
            Self { direction, terms: Terms::new(0.2, USUAL[1], USUAL[2], 0.0, 0.0) }
        });
        for _ in 0..if before.is_some() { 1 } else { 6 } {
            lamp.improve(patches, typical, total);
        }
        lamp
    }

    /// One robust Gauss-Newton step.
    fn improve(&mut self, patches: &[ShadingSample], typical: f64, total: f64) {
        let (right, up) = self.direction.any_orthonormal_pair();
        let (ambient, contrast) = (self.terms[1].exp(), self.terms[2]);
        let mut sums = NormalSums::new();
        for patch in patches.iter().filter(|patch| patch.weight > 5e-4 * total) {
            let cosine = patch.normal.dot(self.direction);
            let softened = (cosine * cosine + SOFTNESS * SOFTNESS).sqrt();
            let lit = ambient + 0.5 * (cosine + softened);
            let (log_lit, [beard, fringe]) = (lit.ln(), patch.hair);
            let predicted = (self.terms[0] + contrast * log_lit + self.terms[3] * beard + self.terms[4] * fringe).exp();
            let residual = ((patch.irradiance / typical + DARK) / (predicted + DARK)).ln();
            let turn = patch.normal * (contrast * 0.5 * (1.0 + cosine / softened) / lit);
            let row = [1.0, contrast * ambient / lit, log_lit, beard, fringe, turn.dot(right), turn.dot(up)];
            let row = SVector::from(row) * (predicted / (predicted + DARK));
            let weight = SAMPLES * patch.weight / total / (SAMPLE_SPREAD * SAMPLE_SPREAD + residual * residual);
            sums.add(weight, &row, residual);
        }
        let (mut normal, mut rhs) = sums.total();
        for k in 0..5 {
            normal[(k, k)] += SPREAD[k].powi(-2);
            rhs[k] += (USUAL[k] - self.terms[k]) * SPREAD[k].powi(-2);
        }
        // Damping keeps a step from turning the lamp right round.
        let Some(factors) = (normal + SMatrix::identity() * 2.0).cholesky() else { return };
        let step = factors.solve(&rhs);
        self.terms += step.fixed_rows::<5>(0);
        self.terms[2] = self.terms[2].clamp(0.7, 3.0);
        self.direction = (self.direction + step[5] * right + step[6] * up).normalize();
    }
}
