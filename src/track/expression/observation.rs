//! What the two networks see of one face in one frame. They run on other threads.

use std::sync::Arc;

use blocking::{Task, unblock};
use glam::Vec3;

use crate::face::anatomy::{EYES, centre_of};
use crate::register::{
    EyeCrop, EyeFinder, EyeLandmarks, FaceFinder, LandmarkCrop, Landmarks, NetworkSource, NetworkStore, Region,
    RegisterError,
};
use crate::track::frame::CameraFrame;
use crate::{Camera, Pose};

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
    /// The mean of the picture's and its mirror image's.
    pub face: Landmarks,
    /// In the order of [`EYES`], each with its pixels.
    pub eyes: [(EyeLandmarks, EyeCrop); 2],
}

/// Where the networks look.
#[derive(Clone, Copy)]
pub struct Views {
    face: Region,
    eyes: [Region; 2],
}

impl Views {
    pub fn new(pose: &Pose, shape: &[Vec3], camera: &Camera) -> Self {
        let face = Region::around(camera.project_all(pose, shape));
        let eyes = EYES.map(|eye| {
            let centre = pose.camera_from_head(centre_of(shape, &eye).as_dvec3());
            Region { centre: camera.project(centre), side: EyeCrop::MILLIMETRES * camera.focal.x / centre.z, ..face }
        });
        Self { face, eyes }
    }
}

/// An observation that is being made.
pub struct NetworkRequest {
    views: Views,
    face: Task<Result<Landmarks, RegisterError>>,
    eyes: Task<Result<[(EyeLandmarks, EyeCrop); 2], RegisterError>>,
}

impl NetworkRequest {
    pub fn start(networks: &ExpressionNetworks, frame: &CameraFrame, views: Views) -> Self {
        let (ExpressionNetworks { face, eyes }, picture) = (networks.clone(), Arc::new(frame.picture.keep()));
        let same_picture = picture.clone();
        let face = unblock(move || {
            let crop = LandmarkCrop::new(&picture.view(), views.face);
            let (plain, mirrored) = (face.landmarks_in(&crop)?, face.mirrored_landmarks_in(&crop)?);
            let points = plain.points.iter().zip(mirrored.points).map(|(a, b)| a.midpoint(b)).collect();
            Ok(Landmarks { points, presence: plain.presence.min(mirrored.presence) })
        });
        let eye = move |side: usize| {
            let crop = EyeCrop::new(&same_picture.view(), views.eyes[side], side);
            eyes.landmarks_in(&crop).map(|seen| (seen, crop))
        };
        Self { views, face, eyes: unblock(move || Ok([eye(0)?, eye(1)?])) }
    }

    /// Whether it looks near enough to where the face has turned out to be.
    pub fn serves(&self, wanted: &Views) -> bool {
        let Views { face, eyes } = self.views;
        face.serves_for(&wanted.face) && eyes.iter().zip(&wanted.eyes).all(|(own, wanted)| own.serves_for(wanted))
    }

    pub fn wait(self) -> Result<FaceObservation, RegisterError> {
        pollster::block_on(async { Ok(FaceObservation { face: self.face.await?, eyes: self.eyes.await? }) })
    }
}
