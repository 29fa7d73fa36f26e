//! Places on a mesh that stay the same when its shape changes.

use std::ops::{Add, Mul};

use glam::Vec3;

use crate::face::Mesh;
use crate::render::{RenderError, Renderer, Scene};

/// A point of a triangle, in barycentric coordinates.
#[derive(Clone, Copy)]
pub(crate) struct MeshPoint {
    pub triangle: [u32; 3],
    pub weights: Vec3,
}

impl MeshPoint {
    /// The value here, from one for each vertex.
    pub fn of<T: Copy + Add<Output = T> + Mul<f32, Output = T>>(&self, values: &[T]) -> T {
        let [a, b, c] = self.triangle;
        values[a as usize] * self.weights.x + values[b as usize] * self.weights.y + values[c as usize] * self.weights.z
    }
}

/// The point of `mesh` at each pixel, from a renderer that holds it, in a scene that does not turn it.
pub(crate) fn mesh_points(
    renderer: &Renderer,
    mesh: &Mesh,
    scene: &Scene,
) -> Result<Vec<Option<MeshPoint>>, RenderError> {
    let surface = renderer.surface(scene)?;
    let points = surface.pixels.iter().map(|point| {
        let triangle = mesh.triangles[point.triangle()?];
        let seen = point.position - scene.pose.translation.as_vec3();
        let [a, b, c] = triangle.map(|vertex| (mesh.positions[vertex as usize] - seen).truncate());
        let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        Some(MeshPoint { triangle, weights: areas / areas.element_sum() }).filter(|point| point.weights.is_finite())
    });
    Ok(points.collect())
}
