//! Draws a mesh in its texture coordinates, to find the triangle under each texel.

use glam::{DVec2, UVec2};

use super::Scene;
use crate::face::Mesh;
use crate::{Camera, Light, Pose};

/// The mesh laid flat beyond the near plane, and the scene whose pixels are the texels of a map with this `side`.
pub(crate) fn laid_flat(mesh: &Mesh, side: u32) -> (Mesh, Scene) {
    let flat = Mesh { positions: mesh.uvs.iter().map(|uv| 2.0 * uv.extend(1.0)).collect(), ..mesh.clone() };
    let camera = Camera { size: UVec2::splat(side), focal: DVec2::splat(side.into()), centre: DVec2::splat(-0.5) };
    (flat, Scene { camera, pose: Pose::default(), light: Light::default() })
}
