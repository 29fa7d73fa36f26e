//! Lips that part, and behind them a cavity and teeth. Lengths are millimetres.

use std::collections::HashMap;
use std::{array, iter};

use glam::Vec3;

use super::binding::only;
use super::builder::{RigBuilder, Vertex, closed};
use crate::face::anatomy::{CHIN, LIPS, MOUTH};
use crate::face::expression::BlendShape::JawOpen;

/// From the midline to the far edge of each upper tooth.
const TOOTH_EDGES: [f32; 6] = [0.0, 8.2, 14.4, 19.0, 22.0, 24.0];
const TOOTH_GAP: f32 = 0.12;
/// The arch of the teeth runs back by x² over this.
const ARCH: f32 = 32.0;

/// A triangle that spans the lips stays with the upper one, so that the shut mouth looks as it did.
pub(super) fn part_lips(builder: &mut RigBuilder) {
    let mut copies = HashMap::new();
    for index in 0..builder.face.mesh.triangles.len() {
        let corners = builder.face.mesh.triangles[index].map(|vertex| vertex as usize);
        let places = corners.map(|vertex| builder.binder.place(vertex, builder.face.mesh.positions[vertex]));
        if places.iter().any(|place| place.w < 0.0) {
            for (corner, (vertex, place)) in iter::zip(corners, places).enumerate().filter(|(_, (_, at))| at.w > 0.0) {
                builder.face.mesh.triangles[index][corner] = *copies.entry(vertex).or_insert_with(|| {
                    let binding = builder.binder.bind(vertex, place.with_w(-place.w));
                    builder.add_vertex(Vertex { binding, ..builder.vertex(vertex) })
                });
            }
        }
    }
}

pub(super) fn add_inside(builder: &mut RigBuilder) {
    let (palette, inset) = (builder.palette, if builder.has_landmark_vertices { 0.5 } else { 4.0 });
    let [upper, lower] = [MOUTH[5], MOUTH[15]].map(|landmark| builder.landmarks[landmark]);
    let middle = upper.midpoint(lower).with_z(upper.z.max(lower.z));
    let mut on_jaw = |share: f32| {
        // The chin's own swing is wider than that of the teeth.
        let swing =
            share * builder.handles[MOUTH[15]][JawOpen as usize].midpoint(builder.handles[CHIN][JawOpen as usize]);
        builder.add_handle(array::from_fn(|weight| if weight == JawOpen as usize { swing } else { Vec3::ZERO }))
    };
    let [skull, throat, jaw] = [0.0, 0.5, 1.0].map(&mut on_jaw);

    let lips = LIPS.map(|landmark| (landmark, builder.landmarks[landmark]));
    let mut add = |position, shade: f32, handle| {
        builder.add_vertex(Vertex { position, normal: Vec3::NEG_Z, uv: palette.uv(shade), binding: only(handle) })
    };
    let rim = lips.map(|(landmark, point)| add(point + inset * Vec3::Z, -1.0, landmark));
    let wall: [_; LIPS.len()] = array::from_fn(|k| {
        let ((landmark, point), is_tongue) = (lips[k], k > LIPS.len() / 2 + 1 && k < LIPS.len() - 1);
        add(middle + (point - middle) * Vec3::new(1.1, 1.3, 1.0) + 18.0 * Vec3::Z, -f32::from(is_tongue), landmark)
    });
    let back = add(middle + 45.0 * Vec3::Z, 0.0, throat);
    builder.add_strip(closed(&rim), closed(&wall));
    builder.add_strip(closed(&wall), iter::repeat(back));

    // Each row's width, its front, the heights of its top and bottom with their shades, and what it is fixed to.
    let rows = [(1.0, 5.0, [(-10.0, 0.4), (1.0, 1.0)], skull), (0.8, 7.5, [(0.0, 0.7), (10.0, 0.2)], jaw)];
    for (width, front, levels, handle) in rows {
        for [left, right] in TOOTH_EDGES.array_windows().flat_map(|&[near, far]| [[near, far], [-far, -near]]) {
            let edges = [left + TOOTH_GAP / 2.0, right - TOOTH_GAP / 2.0];
            let [top, bottom] = levels.map(|(y, brightness)| {
                edges.map(|x| {
                    let position = middle + Vec3::new(width * x, y, front + x * x / ARCH);
                    let normal = Vec3::new(x / ARCH, 0.0, -1.0).normalize();
                    let uv = palette.uv(brightness * (1.0 - (x / 26.0).powi(2)));
                    builder.add_vertex(Vertex { position, normal, uv, binding: only(handle) })
                })
            });
            builder.add_strip(top, bottom);
        }
    }
}
