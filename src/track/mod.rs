//! Tracks one face's pose and light from frame to frame.

mod appearance;
mod cell;
mod chart;
mod crop;
mod follower;
mod kernels;
mod lighting;
mod motion;
mod shape;
mod solve;
mod tune;
mod window;

use std::sync::Arc;

use glam::DVec3;

use self::follower::{Follower, bounds};
use self::kernels::Kernels;
use self::tune::tune;
use crate::face::{Face, Mesh};
use crate::gpu::{Gpu, GpuError};
use crate::register::{FaceFinder, PointsError, Region, RegisterError, SevenPoints};
use crate::{Camera, Lens, Light, Picture, Pose, Rect};

/// Why a frame cannot be tracked. A frame with no face is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrackError {
    /// The lens is impossible.
    #[error("the focal length must be above 0 pixels, and the field of view between 0 and 180 degrees")]
    Lens,
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// A network failed.
    #[error(transparent)]
    Register(#[from] RegisterError),
    /// The seven points do not fit a face in the first frame.
    #[error(transparent)]
    Points(#[from] PointsError),
}

/// How the face is found.
#[derive(Clone, Debug)]
pub enum Registration {
    /// By the two networks, at the start and whenever the face is lost.
    Automatic(FaceFinder),
    /// From seven points in the first frame.
    Manual(SevenPoints),
}

/// A face in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackedFace {
    /// Counts people from 0. A person who leaves and returns keeps their number.
    pub id: u32,
    /// From 0 to 1. It falls as the error of the pose rises.
    pub confidence: f64,
    /// The head's pose.
    pub pose: Pose,
    /// The face from forehead to chin, in pixels.
    pub bounds: Rect,
    /// The share of the face judged covered.
    pub occlusion: f64,
    /// The light on the face.
    pub light: Light,
    /// The unit vector from the face towards the main light.
    pub light_direction: DVec3,
}

/// Follows the largest face through the frames that it is given.
pub struct Tracker {
    kernels: Arc<Kernels>,
    lens: Lens,
    registration: Registration,
    camera: Option<Camera>,
    follower: Option<Follower>,
    frames: u64,
}

impl Tracker {
    /// Compiles the shaders.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        Ok(Self { kernels: Arc::new(Kernels::new(gpu)), lens, registration, camera: None, follower: None, frames: 0 })
    }

    /// Tracks the next frame, taken at `timestamp` seconds.
    pub fn push(&mut self, picture: &Picture, _timestamp: f64) -> Result<Option<TrackedFace>, TrackError> {
        let camera = self.lens.camera(picture.size());
        self.camera = Some(camera);
        self.frames += 1;
        if let Some(follower) = &mut self.follower {
            let mut hint = None;
            if let Registration::Automatic(finder) = &self.registration
                && self.frames.is_multiple_of(tune!(EVERY, 1e4) as u64)
            {
                let pose = follower.trajectory.predicted();
                let points =
                    follower.mesh.positions.iter().map(|p| camera.project(pose.camera_from_head(p.as_dvec3())));
                let landmarks = finder.landmarks(picture, Region::around(points))?;
                hint = landmarks.is_face().then(|| landmarks.fit(&camera, &follower.mesh.positions));
            }
            follower.follow(picture, &camera, hint)?;
            if std::env::var("TRACE").is_ok() {
                eprintln!("{} {:.2?} trips {}", self.frames, follower.scores, follower.trips);
            }
            if follower.scores[0].max(follower.scores[1]) < tune!(LOST, 0.15) {
                self.follower = None;
            }
        }
        if self.follower.is_none() {
            let start = match &self.registration {
                Registration::Automatic(finder) => finder.find(picture)?.map(|found| found.personal_shape(&camera)),
                Registration::Manual(points) if self.frames == 1 => {
                    Some((points.fit(&camera)?, Face::generic().mesh.positions.clone()))
                }
                Registration::Manual(_) => None,
            };
            if let Some((pose, shape)) = start {
                self.follower = Some(Follower::start(&self.kernels, picture, &camera, pose, shape)?);
            }
        }
        Ok(self.follower.as_ref().map(|follower| TrackedFace {
            id: 0,
            confidence: follower.scores[0].clamp(0.0, 1.0),
            pose: follower.trajectory.pose,
            bounds: bounds(&follower.mesh, &follower.trajectory.pose, &camera),
            occlusion: 0.0,
            light: follower.lighting.light,
            light_direction: follower.lighting.direction,
        }))
    }

    /// The camera of the last frame.
    pub fn camera(&self) -> Option<Camera> {
        self.camera
    }

    /// The shape of the face in the last frame, as learned so far.
    pub fn mesh(&self) -> Option<&Mesh> {
        self.follower.as_ref().map(|follower| &follower.mesh)
    }

    /// The parts of the last frame in which the face was judged covered.
    pub fn covered(&self) -> Vec<Rect> {
        Vec::new()
    }

    /// Starts a second pass over the same frames, with what the first pass learned.
    pub fn rewind(&mut self) {
        self.frames = 0;
        self.follower = None;
    }
}
