//! The tracker of one video.

use std::sync::Arc;

use crate::face::{Face, Mesh};
use crate::geometry::calibration::Undistorter;
use crate::gpu::{Gpu, GpuError};
use crate::register::SevenPoints;
use crate::render::Scene;
use crate::track::background_task::Pacing;
use crate::track::detection::detector::Detector;
use crate::track::expression::{Expression, ExpressionNetworks, Expressions, Head};
use crate::track::face_track::FaceTrack;
use crate::track::frame::{CameraFrame, USUAL_INTERVAL};
use crate::track::gpu::batcher::Batcher;
use crate::track::light::colour::Colours;
use crate::track::pipeline::Pipeline;
use crate::track::{Annotation, Parameters, Registration, TrackError, TrackedFace};
use crate::{Camera, Lens, Picture, Rect};

/// A longer gap between two frames counts as this many seconds.
const LONGEST_INTERVAL: f64 = 10.0;

/// Takes up the largest face, or the largest few, and stays with them through the frames that it is given.
///
/// For many streams, see [`TrackerGroup`](super::TrackerGroup).
pub struct Tracker {
    lens: Lens,
    undistorter: Undistorter,
    /// The points in the first frame, if the face is registered by hand.
    points: Option<SevenPoints>,
    /// The camera and the time of the last frame.
    last: Option<(Camera, f64)>,
    pipeline: Pipeline,
    faces: Vec<TrackedFace>,
    /// Only if they are asked for.
    estimators: Option<Expressions>,
    expressions: Vec<Expression>,
    colours: Colours,
}

impl Tracker {
    /// The most faces that are followed at once.
    pub const MAX_FACES: usize = 32;

    /// A tracker for one video. The shaders are compiled at its first frame.
    pub fn new(gpu: &Gpu, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        Self::on(Arc::new(Batcher::new(&gpu.suited_to_one_stream())), lens, registration)
    }

    pub(super) fn on(batcher: Arc<Batcher>, lens: Lens, registration: Registration) -> Result<Self, TrackError> {
        if !lens.is_possible() {
            return Err(TrackError::Lens);
        }
        let (detector, points) = match registration {
            Registration::Automatic(finder) => (Some(Arc::new(finder) as Arc<dyn Detector>), None),
            Registration::Manual(points) => (None, Some(points)),
        };
        let pipeline = Pipeline::new(batcher, detector);
        let (undistorter, faces, expressions, colours) = Default::default();
        Ok(Self { lens, undistorter, points, last: None, pipeline, faces, estimators: None, expressions, colours })
    }

    /// Also measures each face's [expression, gaze and landmarks](Self::expressions). Two networks then run on each face
    /// in every frame.
    #[must_use]
    pub fn with_expressions(mut self, networks: ExpressionNetworks) -> Self {
        self.estimators = Some(Expressions::new(networks));
        self
    }

    /// Also measures the [colour](TrackedFace::colours) of the light on each face.
    #[must_use]
    pub fn with_colour(mut self) -> Self {
        self.colours.of_light = true;
        self
    }

    /// Replaces the tuning values.
    #[must_use]
    pub fn with_parameters(mut self, parameters: Parameters) -> Self {
        self.pipeline.parameters = parameters;
        self
    }

    /// Follows up to `count` faces, from 1 to [`Self::MAX_FACES`]. Only [`Registration::Automatic`] finds a second.
    #[must_use]
    pub fn with_faces(mut self, count: usize) -> Self {
        self.pipeline.tracks.capacity = count.clamp(1, Self::MAX_FACES);
        self.pipeline.batcher.expect_faces(self.pipeline.tracks.capacity);
        self
    }

