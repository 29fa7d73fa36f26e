//! Tracks one face's pose and light from frame to frame.

mod appearance;
mod cell;
mod chart;
mod crop;
mod follower;
mod kernels;
mod lamp;
mod lighting;
mod motion;
mod occlusion;
mod shape;
mod solve;
mod tune;
mod window;

use std::sync::Arc;

use glam::DVec3;

use self::follower::Follower;
use self::kernels::Kernels;
use self::tune::tune;
use crate::face::{Face, Mesh};
use crate::gpu::{Gpu, GpuError};
use crate::register::{Effort, FaceFinder, Landmarks, PointsError, Region, RegisterError, SevenPoints};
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

/// A frame and the camera that took it.
struct Shot<'a> {
    picture: &'a Picture<'a>,
    camera: Camera,
}

/// How many people who have left are remembered.
const REMEMBERED: usize = 8;

/// Follows the largest face through the frames that it is given.
pub struct Tracker {
    kernels: Arc<Kernels>,
    lens: Lens,
    registration: Registration,
    camera: Option<Camera>,
    follower: Option<Follower>,
    /// Faces that are not in view, the latest last.
    absent: Vec<Follower>,
    next_id: u32,
    frames: u64,
    /// Frames since a face was last in view.
    searched: u64,
    /// Checks in a row that saw no face.
    strikes: u32,
    since_check: u32,
}

