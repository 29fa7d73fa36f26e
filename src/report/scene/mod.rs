//! A video's camera, heads and light as one animated glTF file.

mod glb;
mod head;
mod lights;

use std::collections::BTreeMap;

use glam::{DQuat, DVec2};
use serde_json::json;

use self::glb::Glb;
use crate::face::expression::{NEUTRAL, Weights};
use crate::face::{Face, Rig};
use crate::gallery::{EnrollError, Model, Person, ViewSelector};
use crate::gpu::Gpu;
use crate::register::{FaceFinder, RegisterError};
use crate::synth::Lighting;
use crate::track::{Registration, TrackedFace, Tracker};
use crate::{Camera, Picture, Pose};

/// Why a scene cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// A head cannot be built.
    #[error(transparent)]
    Head(#[from] EnrollError),
    /// The file would be too large.
    #[error("the scene is over glTF's limit of 4 GB; track a shorter part of the video")]
    TooLarge,
}

/// A face in one frame.
#[derive(Clone, Copy)]
struct Key {
    /// The index of the frame's time.
    frame: usize,
    face: TrackedFace,
    weights: Weights,
    /// Where the frame shows the head's origin.
    pixel: DVec2,
}

impl Key {
    /// The lens may have been estimated anew since, or be off centre, and glTF's is fixed and centred. So the head is
    /// moved to where `camera` shows it in the same place, at the same size and from the same side.
    fn through(mut self, camera: &Camera) -> Self {
        let Pose { rotation, translation } = self.face.pose;
        let moved = camera.ray(self.pixel) * translation.z * camera.focal.x / self.face.focal;
        let turn = DQuat::from_rotation_arc(translation.normalize(), moved.normalize());
        self.face.pose = Pose { rotation: turn * rotation, translation: moved };
        self
    }
}

struct Head {
    views: ViewSelector,
    keys: Vec<Key>,
}

/// Gathers a tracker's results for a `.glb` file. Its units are metres, and its camera is at the origin.
pub struct SceneRecorder {
    gpu: Gpu,
    finder: Option<FaceFinder>,
    frame_rate: f64,
    camera: Option<Camera>,
    /// Seconds. They rise.
    times: Vec<f32>,
    heads: BTreeMap<u32, Head>,
}

impl SceneRecorder {
    /// With automatic `registration`, each head gets its texture from frames in which its face is neutral. The
    /// `frame_rate` is only noted in the file.
    pub fn new(gpu: &Gpu, registration: &Registration, frame_rate: f64) -> Self {
        let finder = registration.finder().cloned();
        Self { gpu: gpu.clone(), finder, frame_rate, camera: None, times: Vec::new(), heads: BTreeMap::new() }
    }

    /// Whether a file that starts with these bytes is such a scene.
    pub fn wrote(start: &[u8]) -> bool {
        let text = format!(r#"JSON{{"asset":{{"generator":"{}""#, glb::GENERATOR);
        start.starts_with(b"glTF") && start.get(16..).is_some_and(|rest| rest.starts_with(text.as_bytes()))
    }

    /// Takes the picture that `tracker` saw last. `faces` are the tracker's, as they are or smoothed.
    pub fn add(
        &mut self,
        picture: &Picture,
        timestamp: f64,
        tracker: &Tracker,
        faces: &[TrackedFace],
    ) -> Result<(), RegisterError> {
        // glTF's times rise, and this leaves room for one between any two.
        let earliest = self.times.last().map_or(0.0, |last| (last + 1e-4).next_up().next_up());
        self.times.push((timestamp as f32).max(earliest));
        self.camera = tracker.camera();
        for (index, (seen, &face)) in tracker.annotations().iter().zip(faces).enumerate() {
            let new = || Head { views: ViewSelector::new(self.finder.clone()), keys: Vec::new() };
            let head = self.heads.entry(face.id).or_insert_with(new);
            let mut weights = NEUTRAL;
            let measured =
                tracker.expressions().get(index).into_iter().flat_map(|expression| expression.arkit_weights());
            weights.iter_mut().zip(measured).for_each(|(weight, measured)| *weight = measured);
            let pixel = seen.distortion.apply(&seen.camera, seen.camera.project(face.pose.translation));
            head.keys.push(Key { frame: self.times.len() - 1, face, weights, pixel });
            head.views.offer(seen, picture)?;
        }
        Ok(())
    }

    /// Builds the heads, and gives the file's bytes.
    pub fn into_glb(self) -> Result<Vec<u8>, SceneError> {
        let mut file = Glb::new();
        file.first_of("scenes");
        let Some(camera) = self.camera.map(|last| Camera::centred(last.size, last.focal.x)) else {
            return file.into_bytes().ok_or(SceneError::TooLarge);
        };
        add_camera(&mut file, &camera, self.frame_rate);
        // The first face of each frame gives its light.
        let mut lights = BTreeMap::new();
        for (id, Head { views, keys }) in self.heads {
            let keys: Vec<_> = keys.into_iter().map(|key| key.through(&camera)).collect();
            let Model { face, landmarks } = match Person::new(&self.gpu, views.evidence().unwrap_or_default()) {
                // A face that was all black still has its motion.
                Err(EnrollError::NoEvidence) => {
                    Model { face: Face::generic().clone(), landmarks: Face::generic().mesh.positions.clone() }
                }
                person => person?.model,
            };
            head::add(&mut file, &format!("Head {id}"), &Rig::new(face, &landmarks), &keys, &self.times);
            let albedo = keys[keys.len() - 1].face.albedo;
            for Key { frame, face, .. } in &keys {
                lights.entry(*frame).or_insert_with(|| (self.times[*frame], Lighting::of_face(face, albedo)));
            }
        }
        if !lights.is_empty() {
            lights::add(&mut file, &Vec::from_iter(lights.into_values()));
        }
        file.into_bytes().ok_or(SceneError::TooLarge)
    }
}

fn add_camera(file: &mut Glb, Camera { size, focal, .. }: &Camera, frame_rate: f64) {
    let DVec2 { x: width, y: height } = size.as_dvec2();
    let lens = json!({"aspectRatio": width / height, "yfov": 2.0 * (0.5 * height / focal.y).atan(), "znear": 0.01, "zfar": 1000});
    let camera = file.add("cameras", json!({"name": "Camera", "type": "perspective", "perspective": lens}));
    let video = json!({"width": size.x, "height": size.y, "frame_rate": frame_rate});
    file.add_node(json!({"name": "Camera", "camera": camera, "extras": video}));
}
