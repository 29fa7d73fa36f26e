//! Turns any registered view to face the camera, on one grid for all people.

use std::array;

use glam::{DVec3, UVec2, Vec3};

use super::grid::Grid;
use crate::face::Face;
use crate::gallery::{Spot, View, spots, with_shape};
use crate::gpu::Gpu;
use crate::ramp::smooth_ramp;
use crate::render::{RenderError, Renderer, Scene};
use crate::{Camera, Light, Pose};

/// The grid reaches from above the brows to below the lips, and from cheek to cheek.
pub(super) const SIZE: UVec2 = UVec2::new(96, 108);
/// Millimetres a pixel.
const PITCH: f64 = 4.0 / 3.0;
/// Millimetres from the eyes down to the middle of the grid.
const MIDDLE: f64 = 24.0;
/// Millimetres. From so far there is next to no perspective.
const DISTANCE: f64 = 5000.0;
/// The cosines of the angle of view between which skin starts to count, and counts in full.
const FACING: [f64; 2] = [0.2, 0.8];

/// The scene whose picture is the grid, `zoom` times as fine.
pub(super) fn scene(zoom: u32, light: Light) -> Scene {
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -MIDDLE, DISTANCE));
    Scene { camera: Camera::centred(SIZE * zoom, f64::from(zoom) * DISTANCE / PITCH), pose, light }
}

/// A view as if from the front, with its features where the generic face has them.
#[derive(Clone, Debug)]
pub(super) struct Frontal {
    /// Gamma-encoded, from 0 to 255.
    pub grey: Grid,
    /// From 0 where the skin was hidden, covered or outside the picture, to 1 where it was seen head-on.
    pub weight: Grid,
}

/// The point of the landmarks' mesh at each pixel of the grid.
pub(super) struct Chart(Vec<Option<Spot>>);

impl Chart {
    pub fn new(gpu: &Gpu) -> Result<Self, RenderError> {
        let (face, scene) = (Face::generic(), scene(1, Light::default()));
        spots(&Renderer::new(gpu, face)?, &face.mesh, &scene).map(Self)
    }

    pub fn frontal(&self, view: &View) -> Frontal {
        let (mesh, Scene { camera, pose, .. }) = (with_shape(view.shape.clone()), view.scene);
        let (grey, clear) = sampled_every(view, PITCH * camera.focal.x / pose.translation.z);
        let sample = |spot: Spot| {
            let point = pose.camera_from_head(spot.of(&mesh.positions).as_dvec3());
            let normal = pose.rotation * spot.of(&mesh.normals).as_dvec3().normalize_or(DVec3::NEG_Z);
            let pixel = camera.project(point);
            let facing = smooth_ramp(-point.normalize().dot(normal), FACING[0], FACING[1]);
            view.shows(pixel).then(|| [grey.between(pixel.as_vec2()), facing * clear.between(pixel.as_vec2())])
        };
        let samples: Vec<_> = self.0.iter().map(|spot| spot.and_then(sample).unwrap_or_default()).collect();
        let [grey, weight] = array::from_fn(|k| Grid { size: SIZE, values: samples.iter().map(|s| s[k]).collect() });
        Frontal { grey, weight }
    }
}

/// A view's luma, blurred enough to be sampled every `step` pixels, and its alpha from 0 to 1.
pub(super) fn sampled_every(view: &View, step: f64) -> (Grid, Grid) {
    let grid = |value: fn([u8; 4]) -> f32| Grid {
        size: view.scene.camera.size,
        values: view.picture.pixels().map(|pixel| value(pixel.0)).collect(),
    };
    let grey = grid(|[r, g, b, _]| Vec3::from([r, g, b].map(f32::from)).dot(Vec3::new(0.299, 0.587, 0.114)));
    let grey = if step > 1.0 { grey.blurred(0.4 * step.min(32.0) as f32) } else { grey };
    (grey, grid(|[.., alpha]| f32::from(alpha) / 255.0))
}
