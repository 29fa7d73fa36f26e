//! Refines the face's shape, and measures the focal length, by bundle adjustment over key frames.
//!
//! In a key frame each cell says where one point of the learned skin appears. The unknowns are the key frames' poses and
//! expressions, a smooth displacement of the surface at the nodes of a coarse grid, and the logarithm of the focal length.

use std::ops::AddAssign;

use glam::{DMat3, DVec2, DVec3, Vec3};
use nalgebra::{
    Cholesky, DMatrix, DVector, Dyn, Matrix2, Matrix2x3, Matrix2x6, Matrix3, SMatrix, SVector, Vector2, Vector3,
};

use crate::Pose;
use crate::face::expression::BROAD_SHAPES;
use crate::track::Parameters;
use crate::track::lens_estimate::{InverseFocal, refocused};
use crate::track::linearise::cylindrical_grid::Nodes;
use crate::track::linearise::deformation::{BroadWeights, rest_information};
use crate::track::linearise::twist::{PIVOT, apply};
use crate::track::model::shape_prior::{self, UNKNOWNS};

/// A key frame's own unknowns: a twist, then the weights of its expression.
const OWN: usize = 6 + BROAD_SHAPES;
/// The focal length's place, after the unknowns of the shape.
const FOCAL: usize = UNKNOWNS;
/// The step in its logarithm for a finite difference.
const FOCAL_STEP: f64 = 1e-4;
/// The information that holds a key frame's pose where it was tracked, per square millimetre.
const POSE_DAMPING: f64 = 5e-3;

/// Where a point of the skin was seen, in pixels from the principal point.
pub struct Observation {
    /// The point on the starting shape.
    pub base: DVec3,
    pub nodes: Nodes,
    /// How far each blend shape moves it.
    pub shapes: [Vec3; BROAD_SHAPES],
    /// The cost of appearing at `tried + d` is `dᵀ·normal·d − 2·rhsᵀ·d`.
    pub tried: DVec2,
    pub normal: Matrix2<f64>,
    pub rhs: Vector2<f64>,
    /// How the point must move, for a unit of the focal length's logarithm, to stay where the first key frame saw it.
    /// [`Bundle::adjust`] sets it.
    pub by_focal: Vector3<f64>,
}

pub struct KeyFrame {
    /// The pose, and the focal length that it goes with.
    pub pose: Pose,
    pub focal: f64,
    /// The expression that the observations were taken with, and how far it has been adjusted.
    pub expression: BroadWeights,
    pub expression_change: BroadWeights,
    pub observations: Vec<Observation>,
}

/// Where a point of the head appears in a key frame, and how that changes with each unknown.
struct PointJacobian {
    pixel: DVec2,
    by_pose: Matrix2x6<f64>,
    by_point: Matrix2x3<f64>,
    by_focal: Vector2<f64>,
}

impl KeyFrame {
    fn projector(&self) -> impl Fn(DVec3) -> PointJacobian + use<> {
        let Self { pose, focal, .. } = *self;
        let rotation = Matrix3::from(DMat3::from_quat(pose.rotation).to_cols_array_2d());
        let (pivot, zoomed) = (pose.camera_from_head(PIVOT), refocused(&pose, 1.0 + FOCAL_STEP));
        move |in_head| {
            let (point, further) = (pose.camera_from_head(in_head), zoomed.camera_from_head(in_head));
            let pixel = focal * point.truncate() / point.z;
            let by_shift = Matrix2x3::new(focal, 0.0, -pixel.x, 0.0, focal, -pixel.y) / point.z;
            let by_turn = -by_shift * Vector3::from((point - pivot).to_array()).cross_matrix();
            let by_pose = Matrix2x6::from_iterator(by_shift.iter().chain(&by_turn).copied());
            let by_focal = (focal * (1.0 + FOCAL_STEP) * further.truncate() / further.z - pixel) / FOCAL_STEP;
            PointJacobian { pixel, by_pose, by_point: by_shift * rotation, by_focal: by_focal.to_array().into() }
        }
    }
}

/// How far each node has moved from the starting shape, in millimetres.
#[derive(Clone)]
pub struct Displacement(DVector<f64>);

impl Default for Displacement {
    fn default() -> Self {
        Self(DVector::zeros(UNKNOWNS))
    }
}

impl Displacement {
    pub fn at(&self, nodes: &Nodes) -> DVec3 {
        nodes.iter().map(|&(node, weight)| weight * DVec3::from_slice(&self.0.as_slice()[3 * node..])).sum()
    }
}

