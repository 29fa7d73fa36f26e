//! One followed face: its model, checked against the landmarks, and aligned or learned again when they disagree.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use crate::face::Face;
use crate::geometry::ramp::ramp;
use crate::gpu::GpuError;
use crate::register::Landmarks;
use crate::track::align::alignment::Alignment;
use crate::track::align::motion_model::visible_motion;
use crate::track::background_task::Pacing;
use crate::track::detection::detector::Detector;
use crate::track::detection::neighbour_search::NeighbourSearch;
use crate::track::face_model::FaceModel;
use crate::track::frame::CameraFrame;
use crate::track::fusion::check_schedule::{CheckSchedule, Checked, Jump, LandmarkCheck};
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
/// The log odds below which landmarks are often tens of degrees off.
const DOUBTFUL_ODDS: f64 = 5.0;

pub struct FaceTrack {
    pub model: FaceModel,
    pub neighbour_search: NeighbourSearch,
    /// Whether the network has been certain that this is a face.
    pub is_certain: bool,
    filter: DriftFilter,
    checks: CheckSchedule,
    /// The filter's correction, eased in so that the reported pose does not step at each check.
    correction: Offset,
    /// The spread of the landmarks that the model's shape came from, and that shape.
    source: (f64, Vec<Vec3>),
    /// Whether the last check found no face.
    pub is_unseen: bool,
    /// The viewpoint at the last check that found one.
    seen_from: DVec3,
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
            seen_from: seen.pose.viewpoint(),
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
        self.filter.error().hypot(if self.is_unseen { p.unseen_turn_error * unchecked_turn } else { 0.0 })
    }

    /// `1 / (1 + (e / 10°)²)`, for an expected error of rotation e.
    pub fn confidence(&self, p: &Parameters) -> f64 {
        1.0 / (1.0 + (self.error(p) / 10.0).powi(2))
    }

    /// Checks this frame's alignment and learns from it. Gives `false`, and learns nothing, if the face is lost.
    pub fn update(
        &mut self,
        frame: &CameraFrame,
        alignment: Alignment,
        detector: Option<&dyn Detector>,
        pacing: Pacing,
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
        let check = match detector.filter(|_| behind_heads <= p.partly_hidden) {
            Some(detector) => self.check(detector, frame, &alignment, pacing, p)?,
            None => {
                self.checks.cancel();
                None
            }
        };
        let sighting = match &check {
            Some(check) => self.judge(check),
            None if detector.is_some() => Sighting::NotAsked,
            None => Sighting::Unavailable,
        };
        let Alignment { mut zncc, mut flows_on, .. } = alignment;
        if pacing == Pacing::Live && check.as_ref().is_some_and(|check| check.of.jump.is_some()) {
            // The check is of an earlier frame, and the recent albedo has since learned whatever came.
            (zncc[RECENT], flows_on) = (zncc[LASTING], false);
        }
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
        match check.filter(|_| sighting == Sighting::Face) {
            Some(check) => self.fuse(frame, alignment, &check, p)?,
            None => self.accept(frame, alignment, p),
        }
        let target = self.filter.correction();
        // The further behind, the faster.
        let rate = (1.0 + drift_filter::size(&(target - self.correction)).powi(2) / 4.0) / p.correction_time;
        self.correction = target.lerp(&self.correction, (-frame.interval * rate).exp());
        Ok(true)
    }

    /// The spread in degrees of an alignment's error against the lasting albedo.
    fn slip_spread(&self, alignment: &Alignment, p: &Parameters) -> f64 {
        let zncc = 0.5 * (self.model.usual_zncc[LASTING] + alignment.zncc[LASTING]);
        p.least_alignment_spread + p.spread_per_mismatch * (1.0 - zncc).powi(2) * (1.0 - 0.7 * self.model.occlusion)
    }

    fn predict(&mut self, frame: &CameraFrame, alignment: &Alignment, p: &Parameters) {
        let viewpoint = alignment.pose.viewpoint();
        let last = &self.model.motion.pose;
        let (degrees, millimetres) =
            (viewpoint.angle_between(last.viewpoint()).to_degrees(), visible_motion(last, &alignment.pose));
        let jolt = if alignment.jolted && !alignment.lamp_switched { p.jolt_spread } else { 0.0 };
        let movement = Movement { seconds: frame.interval, degrees, millimetres };
        self.filter.predict(movement, self.slip_spread(alignment, p).hypot(jolt), p);
        if self.is_unseen {
            // If the pose were right, the network would see a face that is turned to it and not covered.
            let plainness = (-viewpoint.z).max(0.0).powi(2) * (1.0 - 3.0 * self.model.occlusion).max(0.0);
            // It also misses one in deep shadow, so a good match counts for a face that it was once certain of.
            let excuse = if self.is_certain { 0.85 * ramp(alignment.zncc[LASTING], 0.65, 0.85) } else { 0.0 };
            self.filter.add_drift(p.unseen_variance * (1.0 - excuse) * plainness * frame.interval);
        }
    }

    fn check(
        &mut self,
        detector: &dyn Detector,
        frame: &CameraFrame,
        alignment: &Alignment,
        pacing: Pacing,
        p: &Parameters,
    ) -> Result<Option<LandmarkCheck>, TrackError> {
        let may_be_swapped = alignment.jolted && !alignment.flows_on && alignment.zncc[LASTING] < p.same_person_zncc;
        let jump =
            may_be_swapped.then(|| Jump { relit_at: alignment.lamp_switched.then(|| self.model.motion.predicted(p)) });
        let variance = self.filter.doubt();
        let longest = p.longest_check_interval * (1.0 + 1.5 * ramp(alignment.zncc[LASTING], 0.86, 0.94));
        let longest = longest * if self.model.schedule.is_familiar() { 2.0 } else { 1.0 };
        let interval = if alignment.jolted {
            0.0
        } else {
            (p.check_interval / variance).min(longest).max(p.shortest_check_interval)
        };
        let region = || self.model.region(&drift_filter::corrected(&alignment.pose, &self.correction), &frame.camera);
        let checked = Checked { pose: alignment.pose, camera: frame.camera, jump };
        Ok(self.checks.advance(detector, frame, checked, region, interval, pacing)?)
    }

    fn judge(&self, LandmarkCheck { landmarks, of: Checked { pose, camera, jump }, .. }: &LandmarkCheck) -> Sighting {
        // The mean distance from the mesh's vertices to the landmarks, as a share of the face's size.
        let apart = |pose: &Pose| {
            let distances = self.model.pixels(pose, camera).zip(landmarks.pixels()).map(|(a, b)| a.distance(b));
            distances.sum::<f64>() / landmarks.points.len() as f64 / landmarks.bounds().size.max_element()
        };
        match jump {
            _ if !landmarks.is_face() => Sighting::NoFace,
            Some(Jump { relit_at }) if relit_at.is_none_or(|expected| apart(&expected) > ON_MESH) => {
                Sighting::OtherFace
            }
            _ if apart(&drift_filter::corrected(pose, &self.correction)) > OFF_MESH => {
                // Far from the mesh, a doubtful face is more likely the network's mistake.
                if landmarks.log_odds() > DOUBTFUL_ODDS { Sighting::OtherFace } else { Sighting::NoFace }
            }
            _ => Sighting::Face,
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
        let (LandmarkCheck { landmarks, of: checked, .. }, side) = (check, if check.is_mirrored { -1.0 } else { 1.0 });
        let seen = LandmarkPose::new(landmarks, &checked.camera, p).beside(&checked.pose, p);
        let (measured, before) = (drift_filter::offset(&checked.pose, &seen.pose), self.filter.clone());
        self.filter.update(&measured, seen.spread, side, p);
        self.seen_from = checked.pose.viewpoint();
        // Real cover makes the network less sure. What does not is an expression, spectacles or a slip of the mesh.
        self.model.fade_cover(ramp(landmarks.face_evidence(), p.uncovered_evidence - 3.0, p.uncovered_evidence + 3.0));
        self.is_certain |= landmarks.is_certain();

        let limit = p.realign_from.max(p.realign_spreads * seen.spread);
        let is_clear =
            !self.model.touches_other_heads() && (self.model.occlusion < p.relearn_cover || landmarks.is_certain());
        let is_better_view = p.better_view * seen.spread < self.source.0 || self.model.was_learned_in_the_dark();
        if !(is_clear && (is_better_view || drift_filter::size(&self.filter.correction()) > limit)) {
            self.accept(frame, alignment, p);
            return Ok(());
        }
        self.checks.cancel();
        let pose = drift_filter::corrected(&alignment.pose, &self.filter.correction());
        if !is_better_view {
            let seen_now = drift_filter::corrected(&alignment.pose, &measured);
            alignment = self.model.align_from(frame, pose, p)?;
            let mut filter = before;
            filter.restart_slip(self.slip_spread(&alignment, p));
            filter.update(&drift_filter::offset(&alignment.pose, &seen_now), seen.spread, side, p);
            if drift_filter::size(&filter.correction()) < 0.7 * limit && alignment.zncc[LASTING] > p.resume_zncc {
                (self.correction, self.filter) = (filter.correction(), filter);
                self.accept(frame, alignment, p);
                return Ok(());
            }
        }
        if seen.spread < self.source.0 {
            self.source = (seen.spread, seen.shape(landmarks, &checked.camera, p));
        }
        self.model.relearn(frame, pose, &self.source.1, p)?;
        self.filter.rebase();
        self.correction = Offset::zeros();
        Ok(())
    }

    fn accept(&mut self, frame: &CameraFrame, alignment: Alignment, p: &Parameters) {
        // What may be another person must not become part of this one for good.
        let is_in_doubt = self.checks.is_checking_jump || (self.is_unseen && alignment.zncc[LASTING] < p.resume_zncc);
        self.model.accept(frame, alignment, is_in_doubt, p);
    }

    /// Takes up a remembered face again, with an alignment that started from `seen`.
    pub fn resume(&mut self, frame: &CameraFrame, alignment: Alignment, seen: Option<LandmarkPose>, p: &Parameters) {
        self.filter.predict(Movement { seconds: p.landmark_error_time, ..Movement::default() }, 0.0, p);
        self.filter.restart_slip(self.slip_spread(&alignment, p));
        if let Some(seen) = seen {
            self.filter.update(&drift_filter::offset(&alignment.pose, &seen.pose), seen.spread, 0.0, p);
        }
        (self.checks, self.neighbour_search, self.is_unseen) = Default::default();
        (self.correction, self.seen_from) = (self.filter.correction(), alignment.pose.viewpoint());
        self.accept(frame, alignment, p);
    }
}
