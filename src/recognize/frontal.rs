//! Turns any registered view to face the camera, on one grid for all people.

use glam::{Affine3A, DVec3, UVec2, Vec2};
use rayon::prelude::*;

use super::grey_view::GreyView;
use super::grid::Grid;
use crate::face::{Face, Mesh};
use crate::gallery::{MeshPoint, View, mesh_points};
use crate::geometry::ramp::smooth_ramp;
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
pub(super) struct Frontaliser(Vec<Option<MeshPoint>>);

impl Frontaliser {
    /// `renderer` holds the generic face.
    pub fn new(renderer: &Renderer) -> Result<Self, RenderError> {
        mesh_points(renderer, &Face::generic().mesh, &scene(1, Light::default())).map(Self)
    }

    pub fn frontals(&self, views: &[View]) -> Vec<Frontal> {
        views.par_iter().map(|view| self.frontal(view)).collect()
    }

    pub fn frontal(&self, view: &View) -> Frontal {
        let (mesh, Scene { camera, pose, .. }) = (Mesh::of_landmarks(view.shape.clone()), view.scene);
        let shown = GreyView::sampled_every(view, PITCH * camera.focal.x / pose.translation.z);
        let transform = Affine3A::from_rotation_translation(pose.rotation.as_quat(), pose.translation.as_vec3());
        let points: Vec<_> = mesh.positions.iter().map(|&point| transform.transform_point3a(point.into())).collect();
        let normals: Vec<_> = mesh.normals.iter().map(|&normal| transform.transform_vector3a(normal.into())).collect();
        let (focal, centre) = (camera.focal.as_vec2(), camera.centre.as_vec2());
        // In two passes, whose short chains of arithmetic the CPU can overlap.
        let project = |at: MeshPoint| {
            let (point, normal) = (at.of(&points), at.of(&normals));
            let cosine = -point.dot(normal) / (point.length_squared() * normal.length_squared() + 1e-20).sqrt();
            (focal * point.truncate() / point.z + centre, cosine)
        };
        let places: Vec<_> = self.0.iter().map(|at| at.map_or((Vec2::NAN, 0.0), project)).collect();
        let sample = |&(pixel, cosine): &(Vec2, f32)| {
            let facing = smooth_ramp(cosine.into(), FACING[0], FACING[1]);
            shown.at(pixel).map_or((0.0, 0.0), |(grey, clear)| (grey, facing * clear))
        };
        let (grey, weight) = places.iter().map(sample).unzip();
        Frontal { grey: Grid { size: SIZE, values: grey }, weight: Grid { size: SIZE, values: weight } }
    }
}
