//! The path of one frame through the tracker.

use std::collections::HashMap;
use std::sync::Arc;

use crate::gpu::GpuError;
use crate::register::{Landmarks, is_same_face};
use crate::track::background_task::Pacing;
use crate::track::detection::detector::Detector;
use crate::track::detection::look_schedule::{LookSchedule, look_at};
use crate::track::detection::search_schedule::SearchSchedule;
use crate::track::face_model::{NEAREST, coarse_to_fine};
use crate::track::face_track::FaceTrack;
use crate::track::frame::CameraFrame;
use crate::track::fusion::landmark_pose::LandmarkPose;
use crate::track::gpu::batcher::Batcher;
use crate::track::lens_estimate::{LensEstimate, refocused};
use crate::track::lifecycle::association::{Assignment, Detected, associate};
use crate::track::lifecycle::shot_boundary::ShotBoundary;
use crate::track::lifecycle::tracks::{Loss, State, Track, Tracks};
use crate::track::linearise::cell::LASTING;
use crate::track::{Parameters, TrackError};
use crate::{Camera, Pose, Rect};

/// A face that is lost with a smaller share in the picture has left, and one with more covered is behind something.
const LEAVING: f64 = 0.75;
const COVERED: f64 = 0.3;
/// How far a bystander is expected to move in their first frame, in millimetres.
const WALKING: f64 = 10.0;

pub struct Pipeline {
    pub batcher: Arc<Batcher>,
    /// With none, the face is registered by hand.
    pub detector: Option<Arc<dyn Detector>>,
    pub tracks: Tracks<FaceTrack>,
    pub pacing: Pacing,
    pub parameters: Parameters,
    /// Only where the lens is not known.
    lens: Option<LensEstimate>,
    searches: SearchSchedule,
    looks: LookSchedule,
    pub shot_boundary: ShotBoundary,
}

impl Pipeline {
    pub fn new(batcher: Arc<Batcher>, detector: Option<Arc<dyn Detector>>) -> Self {
        let (parameters, lens, searches, looks, shot_boundary) = Default::default();
        Self {
            batcher,
            detector,
            tracks: Tracks::new(),
            pacing: Pacing::Repeatable,
            parameters,
            lens,
            searches,
            looks,
            shot_boundary,
        }
    }

    /// One frame, from top to bottom. `given` is the pose from points given by hand.
    pub fn advance(&mut self, frame: &CameraFrame, given: Option<Pose>) -> Result<(), TrackError> {
        // Time passes, and a cut ends all waiting.
        let was_dissolving = self.shot_boundary.is_dissolving;
        let is_cut = self.shot_boundary.observe(frame.picture, frame.interval);
        let hidden = self.tracks.count(Track::is_hidden);
        self.tracks.tick(frame.interval, is_cut, self.shot_boundary.is_replacing, &self.parameters);
        // Nobody is taken up during a dissolve, and a still face would not be sought again after it.
        if self.tracks.count(Track::is_hidden) < hidden || (was_dissolving && !self.shot_boundary.is_dissolving) {
            self.searches.start_over();
        }

        // Faces that a background search found in an earlier frame join in.
        if let Some((earlier, faces)) = self.searches.poll(frame.interval, self.pacing)?.filter(|_| !is_cut) {
            earlier.with_frame(|earlier| faces.iter().try_for_each(|landmarks| self.take_up(earlier, landmarks)))?;
        }

        // Each face is aligned, checked against its landmarks, and then learned from or lost.
        self.prepare_faces(&frame.camera);
        self.follow_faces(frame)?;
        if self.tracks.prune(&self.parameters) {
            self.searches.start_over();
        }

        let Some(detector) = self.detector.clone() else { return Ok(self.take_up_by_hand(frame, given)?) };

        // A face that has come to look like someone else is let go, and found anew.
        self.looks.start(&*detector, frame, &mut self.tracks);
        for (id, look) in self.looks.poll(self.pacing)? {
            if !self.tracks.verify(id, &look) {
                self.searches.start_over();
            }
        }

        // The detector fills vacancies, and watches for passers-by and for those who are awaited.
        for landmarks in self.searches.search(&detector, frame, &self.tracks, self.pacing, &self.parameters)? {
            self.take_up(frame, &landmarks)?;
        }
        let p = &self.parameters;
        self.searches.look_around(&detector, frame, &mut self.tracks, |face| face.neighbour_search.is_due(p), p);
        Ok(())
    }

