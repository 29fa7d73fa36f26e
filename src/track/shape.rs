//! Refines the face's shape by bundle adjustment over key frames.
//!
//! In a key frame each cell says where one point of the learned skin appears. The unknowns are the key
//! frames' poses and a smooth displacement of the surface, held at the nodes of a coarse grid.

use std::ops::AddAssign;

use glam::{DMat3, DVec2, DVec3, Vec3};
use nalgebra::{DMatrix, DVector, Matrix2, Matrix2x3, Matrix3, Matrix6, SMatrix, Vector2, Vector3};

use super::cell::{Cell, LASTING, Motion, agreement};
use super::chart::Nodes;
use super::motion::{PIVOT, apply};
use super::shape_prior::{self, UNKNOWNS, nodes_at};
use super::solve::{System, detail_weight};
use crate::Pose;

const MOST_KEY_FRAMES: usize = 40;
/// Degrees of viewpoint between key frames.
const KEY_FRAME_SPACING: f64 = 5.0;
/// How many independent samples a cell is worth. The first frame defines the albedo, so it has no error.
const GAIN: f64 = 5.0;
const FIRST_GAIN: f64 = 40.0;

/// Where a point of the skin was seen, on the plane at depth 1.
struct Sighting {
    /// The point on the starting shape.
    base: DVec3,
    nodes: Nodes,
    /// The cost of appearing at `tried + d` is `dᵀ·normal·d − 2·pullᵀ·d`.
    tried: DVec2,
    normal: Matrix2<f64>,
    pull: Vector2<f64>,
}

struct KeyFrame {
    pose: Pose,
    sightings: Vec<Sighting>,
}

pub(super) struct Shape {
    base: Vec<Vec3>,
    displacement: DVector<f64>,
    key_frames: Vec<KeyFrame>,
}

impl Shape {
    pub fn new(base: Vec<Vec3>) -> Self {
        Self { base, displacement: DVector::zeros(UNKNOWNS), key_frames: Vec::new() }
    }

    /// The shape before any refinement.
    pub fn base(&self) -> &[Vec3] {
        &self.base
    }

    pub fn positions(&self) -> Vec<Vec3> {
        self.base.iter().map(|&point| point + self.displacement_at(&nodes_at(point.as_dvec3())).as_vec3()).collect()
    }

    fn displacement_at(&self, nodes: &Nodes) -> DVec3 {
        nodes.iter().map(|&(node, weight)| weight * DVec3::from_slice(&self.displacement.as_slice()[3 * node..])).sum()
    }

    /// Whether the face has not yet been seen from near this direction.
    pub fn is_new_view(&self, pose: &Pose) -> bool {
        let (viewpoint, nearest) = (pose.viewpoint(), KEY_FRAME_SPACING.to_radians().cos());
        self.key_frames.len() < MOST_KEY_FRAMES
            && self.key_frames.iter().all(|key| key.pose.viewpoint().dot(viewpoint) < nearest)
    }

    /// Adds a key frame, of cells measured at `tried` from which the head is `motion` away. Returns its pose
    /// on the refined shape.
    pub fn add_view(&mut self, cells: &[Cell], clear: &[f64], tried: &Pose, motion: &Motion) -> Pose {
        // What looks unlike the lasting albedo is mostly shading, which does not stick to the skin.
        let quality = (agreement(cells, clear, LASTING).max(0.0) / 0.9).powi(3);
        let gain = quality * if self.key_frames.is_empty() { FIRST_GAIN } else { GAIN };
        let sightings = cells.iter().zip(clear).filter_map(|(cell, clear)| {
            let detail = cell.details[LASTING].as_ref()?;
            let point = tried.camera_from_head(cell.point);
            let trust = clear * cell.traits.rigidity.powf(0.7) * detail.likeness().powf(1.5);
            let weight = gain * trust * detail_weight(detail, LASTING, &cell.flow(motion));
            // From the plane at depth 1 to the cell's flow.
            let zoom = Matrix2::from_diagonal(&cell.per_slope.fixed_rows::<2>(0).diagonal()) * point.z;
            let base = cell.point - self.displacement_at(&nodes_at(cell.point));
            Some(Sighting {
                base,
                nodes: nodes_at(base),
                tried: point.truncate() / point.z,
                normal: weight * zoom * detail.normal * zoom,
                pull: weight * zoom * detail.pull,
            })
        });
        let key = KeyFrame { pose: apply(tried, motion), sightings: sightings.collect() };
        self.key_frames.push(key);
        if self.key_frames.len() > 1 {
            self.adjust();
        }
        self.key_frames[self.key_frames.len() - 1].pose
    }

