//! One followed face: its model, checked against the landmarks, and aligned or learned again when they disagree.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use crate::face::Face;
use crate::geometry::ramp::ramp;
use crate::gpu::GpuError;
use crate::register::Landmarks;
use crate::track::align::alignment::Alignment;
use crate::track::align::motion_model::visible_motion;
use crate::track::detection::detector::Detector;
use crate::track::detection::neighbour_search::NeighbourSearch;
use crate::track::face_model::FaceModel;
use crate::track::face_model::coarse_to_fine::Iteration;
use crate::track::frame::CameraFrame;
use crate::track::fusion::check_schedule::{CheckSchedule, LandmarkCheck};
use crate::track::fusion::drift_filter::{self, DriftFilter, Movement, Offset};
use crate::track::fusion::landmark_pose::LandmarkPose;
use crate::track::gpu::batcher::Batcher;
use crate::track::lifecycle::loss::{self, LossEvidence, Sighting};
use crate::track::linearise::cell::{LASTING, RECENT};
use crate::track::{Parameters, TrackError};
use crate::{Camera, Pose, Rect};

/// The spread in degrees of a pose from points given by hand.
const MANUAL_SPREAD: f64 = 2.0;
/// Shares of a face's size: landmarks within the first of a mesh are on it, and beyond the second on another face.
const ON_MESH: f64 = 0.05;
const OFF_MESH: f64 = 0.25;
/// From the top of a face's mesh to its chin, in millimetres.
const FACE_HEIGHT: f64 = 175.0;
/// The log odds below which landmarks are often tens of degrees off.
const DOUBTFUL_ODDS: f64 = 5.0;
/// The evidence below which the network never refutes cover, and the covered share that is worth asking it about.
const LEAST_PLAIN_EVIDENCE: f64 = 13.0;
const SLIGHT_COVER: f64 = 0.05;

pub struct FaceTrack {
    pub model: FaceModel,
    pub neighbour_search: NeighbourSearch,
    /// Whether the network has been certain that this is a face.
    pub is_certain: bool,
    filter: DriftFilter,
    pub checks: CheckSchedule,
    /// The filter's correction, eased in so that the reported pose does not step at each check.
    correction: Offset,
    /// The spread of the landmarks that the model's shape came from, and that shape.
    source: (f64, Vec<Vec3>),
    /// Whether the last check found no face.
    pub is_unseen: bool,
    /// What this frame's check saw of the face, if there was one.
    pub landmarks: Option<Landmarks>,
    /// The viewpoint at the last check that found one.
    seen_from: DVec3,
    /// The running mean of the network's evidence for this face, while nothing covers it.
    usual_evidence: Option<f64>,
}

impl FaceTrack {
    /// Learns a face from its landmarks.
    pub fn detected(
        batcher: &Arc<Batcher>,
        frame: &CameraFrame,
        landmarks: &Landmarks,
        p: &Parameters,
    ) -> Result<Self, GpuError> {
        let seen = LandmarkPose::new(landmarks, &frame.camera, p);
        let track = Self::start(batcher, frame, seen, seen.shape(landmarks, &frame.camera, p), p)?;
        Ok(Self { is_certain: landmarks.is_certain(), ..track })
    }

    /// Learns a face of the generic shape at a pose that was given by hand.
    pub fn given(batcher: &Arc<Batcher>, frame: &CameraFrame, pose: Pose, p: &Parameters) -> Result<Self, GpuError> {
        Self::start(
            batcher,
            frame,
            LandmarkPose { pose, spread: MANUAL_SPREAD },
            Face::generic().mesh.positions.clone(),
            p,
        )
    }

    fn start(
        batcher: &Arc<Batcher>,
        frame: &CameraFrame,
        seen: LandmarkPose,
        shape: Vec<Vec3>,
        p: &Parameters,
    ) -> Result<Self, GpuError> {
        Ok(Self {
            model: FaceModel::start(batcher, frame, seen.pose, &shape, p)?,
            neighbour_search: NeighbourSearch::default(),
            is_certain: true,
            filter: DriftFilter::new(seen.spread, p),
            checks: CheckSchedule::default(),
            correction: Offset::zeros(),
            source: (seen.spread, shape),
            is_unseen: false,
            landmarks: None,
            seen_from: seen.pose.viewpoint(),
            usual_evidence: None,
        })
    }

