//! One lamp and an even light, fitted to one frame's shading.
//!
//! First-order harmonics point the wrong way when the camera's curve is not sRGB or the skin shines. So with the
//! normal n, the directions d to the lamp and v to the camera, and h halfway between those, the model is
//! `ln E = level + contrast·ln(ambient + max(0, n·d)) + gloss·(n·h)¹⁶ + limb_darkening·n·v + ln albedo`.

use glam::{DVec2, DVec3};
use nalgebra::{Matrix6, Vector6};

use crate::track::Parameters;
use crate::track::light::albedo_grid::LogAlbedo;
use crate::track::light::shading::{Shading, ShadingSample};
use crate::track::linearise::normal_equations::{NormalSums, Row};

/// The places of the unknowns. The ambient share is held as its logarithm, and the direction takes two places.
pub const LEVEL: usize = 0;
pub const AMBIENT: usize = 1;
pub const CONTRAST: usize = 2;
pub const GLOSS: usize = 3;
pub const DIRECTION: usize = 4;
pub const TERMS: usize = 6;

const SHININESS: i32 = 16;
/// The contrasts that cameras have.
const LEAST_CONTRAST: f64 = 0.7;
const MOST_CONTRAST: f64 = 3.0;
/// The level is unknown.
const LEVEL_SPREAD: f64 = 30.0;
/// Gauss-Newton steps from a rough guess.
const STEPS: usize = 6;

/// The stereographic coordinates of a unit vector: about radians from the direction to the camera.
pub fn stereographic(direction: DVec3) -> DVec2 {
    2.0 * direction.truncate() / (1.0 - direction.z).max(1e-6)
}

/// One sample's linearised equation: `row · step + sensitivity · step of ln albedo = residual`.
pub struct LampEquation {
    pub row: Vector6<f64>,
    pub sensitivity: f64,
    pub residual: f64,
    pub weight: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct DominantLight(pub Vector6<f64>);

impl DominantLight {
    /// What is expected before any frame is seen: a lamp at the camera.
    pub fn usual(p: &Parameters) -> Self {
        Self(Vector6::new(0.0, p.usual_ambient.ln(), p.usual_contrast, 0.0, 0.0, 0.0))
    }

    /// The inverse variances of the terms about that.
    pub fn prior(p: &Parameters) -> Vector6<f64> {
        Vector6::new(LEVEL_SPREAD, p.ambient_spread, p.contrast_spread, p.gloss_spread, p.lamp_spread, p.lamp_spread)
            .map(|spread| spread.powi(-2))
    }

    /// The direction's [`stereographic`] coordinates.
    pub fn place(&self) -> DVec2 {
        DVec2::new(self.0[DIRECTION], self.0[DIRECTION + 1])
    }

    pub fn with_place(mut self, place: DVec2) -> Self {
        (self.0[DIRECTION], self.0[DIRECTION + 1]) = place.into();
        self
    }

    /// The unit vector towards the lamp.
    pub fn direction(&self) -> DVec3 {
        let scale = 1.0 / (1.0 + self.place().length_squared() / 4.0);
        (scale * self.place()).extend(1.0 - 2.0 * scale)
    }

    /// The even light as a share of the lamp's, in the frame's own contrast.
    pub fn ambient(&self) -> f64 {
        (self.0[AMBIENT].exp() / self.0[CONTRAST]).min(20.0)
    }

    pub fn with_possible_contrast(mut self) -> Self {
        self.0[CONTRAST] = self.0[CONTRAST].clamp(LEAST_CONTRAST, MOST_CONTRAST);
        self
    }

    /// Fits a lamp that may be anywhere, starting from the side on which the face is brighter than its albedo.
    pub fn find(shading: &Shading, albedo: &LogAlbedo, p: &Parameters) -> Self {
        let excess = |sample: &ShadingSample| sample.irradiance.powf(0.7) - (0.7 * sample.log_albedo(albedo)).exp();
        let brighter = shading.samples.iter().map(|sample| sample.weight * excess(sample) * sample.normal);
        let guess = (5.0 * brighter.sum::<DVec3>()).with_z(-1.0).normalize();
        (0..STEPS).fold(Self::usual(p).with_place(stereographic(guess)), |lamp, _| lamp.improved(shading, albedo, p))
    }

    /// One damped Gauss-Newton step, with the albedo held.
    pub fn improved(self, shading: &Shading, albedo: &LogAlbedo, p: &Parameters) -> Self {
        let mut sums = NormalSums::<TERMS>::new();
        for LampEquation { row, residual, weight, .. } in self.equations(shading, albedo, p) {
            sums.add(weight, &Row::new(row.as_slice()), residual);
        }
        let ((normal, rhs), prior) = (sums.total(), Self::prior(p));
        let Some(factors) = (normal + Matrix6::from_diagonal(&prior.add_scalar(p.lamp_damping))).cholesky() else {
            return self;
        };
        Self(self.0 + factors.solve(&(rhs + prior.component_mul(&(Self::usual(p).0 - self.0)))))
            .with_possible_contrast()
    }

    /// The samples' equations about this lamp, with robust weights.
    pub fn equations(
        self,
        shading: &Shading,
        albedo: &LogAlbedo,
        p: &Parameters,
    ) -> impl Iterator<Item = LampEquation> {
        let (ambient, contrast, gloss) = (self.0[AMBIENT].exp(), self.0[CONTRAST], self.0[GLOSS]);
        let (direction, view) = (self.direction(), -shading.pose.translation.normalize_or(DVec3::Z));
        let length = (direction + view).length().max(0.03);
        let halfway = (direction + view) / length;
        // The derivatives of the direction and of the halfway vector by the two coordinates.
        let turns = [0, 1]
            .map(|axis| 0.5 * ((1.0 - direction.z) * DVec3::AXES[axis] - direction[axis] * (direction - DVec3::Z)));
        let half_turns = turns.map(|turn| turn.reject_from_normalized(halfway.normalize_or(view)) / length);
        shading.samples.iter().map(move |sample| {
            let (normal, cosine) = (sample.normal, sample.normal.dot(direction));
            let softened = (cosine * cosine + p.terminator_width.powi(2)).sqrt();
            let lit = ambient + 0.5 * (cosine + softened);
            let (log_lit, mirrored) = (lit.ln(), normal.dot(halfway).max(0.0));
            let highlight_slope = mirrored.powi(SHININESS - 1);
            let highlight = highlight_slope * mirrored;
            let skin = sample.log_albedo(albedo) + p.limb_darkening * normal.dot(view);
            let predicted = (self.0[LEVEL] + contrast * log_lit + gloss * highlight + skin).exp();
            let per_lifted = 1.0 / (predicted + p.shading_floor);
            let residual = ((sample.irradiance + p.shading_floor) * per_lifted).ln();

            let per_lit = contrast / lit;
            let per_cosine = per_lit * 0.5 * (1.0 + cosine / softened);
            let per_mirrored = gloss * f64::from(SHININESS) * highlight_slope;
            let [across, down] = [0, 1].map(|k| normal.dot(per_cosine * turns[k] + per_mirrored * half_turns[k]));
            let sensitivity = predicted * per_lifted;
            let distrust = if residual < 0.0 { p.darker_distrust } else { p.brighter_distrust };
            LampEquation {
                row: sensitivity * Vector6::new(1.0, per_lit * ambient, log_lit, highlight, across, down),
                sensitivity,
                residual,
                weight: p.shading_samples * sample.weight / (p.shading_spread.powi(2) + distrust * residual.powi(2)),
            }
        })
    }
}
