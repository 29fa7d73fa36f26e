//! Tracks the pose and light of faces from frame to frame.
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

mod absence;
mod align;
mod appearance;
mod bundle;
mod cell;
mod chart;
mod consensus;
mod crop;
mod crowd;
mod doubt;
mod errand;
mod follower;
mod group;
mod kernels;
mod lamp;
mod lighting;
mod lookout;
mod motion;
mod normal_sums;
mod occlusion;
mod pace;
mod roster;
mod scenery;
mod scout;
mod shape;
mod shape_prior;
mod sheet;
mod shift;
mod silhouette;
mod skirt;
mod solve;
mod stage;
pub(crate) mod sums;
mod trajectory;
mod watchdog;
mod window;

use std::sync::Arc;

use glam::{DVec3, UVec2};

use self::crowd::Crowd;
use self::errand::Timing;
use self::follower::Follower;
pub use self::group::TrackerGroup;
use self::stage::Stage;
use crate::face::{Face, Mesh};
use crate::geometry::calibration::Undistorter;
use crate::gpu::{Gpu, GpuError};
use crate::picture::KeptPicture;
use crate::register::{FaceFinder, PointsError, RegisterError, SevenPoints};
use crate::{Camera, Distortion, Lens, Light, Picture, Pose, Rect};

/// Why a frame cannot be tracked. A frame with no face is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrackError {
    /// The lens is impossible.
    #[error("the focal length must be above 0 pixels, and the field of view between 0 and 180 degrees")]
    Lens,
    /// The calibration is for other pictures.
    #[error("the calibration does not suit pictures of {}x{}: its proportions differ, or its principal point is outside them", .0.x, .0.y)]
    Calibration(UVec2),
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

/// All that can be drawn of a face in a frame.
#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    /// The camera that the face was tracked with.
    pub camera: Camera,
    /// What takes that camera's pixels to the frame's.
    pub distortion: Distortion,
    /// Its pose and light.
    pub face: &'a TrackedFace,
    /// Its shape.
    pub mesh: &'a Mesh,
    /// Where it is covered, in the camera's pixels.
    pub covered: &'a [Rect],
}

/// A frame and the camera that took it.
struct Shot<'a> {
    picture: &'a Picture<'a>,
    camera: Camera,
    /// Seconds since the frame before.
    interval: f64,
}

impl Shot<'_> {
    fn keep(&self) -> KeptShot {
        KeptShot { picture: self.picture.keep(), camera: self.camera }
    }
}

/// A copy of a frame that another thread looks at.
struct KeptShot {
    picture: KeptPicture,
    camera: Camera,
}

impl KeptShot {
    fn with_shot<T>(&self, work: impl FnOnce(&Shot) -> T) -> T {
        work(&Shot { picture: &self.picture.view(), camera: self.camera, interval: 0.0 })
    }
}

/// Takes up the largest face, or the largest few, and stays with them through the frames that it is given.
///
/// With no GPU and few cores, one stream is tracked faster if the process starts with `LP_NUM_THREADS=0`, which keeps
/// Mesa's shaders on one thread. For many streams, see [`TrackerGroup`].
pub struct Tracker {
    lens: Lens,
    undistorter: Undistorter,
    registration: Registration,
    /// The camera and the time of the last frame.
    last: Option<(Camera, f64)>,
    crowd: Crowd,
    faces: Vec<TrackedFace>,
}

impl Tracker {
    /// The most faces that are followed at once.
    pub const MAX_FACES: usize = 32;

    /// A tracker for one video. The shaders are compiled at its first frame.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        Self::on(Arc::new(Stage::new(gpu)), lens, registration)
    }

    fn on(stage: Arc<Stage>, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        if !lens.is_possible() {
            return Err(TrackError::Lens);
        }
        let crowd = Crowd::new(stage);
        Ok(Self { lens, undistorter: Undistorter::default(), registration, last: None, crowd, faces: Vec::new() })
    }

    /// Follows up to `count` faces, from 1 to [`Self::MAX_FACES`]. Only [`Registration::Automatic`] finds a second.
    #[must_use]
    pub fn with_faces(mut self, count: usize) -> Self {
        self.crowd.capacity = count.clamp(1, Self::MAX_FACES);
        self.crowd.stage.expect_faces(self.crowd.capacity);
        self
    }

    /// For frames that arrive in real time: after the first, [`Self::push`] never waits for the networks. A face is
    /// then found or given up a frame or two late, and the results depend on the machine's speed.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.crowd.timing = Timing::Live;
        self
    }

    /// Tracks the next frame, taken at `timestamp` seconds, and gives the first of its [faces](Self::faces).
    /// `None` means that it shows no face.
    pub fn push(&mut self, picture: &Picture, timestamp: f64) -> Result<Option<TrackedFace>, TrackError> {
        if matches!(self.lens, Lens::Calibrated(calibration) if !calibration.suits(picture.size())) {
            return Err(TrackError::Calibration(picture.size()));
        }
        let (camera, distortion) = (self.lens.camera(picture.size()), self.lens.distortion());
        let given = match (&self.registration, self.last) {
            (Registration::Manual(SevenPoints(points)), None) => {
                Some(SevenPoints(points.map(|point| distortion.remove(&camera, point))).fit(&camera)?)
            }
            _ => None,
        };
        let interval = self.last.map_or(0.0, |(_, before)| timestamp - before);
        let shot = Shot { picture: &self.undistorter.run(picture, &camera, &distortion), camera, interval };
        self.faces.clear();
        std::thread::scope(|scope| {
            // Beside the first search, which takes about as long.
            if self.last.is_none() {
                let stage = self.crowd.stage.clone();
                scope.spawn(move || _ = stage.kernels());
            }
            self.crowd.advance(&shot, &self.registration, given)
        })?;
        self.last = Some((camera, timestamp));
        self.faces.extend(self.crowd.followers().filter_map(|follower| follower.report(&camera, &distortion)));
        Ok(self.faces.first().copied())
    }

    /// The faces in the last frame, in the order of their numbers.
    pub fn faces(&self) -> &[TrackedFace] {
        &self.faces
    }

    /// What to draw for each of those faces.
    pub fn annotations(&self) -> Vec<Annotation<'_>> {
        let Some(camera) = self.camera() else { return Vec::new() };
        let distortion = self.lens.distortion();
        let pairs = self.faces.iter().zip(self.crowd.followers());
        pairs
            .map(|(face, Follower { mesh, covered, .. })| Annotation { camera, distortion, face, mesh, covered })
            .collect()
    }

    /// The camera of the last frame, without the lens's distortion.
    pub fn camera(&self) -> Option<Camera> {
        self.last.map(|(camera, _)| camera)
    }

    /// The shape of the first face in the last frame, as learned so far.
    pub fn mesh(&self) -> Option<&Mesh> {
        self.crowd.followers().next().map(|follower| &follower.mesh)
    }

    /// The parts of the last frame in which that face was judged covered.
    pub fn covered(&self) -> Vec<Rect> {
        self.crowd.followers().next().map_or(Vec::new(), |follower| follower.covered.clone())
    }

    /// That face's shape up to the hairline, with the grey albedo learned so far. It costs a round trip.
    pub fn learned_face(&self) -> Result<Option<Face>, GpuError> {
        self.crowd.followers().next().map(Follower::learned_face).transpose()
    }

    /// Starts a second pass over the same frames, with what the first pass learned.
    pub fn rewind(&mut self) {
        (self.last, self.faces) = Default::default();
        self.crowd.rewind();
    }
}

#[cfg(test)]
mod tests;
