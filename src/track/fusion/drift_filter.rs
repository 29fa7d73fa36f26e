//! A Kalman filter of how far the aligned mesh is from the true head.
//!
//! The landmarks' offset from the mesh is the sum of five terms and noise:
//!
//! | Term | Is | Changes |
//! |---|---|---|
//! | drift | the error that the lasting albedo has learned | as a random walk |
//! | slip | the alignment's error against that albedo | with view and time; its spread follows the ZNCC |
//! | bias | the landmarks' constant error on this person | never |
//! | scatter | the rest of their error, in units of their spread | with view and time |
//! | mirror | the part of that whose sign changes with the mirror image | likewise |
//!
//! The first two correct the pose. The six axes of an [`Offset`] are scaled to err alike, so they share one covariance.

use glam::{DQuat, DVec3};
use nalgebra::{Matrix5, Matrix6x5, Vector5, Vector6};

use crate::Pose;
use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::linearise::twist::FACE;

const DRIFT: usize = 0;
const SLIP: usize = 1;
const BIAS: usize = 2;
const SCATTER: usize = 3;
const MIRROR: usize = 4;
/// Picks the terms that are errors of the mesh.
const MESH: Vector5<f64> = Vector5::new(1.0, 1.0, 0.0, 0.0, 0.0);

/// From one pose to another: the face's shift across the picture in millimetres, its change of distance in per cent,
/// and its turn about the head's axes in degrees. It stays about the same while both poses follow the head.
pub type Offset = Vector6<f64>;

pub fn offset(from: &Pose, to: &Pose) -> Offset {
    let (a, b) = (from.camera_from_head(FACE), to.camera_from_head(FACE));
    let across = b * (a.z / b.z) - a;
    let turn = (from.rotation.inverse() * from.motion_to(to, FACE).1).map(f64::to_degrees);
    Offset::new(across.x, across.y, 100.0 * (b.z / a.z).ln(), turn.x, turn.y, turn.z)
}

/// The inverse of [`offset`].
pub fn corrected(pose: &Pose, offset: &Offset) -> Pose {
    let face = (pose.camera_from_head(FACE) + DVec3::new(offset[0], offset[1], 0.0)) * (offset[2] / 100.0).exp();
    let turn = DVec3::from_slice(&offset.as_slice()[3..]).map(f64::to_radians);
    let rotation = (pose.rotation * DQuat::from_scaled_axis(turn)).normalize();
    Pose { rotation, translation: face - rotation * FACE }
}

/// The size of an offset, in degrees or their like. Shifts count less, since expressions move the landmarks' middle and
/// change their size.
pub fn size(offset: &Offset) -> f64 {
    offset.component_mul(&Offset::new(0.5, 0.5, 0.25, 1.0, 1.0, 1.0)).norm()
}

/// From one frame to the next: the time, the turn of the viewpoint, and the face's motion across the picture.
#[derive(Clone, Copy, Default)]
pub struct Movement {
    pub seconds: f64,
    pub degrees: f64,
    pub millimetres: f64,
}

#[derive(Clone)]
pub struct DriftFilter {
    /// A column for each term.
    terms: Matrix6x5<f64>,
    covariance: Matrix5<f64>,
    /// The slip's spread before any measurement, in degrees.
    slip_spread: f64,
    /// By how much the mesh has lately disagreed with the landmarks, beyond their own error, in square degrees. Hair,
    /// blur and a poor shape make a mesh slip while it still matches well, and this is the only sign of it.
    unexplained: f64,
    last_excess: f64,
}

impl DriftFilter {
    /// For a mesh that was laid on landmarks of this spread.
    pub fn new(landmark_spread: f64, p: &Parameters) -> Self {
        // A small error of the first frame only moves the zero of the angles. Mending it would show as motion.
        let mended = ramp(landmark_spread, p.first_error_kept, 1.5 * p.first_error_kept);
        let drift = mended * (3.0 * landmark_spread).powi(2);
        let bias = p.landmark_bias.powi(2) + (1.0 - mended) * (3.0 * landmark_spread).powi(2);
        let covariance = Matrix5::from_diagonal(&Vector5::new(drift, 0.0, bias, 1.0, p.mirror_scatter.powi(2)));
        let mut filter =
            Self { terms: Matrix6x5::zeros(), covariance, slip_spread: 0.0, unexplained: 0.0, last_excess: 0.0 };
        filter.update(&Offset::zeros(), landmark_spread, 0.0, p);
        filter
    }

    /// What takes the mesh to the true head.
    pub fn correction(&self) -> Offset {
        self.terms * MESH
    }

    /// The expected angle between the corrected pose and the true one, in degrees.
    pub fn error(&self) -> f64 {
        // The mean length of a normal vector in three dimensions is 1.6 spreads.
        let from_landmarks = MESH + Vector5::ith(BIAS, 1.0);
        1.6 * from_landmarks.dot(&(self.covariance * from_landmarks)).max(0.0).sqrt()
    }

