//! Tracks one face's pose and light from frame to frame.
//!
//! Make a [`Tracker`], push frames from memory, and get a [`TrackedFace`] for each. This one registers by hand
//! on a rendered face; [`Registration::Automatic`] finds a real one.
//!
//! ```
//! use ninelight::glam::{DVec3, UVec2};
//! use ninelight::render::{Renderer, Scene};
//! use ninelight::track::{Registration, Tracker};
//! use ninelight::{Lens, Light, Picture, Pose, face::Face, gpu::Gpu, register::SevenPoints};
//!
//! let (gpu, lens) = (Gpu::new(None)?, Lens::Focal(400.0));
//! let scene = |yaw| Scene {
//!     camera: lens.camera(UVec2::new(240, 180)),
//!     pose: Pose::from_angles(DVec3::Y * yaw, DVec3::new(0.0, -20.0, 550.0)),
//!     light: Light::lamp(DVec3::NEG_Z, 0.9) + Light::ambient(0.2),
//! };
//! let renderer = Renderer::new(&gpu, Face::generic())?;
//! let points = SevenPoints::of(&Face::generic().mesh.positions, &scene(0.0).pose, &scene(0.0).camera);
//!
//! let mut tracker = Tracker::new(&gpu, lens, Registration::Manual(points))?;
//! for frame in (0..10).map(f64::from) {
//!     let rgb = image::DynamicImage::from(renderer.picture(&scene(0.01 * frame))?).into_rgb8();
//!     let face = tracker.push(&Picture::rgb(240, 180, &rgb)?, frame / 30.0)?.expect("a face");
//!     assert!((face.pose.angles().y - 0.01 * frame).abs() < 0.03);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
mod appearance;
mod cell;
mod chart;
mod consensus;
mod crop;
mod follower;
mod kernels;
mod lamp;
mod lighting;
mod motion;
mod occlusion;
mod pace;
mod roster;
mod shape;
mod shape_prior;
mod shift;
mod skirt;
mod solve;
mod trajectory;
mod watchdog;
mod window;

use std::sync::Arc;

use glam::DVec3;

use self::follower::Follower;
use self::kernels::Kernels;
use self::roster::{Roster, SAME_PERSON};
use self::watchdog::{GONE, Verdict, Watchdog};
use crate::face::{Face, Mesh};
use crate::gpu::{Gpu, GpuError};
use crate::register::{FaceFinder, Landmarks, PointsError, RegisterError, Search, SevenPoints};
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
    /// Seconds since the frame before.
    interval: f64,
}

/// A face that was lost with no cut in the video. One that soon appears in its place is the same person, however
/// different they look.
struct Lapse {
    id: u32,
    bounds: Rect,
    frames: u64,
}

const LAPSE_FRAMES: u64 = 20;
/// The agreement from which a learned face is worth resuming, where it is not in question who this is.
const ONLY_CANDIDATE: f64 = 0.55;
/// A face is lost when a smaller share of it is in the picture.
const LEAST_IN_VIEW: f64 = 0.35;

/// Follows the largest face through the frames that it is given.
pub struct Tracker {
    kernels: Arc<Kernels>,
    lens: Lens,
    registration: Registration,
    /// The camera and the time of the last frame.
    last: Option<(Camera, f64)>,
    follower: Option<Follower>,
    watchdog: Watchdog,
    roster: Roster,
    search: Search,
    lapse: Option<Lapse>,
}

