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
    /// Whether the face suddenly stopped looking as it did.
    pub is_jolt: bool,
}

#[derive(Clone)]
pub struct DriftFilter {
    /// A column for each term.
    terms: Matrix6x5<f64>,
    covariance: Matrix5<f64>,
    /// The share by which the mesh's variance grows faster than its match suggests, going by its late disagreement with
    /// the landmarks. Hair, blur and a poor shape make a mesh slip while it still matches well.
    unexplained: f64,
}

impl DriftFilter {
    /// For a mesh that was laid on landmarks of this spread.
    pub fn new(landmark_spread: f64, p: &Parameters) -> Self {
        // A small error of the first frame only moves the zero of the angles. Mending it would show as motion.
        let mended = ramp(landmark_spread, p.first_error_kept, 1.5 * p.first_error_kept);
        let drift = mended * (p.first_error_factor * landmark_spread).powi(2);
        let bias = p.landmark_bias.powi(2) + (1.0 - mended) * (p.first_error_factor * landmark_spread).powi(2);
        let covariance = Matrix5::from_diagonal(&Vector5::new(drift, 0.0, bias, 1.0, p.mirror_scatter.powi(2)));
        let mut filter = Self { terms: Matrix6x5::zeros(), covariance, unexplained: 0.0 };
        filter.update(&Offset::zeros(), landmark_spread, 0.0, p);
        filter
    }

    /// What takes the mesh to the true head.
    pub fn correction(&self, p: &Parameters) -> Offset {
        let mut slip = self.terms.column(SLIP).into_owned();
        slip[2] *= p.distance_share;
        self.terms.column(DRIFT) + slip
    }

    /// The expected angle between the corrected pose and the true one, in degrees.
    pub fn error(&self, p: &Parameters) -> f64 {
        // The mean length of a normal vector in three dimensions is 1.6 spreads.
        let from_landmarks = Vector5::new(1.0, p.felt_slip_share, 1.0, 0.0, 0.0);
        1.6 * from_landmarks.dot(&(self.covariance * from_landmarks)).max(0.0).sqrt()
    }

    /// Moves on to an alignment whose match suggests a slip of this spread. Gives the variance that the mesh gains.
    pub fn predict(&mut self, movement: Movement, slip_spread: f64, p: &Parameters) -> f64 {
        let Movement { seconds, degrees, millimetres, is_jolt } = movement;
        self.unexplained *= (-seconds / p.unexplained_memory).exp();
        let change =
            seconds / p.alignment_error_time + degrees / p.alignment_error_turn + millimetres / p.alignment_error_shift;
        let (variance, kept) = (slip_spread.powi(2) * (1.0 + self.unexplained), (-change).exp());
        let gained = variance * (1.0 - kept * kept) + if is_jolt { p.jolt_spread.powi(2) } else { 0.0 };
        self.decay(SLIP, kept, gained);
        self.add_drift(p.drift_share * change.min(1.0) * variance);
        let scatter_kept = (-seconds / p.landmark_error_time - degrees / p.landmark_error_turn).exp();
        self.decay(SCATTER, scatter_kept, 1.0 - scatter_kept.powi(2));
        self.decay(MIRROR, scatter_kept, p.mirror_scatter.powi(2) * (1.0 - scatter_kept.powi(2)));
        gained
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
    pub fn restart_slip(&mut self, spread: f64) {
        self.decay(SLIP, 0.0, spread.powi(2) * (1.0 + self.unexplained));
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
        let variance_of = |offset: &Offset| size(offset).powi(2) / 3.0;
        let apart = (variance_of(&(measured - self.terms.column(BIAS))) / spread.powi(2)).min(30.0);
        self.unexplained += p.unexplained_gain * (apart - p.slip_gate.powi(2)).max(0.0);
        let shared = self.covariance * row;
        // One run of the network may be far off, so the tails are heavy.
        let gain = shared / (row.dot(&shared) + noise + variance_of(&innovation) / p.outlier_gate.powi(2));
        self.terms += innovation * gain.transpose();
        self.covariance -= gain * shared.transpose();
        // No landmarks have so large a bias, so the rest is an error of the first frame.
        let bias = self.terms.column(BIAS).into_owned();
        let excess = bias * (1.0 - p.most_bias / size(&bias).max(p.most_bias));
        self.terms += excess * (Vector5::ith(DRIFT, 1.0) - Vector5::ith(BIAS, 1.0)).transpose();
    }

    /// Notes that the mesh has been laid at the corrected pose and learned there, so that all its error is drift.
    pub fn rebase(&mut self) {
        let mut merge = Matrix5::identity();
        (merge[(DRIFT, SLIP)], merge[(SLIP, SLIP)]) = (1.0, 0.0);
        (self.terms, self.covariance) = (self.terms * merge.transpose(), merge * self.covariance * merge.transpose());
        self.terms.column_mut(DRIFT).fill(0.0);
    }
}