    /// The variance in square degrees that another check could lower.
    pub fn doubt(&self) -> f64 {
        self.slip_spread.powi(2).max(self.last_excess) + (self.error() / 1.6).powi(2) / 4.0
    }

    /// Moves on to an alignment whose match alone suggests the spread `by_match`.
    pub fn predict(&mut self, Movement { seconds, degrees, millimetres }: Movement, by_match: f64, p: &Parameters) {
        self.last_excess *= (-seconds).exp();
        self.unexplained *= (-seconds / p.unexplained_memory).exp();
        let slip_change =
            seconds / p.alignment_error_time + degrees / p.alignment_error_turn + millimetres / p.alignment_error_shift;
        // A mesh that stays put cannot have slipped, however the light has changed its match.
        let most = self.slip_spread + p.spread_per_shift * millimetres + seconds;
        let slip_spread = (by_match.powi(2) + self.unexplained).sqrt().min(most);
        // A mesh that matches better again has come back to its albedo.
        let slip_kept = (-slip_change).exp().min(slip_spread / self.slip_spread.max(1e-9));
        self.decay(SLIP, slip_kept, slip_spread.powi(2) - (slip_kept * self.slip_spread).powi(2));
        self.slip_spread = slip_spread;
        self.add_drift(p.drift_share * slip_change.min(1.0) * slip_spread.powi(2));
        let scatter_kept = (-seconds / p.landmark_error_time - degrees / p.landmark_error_turn).exp();
        self.decay(SCATTER, scatter_kept, 1.0 - scatter_kept.powi(2));
        self.decay(MIRROR, scatter_kept, p.mirror_scatter.powi(2) * (1.0 - scatter_kept.powi(2)));
    }

    /// Caps the drift's variance. With no landmarks to come it would grow for ever, though learning slows and stops.
    pub fn cap_drift(&mut self, variance: f64) {
        self.covariance[(DRIFT, DRIFT)] = self.covariance[(DRIFT, DRIFT)].min(variance);
    }

    /// `variance` is in square degrees.
    pub fn add_drift(&mut self, variance: f64) {
        self.covariance[(DRIFT, DRIFT)] += variance;
    }

    /// Forgets the slip, as after aligning afresh.
    pub fn restart_slip(&mut self, by_match: f64) {
        self.slip_spread = (by_match.powi(2) + self.unexplained).sqrt();
        self.decay(SLIP, 0.0, self.slip_spread.powi(2));
    }

    fn decay(&mut self, term: usize, kept: f64, variance: f64) {
        self.terms.column_mut(term).scale_mut(kept);
        self.covariance.row_mut(term).scale_mut(kept);
        self.covariance.column_mut(term).scale_mut(kept);
        self.covariance[(term, term)] += variance;
    }

    /// Takes in the offset of landmarks with this spread. `side` is 1 or −1 for the picture or its mirror image, and 0 for
    /// the mean of both.
    pub fn update(&mut self, measured: &Offset, spread: f64, side: f64, p: &Parameters) {
        let (row, noise) = (Vector5::new(1.0, 1.0, 1.0, spread, side * spread), (p.landmark_noise * spread).powi(2));
        let innovation = measured - self.terms * row;
        // An error shows in about three of the six numbers.
        let apart = size(&(measured - self.terms.column(BIAS))).powi(2) / 3.0;
        let excess = p.unexplained_gain * (apart - (p.slip_gate * spread).powi(2) - self.covariance[(BIAS, BIAS)]);
        // One run of the network may be far off, so it takes two in a row.
        let excess = excess.min(std::mem::replace(&mut self.last_excess, excess));
        if excess > self.unexplained {
            let added = p.unexplained_attack * (excess - self.unexplained);
            self.unexplained += added;
            self.covariance[(SLIP, SLIP)] += added;
            self.slip_spread = (self.slip_spread.powi(2) + added).sqrt();
        }
        let shared = self.covariance * row;
        let gain = shared / (row.dot(&shared) + noise);
        self.terms += innovation * gain.transpose();
        self.covariance -= gain * shared.transpose();
        if size(&self.terms.column(BIAS).into()) > p.most_bias {
            // No landmarks have so large a bias, so the first frame was off.
            self.merge(BIAS);
            self.decay(SCATTER, 0.0, 1.0);
            self.add_drift(p.most_bias.powi(2));
            self.covariance[(BIAS, BIAS)] = p.landmark_bias.powi(2);
        }
    }

    /// Counts a term as drift from now on.
    fn merge(&mut self, term: usize) {
        let mut merge = Matrix5::identity();
        (merge[(DRIFT, term)], merge[(term, term)]) = (1.0, 0.0);
        (self.terms, self.covariance) = (self.terms * merge.transpose(), merge * self.covariance * merge.transpose());
    }

    /// Notes that the mesh has been laid at the corrected pose and learned there, so that all its error is drift.
    pub fn rebase(&mut self) {
        self.merge(SLIP);
        self.terms.column_mut(DRIFT).fill(0.0);
        self.slip_spread = 0.0;
    }
}