    /// For frames that arrive in real time: after the first, [`Self::push`] never waits for the search. A face is
    /// then found a frame or two late, and the results depend on the machine's speed.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.pipeline.pacing = Pacing::Live;
        self
    }

    /// Tracks the next frame, taken at `timestamp` seconds, and gives the first of its [faces](Self::faces).
    /// `None` means that it shows no face.
    pub fn push(&mut self, picture: &Picture, timestamp: f64) -> Result<Option<TrackedFace>, TrackError> {
        if matches!(self.lens, Lens::Calibrated(calibration) if !calibration.suits(picture.size())) {
            return Err(TrackError::Calibration(picture.size()));
        }
        let interval = self.last.map(|(_, before)| timestamp - before).filter(|&seconds| seconds > 1e-4);
        let interval = interval.map_or(USUAL_INTERVAL, |seconds| seconds.min(LONGEST_INTERVAL));
        let (mut camera, distortion) = (self.lens.camera(picture.size()), self.lens.distortion());
        if self.lens == Lens::Unknown {
            camera = self.pipeline.estimate_camera(camera, interval);
        }
        let given = match (self.points, self.last) {
            (Some(SevenPoints(points)), None) => {
                Some(SevenPoints(points.map(|point| distortion.remove(&camera, point))).fit(&camera)?)
            }
            _ => None,
        };
        let followed = self.pipeline.tracks.followed().map(|track| track.bounds);
        let frame =
            CameraFrame { picture: &self.undistorter.run(picture, &camera, &distortion, followed), camera, interval };
        self.faces.clear();
        self.expressions.clear();
        let requests = self.estimators.as_ref().map(|estimators| estimators.start(&frame));
        std::thread::scope(|scope| {
            // Beside the first search, which takes about as long.
            if self.last.is_none() {
                let batcher = self.pipeline.batcher.clone();
                scope.spawn(move || _ = batcher.kernels());
            }
            self.pipeline.advance(&frame, given)
        })?;
        self.last = Some((camera, timestamp));
        for track in self.pipeline.tracks.followed() {
            let (Some(id), face @ FaceTrack { model, .. }) = (track.id, &track.face) else { continue };
            let confidence = face.confidence(&self.pipeline.parameters);
            if confidence >= self.pipeline.parameters.least_confidence {
                let (pose, occlusion) = (face.pose(), model.occlusion);
                let bounds = Rect::around(model.pixels(&pose, &camera).map(|pixel| distortion.apply(&camera, pixel)));
                let (light, light_direction) = (model.lighting.light, model.lighting.direction);
                let (scene, covered) = (Scene { camera, pose, light }, &model.covered);
                let (skin, colours) = self.colours.measure(&frame, id, scene, &model.mesh, covered);
                self.faces.push(TrackedFace {
                    id,
                    confidence,
                    pose,
                    bounds,
                    occlusion,
                    light,
                    light_direction,
                    focal: camera.focal.x,
                    albedo: skin.mean_albedo,
                    skin: skin.colour,
                    colours,
                });
            }
        }
        self.faces.sort_by_key(|face| face.id);
        if let Some((estimators, requests)) = self.estimators.as_mut().zip(requests) {
            let head = |&TrackedFace { id, pose, occlusion, .. }: &TrackedFace| {
                let model = &self.pipeline.tracks.followed().find(|track| track.id == Some(id))?.face.model;
                // A model that has just been learned has no weights yet, and they will start from another zero.
                let pixel_weights = Some(model.expression).filter(|weights| weights.amax() > 0.0);
                Some(Head { id, pose, neutral: &model.mesh.positions, occlusion, pixel_weights })
            };
            let heads: Vec<_> = self.faces.iter().filter_map(head).collect();
            self.expressions = estimators.finish(&frame, requests, &heads, &distortion, &self.pipeline.parameters)?;
        }
        Ok(self.faces.first().copied())
    }

    /// The faces in the last frame, in the order of their numbers.
    pub fn faces(&self) -> &[TrackedFace] {
        &self.faces
    }

    /// The expression of each of those faces. There are none without [`Self::with_expressions`].
    pub fn expressions(&self) -> &[Expression] {
        &self.expressions
    }

    /// The mesh and the cover of each of those faces.
    pub fn annotations(&self) -> Vec<Annotation<'_>> {
        let Some(camera) = self.camera() else { return Vec::new() };
        let distortion = self.lens.distortion();
        let annotate = |face| {
            let FaceTrack { model, .. } = self.track_of(face)?;
            Some(Annotation { camera, distortion, face, mesh: &model.mesh, covered: &model.covered })
        };
        self.faces.iter().filter_map(annotate).collect()
    }

    fn track_of(&self, face: &TrackedFace) -> Option<&FaceTrack> {
        self.pipeline.tracks.followed().find(|track| track.id == Some(face.id)).map(|track| &track.face)
    }

    /// Whether the last frame, or a part of it, seems to be a blend of two shots.
    pub(crate) fn is_in_dissolve(&self) -> bool {
        self.pipeline.shot_boundary.is_dissolving || self.pipeline.shot_boundary.is_partly_dissolving
    }

    /// The camera of the last frame, without the lens's distortion.
    pub fn camera(&self) -> Option<Camera> {
        self.last.map(|(camera, _)| camera)
    }

    /// The shape of the first face in the last frame, as learned so far.
    pub fn mesh(&self) -> Option<&Mesh> {
        self.annotations().first().map(|first| first.mesh)
    }

    /// The parts of the last frame in which that face was judged covered.
    pub fn covered(&self) -> Vec<Rect> {
        self.annotations().first().map_or(Vec::new(), |first| first.covered.into())
    }

    /// [`Self::learned_face_of`] that face.
    pub fn learned_face(&self) -> Result<Option<Face>, GpuError> {
        self.faces.first().map_or(Ok(None), |face| self.learned_face_of(face))
    }

    /// The shape up to the hairline, with the grey albedo learned so far, of a face in the last frame. It costs a round trip.
    pub fn learned_face_of(&self, face: &TrackedFace) -> Result<Option<Face>, GpuError> {
        self.track_of(face).map(|track| track.model.learned_face()).transpose()
    }

    /// Starts a second pass over the same frames, with what the first pass learned.
    pub fn rewind(&mut self) {
        (self.last, self.faces, self.expressions) = Default::default();
        self.estimators.iter_mut().for_each(Expressions::rewind);
        self.pipeline.rewind();
    }
}
