//! What the two networks see of one face in one frame. Each runs on a thread of its own.

use blocking::{Task, unblock};
use glam::Vec3;

use crate::face::anatomy::{EYES, centre_of};
use crate::register::{
    EyeCrop, EyeFinder, EyeLandmarks, FaceFinder, LandmarkCrop, Landmarks, NetworkSource, NetworkStore, Region,
    RegisterError,
};
use crate::track::frame::CameraFrame;
use crate::{Camera, Pose};

/// The sine of the turn from which only the nearer eye is looked at.
const ONE_EYE_FROM: f64 = 0.5;

/// The networks that expressions are measured with.
#[derive(Clone, Debug)]
pub struct ExpressionNetworks {
    /// For the face's 468 landmarks.
    pub face: FaceFinder,
    /// For the lids and the iris.
    pub eyes: EyeFinder,
}

impl ExpressionNetworks {
    /// Loads the networks, first fetching them from `source` if the user's cache folder lacks them.
    pub fn new(source: &NetworkSource) -> Result<Self, RegisterError> {
        let store = NetworkStore::new(source)?;
        Ok(Self { face: FaceFinder::from_store(&store, |_| {})?, eyes: EyeFinder::from_store(&store, |_| {})? })
    }
}

pub struct FaceObservation {
    pub face: Landmarks,
    /// One eye costs as much as the whole face, so the eyes take turns.
    pub eye: EyeLandmarks,
}

/// Where the networks look.
#[derive(Clone, Copy)]
pub struct Views {
    face: Region,
    eyes: [Region; 2],
    side: usize,
}

impl Views {
    /// `turn` is the side of the eye that is due.
    pub fn new(pose: &Pose, shape: &[Vec3], camera: &Camera, turn: usize) -> Self {
        let face = Region::around(camera.project_all(pose, shape));
        let eyes = EYES.map(|eye| {
            let centre = pose.camera_from_head(centre_of(shape, &eye).as_dvec3());
            Region { centre: camera.project(centre), side: EyeCrop::MILLIMETRES * camera.focal.x / centre.z, ..face }
        });
        let across = pose.viewpoint().x;
        Self { face, eyes, side: if across.abs() > ONE_EYE_FROM { usize::from(across > 0.0) } else { turn } }
    }

    pub fn eye_crop(&self, frame: &CameraFrame, side: usize) -> EyeCrop {
        EyeCrop::new(frame.picture, self.eyes[side], side)
    }
}

/// An observation that is being made.
pub struct NetworkRequest {
    views: Views,
    face: Task<Result<Landmarks, RegisterError>>,
    eye: Task<Result<EyeLandmarks, RegisterError>>,
}

impl NetworkRequest {
    pub fn start(networks: &ExpressionNetworks, frame: &CameraFrame, views: Views) -> Self {
        let ExpressionNetworks { face, eyes } = networks.clone();
        let crop = views.eye_crop(frame, views.side);
        let eye = unblock(move || eyes.landmarks_in(&crop));
        let crop = LandmarkCrop::new(frame.picture, views.face);
        Self { views, eye, face: unblock(move || face.landmarks_in(&crop)) }
    }

    /// Whether it looks near enough to where the face has turned out to be.
    pub fn serves(&self, wanted: &Views) -> bool {
        let Views { face, eyes, side } = self.views;
        face.serves_for(&wanted.face) && eyes[side].serves_for(&wanted.eyes[side])
    }

    pub fn wait(self) -> Result<FaceObservation, RegisterError> {
        pollster::block_on(async { Ok(FaceObservation { face: self.face.await?, eye: self.eye.await? }) })
    }
}
