//! Refines the face's shape by bundle adjustment over key frames.
//!
//! In a key frame each cell says where one point of the learned skin appears. The unknowns are the key
//! frames' poses and a smooth displacement of the surface, held at the nodes of a coarse grid.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, DVec4, UVec2, Vec3};
use nalgebra::{DMatrix, DVector, Matrix2, Matrix2x3, Matrix3, Matrix6, SMatrix, Vector2, Vector3, Vector6};

use super::cell::{Cell, LASTING, Motion};
use super::chart::Site;
use super::motion::{FACE, PIVOT, apply};
use super::solve::detail_weight;
use super::tune::tune;
use crate::Pose;

const GRID: UVec2 = UVec2::new(11, 8);
const NODES: usize = (GRID.x * GRID.y) as usize;
const UNKNOWNS: usize = 3 * NODES;

/// Where a point of the skin was seen, on the plane at depth 1.
struct Sighting {
    /// The point on the starting shape.
    base: DVec3,
    nodes: [(usize, f64); 4],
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
    seen: usize,
}

/// The direction of the camera in head axes.
fn viewpoint(pose: &Pose) -> DVec3 {
    pose.head_from_camera(DVec3::ZERO).normalize()
}

/// Nodes crowd towards the nose, where shapes differ most.
fn nodes_at(point: DVec3) -> [(usize, f64); 4] {
    let Site(at) = Site::of(point);
    let off_centre = 2.0 * at.x - 1.0;
    let crowd = tune!(S_CROWD, 0.6);
    let spread = off_centre * (1.0 + crowd) / (1.0 + crowd * off_centre.abs());
    Site(DVec2::new(0.5 + 0.5 * spread, at.y)).nodes(GRID)
}

impl Shape {
    pub fn new(base: Vec<Vec3>) -> Self {
        Self { base, displacement: DVector::zeros(UNKNOWNS), key_frames: Vec::new(), seen: 0 }
    }

    pub fn rekey(&mut self) {
        self.seen = self.key_frames.len();
    }
    /// The shape before any refinement.
    pub fn base(&self) -> &[Vec3] {
        &self.base
    }

    pub fn positions(&self) -> Vec<Vec3> {
        self.base.iter().map(|&point| point + self.displacement_at(&nodes_at(point.as_dvec3())).as_vec3()).collect()
    }

    fn displacement_at(&self, nodes: &[(usize, f64); 4]) -> DVec3 {
        nodes.iter().map(|&(node, weight)| weight * DVec3::from_slice(&self.displacement.as_slice()[3 * node..])).sum()
    }

    /// Whether the face has not yet been seen from near this direction.
    pub fn is_new_view(&self, pose: &Pose) -> bool {
        let nearest = tune!(S_ANGLE, 5.0).to_radians().cos();
        self.key_frames.len() - self.seen < tune!(S_KEYS, 40.0) as usize
            && self.key_frames[self.seen..].iter().all(|key| viewpoint(&key.pose).dot(viewpoint(pose)) < nearest)
    }

