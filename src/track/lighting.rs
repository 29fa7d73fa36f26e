//! The light, from the cells' mean brightness.

use glam::DVec3;
use nalgebra::{Matrix4, SMatrix, Vector4};

use super::cell::{Cell, Vector9};
use super::tune::tune;
use crate::Light;

/// One cell's equation: `basis · light = intensity`.
pub(super) struct Sample {
    pub basis: Vector9,
    pub intensity: f64,
    pub weight: f64,
}

/// The weight of a residual in brightness: errors grow with the brightness, and large ones count for little.
pub(super) fn brightness_weight(observed: f64, predicted: f64, typical: f64) -> f64 {
    let spread = tune!(B_FLOOR, 0.1) * typical + tune!(B_SLOPE, 0.1) * predicted.max(0.0);
    1.0 / (spread * spread + (observed - predicted).powi(2) + 1e-14)
}

/// Equation 9, with a pull towards `prior`: one view does not show all nine terms. `stiffness` is that pull
/// on each band, as a share of the data's on the first term.
pub(super) fn solve_light(samples: impl Iterator<Item = Sample>, prior: &Light, stiffness: [f64; 3]) -> Light {
    let prior = Vector9::from(prior.0);
    let (mut normal, mut pull) = (SMatrix::<f64, 9, 9>::zeros(), Vector9::zeros());
    for Sample { basis, intensity, weight } in samples {
        normal += (weight * basis) * basis.transpose();
        pull += weight * (intensity - basis.dot(&prior)) * basis;
    }
    let scale = normal[(0, 0)];
    for k in 0..9_usize {
        normal[(k, k)] += scale * stiffness[k.isqrt()];
    }
    Light((prior + normal.cholesky().map_or(Vector9::zeros(), |factors| factors.solve(&pull))).into())
}

/// The light that is reported, and that albedo is learned under.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lighting {
    pub light: Light,
    /// The unit vector towards the main light.
    pub direction: DVec3,
    /// The main light's share of the irradiance on a surface that faces it.
    pub harshness: f64,
}

impl Lighting {
    /// Fits one lamp and an even light from all sides, then all nine terms near those. Albedo is held to the
    /// generic face's, so that light and learned albedo cannot drift against each other.
    pub fn estimate(cells: &[Cell], clear: &[f64]) -> Self {
        let learned = tune!(L_LEARNED, 0.3);
        let patches: Vec<Patch> = (cells.iter().zip(clear))
            .map(|(cell, clear)| {
                let traits = &cell.traits;
                let albedo = traits.albedo * (cell.albedo() / traits.albedo).powf(learned);
                let plain = (traits.albedo / 0.5).min(1.0).powf(tune!(L_PLAIN, 4.0));
                let weight = cell.weight * clear * plain * (1.0 - 0.9 * cell.clipped);
                Patch { normal: cell.normal(), irradiance: cell.intensity / albedo, weight }
            })
            .collect();
        let total = patches.iter().map(|patch| patch.weight).sum::<f64>() + 1e-12;
        let typical = (patches.iter().map(|patch| patch.weight * patch.irradiance).sum::<f64>() / total).max(1e-5);
        let lamp = Lamp::fit(&patches, typical);
        let direction = lamp.vector.normalize_or(DVec3::NEG_Z);
        let prior = Light::ambient(lamp.ambient) + Light::lamp(direction, lamp.vector.length());
        let samples = cells.iter().zip(&patches).map(|(cell, patch)| Sample {
            basis: cell.basis / cell.albedo(),
            intensity: patch.irradiance,
            weight: patch.weight * brightness_weight(patch.irradiance, lamp.irradiance(patch.normal), typical),
        });
        let light = solve_light(samples, &prior, [0.01, tune!(L_STIFF1, 0.1), tune!(L_STIFF2, 0.003)]);
        Self {
            light,
            direction,
            harshness: lamp.vector.length() / (lamp.vector.length() + lamp.ambient.max(0.0) + 1e-12),
        }
    }
}

struct Patch {
    normal: DVec3,
    irradiance: f64,
    weight: f64,
}

/// Irradiance as `ambient + max(0, normal · vector)`.
struct Lamp {
    ambient: f64,
    vector: DVec3,
}

impl Lamp {
    fn irradiance(&self, normal: DVec3) -> f64 {
        self.ambient + normal.dot(self.vector).max(0.0)
    }

    fn fit(patches: &[Patch], typical: f64) -> Self {
        let mut lamp = Self { ambient: 0.0, vector: DVec3::ZERO };
        for round in 0..tune!(L_ROUNDS, 6.0) as usize {
            let (mut normal, mut pull) = (Matrix4::zeros(), Vector4::zeros());
            for patch in patches {
                let lit = if patch.normal.dot(lamp.vector) >= 0.0 { patch.normal } else { DVec3::ZERO };
                let row = Vector4::new(1.0, lit.x, lit.y, lit.z);
                let predicted = lamp.irradiance(patch.normal);
                let robust = if round == 0 { 1.0 } else { brightness_weight(patch.irradiance, predicted, typical) };
                // Cast shadows only darken.
                let shadowed = if patch.irradiance < predicted { tune!(L_SHADOW, 1.0) } else { 1.0 };
                let weight = patch.weight * robust * shadowed;
                normal += (weight * row) * row.transpose();
                pull += weight * patch.irradiance * row;
            }
            // From the front, even light and a lamp at the camera look much alike.
            let stiffness = tune!(L_AMB_STIFF, 0.05) * normal[(0, 0)];
            normal += Matrix4::identity() * 1e-6 * normal[(0, 0)];
            normal[(0, 0)] += stiffness;
            pull[0] += stiffness * tune!(L_AMB, 0.25) * typical;
            let Some(factors) = normal.cholesky() else { return Self { ambient: typical, vector: DVec3::ZERO } };
            let solved = factors.solve(&pull);
            lamp = Self { ambient: solved[0].max(0.0), vector: DVec3::new(solved[1], solved[2], solved[3]) };
        }
        lamp
    }
}

impl Default for Lighting {
    fn default() -> Self {
        Self { light: Light::ambient(1.0), direction: DVec3::NEG_Z, harshness: 0.0 }
    }
}

/// How differently two lights shade a face that looks at the camera, as a share of their brightness.
pub(super) fn change(from: &Light, to: &Light) -> f64 {
    let normals = [(0.0, 0.0), (0.7, 0.0), (-0.7, 0.0), (0.0, 0.6), (0.0, -0.6)];
    let pairs = normals.map(|(x, y): (f64, f64)| {
        let normal = DVec3::new(x, y, -(1.0 - x * x - y * y).sqrt());
        (from.irradiance(normal).max(0.0), to.irradiance(normal).max(0.0))
    });
    2.0 * pairs.iter().map(|(a, b)| (a - b).abs()).sum::<f64>() / (pairs.iter().map(|(a, b)| a + b).sum::<f64>() + 1e-9)
}
