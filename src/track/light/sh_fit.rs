//! The light, from the cells' mean brightness.

use glam::DVec3;

use crate::Light;
use crate::track::light::dominant_light::{DominantLight, ShadingSample};
use crate::track::linearise::cell::{Cell, Vector9};
use crate::track::linearise::normal_equations::NormalSums;

/// One cell's equation: `basis · light = intensity`.
pub struct LightEquation {
    pub basis: Vector9,
    pub intensity: f64,
    pub weight: f64,
}

/// The weight of a residual in brightness: errors grow with the brightness, and large ones count for little.
pub fn brightness_weight(observed: f64, predicted: f64, typical: f64) -> f64 {
    let spread = 0.1 * (typical + predicted.max(0.0));
    1.0 / (spread * spread + (observed - predicted).powi(2) + 1e-14)
}

/// Equation 9, with a rhs towards `prior`: one view does not show all nine terms. `stiffness` is that rhs
/// on each band, as a share of the data's on the first term.
pub fn solve_light(samples: impl Iterator<Item = LightEquation>, prior: &Light, stiffness: [f64; 3]) -> Light {
    let prior = Vector9::from(prior.0);
    let mut sums = NormalSums::new();
    for LightEquation { basis, intensity, weight } in samples {
        sums.add(weight, &basis, intensity - basis.dot(&prior));
    }
    let (mut normal, rhs) = sums.total();
    let scale = normal[(0, 0)];
    for k in 0..9_usize {
        normal[(k, k)] += scale * stiffness[k.isqrt()];
    }
    Light((prior + normal.cholesky().map_or(Vector9::zeros(), |factors| factors.solve(&rhs))).into())
}

/// The light that is reported, and that albedo is learned under.
#[derive(Clone, Copy, Debug)]
pub struct LightEstimate {
    pub light: Light,
    pub lamp: DominantLight,
}

impl Default for LightEstimate {
    fn default() -> Self {
        Self { light: Light::ambient(1.0), lamp: DominantLight::default() }
    }
}

impl LightEstimate {
    /// Finds the main lamp, then all nine terms near those of that lamp. Albedo is taken halfway to the
    /// generic face's, so that light and learned albedo cannot drift against each other. `before` is the lamp of a
    /// moment ago, if the light has hardly changed since.
    pub fn estimate(cells: &[Cell], clear: &[f64], before: Option<DominantLight>) -> Self {
        let patches: Vec<_> = cells.iter().zip(clear).map(|(cell, &clear)| ShadingSample::new(cell, clear)).collect();
        let total = patches.iter().map(|patch| patch.weight).sum::<f64>() + 1e-12;
        let mean = |value: &dyn Fn(&ShadingSample) -> f64| {
            patches.iter().map(|patch| patch.weight * value(patch)).sum::<f64>() / total
        };
        let typical = mean(&|patch| patch.irradiance).max(1e-5);
        let lamp = DominantLight::fit(&patches, typical, before);

        let strength = typical / mean(&|patch| lamp.irradiance(patch.normal)).max(1e-3);
        let prior = Light::ambient(strength * lamp.ambient()) + Light::lamp(lamp.direction, strength);
        let samples = cells.iter().zip(&patches).map(|(cell, patch)| {
            let intensity = 2.0 * cell.intensity / (cell.albedo() + cell.skin.albedo);
            let weight = brightness_weight(intensity, strength * lamp.irradiance(patch.normal), typical);
            LightEquation { basis: cell.basis / cell.albedo(), intensity, weight: patch.weight * weight }
        });
        Self { light: solve_light(samples, &prior, [0.001, 0.02, 0.008]), lamp }
    }
}

/// How differently two lights shade a face that looks at the camera, as a share of their brightness.
pub fn change(from: &Light, to: &Light) -> f64 {
    let normals = [(0.0, 0.0), (0.7, 0.0), (-0.7, 0.0), (0.0, 0.6), (0.0, -0.6)];
    let pairs = normals.map(|(x, y): (f64, f64)| {
        let normal = DVec3::new(x, y, -(1.0 - x * x - y * y).sqrt());
        (from.irradiance(normal).max(0.0), to.irradiance(normal).max(0.0))
    });
    2.0 * pairs.iter().map(|(a, b)| (a - b).abs()).sum::<f64>() / (pairs.iter().map(|(a, b)| a + b).sum::<f64>() + 1e-9)
}
