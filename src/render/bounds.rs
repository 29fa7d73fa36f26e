//! The part of a picture that a mesh may touch.

use glam::{Affine3A, DVec2, UVec2, Vec3, Vec3A};

use crate::{Camera, Pose};

/// The corner and size of the pixels that a mesh with these vertices may touch. At least one pixel is included.
pub(crate) fn pixels_touched(vertices: &[Vec3], camera: &Camera, pose: &Pose) -> (UVec2, UVec2) {
    let transform = Affine3A::from_rotation_translation(pose.rotation.as_quat(), pose.translation.as_vec3());
    let (mut low, mut high) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
    for &position in vertices {
        let point = transform.transform_point3a(position.into());
        let ray_and_depth = point / Vec3A::splat(point.z).with_z(1.0);
        (low, high) = (low.min(ray_and_depth), high.max(ray_and_depth));
    }
    if low.z < 1.0 {
        return (UVec2::ZERO, if high.z < 1.0 { UVec2::ONE } else { camera.size });
    }
    let pixel = |ray: Vec3A, slack: f64| {
        let place = camera.project(ray.as_dvec3().with_z(1.0)) + slack;
        place.round().clamp(DVec2::ZERO, (camera.size - 1).as_dvec2()).as_uvec2()
    };
    let corner = pixel(low, -0.1);
    (corner, pixel(high, 0.1).max(corner) - corner + 1)
}
