//! The Rust side of `shaders/common/view.wgsl`.

use bytemuck::{Pod, Zeroable};
use glam::{DMat4, DVec3, UVec2, Vec2, Vec3};

use super::Scene;
use super::mesh::Extent;
use crate::{Camera, Light, Pose};

/// The most views in one dispatch.
pub(crate) const BATCH: usize = 64;

/// The most pixels that one thread of the rasteriser visits. Mesa ends loops after 65,535 turns.
const PIXELS_PER_THREAD: f64 = 32_768.0;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Pinhole {
    focal: Vec2,
    centre: Vec2,
}

impl From<&Camera> for Pinhole {
    fn from(camera: &Camera) -> Self {
        Self { focal: camera.focal.as_vec2(), centre: camera.centre.as_vec2() }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Harmonics {
    low: [f32; 4],
    high: [f32; 4],
    last: f32,
    padding: [f32; 3],
}

impl From<&Light> for Harmonics {
    fn from(light: &Light) -> Self {
        let [a, b, c, d, high @ .., last] = light.0.map(|value| value as f32);
        Self { low: [a, b, c, d], high, last, padding: [0.0; 3] }
    }
}

/// A pose as the columns of a WGSL `mat4x4f`.
pub(crate) fn matrix(pose: &Pose) -> [f32; 16] {
    DMat4::from_rotation_translation(pose.rotation, pose.translation).as_mat4().to_cols_array()
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct ViewParams {
    camera_from_head: [f32; 16],
    camera: Pinhole,
    light: Harmonics,
    centroid: Vec3,
    pub triangle_count: u32,
    size: UVec2,
    far: f32,
    inverse_depth_range: f32,
    triangle_bits: u32,
    pub lanes: u32,
    pub first_triangle: u32,
    pub first_word: u32,
}

impl ViewParams {
    pub fn new(scene: &Scene, mesh: &Extent) -> Self {
        let centroid = scene.pose.camera_from_head(mesh.centroid);
        let (near, far) = (centroid.z - mesh.radius, centroid.z + mesh.radius);
        Self {
            camera_from_head: matrix(&scene.pose),
            camera: (&scene.camera).into(),
            light: (&scene.light).into(),
            centroid: centroid.as_vec3(),
            triangle_count: mesh.triangle_count,
            size: scene.camera.size,
            far: far as f32,
            inverse_depth_range: (far - near.max(0.0)).max(1e-6).recip() as f32,
            triangle_bits: u32::BITS - mesh.triangle_count.leading_zeros(),
            lanes: lanes(&scene.camera, mesh, centroid),
            first_triangle: 0,
            first_word: 0,
        }
    }
}

/// How many threads must share a triangle's rows, from a bound on the largest triangle's size in the picture.
fn lanes(camera: &Camera, mesh: &Extent, centroid: DVec3) -> u32 {
    // Nearer than the near plane a triangle may cover everything.
    let near = centroid.z - mesh.radius;
    let near = if near > 1.0 { near } else { f64::MIN_POSITIVE };
    let obliqueness = 1.0 + (centroid.truncate().abs() + mesh.radius) / near;
    let largest = (camera.focal * mesh.longest_edge / near * obliqueness + 2.0).min(camera.size.as_dvec2());
    (largest.y / (PIXELS_PER_THREAD / largest.x).floor()).ceil().max(1.0) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::reflect::assert_same_layout;
    use crate::render::raster::RASTERISE;

    #[test]
    fn layouts_match_wgsl() {
        assert_eq!(crate::gpu::reflect::constant(RASTERISE, "BATCH") as usize, BATCH);
        assert_same_layout!(RASTERISE, Pinhole { focal, centre });
        assert_same_layout!(RASTERISE, Harmonics { low, high, last });
        assert_same_layout!(
            RASTERISE,
            ViewParams {
                camera_from_head,
                camera,
                light,
                centroid,
                triangle_count,
                size,
                far,
                inverse_depth_range,
                triangle_bits,
                lanes,
                first_triangle,
                first_word
            }
        );
    }
}