pub struct Bundle {
    base: Vec<Vec3>,
    pub displacement: Displacement,
    key_frames: Vec<KeyFrame>,
    /// What the last adjustment made of the focal length.
    pub lens: Option<InverseFocal>,
    /// Over the key frames, as they were tracked.
    inverse_focal_sum: f64,
    prior: Option<DMatrix<f64>>,
    parameters: Parameters,
}

impl Bundle {
    pub fn new(base: Vec<Vec3>, p: &Parameters) -> Self {
        Self {
            base,
            displacement: Displacement::default(),
            key_frames: Vec::new(),
            lens: None,
            inverse_focal_sum: 0.0,
            prior: None,
            parameters: p.clone(),
        }
    }

    pub fn poses(&self) -> impl Iterator<Item = &Pose> {
        self.key_frames.iter().map(|key| &key.pose)
    }

    /// Adds at least one key frame and refines the shape. Gives the change of the last one's pose, in its head's axes.
    pub fn adjust(&mut self, mut added: Vec<KeyFrame>) -> Pose {
        let project = self.key_frames.first().unwrap_or(&added[0]).projector();
        for seen in added.iter_mut().flat_map(|key| &mut key.observations) {
            let PointJacobian { by_point, by_focal, .. } = project(seen.base);
            seen.by_focal =
                -by_point.tr_mul(&((by_point * by_point.transpose()).try_inverse().unwrap_or_default() * by_focal));
        }
        self.inverse_focal_sum += added.iter().map(|key| key.focal.recip()).sum::<f64>();
        self.key_frames.extend(added);
        let last = self.key_frames.len() - 1;
        let KeyFrame { pose: before, focal, .. } = self.key_frames[last];
        for key in self.key_frames.iter_mut().filter(|key| key.focal != focal) {
            (key.pose, key.focal) = (refocused(&key.pose, focal / key.focal), focal);
        }
        self.step();
        let Pose { rotation, translation } = self.key_frames[last].pose;
        Pose { rotation: before.rotation.inverse() * rotation, translation: before.head_from_camera(translation) }
    }

    /// One Gauss-Newton step, with the poses eliminated. The first pose stays, and so fixes the head's axes.
    fn step(&mut self) {
        let prior = || shape_prior::information(&self.base, &self.key_frames[0].pose, &self.parameters);
        let mut normal = self.prior.get_or_insert_with(prior).clone();
        let mut rhs = -(&normal * &self.displacement.0).push(0.0);
        normal.resize_mut(FOCAL + 1, FOCAL + 1, 0.0);
        normal[(FOCAL, FOCAL)] = 1e-3;
        // For each key frame, with its pose's block L·Lᵀ: L⁻¹ times its coupling to the shape, and to its rhs.
        let mut couplings = DMatrix::zeros(OWN * self.key_frames.len(), FOCAL + 1);
        let mut pose_rhs = DVector::zeros(couplings.nrows());
        let mut inverse_factors = Vec::new();
        for (index, key) in self.key_frames.iter().enumerate() {
            let (own, own_rhs, coupling) = self.linearise(key, &mut normal, &mut rhs);
            let free = own.cholesky().and_then(|factors| factors.l().try_inverse()).filter(|_| index > 0);
            let inverse_factor = free.unwrap_or(SMatrix::zeros());
            couplings.rows_mut(OWN * index, OWN).copy_from(&(inverse_factor * coupling));
            pose_rhs.rows_mut(OWN * index, OWN).copy_from(&(inverse_factor * own_rhs));
            inverse_factors.push(inverse_factor);
        }
        let transposed = couplings.transpose();
        normal.gemm(-1.0, &transposed, &couplings, 1.0);
        rhs -= transposed * &pose_rhs;
        let Some(factors) = cholesky_by_blocks(normal) else { return };
        let (mut step, with_focal) = (factors.solve(&rhs), factors.solve(&DVector::zeros(FOCAL).push(1.0)));
        let (focal, count) = (self.key_frames[0].focal, self.key_frames.len() as f64);
        let places = self
            .key_frames
            .iter()
            .map(|key| key.pose.camera_from_head(PIVOT))
            .map(|head| focal * head.truncate() / head.z);
        let middle = places.clone().sum::<DVec2>() / count;
        let baseline = (places.map(|place| place.distance_squared(middle)).sum::<f64>() / count).sqrt();
        self.lens = Some(InverseFocal {
            mean: (1.0 - step[FOCAL]) / focal,
            spread: with_focal[FOCAL].sqrt() / focal,
            tracked_with: self.inverse_focal_sum / count,
            baseline,
        });
        // The focal length is only measured. The shape must suit the one in use.
        step -= &with_focal * (step[FOCAL] / with_focal[FOCAL]);
        pose_rhs -= couplings * &step;
        self.displacement.0 += step.rows(0, UNKNOWNS);
        for (index, (key, inverse_factor)) in self.key_frames.iter_mut().zip(inverse_factors).enumerate() {
            let own = inverse_factor.tr_mul(&pose_rhs.fixed_rows::<OWN>(OWN * index));
            key.pose = apply(&key.pose, &own.fixed_rows::<6>(0).into());
            key.expression_change += own.fixed_rows::<BROAD_SHAPES>(6);
        }
    }

