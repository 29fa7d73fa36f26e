//! Eyeballs with the person's own eyes on them, which turn, and over which the lids slide. Lengths are millimetres.

use std::array;

use glam::Vec3;

use super::binding::only;
use super::builder::{RigBuilder, Vertex, closed};
use crate::face::Face;
use crate::face::anatomy::{EYES, centre_of};
use crate::face::expression::{BlendShape, FULL_LOOK, LOOKS, SHAPES};

const RIM: usize = EYES[0].len();
/// From the rims of the lids back to the eyeball.
const LID_THICKNESS: f32 = 1.0;
/// The iris swings about the eyeball's centre, but the opening between the lids is curved less than that.
const EYEBALL_RADIUS: f32 = 12.0;
const OPENING_RADIUS: f32 = 17.0;
/// The eyeball goes on under the lids for this far.
const HIDDEN_MARGIN: f32 = 8.0;
/// That margin has the colours which lie this share of the way from its own lid to the other.
const MARGIN_INSET: f32 = 0.3;
/// The lashes of a shut lid hang down this far, and have this shade.
const LASH: Vec3 = Vec3::new(0.0, 1.6, -1.0);
const LASH_SHADE: f32 = 0.1;

/// The factor on the generic motion of the lids at a landmark, with which this person's lids just meet in a blink.
pub(super) fn lid_scale(landmarks: &[Vec3], landmark: usize) -> f32 {
    let generic = &Face::generic().mesh.positions;
    let columns = EYES.iter().flat_map(|eye| (1..RIM / 2).map(|k| [eye[k], eye[RIM - k]]));
    let distance = |column: &[usize; 2]| {
        column.map(|rim| generic[rim].distance_squared(generic[landmark]).to_bits()).into_iter().min()
    };
    let [upper, lower] = columns.min_by_key(distance).expect("the lids have points");
    let gap = |shape: &[Vec3]| shape[lower].y - shape[upper].y;
    (gap(landmarks) / gap(generic)).max(0.0)
}

/// A scan has no triangles that end at the rims of the lids, so its eyes stay part of its skin.
pub(super) fn add_eyes(builder: &mut RigBuilder) {
    if builder.has_landmark_vertices {
        for (eye, side, blink) in
            [(EYES[0], "Right", BlendShape::EyeBlinkRight), (EYES[1], "Left", BlendShape::EyeBlinkLeft)]
        {
            add_eyeball(builder, eye, side);
            add_lashes(builder, eye, blink);
        }
    }
}

/// A dark strip under the upper lid, which has no height until the lid comes down.
fn add_lashes(builder: &mut RigBuilder, eye: [usize; RIM], blink: BlendShape) {
    let column = |k: usize| {
        let root = Vertex { uv: builder.palette.uv(LASH_SHADE), ..builder.vertex(eye[k]) };
        let mut motion = builder.handles[eye[k]];
        motion[blink as usize] += LASH * (std::f32::consts::TAU * k as f32 / RIM as f32).sin();
        let binding = only(builder.add_handle(motion));
        (builder.add_vertex(root), builder.add_vertex(Vertex { binding, ..root }))
    };
    let (roots, tips): (Vec<_>, Vec<_>) = (0..=RIM / 2).map(column).unzip();
    if eye == EYES[0] { builder.add_strip(roots, tips) } else { builder.add_strip(tips, roots) }
}

/// Takes the triangles between the lids off the skin.
fn add_eyeball(builder: &mut RigBuilder, eye: [usize; RIM], side: &str) {
    let rim = eye.map(|landmark| builder.vertex(landmark));
    let centre = centre_of(builder.landmarks, &eye);
    let mut add = |vertex: Vertex| {
        let position = vertex.position + LID_THICKNESS * Vec3::Z;
        let motion = array::from_fn(|weight| match weight.checked_sub(SHAPES).map(|look| LOOKS[look]) {
            Some((name, direction)) if name.ends_with(side) => turn(position - centre, direction.as_vec3()),
            _ => Vec3::ZERO,
        });
        let binding = only(builder.add_handle(motion));
        builder.add_vertex(Vertex { position, binding, ..vertex })
    };
    let inner = rim.map(&mut add);
    let outer: [_; RIM] = array::from_fn(|k| {
        let outward = ((rim[k].position - centre) * Vec3::new(0.2, 1.0, 0.0)).normalize_or_zero();
        // The skin falls away towards the temple and the cheek.
        let recedes = 0.3 + 0.9 * (outward.x * centre.x.signum()).max(0.0) + 0.4 * outward.y.max(0.0);
        let uv = rim[k].uv.lerp(rim[(RIM - k) % RIM].uv, MARGIN_INSET);
        add(Vertex { position: rim[k].position + HIDDEN_MARGIN * outward.with_z(recedes), uv, ..rim[k] })
    });
    for triangle in &mut builder.face.mesh.triangles {
        if let [Some(a), Some(b), Some(c)] = triangle.map(|vertex| eye.iter().position(|&rim| rim as u32 == vertex)) {
            *triangle = [inner[a], inner[b], inner[c]];
        }
    }
    // The two rims run opposite ways round.
    let (above, below) = if eye == EYES[0] { (outer, inner) } else { (inner, outer) };
    builder.add_strip(closed(&above), closed(&below));
}

/// How a full look in `direction` moves the point that is `offset` from the middle of the eye.
fn turn(offset: Vec3, direction: Vec3) -> Vec3 {
    let shift = FULL_LOOK as f32 * EYEBALL_RADIUS;
    // The leading side sinks along the opening's curve. The other does not rise, or it would come through a lid.
    shift * direction + (shift * offset.dot(direction).max(0.0) / OPENING_RADIUS + LID_THICKNESS) * Vec3::Z
}
