//! Takes a look at each numbered face now and then, beside the tracking.

use std::collections::BTreeMap;

use crate::geometry::ramp::ramp;
use crate::matching::frontal::Frontal;
use crate::register::{Landmarks, RegisterError};
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::detection::detector::{Detector, LandmarkJob};
use crate::track::face_track::FaceTrack;
use crate::track::frame::CameraFrame;
use crate::track::lifecycle::looks::FreshLook;
use crate::track::lifecycle::tracks::Tracks;
use crate::track::lifecycle::verification::Due;

/// Between these, a look goes from telling nothing to telling all: the network's evidence for a face, and the share of
/// the face that is covered.
const PLAIN_FACE: [f64; 2] = [6.0, 12.0];
const UNCOVERED: [f64; 2] = [0.35, 0.15];

type LookTask = BackgroundTask<Result<Option<FreshLook>, RegisterError>>;

/// The look under way for each number.
#[derive(Default)]
pub struct LookSchedule(BTreeMap<u32, Option<LookTask>>);

impl LookSchedule {
    /// Starts the looks that are due in this frame.
    pub fn start(&mut self, detector: &dyn Detector, frame: &CameraFrame, tracks: &mut Tracks<FaceTrack>) {
        for track in tracks.followed_mut() {
            let (Some(id), FaceTrack { model, .. }) = (track.id, &track.face) else { continue };
            let is_in_view = !(track.is_unseen || model.touches_other_heads());
            let (is_busy, has_landmarks) = (self.0.contains_key(&id), track.face.landmarks.is_some());
            let Some(due) = is_in_view.then(|| track.verification.due(track.zncc, is_busy, has_landmarks)).flatten()
            else {
                if is_in_view && track.verification.has_waited(frame.interval) {
                    track.face.checks.request();
                }
                continue;
            };
            let job: LandmarkJob = match track.face.landmarks.clone() {
                Some(checked) => Box::new(|| Ok(checked)),
                None => detector.landmark_job(frame.picture, model.region(&track.face.pose(), &frame.camera), false),
            };
            let (frame, occlusion) = (frame.keep(), model.occlusion);
            let look = move |landmarks| frame.with_frame(|frame| look_at(frame, &landmarks, occlusion));
            let work = move || Ok(Some(job()?).filter(Landmarks::is_face).map(look));
            // The frames that it may take, counting its own.
            let latency = match due {
                Due::Now => 1,
                Due::Soon => 2,
                Due::Routine => 3,
            };
            self.0.insert(id, Some(BackgroundTask::start(latency, work)));
        }
    }

    pub fn cancel(&mut self, id: u32) {
        self.0.remove(&id);
    }

    /// Lets a frame pass, and gives the looks that are due in it.
    pub fn poll(&mut self, pacing: Pacing) -> Result<Vec<(u32, FreshLook)>, RegisterError> {
        let poll = |(&id, task): (&u32, &mut Option<LookTask>)| Some((id, BackgroundTask::poll(task, pacing)?));
        let due: Vec<_> = self.0.iter_mut().filter_map(poll).collect();
        self.0.retain(|_, task| task.is_some());
        due.into_iter().filter_map(|(id, look)| Some(look.transpose()?.map(|look| (id, look)))).collect()
    }
}

pub fn look_at(frame: &CameraFrame, landmarks: &Landmarks, occlusion: f64) -> FreshLook {
    let clarity =
        ramp(landmarks.face_evidence(), PLAIN_FACE[0], PLAIN_FACE[1]) * ramp(occlusion, UNCOVERED[0], UNCOVERED[1]);
    let viewpoint = landmarks.in_head_axes(&frame.camera).0.viewpoint();
    FreshLook::new(&Frontal::of_landmarks(frame.picture, landmarks), viewpoint, landmarks.bounds().size.y, clarity)
}