impl Tracker {
    /// Compiles the shaders.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        let (Lens::Focal(value) | Lens::FieldOfView(value)) = lens;
        if !(value > 0.0 && value < if let Lens::Focal(_) = lens { 1e6 } else { 180.0 }) {
            return Err(TrackError::Lens);
        }
        Ok(Self {
            kernels: Arc::new(Kernels::new(gpu)),
            lens,
            registration,
            last: None,
            follower: None,
            watchdog: Watchdog::default(),
            roster: Roster::default(),
            search: Search::default(),
            lapse: None,
        })
    }

    /// Tracks the next frame, taken at `timestamp` seconds. `None` means that it shows no face.
    pub fn push(&mut self, picture: &Picture, timestamp: f64) -> Result<Option<TrackedFace>, TrackError> {
        let interval = self.last.map_or(0.0, |(_, before)| timestamp - before);
        let shot = Shot { picture, camera: self.lens.camera(picture.size()), interval };
        if let Some(follower) = self.follower.take() {
            self.follower = self.follow(follower, &shot)?;
        }
        if self.follower.is_none() {
            self.follower = self.search(&shot)?;
        }
        self.last = Some((shot.camera, timestamp));
        self.lapse.iter_mut().for_each(|lapse| lapse.frames += 1);
        Ok(self.follower.as_ref().map(|follower| follower.report(&shot.camera)))
    }

    fn follow(&mut self, mut follower: Follower, shot: &Shot) -> Result<Option<Follower>, TrackError> {
        let fit = follower.align(shot)?;
        let [lasting, recent] = fit.agreement;
        let verdict = match &self.registration {
            _ if follower.share_in_view(&fit.pose, &shot.camera) < LEAST_IN_VIEW => Verdict::Lost,
            Registration::Automatic(finder) => self.watchdog.judge(finder, &mut follower, &fit, shot)?,
            Registration::Manual(_) if lasting < GONE && recent < 0.5 => Verdict::Lost,
            Registration::Manual(_) => Verdict::Held,
        };
        if let Verdict::Held = verdict {
            follower.accept(fit);
            return Ok(Some(follower));
        }
        let bounds = follower.bounds(&follower.trajectory.pose, &shot.camera);
        self.lapse = fit.flows_on.then_some(Lapse { id: follower.id, bounds, frames: 0 });
        self.search = Search::default();
        self.roster.remember(follower);
        match verdict {
            Verdict::Elsewhere(landmarks) => self.take_up(shot, &landmarks).map(Some),
            _ => Ok(None),
        }
    }

    fn search(&mut self, shot: &Shot) -> Result<Option<Follower>, TrackError> {
        match &self.registration {
            Registration::Automatic(finder) => {
                let found = self.search.next(finder, shot.picture)?;
                found.map(|landmarks| self.take_up(shot, &landmarks)).transpose()
            }
            Registration::Manual(points) if self.last.is_none() => {
                let pose = points.fit(&shot.camera)?;
                Ok(Some(match self.roster.recall(shot, ONLY_CANDIDATE, |_| Some(pose))? {
                    Some(known) => known,
                    None => Follower::start(&self.kernels, shot, 0, pose, &Face::generic().mesh.positions)?,
                }))
            }
            Registration::Manual(_) => {
                Ok(self.roster.recall(shot, ONLY_CANDIDATE, |known| Some(known.trajectory.pose))?)
            }
        }
    }

    /// Follows the face with these landmarks: as one that is known, or else as a new one.
    fn take_up(&mut self, shot: &Shot, landmarks: &Landmarks) -> Result<Follower, TrackError> {
        let lapse = self.lapse.take().filter(|lapse| lapse.frames < LAPSE_FRAMES);
        let id = lapse.filter(|lapse| lapse.bounds.overlap(&landmarks.bounds()) > 0.3).map(|lapse| lapse.id);
        self.watchdog = Watchdog::default();
        let place =
            |known: &Follower| id.is_none_or(|id| id == known.id).then(|| known.pose_from(landmarks, &shot.camera));
        if let Some(known) = self.roster.recall(shot, if id.is_some() { ONLY_CANDIDATE } else { SAME_PERSON }, place)? {
            return Ok(known);
        }
        let (pose, shape) = landmarks.personal_shape(&shot.camera);
        Ok(Follower::start(&self.kernels, shot, id.unwrap_or_else(|| self.roster.new_id()), pose, &shape)?)
    }

    /// The camera of the last frame.
    pub fn camera(&self) -> Option<Camera> {
        self.last.map(|(camera, _)| camera)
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
        (self.last, self.lapse, self.search) = (None, None, Search::default());
        if let Some(follower) = self.follower.take() {
            self.roster.remember(follower);
        }
        self.roster.settle();
    }
}