    /// One Gauss-Newton step, with the poses eliminated. The first pose stays, and so fixes the head's axes.
    fn adjust(&mut self) {
        let mut normal = shape_prior::information(&self.base, &self.key_frames[0].pose);
        let mut pull = -(&normal * &self.displacement);
        // For each key frame, with its pose's block L·Lᵀ: L⁻¹ times its coupling to the shape, and to its pull.
        let mut couplings = DMatrix::zeros(6 * self.key_frames.len(), UNKNOWNS);
        let mut pose_pulls = DVector::zeros(couplings.nrows());
        let mut inverse_factors = Vec::new();
        for (index, key) in self.key_frames.iter().enumerate() {
            let (pose, coupling) = self.linearise(key, &mut normal, &mut pull);
            let free = pose.normal.cholesky().and_then(|factors| factors.l().try_inverse()).filter(|_| index > 0);
            let inverse_factor = free.unwrap_or_default();
            couplings.rows_mut(6 * index, 6).copy_from(&(inverse_factor * coupling));
            pose_pulls.rows_mut(6 * index, 6).copy_from(&(inverse_factor * pose.pull));
            inverse_factors.push(inverse_factor);
        }
        let transposed = couplings.transpose();
        normal.gemm(-1.0, &transposed, &couplings, 1.0);
        pull -= transposed * &pose_pulls;
        let Some(factors) = normal.cholesky() else { return };
        let step = factors.solve(&pull);
        pose_pulls -= couplings * &step;
        self.displacement += step;
        for (index, (key, inverse_factor)) in self.key_frames.iter_mut().zip(inverse_factors).enumerate() {
            key.pose = apply(&key.pose, &inverse_factor.tr_mul(&pose_pulls.fixed_rows::<6>(6 * index)));
        }
    }

    /// Adds a key frame's terms to the shape's normal equations. Returns those of its pose, and their coupling.
    fn linearise(
        &self,
        key: &KeyFrame,
        normal: &mut DMatrix<f64>,
        pull: &mut DVector<f64>,
    ) -> (System, SMatrix<f64, 6, UNKNOWNS>) {
        let rotation = Matrix3::from(DMat3::from_quat(key.pose.rotation).to_cols_array_2d());
        let pivot = key.pose.camera_from_head(PIVOT);
        let mut pose = System { normal: Matrix6::identity() * 5e-3, pull: Motion::zeros() };
        let mut coupling = SMatrix::<f64, 6, UNKNOWNS>::zeros();
        for sighting in &key.sightings {
            let point = key.pose.camera_from_head(sighting.base + self.displacement_at(&sighting.nodes));
            let seen = point.truncate() / point.z;
            let projection = Matrix2x3::new(1.0, 0.0, -seen.x, 0.0, 1.0, -seen.y) / point.z;
            let mut by_pose = SMatrix::<f64, 2, 6>::zeros();
            by_pose.fixed_columns_mut::<3>(0).copy_from(&projection);
            let arm = Vector3::from((point - pivot).to_array());
            by_pose.fixed_columns_mut::<3>(3).copy_from(&(-projection * arm.cross_matrix()));
            let by_shape = projection * rotation;
            let left = sighting.pull - sighting.normal * Vector2::from((seen - sighting.tried).to_array());
            pose.normal += by_pose.tr_mul(&(sighting.normal * by_pose));
            pose.pull += by_pose.tr_mul(&left);
            let weighted = sighting.normal * by_shape;
            let (mixed, block) = (by_pose.tr_mul(&weighted), by_shape.tr_mul(&weighted));
            for &(node, weight) in &sighting.nodes {
                coupling.fixed_columns_mut::<3>(3 * node).add_assign(weight * mixed);
                pull.fixed_rows_mut::<3>(3 * node).add_assign(weight * by_shape.tr_mul(&left));
                for &(other, other_weight) in &sighting.nodes {
                    normal.fixed_view_mut::<3, 3>(3 * node, 3 * other).add_assign(weight * other_weight * block);
                }
            }
        }
        (pose, coupling)
    }
}
