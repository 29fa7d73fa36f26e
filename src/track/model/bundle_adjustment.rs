//! Refines the face's shape by bundle adjustment over key frames.
//!
//! In a key frame each cell says where one point of the learned skin appears. The unknowns are the key
//! frames' poses and a smooth displacement of the surface, held at the nodes of a coarse grid.

use std::ops::AddAssign;

use glam::{DMat3, DVec2, DVec3, Vec3};
use nalgebra::{Cholesky, DMatrix, DVector, Dyn, Matrix2, Matrix2x3, Matrix3, Matrix6, SMatrix, Vector2, Vector3};

use crate::Pose;
use crate::track::linearise::cylindrical_grid::Nodes;
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::{PIVOT, Twist, apply};
use crate::track::model::shape_prior::{self, UNKNOWNS};

/// Where a point of the skin was seen, on the plane at depth 1.
pub struct Observation {
    /// The point on the starting shape.
    pub base: DVec3,
    pub nodes: Nodes,
    /// The cost of appearing at `tried + d` is `dᵀ·normal·d − 2·pullᵀ·d`.
    pub tried: DVec2,
    pub normal: Matrix2<f64>,
    pub rhs: Vector2<f64>,
}

pub struct KeyFrame {
    pub pose: Pose,
    pub observations: Vec<Observation>,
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
    prior: Option<DMatrix<f64>>,
}

impl Bundle {
    pub fn new(base: Vec<Vec3>) -> Self {
        Self { base, displacement: Displacement::default(), key_frames: Vec::new(), prior: None }
    }

    pub fn poses(&self) -> impl Iterator<Item = &Pose> {
        self.key_frames.iter().map(|key| &key.pose)
    }

    /// Adds at least one key frame and refines the shape. Gives the change of the last one's pose, in its head's axes.
    pub fn adjust(&mut self, added: Vec<KeyFrame>) -> Pose {
        self.key_frames.extend(added);
        let last = self.key_frames.len() - 1;
        let before = self.key_frames[last].pose;
        self.step();
        let Pose { rotation, translation } = self.key_frames[last].pose;
        Pose { rotation: before.rotation.inverse() * rotation, translation: before.head_from_camera(translation) }
    }

    /// One Gauss-Newton step, with the poses eliminated. The first pose stays, and so fixes the head's axes.
    fn step(&mut self) {
        let prior = || shape_prior::information(&self.base, &self.key_frames[0].pose);
        let mut normal = self.prior.get_or_insert_with(prior).clone();
        let mut rhs = -(&normal * &self.displacement.0);
        // For each key frame, with its pose's block L·Lᵀ: L⁻¹ times its coupling to the shape, and to its rhs.
        let mut couplings = DMatrix::zeros(6 * self.key_frames.len(), UNKNOWNS);
        let mut pose_rhs = DVector::zeros(couplings.nrows());
        let mut inverse_factors = Vec::new();
        for (index, key) in self.key_frames.iter().enumerate() {
            let (pose, coupling) = self.linearise(key, &mut normal, &mut rhs);
            let free = pose.normal.cholesky().and_then(|factors| factors.l().try_inverse()).filter(|_| index > 0);
            let inverse_factor = free.unwrap_or_default();
            couplings.rows_mut(6 * index, 6).copy_from(&(inverse_factor * coupling));
            pose_rhs.rows_mut(6 * index, 6).copy_from(&(inverse_factor * pose.rhs));
            inverse_factors.push(inverse_factor);
        }
        let transposed = couplings.transpose();
        normal.gemm(-1.0, &transposed, &couplings, 1.0);
        rhs -= transposed * &pose_rhs;
        let Some(factors) = cholesky_by_blocks(normal) else { return };
        let step = factors.solve(&rhs);
        pose_rhs -= couplings * &step;
        self.displacement.0 += step;
        for (index, (key, inverse_factor)) in self.key_frames.iter_mut().zip(inverse_factors).enumerate() {
            key.pose = apply(&key.pose, &inverse_factor.tr_mul(&pose_rhs.fixed_rows::<6>(6 * index)));
        }
    }

    /// Adds a key frame's terms to the shape's normal equations. Returns those of its pose, and their coupling.
    fn linearise(
        &self,
        key: &KeyFrame,
        normal: &mut DMatrix<f64>,
        rhs: &mut DVector<f64>,
    ) -> (NormalEquations, SMatrix<f64, 6, UNKNOWNS>) {
        let rotation = Matrix3::from(DMat3::from_quat(key.pose.rotation).to_cols_array_2d());
        let pivot = key.pose.camera_from_head(PIVOT);
        let mut pose = NormalEquations { normal: Matrix6::identity() * 5e-3, rhs: Twist::zeros() };
        let mut coupling = SMatrix::<f64, 6, UNKNOWNS>::zeros();
        for observation in &key.observations {
            let point = key.pose.camera_from_head(observation.base + self.displacement.at(&observation.nodes));
            let seen = point.truncate() / point.z;
            let projection = Matrix2x3::new(1.0, 0.0, -seen.x, 0.0, 1.0, -seen.y) / point.z;
            let mut by_pose = SMatrix::<f64, 2, 6>::zeros();
            by_pose.fixed_columns_mut::<3>(0).copy_from(&projection);
            let arm = Vector3::from((point - pivot).to_array());
            by_pose.fixed_columns_mut::<3>(3).copy_from(&(-projection * arm.cross_matrix()));
            let by_shape = projection * rotation;
            let left = observation.rhs - observation.normal * Vector2::from((seen - observation.tried).to_array());
            pose.normal += by_pose.tr_mul(&(observation.normal * by_pose));
            pose.rhs += by_pose.tr_mul(&left);
            let weighted = observation.normal * by_shape;
            let (mixed, block) = (by_pose.tr_mul(&weighted), by_shape.tr_mul(&weighted));
            for &(node, weight) in &observation.nodes {
                coupling.fixed_columns_mut::<3>(3 * node).add_assign(weight * mixed);
                rhs.fixed_rows_mut::<3>(3 * node).add_assign(weight * by_shape.tr_mul(&left));
                for &(other, other_weight) in &observation.nodes {
                    normal.fixed_view_mut::<3, 3>(3 * node, 3 * other).add_assign(weight * other_weight * block);
                }
            }
        }
        (pose, coupling)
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
mod tests {
    use super::*;

    #[test]
    fn blocks_give_the_plain_factor_and_refuse_what_has_none() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1, 24, 25, 70] {
            let root = DMatrix::from_fn(size, size, |_, _| random.f64() - 0.5);
            let mut matrix = root.tr_mul(&root) + DMatrix::identity(size, size);
            let [plain, by_blocks] = [matrix.clone().cholesky(), cholesky_by_blocks(matrix.clone())];
            assert!((plain.unwrap().l() - by_blocks.unwrap().l()).amax() < 1e-10, "{size}");
            matrix[(size - 1, size - 1)] = -1.0;
            assert!(cholesky_by_blocks(matrix).is_none());
        }
    }
}
