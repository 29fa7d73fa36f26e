//! A face made ready for batches, and the textures that hold several.

use std::rc::Rc;

use glam::{Affine3A, DQuat, DVec2, DVec3, UVec2, Vec3, Vec3A};

use crate::face::Face;
use crate::gpu::{Gpu, Texture};
use crate::render::mesh::{Extent, corner_texture};
use crate::render::{RenderError, Scene, check_face};
use crate::{Camera, Light, Pose};

/// The side of the main lamp's view, in pixels.
pub(super) const SHADOW_SIDE: u32 = 256;
/// The lamp's distance, in radii of the mesh. Its rays are parallel to within a degree.
const LAMP_DISTANCE: f64 = 60.0;

pub(super) struct Actor {
    /// Counts the faces of one run from 0.
    pub index: usize,
    pub face: Face,
    pub extent: Extent,
}

impl Actor {
    pub fn new(index: usize, mut face: Face) -> Result<Self, RenderError> {
        check_face(&face).map_err(RenderError::Face)?;
        // Neighbouring threads of the rasteriser wait for the slowest, so they should get triangles of one size.
        // A turn of the head shrinks one side and enlarges the other.
        let mut triangles = std::mem::take(&mut face.mesh.triangles);
        triangles.sort_by_cached_key(|&triangle| {
            let area = face.mesh.area_normal(triangle);
            (area.x > 0.0, (area.z.abs() + 0.2 * area.length()).to_bits())
        });
        face.mesh.triangles = triangles;
        Ok(Self { index, extent: Extent::of(&face.mesh), face })
    }

    /// The corner and size of the pixels that the face may touch. At least one pixel is included.
    pub fn pixels(&self, camera: &Camera, pose: &Pose) -> (UVec2, UVec2) {
        let transform = Affine3A::from_rotation_translation(pose.rotation.as_quat(), pose.translation.as_vec3());
        let (mut low, mut high, mut nearest) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY, f32::INFINITY);
        for &position in &self.face.mesh.positions {
            let point = transform.transform_point3a(position.into());
            let ray = point / point.z;
            (low, high, nearest) = (low.min(ray), high.max(ray), nearest.min(point.z));
        }
        if nearest < 1.0 {
            return (UVec2::ZERO, camera.size);
        }
        let pixel = |ray: Vec3A, slack: f64| {
            (camera.project(ray.as_dvec3()) + slack).round().clamp(DVec2::ZERO, (camera.size - 1).as_dvec2()).as_uvec2()
        };
        let corner = pixel(low, -0.1);
        (corner, pixel(high, 0.1) - corner + 1)
    }

    /// The face as a lamp in `direction` sees it.
    pub fn seen_from(&self, direction: DVec3, pose: &Pose) -> Scene {
        let rotation = (DQuat::from_rotation_arc(-direction, DVec3::Z) * pose.rotation).normalize();
        let translation = DVec3::Z * LAMP_DISTANCE * self.extent.radius - rotation * self.extent.centroid;
        let camera = Camera::centred(UVec2::splat(SHADOW_SIDE), 0.49 * f64::from(SHADOW_SIDE) * LAMP_DISTANCE);
        Scene { camera, pose: Pose { rotation, translation }, light: Light::default() }
    }
}

/// The faces of a batch on the device: their meshes in a row, and their albedos in a column.
pub(super) struct Cast {
    pub indices: Vec<usize>,
    pub corners: Texture,
    pub albedos: Texture,
}

impl Cast {
    pub fn new(gpu: &Gpu, actors: &[Rc<Actor>]) -> Self {
        let maps = || actors.iter().map(|actor| &actor.face.albedo);
        let size = maps().fold(UVec2::ZERO, |size, map| UVec2::new(size.x.max(map.width()), size.y + map.height()));
        let mut texels = vec![[0.0; 4]; size.element_product() as usize];
        for (line, row) in texels.chunks_mut(size.x as usize).zip(maps().flat_map(|map| map.rows())) {
            line.iter_mut().zip(row).for_each(|(texel, colour)| *texel = Vec3::from(colour.0).extend(0.0).to_array());
        }
        let albedos = Texture::vector(gpu, size);
        albedos.write(gpu, size.x, &texels);
        let meshes: Vec<_> = actors.iter().map(|actor| &actor.face.mesh).collect();
        let indices = actors.iter().map(|actor| actor.index).collect();
        Self { indices, corners: corner_texture(gpu, &meshes), albedos }
    }
}
