//! Expression as the alignment sees it: the broad blend shapes, as a smooth field over the front of the face.
//!
//! The kernels move each point of the skin by this field before they look it up in the frame. So the window holds the
//! face at rest, and need not be drawn again when the expression changes.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, UVec2, Vec3, Vec3Swizzles};
use nalgebra::SVector;

use crate::face::Face;
use crate::face::expression::{BROAD_SHAPES, BlendShape};
use crate::track::Parameters;
use crate::track::linearise::cylindrical_grid::GridPoint;

/// The weight of each broad shape, from the expression that the face was learned with.
pub type BroadWeights = SVector<f64, BROAD_SHAPES>;

/// The field's nodes, the head's x and y at the first, and the millimetres between them: `shaders/track/patch.wgsl`.
pub const NODES: UVec2 = UVec2::new(20, 26);
const ORIGIN: DVec2 = DVec2::new(-76.0, -72.0);
const SPACING: f64 = 8.0;

static BASIS: LazyLock<Vec<[Vec3; BROAD_SHAPES]>> = LazyLock::new(|| {
    let vertices = &Face::generic().mesh.positions;
    let at_node = |node: u32| {
        let place = (ORIGIN + SPACING * UVec2::new(node % NODES.x, node / NODES.x).as_dvec2()).as_vec2();
        // Shepard's interpolation. The floor lets the field fade out beyond the face.
        let nearness = vertices.iter().map(|vertex| (vertex.xy().distance_squared(place) + 25.0).powi(-3));
        let (mut sums, total) = ([Vec3::ZERO; BROAD_SHAPES], nearness.clone().sum::<f32>() + 600.0_f32.powi(-3));
        for (vertex, share) in nearness.map(|each| each / total).enumerate().filter(|&(_, share)| share > 1e-3) {
            sums.iter_mut().zip(BlendShape::ALL).for_each(|(sum, shape)| *sum += share * shape.displacements()[vertex]);
        }
        sums
    };
    (0..NODES.element_product()).map(at_node).collect()
});

/// How far each shape moves a point of the skin, in head axes.
pub fn basis_at(point: DVec3) -> [Vec3; BROAD_SHAPES] {
    let at = (point.truncate() - ORIGIN) / (SPACING * (NODES - 1).as_dvec2());
    let nodes =
        GridPoint(at.clamp(DVec2::ZERO, DVec2::ONE)).nodes(NODES).map(|(node, weight)| (&BASIS[node], weight as f32));
    std::array::from_fn(|shape| nodes.iter().map(|(shapes, weight)| weight * shapes[shape]).sum())
}

/// The information with which each weight is held at 0, which is where most of them are most of the time. The belief has
/// heavy tails, so that the weights follow a real smile and do not soak up small errors of shape.
pub fn rest_information(weights: &BroadWeights, p: &Parameters) -> BroadWeights {
    weights.map(|weight| 1.0 / (p.expression_spread.powi(2) + (p.expression_tail * weight).powi(2)))
}

/// The field for the kernels, by rows. A texel is a whole number of three bytes: x, y and z in quarters of a millimetre
/// from −32.
pub fn texels(weights: &BroadWeights) -> Vec<f32> {
    let weights = weights.cast::<f32>();
    let pack = |shapes: &[Vec3; BROAD_SHAPES]| {
        let moved: Vec3 = shapes.iter().zip(&weights).map(|(shape, weight)| shape * weight).sum();
        let steps = (4.0 * moved + 128.5).clamp(Vec3::ZERO, Vec3::splat(255.0)).as_ivec3();
        (steps.x | (steps.y << 8) | (steps.z << 16)) as f32
    };
    BASIS.iter().map(pack).collect()
}
