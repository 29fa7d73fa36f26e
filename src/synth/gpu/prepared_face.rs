//! A face checked, measured and sorted for drawing in batches.

use glam::{DQuat, DVec3, UVec2, Vec3};
use image::Rgb32FImage;

use crate::face::{Face, Mesh};
use crate::render::mesh::Extent;
use crate::render::{RenderError, check_face};
use crate::{Camera, Pose};

/// The side of the main lamp's view, in samples.
const SHADOW_SIDE: u32 = 256;
/// The lamp's distance, in radii of the mesh. Its rays are parallel to within a degree.
const LAMP_DISTANCE: f64 = 60.0;
/// The height of a band of triangles, in sides of a typical one.
const BAND: f32 = 8.0;

pub struct PreparedFace {
    /// Counts the faces of one run from 0.
    pub index: usize,
    pub mesh: Mesh,
    pub albedo: Rgb32FImage,
    pub extent: Extent,
    /// The device holds the albedo as 16-bit multiples of this.
    pub albedo_step: f32,
}

impl PreparedFace {
    pub fn new(index: usize, mut face: Face) -> Result<Self, RenderError> {
        check_face(&face).map_err(RenderError::Face)?;
        let extent = Extent::of(&face.mesh);
        sort_in_reading_order(&mut face.mesh, extent.radius as f32);
        // As integers, positive floats keep their order, and compare faster.
        let brightest =
            f32::from_bits(face.albedo.iter().map(|value| value.to_bits() as i32).fold(0, i32::max) as u32).max(1e-6);
        Ok(Self { index, extent, albedo_step: brightest / f32::from(u16::MAX), mesh: face.mesh, albedo: face.albedo })
    }

    /// The rows that the albedo takes on the device.
    pub fn albedo_rows(&self) -> u32 {
        self.albedo.height() + 1
    }

    /// Millimetres by which a point must be clear of the surface not to shadow itself: about two samples of the
    /// lamp's view, which are coarser on a scan with shoulders.
    pub fn shadow_bias(&self) -> f32 {
        (4.0 * self.extent.radius as f32 / SHADOW_SIDE as f32).max(1.5)
    }

    /// The camera and pose with which a lamp in `direction` sees the face.
    pub fn seen_from(&self, direction: DVec3, pose: &Pose) -> (Camera, Pose) {
        let rotation = (DQuat::from_rotation_arc(-direction, DVec3::Z) * pose.rotation).normalize();
        let translation = DVec3::Z * LAMP_DISTANCE * self.extent.radius - rotation * self.extent.centroid;
        let camera = Camera::centred(UVec2::splat(SHADOW_SIDE), 0.49 * f64::from(SHADOW_SIDE) * LAMP_DISTANCE);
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