    /// Adds a key frame's terms to the shape's normal equations. Returns those of its own unknowns, and their coupling.
    fn linearise(
        &self,
        key: &KeyFrame,
        normal: &mut DMatrix<f64>,
        rhs: &mut DVector<f64>,
    ) -> (SMatrix<f64, OWN, OWN>, SVector<f64, OWN>, SMatrix<f64, OWN, { FOCAL + 1 }>) {
        let weights = key.expression + key.expression_change;
        let to_rest = self.parameters.keyframe_rest * rest_information(&weights, &self.parameters);
        let mut own =
            SMatrix::from_diagonal(&SVector::from_iterator([POSE_DAMPING; 6].iter().chain(&to_rest).copied()));
        let mut own_rhs =
            -SVector::<f64, OWN>::from_iterator([0.0; 6].iter().chain(&to_rest.component_mul(&weights)).copied());
        let changes = key.expression_change.cast::<f32>();
        let (mut coupling, project) = (SMatrix::<f64, OWN, { FOCAL + 1 }>::zeros(), key.projector());
        for seen in &key.observations {
            let expressed: Vec3 = seen.shapes.iter().zip(&changes).map(|(shape, change)| shape * change).sum();
            let point = seen.base + self.displacement.at(&seen.nodes) + expressed.as_dvec3();
            let PointJacobian { pixel, by_pose, by_point, by_focal } = project(point);
            let by_weights = by_point
                * SMatrix::<f32, 3, BROAD_SHAPES>::from_column_slice(bytemuck::cast_slice(&seen.shapes)).cast::<f64>();
            let by_own = SMatrix::<f64, 2, OWN>::from_iterator(by_pose.iter().chain(&by_weights).copied()).transpose();
            let by_focal = by_focal + by_point * seen.by_focal;
            let left = seen.rhs - seen.normal * Vector2::from((pixel - seen.tried).to_array());
            own += by_own * (seen.normal * by_own.transpose());
            own_rhs += by_own * left;
            let (weighted, weighted_focal) = (seen.normal * by_point, seen.normal * by_focal);
            coupling.column_mut(FOCAL).add_assign(by_own * weighted_focal);
            normal[(FOCAL, FOCAL)] += by_focal.dot(&weighted_focal);
            rhs[FOCAL] += by_focal.dot(&left);
            let (mixed, block) = (by_own * weighted, by_point.tr_mul(&weighted));
            // Only the lower triangle is factorised.
            for &(node, weight) in &seen.nodes {
                coupling.fixed_columns_mut::<3>(3 * node).add_assign(weight * mixed);
                rhs.fixed_rows_mut::<3>(3 * node).add_assign(weight * by_point.tr_mul(&left));
                normal.fixed_view_mut::<1, 3>(FOCAL, 3 * node).add_assign(weight * by_focal.tr_mul(&weighted));
                for &(other, other_weight) in seen.nodes.iter().filter(|(other, _)| *other <= node) {
                    normal.fixed_view_mut::<3, 3>(3 * node, 3 * other).add_assign(weight * other_weight * block);
                }
            }
        }
        (own, own_rhs, coupling)
    }
}

/// The same as nalgebra's own, but with most of the work in matrix products, which run several times as fast.
fn cholesky_by_blocks(mut matrix: DMatrix<f64>) -> Option<Cholesky<f64, Dyn>> {
    const BLOCK: usize = 24;
    let size = matrix.nrows();
    for start in (0..size).step_by(BLOCK) {
        let end = size.min(start + BLOCK);
        let corner = matrix.view_range(start..end, start..end).cholesky()?.unpack();
        let inverse = corner.solve_lower_triangular(&DMatrix::identity(end - start, end - start))?;
        let below = matrix.view_range(end.., start..end) * inverse.transpose();
        matrix.view_range_mut(end.., end..).gemm(-1.0, &below, &below.transpose(), 1.0);
        matrix.view_range_mut(start..end, start..end).copy_from(&corner);
        matrix.view_range_mut(end.., start..end).copy_from(&below);
    }
    Some(Cholesky::pack_dirty(matrix))
}

#[cfg(test)]
mod tests;
