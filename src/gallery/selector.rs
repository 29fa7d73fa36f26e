//! Keeps the best view of each pose and light, from the frames of one person.

use glam::Vec3;

use super::neutral::Repose;
use super::{Evidence, View, view};
use crate::Picture;
use crate::face::Mesh;
use crate::face::anatomy::LANDMARKS;
use crate::photometry::skin_filter::{Sighting, uncovered};
use crate::register::{FaceFinder, Landmarks, Region, RegisterError};
use crate::render::Scene;
use crate::track::Annotation;

/// The most views taken from one video.
const VIEWS_PER_VIDEO: usize = 8;
/// A frame replaces a view like it only if it is this many times better, which saves copying most frames.
const BETTER: f64 = 1.02;
/// The factor on the quality of a frame whose expression is not known.
const UNSEEN: f64 = 0.2;
/// The mean distance in millimetres from which landmarks are not those of the tracked face.
const OFF_MESH: f32 = 12.0;

pub(crate) struct ViewSelector {
    /// With none, every face is taken to be at rest.
    finder: Option<FaceFinder>,
    views: Vec<View>,
    skin: Option<Vec3>,
}

impl ViewSelector {
    pub fn new(finder: Option<FaceFinder>) -> Self {
        Self { finder, views: Vec::new(), skin: None }
    }

    /// Considers a face that the tracker has just found in `picture`.
    pub fn offer(&mut self, seen: &Annotation, picture: &Picture) -> Result<(), RegisterError> {
        self.skin = Some(seen.face.skin);
        let scene = Scene { camera: view::camera_of(seen), pose: seen.face.pose, light: seen.face.light };
        let is_alike = |view: &View| view::novelty(&view.scene, &scene) < 1.0;
        let to_beat = self.views.iter().filter(|view| is_alike(view)).map(|view| view.quality).fold(0.0, f64::max);
        let (mut quality, mut shape) = (view::quality(seen.face), seen.mesh.positions[..LANDMARKS].to_vec());
        if let Some(finder) = self.finder.as_ref().filter(|_| quality >= BETTER * to_beat) {
            let region = Region::around(scene.camera.project_all(&scene.pose, &shape));
            match finder.settle(picture, region)?.and_then(|landmarks| laid_on(&landmarks, &shape, &scene)) {
                Some(laid) => {
                    let (mesh, pixel) = (Mesh::of_landmarks(laid), uncovered(picture, seen.covered));
                    quality *= Repose::of(&Sighting { scene, mesh: &mesh, pixel: &pixel }).restfulness;
                    shape = mesh.positions;
                }
                None => quality *= UNSEEN,
            }
        }
        if quality >= BETTER * to_beat {
            self.views.retain(|view| !is_alike(view));
            self.views.push(View::of_head(picture, scene, shape, quality, seen.covered));
            view::keep_varied(&mut self.views, VIEWS_PER_VIDEO);
        }
        Ok(())
    }

    /// `None` if nothing was offered.
    pub fn evidence(self) -> Option<Evidence> {
        (!self.views.is_empty()).then(|| Evidence { views: self.views, skin: self.skin, ..Evidence::default() })
    }
}

/// The tracker's rigid shape, moved across the line of sight onto a frame's own landmarks. Depths stay the tracker's, which
/// come from many frames.
fn laid_on(landmarks: &Landmarks, shape: &[Vec3], Scene { camera, pose, .. }: &Scene) -> Option<Vec<Vec3>> {
    let (own_pose, own_shape) = landmarks.personal_shape(camera);
    let moved = |(point, pixel): (&Vec3, _)| {
        let (point, ray) = (pose.camera_from_head(point.as_dvec3()), camera.ray(pixel).normalize());
        pose.head_from_camera(ray * point.dot(ray)).as_vec3()
    };
    let laid: Vec<_> = shape.iter().zip(camera.project_all(&own_pose, &own_shape)).map(moved).collect();
    let apart = laid.iter().zip(shape).map(|(a, b)| a.distance(*b)).sum::<f32>() / LANDMARKS as f32;
    (apart < OFF_MESH).then_some(laid)
}