    /// Adds a key frame, of cells measured at `tried` from which the head is `motion` away. Returns its pose
    /// on the refined shape.
    pub fn add_view(&mut self, cells: &[Cell], clear: &[f64], tried: &Pose, motion: &Motion) -> Pose {
        let quality = (super::cell::agreement(cells.iter().zip(clear.iter().copied()), LASTING).max(0.0) / 0.9)
            .powf(tune!(S_AGREE, 3.0));
        let sightings = cells.iter().zip(clear).filter_map(|(cell, clear)| {
            let detail = cell.details[LASTING].as_ref()?;
            let point = tried.camera_from_head(cell.point);
            let trust = clear
                * cell.traits.rigidity.powf(tune!(S_RIGID, 0.7))
                * detail.correlation(0.001).clamp(0.0, 1.0).powf(tune!(S_CORR, 1.5))
                * quality;
            let first = if self.key_frames.is_empty() { tune!(S_FIRST, 8.0) } else { 1.0 };
            let weight = first * trust * detail_weight(detail, LASTING, &cell.flow(motion));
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

    /// [`PRIOR`], loosened along the first line of sight: the first pose and the depth of the starting shape are
    /// guesses, and errors in them shear and stretch the whole face.
    fn prior(&self) -> DMatrix<f64> {
        let mut sums = [DVec4::W * 1e-6; NODES];
        for point in self.base.iter().map(|point| point.as_dvec3()) {
            nodes_at(point).iter().for_each(|&(node, weight)| sums[node] += weight * (point - FACE).extend(1.0));
        }
        let first = self.key_frames[0].pose;
        let sight = viewpoint(&first);
        let spreads = DVec3::new(tune!(S_YAW, 0.03), tune!(S_PITCH, 0.12), tune!(S_DEPTH, 0.1));
        let modes = DMatrix::from_fn(UNKNOWNS, 3, |row, mode| {
            let sum = sums[row / 3];
            sight[row % 3] * (spreads * (first.rotation * sum.truncate()) / sum.w)[mode]
        });
        // The Woodbury identity.
        let weighted = &*PRIOR * &modes;
        let inner = (modes.tr_mul(&weighted) + DMatrix::identity(3, 3)).try_inverse().unwrap_or(DMatrix::zeros(3, 3));
        &*PRIOR - &weighted * inner * weighted.transpose()
    }

    /// One Gauss-Newton step, with the poses eliminated. The first pose stays, and so fixes the head's axes.
    fn adjust(&mut self) {
        let mut normal = self.prior() / tune!(S_GAIN, 5.0);
        let mut pull = -(&normal * &self.displacement);
        // For each key frame, with its pose's block L·Lᵀ: L⁻¹ times its coupling to the shape, and to its pull.
        let mut couplings = DMatrix::zeros(6 * self.key_frames.len(), UNKNOWNS);
        let mut pose_pulls = DVector::zeros(couplings.nrows());
        let mut inverse_factors = Vec::new();
        for (index, key) in self.key_frames.iter().enumerate() {
            let rotation = Matrix3::from_column_slice(&glam::DMat3::from_quat(key.pose.rotation).to_cols_array());
            let (mut pose_normal, mut pose_pull) = (Matrix6::identity() * 1e-3, Vector6::zeros());
            let mut coupling = SMatrix::<f64, 6, UNKNOWNS>::zeros();
            for sighting in &key.sightings {
                let point = key.pose.camera_from_head(sighting.base + self.displacement_at(&sighting.nodes));
                let seen = point.truncate() / point.z;
                let projection = Matrix2x3::new(1.0, 0.0, -seen.x, 0.0, 1.0, -seen.y) / point.z;
                let arm = Vector3::from((point - key.pose.camera_from_head(PIVOT)).to_array());
                let mut by_pose = SMatrix::<f64, 2, 6>::zeros();
                by_pose.fixed_columns_mut::<3>(0).copy_from(&projection);
                by_pose.fixed_columns_mut::<3>(3).copy_from(&(-projection * arm.cross_matrix()));
                let by_shape = projection * rotation;
                let left = sighting.pull - sighting.normal * Vector2::from((seen - sighting.tried).to_array());
                pose_normal += by_pose.transpose() * sighting.normal * by_pose;
                pose_pull += by_pose.transpose() * left;
                let mixed = by_pose.transpose() * sighting.normal * by_shape;
                let (block, block_pull) =
                    (by_shape.transpose() * sighting.normal * by_shape, by_shape.transpose() * left);
                for &(node, weight) in &sighting.nodes {
                    *&mut coupling.fixed_columns_mut::<3>(3 * node) += weight * mixed;
                    *&mut pull.fixed_rows_mut::<3>(3 * node) += weight * block_pull;
                    for &(other, other_weight) in &sighting.nodes {
                        *&mut normal.fixed_view_mut::<3, 3>(3 * node, 3 * other) += weight * other_weight * block;
                    }
                }
            }
            let free = pose_normal.cholesky().and_then(|factors| factors.l().try_inverse()).filter(|_| index > 0);
            let inverse_factor = free.unwrap_or_default();
            couplings.rows_mut(6 * index, 6).copy_from(&(inverse_factor * coupling));
            pose_pulls.rows_mut(6 * index, 6).copy_from(&(inverse_factor * pose_pull));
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
            key.pose = apply(&key.pose, &(inverse_factor.transpose() * pose_pulls.fixed_rows::<6>(6 * index)));
        }
    }
}

/// The inverse covariance of the displacement: smooth, mostly symmetric, and largest in depth.
static PRIOR: LazyLock<DMatrix<f64>> = LazyLock::new(|| {
    let place = |node: usize| {
        DVec2::new((node % GRID.x as usize) as f64 - f64::from(GRID.x - 1) / 2.0, (node / GRID.x as usize) as f64)
    };
    let alike = |a: DVec2, b: DVec2| {
        let apart = a.distance_squared(b);
        (-apart / (2.0 * tune!(S_LONG, 3.0).powi(2))).exp()
            + tune!(S_SHORT_W, 0.25) * (-apart / (2.0 * tune!(S_SHORT, 1.0).powi(2))).exp()
    };
    let mut prior = DMatrix::zeros(UNKNOWNS, UNKNOWNS);
    let spreads = [tune!(S_XY, 2.5), tune!(S_XY, 2.5), tune!(S_Z, 4.0)];
    for (axis, spread) in spreads.into_iter().enumerate() {
        let mirrored = if axis == 0 { -1.0 } else { 1.0 } * tune!(S_SYM, 0.93);
        let covariance = DMatrix::from_fn(NODES, NODES, |i, j| {
            let (a, b) = (place(i), place(j));
            spread
                * spread
                * (alike(a, b) + mirrored * alike(a, b * DVec2::new(-1.0, 1.0)) + if i == j { 0.01 } else { 0.0 })
        });
        let inverse = covariance.cholesky().expect("a covariance is positive definite").inverse();
        prior.view_with_steps_mut((axis, axis), (NODES, NODES), (2, 2)).copy_from(&inverse);
    }
    prior
});
