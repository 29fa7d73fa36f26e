//! The weights of the mouth's and the brows' shapes, and the person's neutral face among them.
//!
//! Landmarks show `weights + neutral`. What tells the two apart is that no weight is negative and most are 0: the
//! weights are solved within their bounds, and the neutral face takes up what is left over.

use std::ops::AddAssign;

use nalgebra::SMatrix;

use super::projection::{Information, Projection, Weights};
use super::{adaptive_share, running_share};
use crate::face::expression::{BROAD_SHAPES, SHAPES};
use crate::track::Parameters;
use crate::track::linearise::deformation::BroadWeights;

/// Sweeps of coordinate descent. They start from the last frame's weights.
const SWEEPS: usize = 12;
/// Some people's faces go further than the generic one.
const GREATEST_WEIGHT: f64 = 1.3;
/// The most by which people's neutral faces usually differ.
const SLIGHT_WEIGHT: f64 = 0.3;
/// Seconds of evidence that the generic face is worth as a neutral one.
const GENERIC_EVIDENCE: f64 = 0.2;

/// One frame's measurements.
pub struct WeightEvidence<'a> {
    /// See [`Projection::right_hand_side`].
    pub landmarks: Weights,
    /// What the landmarks count for the weights, and for the neutral face: 1 at best.
    pub quality: f64,
    pub learning_quality: f64,
    /// What the pixels count: 1 for a head that faces the camera.
    pub frontality: f64,
    /// The broad shapes' weights as the alignment solves them. Their zeros are unknown, and drift.
    pub pixels: Option<&'a BroadWeights>,
}

pub struct WeightFilter {
    solved: Weights,
    /// The same, held still in noise.
    pub steady: Weights,
    is_fresh: bool,
    neutral: Weights,
    neutral_age: f64,
    /// The pixels' weights at the neutral face, and their age.
    pixel_zeros: Option<(BroadWeights, f64)>,
}

impl WeightFilter {
    pub fn new() -> Self {
        let zero = Weights::zeros();
        let neutral_age = GENERIC_EVIDENCE;
        Self { solved: zero, steady: zero, is_fresh: true, neutral: zero, neutral_age, pixel_zeros: None }
    }

    /// The next frame does not follow the last.
    pub fn interrupt(&mut self) {
        *self = Self { neutral: self.neutral, neutral_age: self.neutral_age, ..Self::new() };
    }

    pub fn update(&mut self, evidence: &WeightEvidence, interval: f64, p: &Parameters) {
        let Projection { information, covariance, .. } = Projection::shared();
        let shown = evidence.landmarks - information * self.neutral;
        let (mut matrix, mut right) = (information * evidence.quality, shown * evidence.quality);
        let inertia = if self.is_fresh { 0.0 } else { 1.0 / (p.weight_walk.powi(2) * interval) };
        for shape in 0..SHAPES {
            matrix[(shape, shape)] += inertia + prior_information(shape, p);
            right[shape] += inertia * self.solved[shape] - p.weight_sparsity * information[(shape, shape)].sqrt();
        }
        if let Some((pixels, (zeros, _))) = evidence.pixels.zip(self.pixel_zeros) {
            // Shapes that move the skin alike are confused in the pixels as they are in the landmarks.
            let alike = information.fixed_view::<BROAD_SHAPES, BROAD_SHAPES>(0, 0);
            let trust =
                evidence.frontality * (p.pixel_share * alike + SMatrix::identity() / p.pixel_weight_spread.powi(2));
            matrix.fixed_view_mut::<BROAD_SHAPES, BROAD_SHAPES>(0, 0).add_assign(trust);
            right.fixed_rows_mut::<BROAD_SHAPES>(0).add_assign(trust * (p.pixel_gain * pixels - zeros));
        }
        solve_within_bounds(&matrix, &right, &mut self.solved, if self.is_fresh { 4 * SWEEPS } else { SWEEPS });

        // What is left over at a weight above 0 is mostly the priors' doing, and says less of the neutral face.
        let left_over = (shown - information * self.solved).zip_map(&self.solved, |left_over, weight| {
            if weight > 0.0 { left_over * p.neutral_rise } else { left_over }
        });
        let share = running_share(&mut self.neutral_age, interval * evidence.learning_quality, p.neutral_memory);
        // A slight expression that never ends is how this person looks.
        let lasting = self.solved.map(|weight| p.neutral_creep * weight.min(SLIGHT_WEIGHT));
        self.neutral += (covariance * left_over + lasting) * share;
        self.follow_pixel_zeros(evidence, interval, p);

        for shape in 0..SHAPES {
            // The prior is there to choose between shapes, so its shrinking of the chosen ones is undone.
            let restored = 1.0 + prior_information(shape, p) / information[(shape, shape)].max(1.0);
            let step = restored * self.solved[shape] - self.steady[shape];
            let size = step * information[(shape, shape)].sqrt() / p.weight_noise;
            self.steady[shape] +=
                step * if self.is_fresh { 1.0 } else { adaptive_share(size, interval, p.rest_memory) };
        }
        self.is_fresh = false;
    }

    fn follow_pixel_zeros(&mut self, evidence: &WeightEvidence, interval: f64, p: &Parameters) {
        self.pixel_zeros = evidence.pixels.map(|pixels| {
            let now = p.pixel_gain * pixels - self.solved.fixed_rows::<BROAD_SHAPES>(0);
            let (zeros, mut age) = self.pixel_zeros.unwrap_or((now, 0.0));
            let share = running_share(&mut age, interval, p.pixel_zero_memory);
            (zeros.lerp(&now, p.pixel_zero_rate * share), age)
        });
    }
}

fn prior_information(shape: usize, p: &Parameters) -> f64 {
    (if shape < BROAD_SHAPES { p.broad_weight_spread } else { p.fine_weight_spread }).powi(-2)
}

/// Minimises `½ wᵀ matrix w − rightᵀ w` by projected Gauss–Seidel.
fn solve_within_bounds(matrix: &Information, right: &Weights, weights: &mut Weights, sweeps: usize) {
    for shape in (0..SHAPES).cycle().take(sweeps * SHAPES) {
        let step = (right[shape] - matrix.column(shape).dot(weights)) / matrix[(shape, shape)];
        weights[shape] = (weights[shape] + step).clamp(0.0, GREATEST_WEIGHT);
    }
}