    /// The best estimate of the head's pose in the last frame.
    pub fn pose(&self) -> Pose {
        drift_filter::corrected(&self.model.motion.pose, &self.correction)
    }

    pub fn bounds(&self, camera: &Camera) -> Rect {
        self.model.bounds(&self.pose(), camera)
    }

    /// The expected error of the rotation, in degrees.
    fn error(&self, p: &Parameters) -> f64 {
        let unchecked_turn = self.seen_from.angle_between(self.model.motion.pose.viewpoint()).to_degrees();
        self.filter.error(p).hypot(if self.is_unseen { p.unseen_turn_error * unchecked_turn } else { 0.0 })
    }

    /// `1 / (1 + (e / 10°)²)`, for an expected error of rotation e.
    pub fn confidence(&self, p: &Parameters) -> f64 {
        1.0 / (1.0 + (self.error(p) / 10.0).powi(2))
    }

    /// Gives the start of a frame's alignment, and sets the landmark network going beside it if a check is due.
    pub fn start_frame(&mut self, frame: &CameraFrame, detector: Option<&dyn Detector>, p: &Parameters) -> Iteration {
        let start = self.model.predict(frame, p);
        if let Some(detector) = detector {
            let expected = drift_filter::corrected(&start.pose, &self.correction);
            self.checks.start(detector, frame, || self.model.region(&expected, &frame.camera));
        }
        start
    }

    /// Checks this frame's alignment and learns from it. Gives `false`, and learns nothing, if the face is lost.
    pub fn update(
        &mut self,
        frame: &CameraFrame,
        alignment: Alignment,
        detector: Option<&dyn Detector>,
        p: &Parameters,
    ) -> Result<bool, TrackError> {
        if !(alignment.pose.rotation.is_finite() && alignment.pose.translation.is_finite()) {
            return Ok(false);
        }
        let behind_heads = self.model.hidden_share(&alignment.cells);
        self.predict(frame, &alignment, p);
        if detector.is_none() {
            self.filter.cap_drift(MANUAL_SPREAD.powi(2));
        }
        let region = || self.model.region(&drift_filter::corrected(&alignment.pose, &self.correction), &frame.camera);
        let mesh = || self.model.as_landmarks(&alignment.pose, &frame.camera);
        let check = match detector.filter(|_| behind_heads <= p.partly_hidden) {
            Some(detector) => self.checks.finish(detector, frame, region, mesh, alignment.jolted)?,
            None => None,
        };
        let sighting = match &check {
            Some(check) => self.judge(&check.landmarks, &alignment, &frame.camera, p),
            None if detector.is_some() => Sighting::NotAsked,
            None => Sighting::Unavailable,
        };
        let Alignment { zncc, flows_on, .. } = alignment;
        let (usual, occlusion) = (self.model.usual_zncc, self.model.occlusion);
        let (in_view, error) = (self.model.share_in_view(&alignment.pose, &frame.camera), self.error(p));
        let evidence = LossEvidence {
            in_view,
            behind_heads,
            occlusion,
            zncc,
            usual_zncc: usual[LASTING],
            flows_on,
            error,
            sighting,
        };
        if loss::is_lost(&evidence, p) {
            return Ok(false);
        }
        self.is_unseen = check.as_ref().map_or(self.is_unseen, |_| sighting == Sighting::NoFace);
        self.neighbour_search.observe(
            [LASTING, RECENT].map(|layer| usual[layer] - zncc[layer]),
            occlusion,
            frame.interval,
        );
        let check = check.filter(|_| sighting == Sighting::Face);
        match &check {
            Some(check) => self.fuse(frame, alignment, check, p)?,
            None => self.accept(frame, alignment, p),
        }
        self.landmarks = check.map(|check| check.landmarks);
        if self.model.occlusion > SLIGHT_COVER.max(occlusion) {
            self.checks.hasten();
        }
        let target = self.filter.correction(p);
        self.correction = target.lerp(&self.correction, (-frame.interval / p.correction_time).exp());
        Ok(true)
    }

