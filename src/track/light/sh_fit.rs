//! The nine coefficients of the light, from the cells' mean brightness.

use glam::DVec3;

use crate::Light;
use crate::face::MEAN_ALBEDO;
use crate::track::Parameters;
use crate::track::light::lamp::DominantLight;
use crate::track::light::shading::LEAST_IRRADIANCE;
use crate::track::linearise::cell::{Cell, Vector9};
use crate::track::linearise::normal_equations::{NormalSums, Row};

/// One cell's equation: `basis · light = intensity`.
pub struct LightEquation {
    pub basis: Row,
    pub intensity: f64,
    pub weight: f64,
}

/// The weight of a residual in brightness: errors grow with the brightness, and large ones count for little.
pub fn brightness_weight(observed: f64, predicted: f64, typical: f64) -> f64 {
    let spread = 0.1 * (typical + predicted.max(0.0));
    1.0 / (spread * spread + (observed - predicted).powi(2) + 1e-14)
}

/// Equation 9, regularised towards `prior`, since one view does not show all nine terms. `stiffness` is the prior's
/// weight on each band, as a share of the data's weight on the first term.
pub fn solve_light(samples: impl Iterator<Item = LightEquation>, prior: &Light, stiffness: [f64; 3]) -> Light {
    let (prior, prior_row) = (Vector9::from(prior.0), Row::new(&prior.0));
    let mut sums = NormalSums::<9>::new();
    for LightEquation { basis, intensity, weight } in samples {
        sums.add(weight, &basis, intensity - basis.dot::<9>(&prior_row));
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
    /// The unit vector towards the main lamp.
    pub direction: DVec3,
}

impl Default for LightEstimate {
    fn default() -> Self {
        Self { light: Light::ambient(1.0), direction: DVec3::NEG_Z }
    }
}

impl LightEstimate {
    /// Solves for all nine terms near those of `lamp`. Albedo is taken halfway to the generic face's, so that light
    /// and learned albedo cannot drift against each other. `clear` is the chance that each cell is not covered.
    pub fn near(lamp: DominantLight, cells: &[Cell], clear: &[f64], p: &Parameters) -> Self {
        let (direction, ambient) = (lamp.direction(), lamp.ambient());
        let lit = |cell: &Cell| ambient + cell.normal().dot(direction).max(0.0);
        let weighted: Vec<_> =
            cells.iter().zip(clear).map(|(cell, clear)| (cell, lit(cell), clear * plain_skin(cell, p))).collect();
        let sums = weighted.iter().map(|&(cell, lit, w)| w * DVec3::new(1.0, cell.intensity / cell.skin.albedo, lit));
        let [total, irradiance, lit] = sums.sum::<DVec3>().into();
        let typical = (irradiance / (total + 1e-12)).max(LEAST_IRRADIANCE);
        let strength = typical / (lit / (total + 1e-12)).max(1e-3);

        let prior = Light::ambient(strength * ambient) + Light::lamp(direction, strength);
        let samples = weighted.iter().map(|&(cell, lit, weight)| {
            let intensity = (2.0 * cell.intensity / (cell.albedo() + cell.skin.albedo)).max(LEAST_IRRADIANCE);
            let weight = weight * brightness_weight(intensity, strength * lit, typical);
            LightEquation { basis: Row::new((cell.basis * cell.albedo().recip()).as_slice()), intensity, weight }
        });
        let stiffness = [p.band_0_stiffness, p.band_1_stiffness, p.band_2_stiffness];
        Self { light: solve_light(samples, &prior, stiffness), direction }
    }
}

/// How many pixels' worth of a cell are skin of the generic albedo, and not brow, eye, lip, hair or background.
fn plain_skin(cell: &Cell, p: &Parameters) -> f64 {
    let plain = (cell.skin.albedo / f64::from(MEAN_ALBEDO)).min(1.0).powi(6);
    // This is 1 at a quarter of the chart to either side of the nose, and at 60 mm above and below it.
    let outwards = ((cell.site.0.x - 0.5) / 0.25).powi(4) + ((cell.point.y - 35.0) / 60.0).powi(4);
    cell.weight * cell.skin.on_face * plain * (1.0 - p.clipped_distrust * cell.clipped)
        / (1.0 + p.outer_skin_distrust * outwards)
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
