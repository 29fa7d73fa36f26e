//! Extends the face up to the hairline and back to the ears.
//!
//! Features there lie far from the eyes and nose in depth, so they tell turning from shifting.

use glam::{Vec2, Vec3};

use super::tune::tune;
use crate::face::Face;
use crate::face::anatomy::OUTLINE;

/// The middle of the skull, in head axes.
const SKULL: Vec3 = Vec3::new(0.0, 5.0, 80.0);

/// The generic face's topology on `shape`, its 468 vertices first, and one more for each on its outline.
pub(super) fn with_skirt(shape: &[Vec3]) -> crate::face::Mesh {
    let generic = &Face::generic().mesh;
    let shrink = tune!(SK_UV, 0.84) as f32;
    let mut positions = shape.to_vec();
    let mut uvs: Vec<Vec2> = generic.uvs.iter().map(|uv| 0.5 + (uv - 0.5) * shrink).collect();
    let mut triangles = generic.triangles.clone();
    let count = OUTLINE.len();
    for (i, &vertex) in OUTLINE.iter().enumerate() {
        let point = generic.positions[vertex];
        let along = generic.positions[OUTLINE[(i + 1) % count]] - generic.positions[OUTLINE[(i + count - 1) % count]];
        let normal = ((point - SKULL).normalize() + generic.normals[vertex]).normalize();
        let outward = (normal.cross(along).normalize() - tune!(SK_BEND, 0.15) as f32 * normal).normalize();
        let outward = if outward.z < 0.0 { -outward } else { outward };
        let top = (-point.y / 50.0).clamp(0.0, 1.0);
        let length = (tune!(SK_TOP, 29.0) as f32 * top + tune!(SK_SIDE, 25.0) as f32 * (1.0 - top))
            * ((tune!(SK_LOW, 75.0) as f32 - point.y) / 30.0).clamp(0.03, 1.0);
        positions.push(shape[vertex] + length * outward);
        uvs.push(uvs[vertex] + (uvs[vertex] - 0.5).normalize() * (1.0 - shrink) * 0.5 * (length / 30.0).min(1.0));
        let [a, b] = [vertex, OUTLINE[(i + 1) % count]].map(|v| v as u32);
        let [c, d] = [i, (i + 1) % count].map(|k| (shape.len() + k) as u32);
        triangles.extend([[a, b, c], [b, d, c]]);
    }
    crate::face::Mesh::new(positions, uvs, triangles)
}