    /// The spread in degrees of an alignment's error against the lasting albedo.
    fn slip_spread(&self, alignment: &Alignment, camera: &Camera, p: &Parameters) -> f64 {
        // Each factor is 1 for a usual frame. The powers were fitted to the errors on rendered and real clips.
        let [lasting, recent] = alignment.zncc.map(|zncc| 1.03 - zncc.clamp(0.0, 1.0));
        let mismatch = (lasting / 0.165).powf(0.12) * (recent / 0.11).powf(0.68);
        let pixels = (FACE_HEIGHT * camera.focal.y / alignment.pose.translation.z).clamp(40.0, 200.0);
        let FaceModel { occlusion, expression, motion, schedule, usual_zncc, .. } = &self.model;
        let hardship =
            1.1 * occlusion + 0.5 * expression.norm() + 0.0065 * turn(&alignment.pose) - 0.4 * alignment.relit;
        let usual = p.alignment_spread * (1.0 - p.familiar_relief * schedule.familiarity(usual_zncc[LASTING], p));
        usual * mismatch * (0.5 + motion.miss).cbrt() * (100.0 / pixels).sqrt() * hardship.exp()
    }

    fn predict(&mut self, frame: &CameraFrame, alignment: &Alignment, p: &Parameters) {
        let viewpoint = alignment.pose.viewpoint();
        let last = &self.model.motion.pose;
        let (degrees, millimetres) =
            (viewpoint.angle_between(last.viewpoint()).to_degrees(), visible_motion(last, &alignment.pose));
        let is_jolt = alignment.jolted && !alignment.lamp_switched;
        let movement = Movement { seconds: frame.interval, degrees, millimetres, is_jolt };
        let variance = self.filter.predict(movement, self.slip_spread(alignment, &frame.camera, p), p);
        self.checks.accrue(variance, frame.interval, p);
        if self.is_unseen {
            // If the pose were right, the network would see a face that is turned to it and not covered.
            let plainness = (-viewpoint.z).max(0.0).powi(2) * (1.0 - 3.0 * self.model.occlusion).max(0.0);
            // It also misses one in deep shadow, so a good match counts for a face that it was once certain of.
            let excuse = if self.is_certain { 0.85 * ramp(alignment.zncc[LASTING], 0.65, 0.85) } else { 0.0 };
            self.filter.add_drift(p.unseen_variance * (1.0 - excuse) * plainness * frame.interval);
        }
    }

    fn judge(&self, landmarks: &Landmarks, alignment: &Alignment, camera: &Camera, p: &Parameters) -> Sighting {
        // The mean distance from the mesh's vertices to the landmarks, as a share of the face's size.
        let apart = |pose: &Pose| {
            let distances = self.model.pixels(pose, camera).zip(landmarks.pixels()).map(|(a, b)| a.distance(b));
            distances.sum::<f64>() / landmarks.points.len() as f64 / landmarks.bounds().size.max_element()
        };
        let may_be_swapped = alignment.jolted && !alignment.flows_on && alignment.zncc[LASTING] < p.same_person_zncc;
        // A switched lamp explains the jolt of a face that has stayed in its place.
        let is_relit = || alignment.lamp_switched && apart(&self.model.motion.predicted(p)) <= ON_MESH;
        if !landmarks.is_face() {
            Sighting::NoFace
        } else if may_be_swapped && !is_relit() {
            Sighting::OtherFace
        } else if apart(&drift_filter::corrected(&alignment.pose, &self.correction)) > OFF_MESH {
            // Far from the mesh, a doubtful face is more likely the network's mistake.
            if landmarks.log_odds() > DOUBTFUL_ODDS { Sighting::OtherFace } else { Sighting::NoFace }
        } else {
            Sighting::Face
        }
    }

