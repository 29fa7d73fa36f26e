//! The tracker of one video.

use std::sync::Arc;

use crate::face::{Face, Mesh};
use crate::geometry::calibration::Undistorter;
use crate::gpu::{Gpu, GpuError};
use crate::register::SevenPoints;
use crate::track::background_task::Pacing;
use crate::track::face_track::FaceTrack;
use crate::track::frame::CameraFrame;
use crate::track::gpu::batcher::Batcher;
use crate::track::lifecycle::manager::Manager;
use crate::track::{Annotation, Registration, TrackError, TrackedFace};
use crate::{Camera, Lens, Picture, Rect};

/// Takes up the largest face, or the largest few, and stays with them through the frames that it is given.
///
/// With no GPU and few cores, one stream is tracked faster if the process starts with `LP_NUM_THREADS=0`, which keeps
/// Mesa's shaders on one thread. For many streams, see [`TrackerGroup`](super::TrackerGroup).
pub struct Tracker {
    lens: Lens,
    undistorter: Undistorter,
    registration: Registration,
    /// The camera and the time of the last frame.
    last: Option<(Camera, f64)>,
    manager: Manager,
    faces: Vec<TrackedFace>,
}

impl Tracker {
    /// The most faces that are followed at once.
    pub const MAX_FACES: usize = 32;

    /// A tracker for one video. The shaders are compiled at its first frame.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        Self::on(Arc::new(Batcher::new(gpu)), lens, registration)
    }

    pub(super) fn on(batcher: Arc<Batcher>, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        if !lens.is_possible() {
            return Err(TrackError::Lens);
        }
        let manager = Manager::new(batcher);
        Ok(Self { lens, undistorter: Undistorter::default(), registration, last: None, manager, faces: Vec::new() })
    }

    /// Follows up to `count` faces, from 1 to [`Self::MAX_FACES`]. Only [`Registration::Automatic`] finds a second.
    #[must_use]
    pub fn with_faces(mut self, count: usize) -> Self {
        self.manager.capacity = count.clamp(1, Self::MAX_FACES);
        self.manager.batcher.expect_faces(self.manager.capacity);
        self
    }

    /// For frames that arrive in real time: after the first, [`Self::push`] never waits for the networks. A face is
    /// then found or given up a frame or two late, and the results depend on the machine's speed.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.manager.pacing = Pacing::Live;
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
        let frame = CameraFrame { picture: &self.undistorter.run(picture, &camera, &distortion), camera, interval };
        self.faces.clear();
        std::thread::scope(|scope| {
            // Beside the first search, which takes about as long.
            if self.last.is_none() {
                let batcher = self.manager.batcher.clone();
                scope.spawn(move || _ = batcher.kernels());
            }
            self.manager.advance(&frame, &self.registration, given)
        })?;
        self.last = Some((camera, timestamp));
        self.faces.extend(self.manager.tracks().filter_map(|track| track.report(&camera, &distortion)));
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
        let pairs = self.faces.iter().zip(self.manager.tracks());
        pairs
            .map(|(face, FaceTrack { mesh, covered, .. })| Annotation { camera, distortion, face, mesh, covered })
            .collect()
    }

    /// The camera of the last frame, without the lens's distortion.
    pub fn camera(&self) -> Option<Camera> {
        self.last.map(|(camera, _)| camera)
    }

    /// The shape of the first face in the last frame, as learned so far.
    pub fn mesh(&self) -> Option<&Mesh> {
        self.manager.tracks().next().map(|track| &track.mesh)
    }

    /// The parts of the last frame in which that face was judged covered.
    pub fn covered(&self) -> Vec<Rect> {
        self.manager.tracks().next().map_or(Vec::new(), |track| track.covered.clone())
    }

    /// That face's shape up to the hairline, with the grey albedo learned so far. It costs a round trip.
    pub fn learned_face(&self) -> Result<Option<Face>, GpuError> {
        self.manager.tracks().next().map(FaceTrack::learned_face).transpose()
    }

    /// Starts a second pass over the same frames, with what the first pass learned.
    pub fn rewind(&mut self) {
        (self.last, self.faces) = Default::default();
        self.manager.rewind();
    }
}
