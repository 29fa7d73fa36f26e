//! Extends the face up to the hairline and back to the ears.
//!
//! Features there lie far from the eyes and nose in depth, so they tell turning from shifting.

use glam::{Vec2, Vec3};

use crate::face::anatomy::OUTLINE;
use crate::face::{Face, Mesh};
use crate::track::Parameters;

/// The middle of the skull, in head axes.
const SKULL: Vec3 = Vec3::new(0.0, 5.0, 80.0);
/// The rim's width over the forehead and at the sides, in millimetres.
const TOP: f32 = 29.0;
const SIDES: f32 = 25.0;
/// It ends this far below the eyes, since the neck does not move with the head.
const END: f32 = 75.0;
/// The share of the texture's side that is left to the face.
const FACE_UV: f32 = 0.84;

/// The generic face's topology on `shape`: its 468 vertices first, then one more for each on its outline.
pub fn head_mesh(shape: &[Vec3], p: &Parameters) -> Mesh {
    let generic = &Face::generic().mesh;
    let mut positions = shape.to_vec();
    let mut uvs: Vec<Vec2> = generic.uvs.iter().map(|uv| 0.5 + (uv - 0.5) * FACE_UV).collect();
    let mut triangles = generic.triangles.clone();
    let count = OUTLINE.len();
    for (i, &vertex) in OUTLINE.iter().enumerate() {
        let point = generic.positions[vertex];
        let along = generic.positions[OUTLINE[(i + 1) % count]] - generic.positions[OUTLINE[(i + count - 1) % count]];
        let normal = ((point - SKULL).normalize() + generic.normals[vertex]).normalize();
        // Along the surface, and bending in with the skull.
        let outward = (normal.cross(along).normalize() - p.rim_bend as f32 * normal).normalize();
        let width = SIDES + (TOP - SIDES) * (-point.y / 50.0).clamp(0.0, 1.0);
        let width = width * ((END - point.y) / 30.0).clamp(0.03, 1.0);
        positions.push(shape[vertex] + width * outward);
        uvs.push(uvs[vertex] + (uvs[vertex] - 0.5).normalize() * (1.0 - FACE_UV) / 2.0 * width / (TOP + 1.0));
        let [a, b] = [vertex, OUTLINE[(i + 1) % count]].map(|v| v as u32);
        let [c, d] = [i, (i + 1) % count].map(|k| (shape.len() + k) as u32);
        triangles.extend([[a, b, c], [b, d, c]]);
    }
    Mesh::new(positions, uvs, triangles)
}
