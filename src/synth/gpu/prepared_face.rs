//! A clip's face, measured and sorted for drawing in batches.

use std::borrow::Cow;
use std::rc::Rc;

use glam::{DQuat, DVec3, UVec2, Vec3};
use image::Rgb32FImage;

use super::atlas::uv_reach;
use super::tile::BLOCK;
use crate::face::Mesh;
use crate::face::expression::Weights;
use crate::render::mesh::Extent;
use crate::synth::{Clip, Shot};
use crate::{Camera, Pose};

/// The least and the most samples across the main lamp's view.
const SHADOW_SIDES: [f64; 2] = [96.0, 384.0];
/// The lamp's distance, in radii of the mesh. Its rays are parallel to within a degree.
const LAMP_DISTANCE: f64 = 60.0;
/// Radians between the rows of that view and the way that the head faces. The edges of long shadows run square to the
/// latter, and would show long steps if they ran along a row, a diagonal or a knight's move.
const GRID_ANGLE: f64 = 0.62;
/// Millimetres by which an open jaw may reach beyond the neutral face's sphere.
const JAW_REACH: f64 = 20.0;
/// The height of a band of triangles, in sides of a typical one.
const BAND: f32 = 8.0;

pub struct PreparedFace {
    /// Counts the faces of one run from 0.
    pub index: usize,
    pub clip: Clip,
    neutral: Rc<Mesh>,
    pub extent: Extent,
    /// The largest value in the albedo.
    pub brightest: f32,
    pub uv_reach: f32,
}

impl PreparedFace {
    pub fn new(index: usize, mut clip: Clip) -> Self {
        let face = &mut clip.rig.face;
        let mut extent = Extent::of(&face.mesh);
        sort_in_reading_order(&mut face.mesh, extent.radius as f32);
        // As integers, positive floats keep their order, and compare faster.
        let brightest =
            f32::from_bits(face.albedo.iter().map(|value| value.to_bits() as i32).fold(0, i32::max) as u32).max(1e-6);
        let neutral = Rc::new(face.mesh.clone());
        extent.radius += if clip.rig.targets.is_empty() { 0.0 } else { JAW_REACH };
        Self { index, clip, uv_reach: uv_reach(&neutral), neutral, extent, brightest }
    }

    /// Frames with no expression share one mesh.
    pub fn mesh(&self, weights: &Weights) -> Rc<Mesh> {
        match self.clip.rig.mesh(weights) {
            Cow::Borrowed(_) => self.neutral.clone(),
            Cow::Owned(mesh) => Rc::new(mesh),
        }
    }

    pub fn albedo(&self) -> &Rgb32FImage {
        &self.clip.rig.face.albedo
    }

    /// The camera and pose with which the main lamp sees the face: two samples for each pixel of `camera`, within limits.
    pub fn seen_from_lamp(&self, camera: &Camera, Shot { pose, lighting, .. }: &Shot) -> (Camera, Pose) {
        let pixels = 2.0 * self.extent.radius * camera.focal.max_element() / pose.translation.length();
        let side = ((2.0 * pixels).clamp(SHADOW_SIDES[0], SHADOW_SIDES[1]) as u32).next_multiple_of(BLOCK);
        let aimed = DQuat::from_rotation_arc(-lighting.main.direction, DVec3::Z) * pose.rotation;
        let rotation =
            (DQuat::from_rotation_z(GRID_ANGLE - (aimed * DVec3::Z).truncate().to_angle()) * aimed).normalize();
        let translation = DVec3::Z * LAMP_DISTANCE * self.extent.radius - rotation * self.extent.centroid;
        let camera = Camera::centred(UVec2::splat(side), 0.48 * f64::from(side) * LAMP_DISTANCE);
        (camera, Pose { rotation, translation })
    }
}

/// Sorts the triangles into bands, each from left to right. Shading a row then reads their links nearly in order,
/// which the processor's cache can foresee.
fn sort_in_reading_order(Mesh { positions, triangles, .. }: &mut Mesh, radius: f32) {
    let band = BAND * radius / (triangles.len() as f32).sqrt();
    triangles.sort_by_cached_key(|corners| {
        let place = corners.map(|vertex| positions[vertex as usize]).into_iter().fold(Vec3::INFINITY, Vec3::min) / band;
        (place.y.floor() as i32, (1000.0 * place.x) as i32)
    });
}