    /// Takes in landmarks. If they show that the mesh has slipped, it is aligned again from the corrected pose. If it
    /// slips again, or they are far surer than those that the face was learned from, the face is learned afresh.
    fn fuse(
        &mut self,
        frame: &CameraFrame,
        mut alignment: Alignment,
        check: &LandmarkCheck,
        p: &Parameters,
    ) -> Result<(), GpuError> {
        let (landmarks, side) = (&check.landmarks, if check.is_mirrored { -1.0 } else { 1.0 });
        let seen = LandmarkPose::new(landmarks, &frame.camera, p);
        let spread = p.followed_landmark_share * seen.spread + p.landmark_spread_per_turn * turn(&alignment.pose);
        let before = self.filter.clone();
        self.filter.update(&drift_filter::offset(&alignment.pose, &seen.pose), spread, side, p);
        self.seen_from = alignment.pose.viewpoint();
        // Real cover makes the network less sure. What does not is an expression, spectacles or a slip of the mesh.
        let evidence = landmarks.face_evidence();
        let usual = self.usual_evidence.get_or_insert(evidence);
        let plain = p.uncovered_evidence.min(p.uncovered_share * *usual).max(LEAST_PLAIN_EVIDENCE);
        self.model.cover_refuted = ramp(evidence, plain - 3.0, plain + 3.0);
        *usual += if self.model.occlusion < SLIGHT_COVER { 0.05 * (evidence - *usual) } else { 0.0 };
        self.is_certain |= landmarks.is_certain();

        let limit = p.realign_from.max(p.realign_spreads * seen.spread);
        let is_clear =
            !self.model.touches_other_heads() && (self.model.occlusion < p.relearn_cover || landmarks.is_certain());
        let is_better_view = p.better_view * seen.spread < self.source.0 || self.model.was_learned_in_the_dark();
        if !(is_clear && (is_better_view || drift_filter::size(&self.filter.correction(p)) > limit)) {
            self.accept(frame, alignment, p);
            return Ok(());
        }
        self.checks.drop_deferred();
        let pose = drift_filter::corrected(&alignment.pose, &self.filter.correction(p));
        if !is_better_view {
            alignment = self.model.align_from(frame, pose, p)?;
            let mut filter = before;
            filter.restart_slip(self.slip_spread(&alignment, &frame.camera, p));
            filter.update(&drift_filter::offset(&alignment.pose, &seen.pose), spread, side, p);
            if drift_filter::size(&filter.correction(p)) < 0.7 * limit && alignment.zncc[LASTING] > p.resume_zncc {
                (self.correction, self.filter) = (filter.correction(p), filter);
                self.accept(frame, alignment, p);
                return Ok(());
            }
        }
        if seen.spread < self.source.0 {
            self.source = (seen.spread, seen.shape(landmarks, &frame.camera, p));
        }
        self.model.relearn(frame, pose, &self.source.1, p)?;
        self.filter.rebase();
        self.correction = Offset::zeros();
        Ok(())
    }

    fn accept(&mut self, frame: &CameraFrame, alignment: Alignment, p: &Parameters) {
        // What may be another person must not become part of this one for good.
        let is_in_doubt = self.is_unseen && alignment.zncc[LASTING] < p.resume_zncc;
        self.model.accept(frame, alignment, is_in_doubt, p);
    }

    /// Takes up a remembered face again, with an alignment that started from `seen`.
    pub fn resume(&mut self, frame: &CameraFrame, alignment: Alignment, seen: Option<LandmarkPose>, p: &Parameters) {
        self.filter.predict(Movement { seconds: 3.0 * p.landmark_error_time, ..Movement::default() }, 0.0, p);
        self.filter.restart_slip(self.slip_spread(&alignment, &frame.camera, p));
        if let Some(seen) = seen {
            self.filter.update(&drift_filter::offset(&alignment.pose, &seen.pose), seen.spread, 0.0, p);
        }
        (self.checks, self.neighbour_search, self.is_unseen, self.landmarks) = Default::default();
        (self.correction, self.seen_from) = (self.filter.correction(p), alignment.pose.viewpoint());
        self.accept(frame, alignment, p);
    }
}

/// Degrees by which a face is turned from the camera.
fn turn(pose: &Pose) -> f64 {
    pose.viewpoint().angle_between(DVec3::NEG_Z).to_degrees()
}