impl Tracker {
    /// Compiles the shaders.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        let focal = lens.camera(glam::UVec2::ONE).focal.x;
        if !(focal.is_finite() && focal > 1e-3)
            || matches!(lens, Lens::FieldOfView(degrees) if !(0.0..180.0).contains(&degrees))
        {
            return Err(TrackError::Lens);
        }
        let kernels = Arc::new(Kernels::new(gpu));
        Ok(Self {
            kernels,
            lens,
            registration,
            camera: None,
            follower: None,
            absent: Vec::new(),
            next_id: 0,
            frames: 0,
            searched: 0,
            strikes: 0,
            since_check: 0,
        })
    }

    /// Tracks the next frame, taken at `timestamp` seconds.
    pub fn push(&mut self, picture: &Picture, _timestamp: f64) -> Result<Option<TrackedFace>, TrackError> {
        let shot = Shot { picture, camera: self.lens.camera(picture.size()) };
        self.camera = Some(shot.camera);
        self.frames += 1;
        if let Some(mut follower) = self.follower.take() {
            match self.follow(&mut follower, &shot)? {
                Outcome::Held => self.follower = Some(follower),
                Outcome::Lost => self.remember(follower),
                Outcome::Elsewhere(landmarks) => {
                    let id = follower.id;
                    self.remember(follower);
                    self.follower = Some(self.take_up(&shot, &landmarks, Some(id))?);
                }
            }
        }
        if self.follower.is_none() {
            self.follower = self.search(&shot)?;
        }
        self.searched = if self.follower.is_some() { 0 } else { self.searched + 1 };
        Ok(self.follower.as_ref().map(|follower| follower.report(&shot.camera)))
    }

    fn remember(&mut self, follower: Follower) {
        if self.absent.len() == REMEMBERED {
            self.absent.remove(0);
        }
        self.absent.push(follower);
    }

    fn follow(&mut self, follower: &mut Follower, shot: &Shot) -> Result<Outcome, TrackError> {
        let fit = follower.align(shot)?;
        let [lasting, recent] = fit.agreement;
        let bounds = follower.bounds(&fit.pose, &shot.camera);
        let in_view = bounds.shared_area(&shot.camera.bounds()) / bounds.area();
        let trace = std::env::var("TRACE").is_ok();
        if trace {
            eprintln!("{} {:.2?} occ {:.2}", self.frames, fit.agreement, follower.occlusion);
        }
        if !(in_view > 0.35 && fit.pose.translation.z > 50.0) {
            return Ok(Outcome::Lost);
        }
        let doubtful = lasting.max(recent) < tune!(DOUBT, 0.45);
        self.since_check += 1;
        match &self.registration {
            Registration::Automatic(finder)
                if doubtful || self.since_check >= if self.strikes > 0 { 3 } else { tune!(EVERY, 10.0) as u32 } =>
            {
                self.since_check = 0;
                let region = Region::around(follower.pixels(&fit.pose, &shot.camera));
                let landmarks = finder.landmarks(shot.picture, region)?;
                if landmarks.is_face() {
                    self.strikes = 0;
                    let seen = landmarks.fit(&shot.camera, &follower.mesh.positions);
                    let offset = motion::between(&fit.pose, &seen);
                    let apart = follower
                        .pixels(&fit.pose, &shot.camera)
                        .zip(landmarks.pixels())
                        .map(|(a, b)| a.distance(b))
                        .sum::<f64>()
                        / 468.0
                        / bounds.size.max_element();
                    if trace {
                        eprintln!(
                            "   check apart {apart:.3} deg {:.1} presence {:.2}",
                            offset.rows(3, 3).norm().to_degrees(),
                            landmarks.presence
                        );
                    }
                    if apart > tune!(APART, 0.04) + tune!(APART_TRUST, 0.15) * lasting.max(0.0) {
                        if let Some(landmarks) = finder.settle(shot.picture, landmarks.region())? {
                            return Ok(Outcome::Elsewhere(landmarks));
                        }
                    } else {
                        let frontal = -seen.head_from_camera(DVec3::ZERO).normalize().z;
                        let size = offset.rows(3, 3).norm().to_degrees();
                        let weight =
                            frontal.max(0.0).powf(tune!(TUG_FRONT, 4.0)) / (1.0 + size / tune!(TUG_HUBER, 15.0));
                        follower.tug += tune!(TUG_RATE, 0.6) * (weight * offset - follower.tug);
                    }
                } else {
                    self.strikes += 1;
                    if trace {
                        eprintln!("   no face {}", self.strikes);
                    }
                    if lasting < tune!(KEEP, 0.4)
                        && (lasting.max(recent) < tune!(LOST, 0.25) || self.strikes > tune!(STRIKES, 6.0) as u32)
                    {
                        return Ok(Outcome::Lost);
                    }
                }
            }
            Registration::Manual(_) if lasting < tune!(LOST, 0.25) && recent < 0.5 => return Ok(Outcome::Lost),
            _ => {}
        }
        follower.accept(fit);
        Ok(Outcome::Held)
    }

    fn search(&mut self, shot: &Shot) -> Result<Option<Follower>, TrackError> {
        match &self.registration {
            Registration::Automatic(finder) => {
                let mut found = None;
                if self.searched == 0 {
                    found = finder.find(shot.picture)?;
                } else if let Some(detection) = finder.detect(shot.picture, Effort::Step(self.searched - 1))?.first() {
                    found = finder.settle(shot.picture, detection.region)?;
                }
                found.map(|landmarks| self.take_up(shot, &landmarks, None)).transpose()
            }
            Registration::Manual(points) if self.frames == 1 => {
                let (pose, shape) = (points.fit(&shot.camera)?, Face::generic().mesh.positions.clone());
                Ok(Some(Follower::start(&self.kernels, shot, 0, pose, shape)?))
            }
            Registration::Manual(_) => Ok(None),
        }
    }

    fn take_up(&mut self, shot: &Shot, landmarks: &Landmarks, _previous: Option<u32>) -> Result<Follower, TrackError> {
        (self.strikes, self.since_check) = (0, 0);
        for index in (0..self.absent.len()).rev() {
            let follower = &mut self.absent[index];
            follower.resume(landmarks.fit(&shot.camera, &follower.mesh.positions));
            let fit = follower.align(shot)?;
            if std::env::var("TRACE").is_ok() {
                eprintln!("   take up {} {:.2}", follower.id, fit.agreement[0]);
            }
            if fit.agreement[0] > tune!(SAME, 0.55) {
                follower.accept(fit);
                return Ok(self.absent.remove(index));
            }
        }
        let (pose, shape) = landmarks.personal_shape(&shot.camera);
        self.next_id += 1;
        Ok(Follower::start(&self.kernels, shot, self.next_id - 1, pose, shape)?)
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
        self.follower.as_ref().map_or(Vec::new(), |follower| follower.covered.clone())
    }

    /// Starts a second pass over the same frames, with what the first pass learned.
    pub fn rewind(&mut self) {
        (self.frames, self.searched) = (0, 0);
        if let Some(follower) = self.follower.take() {
            self.remember(follower);
        }
    }
}

enum Outcome {
    Held,
    Lost,
    Elsewhere(Landmarks),
}
