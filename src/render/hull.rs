//! The part of a picture that a mesh may touch.

use glam::{BVec3, UVec2, Vec3};

use super::Scene;
use crate::Rect;
use crate::face::Mesh;

/// A few points that enclose a mesh: its vertices, or the corners of its box if those are many.
pub(super) struct Hull(Vec<Vec3>);

impl Hull {
    pub fn of(Mesh { positions, .. }: &Mesh) -> Self {
        if positions.len() <= 2048 {
            return Self(positions.clone());
        }
        let (low, high) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
        Self((0..8).map(|k| Vec3::select(BVec3::new(k & 1 != 0, k & 2 != 0, k & 4 != 0), high, low)).collect())
    }

    /// The corner and size of the pixels that the mesh may touch, if there are any.
    pub fn reach(&self, Scene { camera, pose, .. }: &Scene) -> Option<(UVec2, UVec2)> {
        if self.0.iter().any(|point| pose.camera_from_head(point.as_dvec3()).z < 1.0) {
            return Some((UVec2::ZERO, camera.size));
        }
        let Rect { corner, size } = Rect::around(camera.project_all(pose, &self.0));
        let (low, end) = (corner.as_uvec2(), (corner + size + 2.0).as_uvec2().min(camera.size));
        low.cmplt(end).all().then(|| (low, end - low))
    }
}
