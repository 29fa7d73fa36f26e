//! Reduces a face's 468 landmarks to what they say of the blend shapes, by generalised least squares.
//!
//! The network errs alike at neighbouring points, and so does a face differ from the generic one. With that
//! covariance C, a brow is measured against the eye below it and a lip against the other, and not against the head.

use std::sync::LazyLock;

use glam::Vec3;
use nalgebra::{DMatrix, SMatrix, SVector};

use crate::face::Face;
use crate::face::anatomy::LANDMARKS;
use crate::face::expression::{BlendShape, SHAPES, deformed};
use crate::geometry::ramp::smooth_ramp;

/// Variances in square millimetres: of each point by itself, of a smooth field, and of an affine map of the face.
const POINT_VARIANCE: f32 = 1.0;
const FIELD_VARIANCE: f32 = 4.0;
const AFFINE_VARIANCE: f32 = 0.5;
/// The distance over which the field's correlation falls by a factor of e, and the radius of a face, in millimetres.
const FIELD_REACH: f32 = 35.0;
const FACE_RADIUS: f32 = 50.0;
/// The variance on the lids, which are measured in another way.
const LID_VARIANCE: f32 = 100.0;
/// The jaw's errors are not the skull's, so the field is laid on a face whose jaw has this weight.
const JAW_APART: f32 = 2.0;

/// A number for each blend shape.
pub type Weights = SVector<f64, SHAPES>;
pub type Information = SMatrix<f64, SHAPES, SHAPES>;

pub struct Projection {
    /// `C⁻¹ B`, for the basis B without the lids' shapes.
    duals: Vec<Vec<Vec3>>,
    /// `Bᵀ C⁻¹ B`.
    pub information: Information,
    /// Its inverse, with a unit prior that settles shapes which cancel each other.
    pub covariance: Information,
}

impl Projection {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Projection> = LazyLock::new(Projection::new);
        &SHARED
    }

    fn new() -> Self {
        let generic = &Face::generic().mesh.positions;
        let apart = deformed(generic, &[JAW_APART]);
        let covariance = DMatrix::from_fn(LANDMARKS, LANDMARKS, |a, b| {
            let own = if a == b { POINT_VARIANCE + LID_VARIANCE * f32::from(blink_travel(a) > 0.3) } else { 0.0 };
            let field = FIELD_VARIANCE * (-apart[a].distance(apart[b]) / FIELD_REACH).exp();
            own + field + AFFINE_VARIANCE * (1.0 + generic[a].dot(generic[b]) / FACE_RADIUS.powi(2))
        });
        let factor = covariance.cholesky().expect("a covariance is positive definite");
        let dual = |shape: &BlendShape| {
            let share = if shape.is_of_lids() { 0.0 } else { 1.0 };
            let steps = DMatrix::from_fn(LANDMARKS, 3, |vertex, axis| share * shape.displacements()[vertex][axis]);
            factor.solve(&steps).row_iter().map(|row| Vec3::new(row[0], row[1], row[2])).collect()
        };
        let duals: Vec<Vec<Vec3>> = BlendShape::ALL.iter().map(dual).collect();
        let information = Information::from_fn(|a, b| match BlendShape::ALL[b] {
            shape if shape.is_of_lids() => 0.0,
            shape => dot(&duals[a], shape.displacements()),
        });
        let covariance = (information + Information::identity()).try_inverse().expect("it is positive definite");
        Self { duals, information, covariance }
    }

    /// `Bᵀ C⁻¹ y`, for the difference y between landmarks in head axes and the generic face.
    pub fn right_hand_side(&self, seen: &[Vec3]) -> Weights {
        let pairs = seen.iter().zip(&Face::generic().mesh.positions);
        let differences: Vec<_> = pairs.map(|(seen, generic)| seen - generic).collect();
        Weights::from_fn(|shape, _| dot(&self.duals[shape], &differences))
    }
}

/// The weights that one set of landmarks in head axes shows against the generic face, without the lids'. Small ones
/// are taken for the person's own shape, and left out.
pub fn apparent_weights(seen: &[Vec3]) -> [f32; SHAPES] {
    let projection = Projection::shared();
    let (information, wanted, mut weights) =
        (&projection.information, projection.right_hand_side(seen), Weights::zeros());
    // Projected Gauss-Seidel, with a unit prior.
    for shape in (0..SHAPES).cycle().take(30 * SHAPES) {
        let step = (wanted[shape] - information.column(shape).dot(&weights) - weights[shape])
            / (information[(shape, shape)] + 1.0);
        weights[shape] = (weights[shape] + step).clamp(0.0, 1.0);
    }
    weights.data.0[0].map(|weight| weight as f32 * smooth_ramp(weight, 0.1, 0.45))
}

/// How far a blink moves a vertex, in millimetres.
pub fn blink_travel(vertex: usize) -> f32 {
    (BlendShape::EyeBlinkLeft.displacements()[vertex] + BlendShape::EyeBlinkRight.displacements()[vertex]).length()
}

fn dot(a: &[Vec3], b: &[Vec3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a.dot(*b))).sum()
}
