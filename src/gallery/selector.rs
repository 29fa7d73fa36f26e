//! Keeps the best views of each pose and light, from the frames of one person.

use glam::Vec3;

use super::neutral::Repose;
use super::{Evidence, View, view};
use crate::Picture;
use crate::face::Mesh;
use crate::face::anatomy::LANDMARKS;
use crate::geometry::ramp::ramp;
use crate::photometry::skin_filter::{Sighting, uncovered};
use crate::register::{FaceFinder, Landmarks, Region, RegisterError};
use crate::render::Scene;
use crate::track::Annotation;

/// The most views taken from one video.
const VIEWS_PER_VIDEO: usize = 8;
/// The most of one pose and light, and the frames that lie between them. Recognition averages their errors away.
const VIEWS_ALIKE: usize = 3;
const MOMENT: u64 = 6;
/// A frame replaces a view like it only if it is this many times better, which saves copying most frames.
const BETTER: f64 = 1.02;
/// After so many frames that were no better, fewer are looked at closely, down to one in `LONGEST_STRIDE`.
const PATIENCE: u64 = 20;
const LONGEST_STRIDE: u64 = 15;
/// The stride also grows by one with so many frames, since a long video has plenty to choose from.
const PLENTY: u64 = 150;
/// The factor on the quality of a frame whose expression is not known.
const UNSEEN: f64 = 0.03;
/// The mean distance in millimetres from which landmarks are not those of the tracked face.
const OFF_MESH: f32 = 12.0;

struct Kept {
    view: View,
    /// Its quality times its face's [merit](Repose::merit).
    worth: f64,
    /// The frames offered up to it.
    frame: u64,
}

pub(crate) struct ViewSelector {
    /// With none, every face is taken to be at rest.
    finder: Option<FaceFinder>,
    /// In the order of their frames.
    kept: Vec<Kept>,
    frames: u64,
    skin: Option<Vec3>,
}

impl ViewSelector {
    pub fn new(finder: Option<FaceFinder>) -> Self {
        Self { finder, kept: Vec::new(), frames: 0, skin: None }
    }

    /// Considers a face that the tracker has just found in `picture`.
    pub fn offer(&mut self, seen: &Annotation, picture: &Picture) -> Result<(), RegisterError> {
        (self.skin, self.frames) = (Some(seen.face.skin), self.frames + 1);
        let scene = Scene { camera: view::camera_of(seen), pose: seen.face.pose, light: seen.face.light };
        let rival = self.rival(&scene);
        let to_beat = rival.map_or(0.0, |rival| BETTER * self.kept[rival].worth);
        let in_vain = self.kept.last().map_or(0, |last| self.frames - last.frame);
        let stride = 1 + self.frames / PLENTY + if rival.is_some() { in_vain / PATIENCE } else { 0 };
        let is_due = self.is_empty() || in_vain.is_multiple_of(stride.min(LONGEST_STRIDE));
        let (mut quality, mut merit) = (view::quality(seen.face), 1.0);
        if !is_due || quality < to_beat {
            return Ok(());
        }
        let mut shape = seen.mesh.positions[..LANDMARKS].to_vec();
        if let Some(finder) = &self.finder {
            let landmarks = finder.settle(picture, Region::around(scene.camera.project_all(&scene.pose, &shape)))?;
            match landmarks
                .and_then(|landmarks| Some((laid_on(&landmarks, &shape, &scene)?, landmarks.face_evidence())))
            {
                Some((mesh, evidence)) => {
                    merit =
                        Repose::of(&Sighting { scene, mesh: &mesh, pixel: &uncovered(picture, seen.covered) }).merit;
                    // The network is less sure of a face that is partly covered.
                    (quality, shape) = (quality * (0.4 + 0.6 * ramp(evidence, 12.0, 26.0)), mesh.positions);
                }
                None => quality *= UNSEEN,
            }
        }
        if quality * merit >= to_beat {
            if let Some(rival) = rival {
                self.kept.remove(rival);
            }
            let view = View::of_head(picture, scene, shape, quality, seen.covered);
            self.kept.push(Kept { view, worth: quality * merit, frame: self.frames });
            view::keep_varied(&mut self.kept, VIEWS_PER_VIDEO, |kept| (&kept.view.scene, kept.worth));
        }
        Ok(())
    }

    /// The view that this frame would replace: one of the same moment, or else the poorest of its pose and light, unless
    /// there is room for more of those.
    fn rival(&self, scene: &Scene) -> Option<usize> {
        let alike: Vec<_> =
            (0..self.kept.len()).filter(|&k| view::novelty(&self.kept[k].view.scene, scene) < 1.0).collect();
        let has_room = alike.len() < VIEWS_ALIKE && self.kept.len() < VIEWS_PER_VIDEO;
        let poorest = alike.iter().min_by(|&&a, &&b| self.kept[a].worth.total_cmp(&self.kept[b].worth));
        alike
            .last()
            .filter(|&&last| self.frames - self.kept[last].frame < MOMENT)
            .or(poorest.filter(|_| !has_room))
            .copied()
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// `None` if nothing was offered.
    pub fn evidence(self) -> Option<Evidence> {
        let views: Vec<_> = self.kept.into_iter().map(|kept| kept.view).collect();
        (!views.is_empty()).then(|| Evidence { views, skin: self.skin, ..Evidence::default() })
    }
}

/// The tracker's rigid shape, moved across the line of sight onto a frame's own landmarks. Depths stay the tracker's, which
/// come from many frames.
fn laid_on(landmarks: &Landmarks, shape: &[Vec3], Scene { camera, pose, .. }: &Scene) -> Option<Mesh> {
    let (own_pose, own_shape) = landmarks.personal_shape(camera);
    let moved = |(point, pixel): (&Vec3, _)| {
        let (point, ray) = (pose.camera_from_head(point.as_dvec3()), camera.ray(pixel).normalize());
        pose.head_from_camera(ray * point.dot(ray)).as_vec3()
    };
    let laid: Vec<_> = shape.iter().zip(camera.project_all(&own_pose, &own_shape)).map(moved).collect();
    let apart = laid.iter().zip(shape).map(|(a, b)| a.distance(*b)).sum::<f32>() / LANDMARKS as f32;
    (apart < OFF_MESH).then(|| Mesh::of_landmarks(laid))
}