    /// The camera for a frame `seconds` after the last, with the estimated focal length in place of the assumed one.
    /// Every face's pose is moved to suit.
    pub fn estimate_camera(&mut self, assumed: Camera, seconds: f64) -> Camera {
        // Pictures of another size are another camera's.
        self.lens.take_if(|lens| lens.assumed != assumed.focal.x);
        let lens = self.lens.get_or_insert_with(|| LensEstimate::new(assumed.focal.x));
        let before = lens.focal;
        lens.advance(seconds, &self.parameters);
        for motion in
            self.tracks.all.iter_mut().map(|track| &mut track.face.model.motion).filter(|_| lens.focal != before)
        {
            motion.pose = refocused(&motion.pose, lens.focal / before);
        }
        Camera::centred(assumed.size, lens.focal)
    }

    /// Gives each face its refined shape, if one is due, and the boxes of the others.
    fn prepare_faces(&mut self, camera: &Camera) {
        let p = &self.parameters;
        let expected = |FaceTrack { model, .. }: &FaceTrack| model.bounds(&model.motion.predicted(p), camera);
        let is_crowded = self.tracks.followed().nth(1).is_some();
        let boxes: Vec<_> = self.tracks.followed().filter(|_| is_crowded).map(|track| expected(&track.face)).collect();
        for (index, track) in self.tracks.followed_mut().enumerate() {
            let others = boxes.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, &bounds)| bounds);
            if let Some((measured, lens)) = track.face.model.refine_shape(self.pacing).zip(self.lens.as_mut()) {
                lens.measure(measured, p);
            }
            track.face.model.set_other_heads(others, camera, p);
        }
    }

    fn follow_faces(&mut self, frame: &CameraFrame) -> Result<(), TrackError> {
        let p = &self.parameters;
        let followed: Vec<_> =
            (0..self.tracks.all.len()).filter(|&index| self.tracks.all[index].is_followed()).collect();
        let detector = self.detector.as_deref();
        let starts = self
            .tracks
            .followed_mut()
            .map(|Track { face, .. }| (face.start_frame(frame, detector, p), &mut face.model));
        let alignments = coarse_to_fine::align(starts, frame, p)?;
        // One face that flows on shows that there was no cut for any.
        let flows_on = alignments.iter().any(|alignment| alignment.flows_on);
        let mut aligned: Vec<_> = followed.into_iter().zip(alignments).collect();
        // Of two meshes that have come to one face, the better match keeps it.
        aligned.sort_by(|a, b| b.1.zncc[LASTING].total_cmp(&a.1.zncc[LASTING]));
        let mut kept: Vec<Rect> = Vec::new();
        for (index, alignment) in aligned {
            let track = &mut self.tracks.all[index];
            let face = &mut track.face;
            let is_taken = kept.iter().any(|other| {
                let own = face.model.bounds(&alignment.pose, &frame.camera);
                is_same_face(other, &own) && other.overlap(&own) > 0.5
            });
            // A mesh that the network does not see after a dissolve is on whatever came.
            let has_dissolved = face.is_unseen && self.shot_boundary.is_dissolving;
            if !is_taken && !has_dissolved && face.update(frame, alignment, detector, p)? {
                refresh(track, &frame.camera);
                kept.push(track.bounds);
                continue;
            }
            let is_covered = face.model.peak_occlusion > COVERED;
            // Cover that sweeps over a face makes its last step look like a jump.
            let continuity = self.shot_boundary.continuity(flows_on || is_covered, frame.interval, p);
            let has_left = face.model.share_in_view(&face.pose(), &frame.camera) < LEAVING;
            let is_covered = is_covered || face.model.touches_other_heads();
            self.tracks.lose(index, Loss { continuity, has_left, is_covered });
            self.tracks.followed_mut().for_each(|track| track.face.neighbour_search.reset());
            self.searches.start_over();
        }
        Ok(())
    }

    /// Does with a detected face what [`associate`] says.
    fn take_up(&mut self, frame: &CameraFrame, landmarks: &Landmarks) -> Result<(), GpuError> {
        let (p, others) = (&self.parameters, self.tracks.followed().map(|track| track.bounds).collect::<Vec<_>>());
        let (seen, mut alignments) = (LandmarkPose::new(landmarks, &frame.camera, p), HashMap::new());
        if seen.pose.translation.z <= NEAREST {
            return Ok(());
        }
        let zncc_with = |index, face: &mut FaceTrack| {
            face.model.restart_motion(seen.pose);
            face.model.set_other_heads(others.iter().copied(), &frame.camera, p);
            let alignment = face.model.align_from(frame, seen.pose, p)?;
            Ok(alignments.entry(index).or_insert(alignment).zncc[LASTING])
        };
        let (look, is_certain) = (look_at(frame, landmarks, 0.0), landmarks.is_certain());
        let detected = Detected {
            bounds: landmarks.bounds(),
            look: &look,
            is_certain,
            log_odds: landmarks.log_odds(),
            is_dissolving: self.shot_boundary.is_dissolving,
        };
        let track = match associate(&mut self.tracks, &detected, zncc_with, p)? {
            Assignment::Ignore => return Ok(()),
            Assignment::Resume(index) => {
                let mut track = self.tracks.all.remove(index);
                track.face.resume(frame, alignments.remove(&index).expect("it was compared"), Some(seen), p);
                track
            }
            Assignment::Start(id) => {
                let mut face = FaceTrack::detected(&self.batcher, frame, landmarks, p)?;
                if id.is_none() {
                    face.model.motion.miss = WALKING;
                }
                Track::new(face, id)
            }
        };
        let id = track.id;
        self.follow(track, &frame.camera);
        if let Some(id) = id {
            self.looks.cancel(id);
            self.tracks.verify(id, &look);
        }
        Ok(())
    }

    /// With no networks, a face starts at the `given` pose, and is later resumed only where it was lost.
    fn take_up_by_hand(&mut self, frame: &CameraFrame, given: Option<Pose>) -> Result<(), GpuError> {
        let p = &self.parameters;
        if let Some(Track { face, .. }) = self.tracks.all.last_mut().filter(|track| !track.is_followed()) {
            let pose = given.unwrap_or(face.model.motion.pose);
            face.model.restart_motion(pose);
            let alignment = face.model.align_from(frame, pose, p)?;
            if alignment.zncc[LASTING] > p.resume_zncc {
                face.resume(frame, alignment, None, p);
                let track = self.tracks.all.pop().expect("it is the last");
                self.follow(track, &frame.camera);
                return Ok(());
            }
        }
        if let Some(pose) = given {
            self.tracks.all.clear();
            self.follow(Track::new(FaceTrack::given(&self.batcher, frame, pose, p)?, Some(0)), &frame.camera);
        }
        Ok(())
    }

    fn follow(&mut self, mut track: Track<FaceTrack>, camera: &Camera) {
        refresh(&mut track, camera);
        let is_certain = track.face.is_certain;
        self.tracks.follow(track, is_certain);
    }

    pub fn rewind(&mut self) {
        (self.searches, self.looks, self.shot_boundary) = Default::default();
        self.tracks.rewind();
        self.tracks.all.iter_mut().for_each(|track| track.face.model.schedule.settle(&self.parameters));
    }
}

/// Tells the life cycle what the last frame showed of a face.
fn refresh(track: &mut Track<FaceTrack>, camera: &Camera) {
    (track.bounds, track.is_unseen) = (track.face.bounds(camera), track.face.is_unseen);
    (track.zncc, track.usual_zncc) = (track.face.model.zncc, track.face.model.usual_zncc[LASTING]);
    if track.state == State::Tentative && track.face.is_certain {
        track.enter(State::Tracked);
    }
}
