//! How a face's true shape may differ from the one that its landmarks gave.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, DVec4, UVec2, Vec3};
use nalgebra::DMatrix;

use crate::Pose;
use crate::track::Parameters;
use crate::track::linearise::cylindrical_grid::{GridPoint, Nodes};
use crate::track::linearise::twist::FACE;

/// The displacement of the surface is held at these nodes of the cylindrical grid.
const GRID: UVec2 = UVec2::new(11, 8);
const NODES: usize = (GRID.x * GRID.y) as usize;
pub const UNKNOWNS: usize = 3 * NODES;

/// Its correlation with the other side of the face.
const SYMMETRY: f64 = 0.93;

/// The nodes around a point of the starting shape. They lie closer near the nose, where shapes differ most.
pub fn nodes_at(point: DVec3) -> Nodes {
    let GridPoint(at) = GridPoint::of(point);
    let off_centre = 2.0 * at.x - 1.0;
    GridPoint(DVec2::new(0.5 + 0.8 * off_centre / (1.0 + 0.6 * off_centre.abs()), at.y)).nodes(GRID)
}

/// The inverse covariance of the displacement of `shape`, which was guessed from a frame with the pose `first`.
///
/// Errors of that guess shear and stretch the whole face along the first line of sight, so those modes are loose.
pub fn information(shape: &[Vec3], first: &Pose, p: &Parameters) -> DMatrix<f64> {
    let mut sums = [DVec4::W * 1e-6; NODES];
    for point in shape.iter().map(|point| point.as_dvec3()) {
        nodes_at(point).iter().for_each(|&(node, weight)| sums[node] += weight * (point - FACE).extend(1.0));
    }
    let sight = first.viewpoint();
    let modes = DMatrix::from_fn(UNKNOWNS, 3, |row, mode| {
        let sum = sums[row / 3];
        sight[row % 3]
            * (DVec3::new(p.first_yaw_spread, p.first_pitch_spread, p.first_depth_spread)
                * (first.rotation * sum.truncate())
                / sum.w)[mode]
    });
    let spreads = [p.shape_spread, p.shape_spread, p.depth_spread];
    let smooth = DMatrix::from_fn(UNKNOWNS, UNKNOWNS, |i, j| SMOOTH[(i, j)] / (spreads[i % 3] * spreads[j % 3]));
    // The Woodbury identity.
    let weighted = &smooth * &modes;
    let inner = (modes.tr_mul(&weighted) + DMatrix::identity(3, 3)).try_inverse().unwrap_or(DMatrix::zeros(3, 3));
    smooth - &weighted * inner * weighted.transpose()
}

/// The inverse correlation of a smooth and mostly symmetric displacement.
static SMOOTH: LazyLock<DMatrix<f64>> = LazyLock::new(|| {
    let middle = DVec2::X * f64::from(GRID.x - 1) / 2.0;
    let place = |node: usize| UVec2::new(node as u32 % GRID.x, node as u32 / GRID.x).as_dvec2() - middle;
    // Broad bends over about three nodes, and smaller ones over one.
    let alike =
        |a: DVec2, b: DVec2| (-a.distance_squared(b) / 18.0).exp() + 0.25 * (-a.distance_squared(b) / 2.0).exp();
    let mut information = DMatrix::zeros(UNKNOWNS, UNKNOWNS);
    for axis in 0..3 {
        let mirrored = if axis == 0 { -SYMMETRY } else { SYMMETRY };
        let correlation = DMatrix::from_fn(NODES, NODES, |i, j| {
            let (a, b) = (place(i), place(j));
            alike(a, b) + mirrored * alike(a, b.with_x(-b.x)) + if i == j { 0.01 } else { 0.0 }
        });
        let inverse = correlation.cholesky().expect("a covariance is positive definite").inverse();
        information.view_with_steps_mut((axis, axis), (NODES, NODES), (2, 2)).copy_from(&inverse);
    }
    information
});
