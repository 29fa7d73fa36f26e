//! Checks the tracked face against the landmark network: now and then, and at once in doubt.

use glam::FloatExt;

use crate::geometry::ramp::ramp;
use crate::register::{FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError};
use crate::track::align::alignment::Alignment;
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::face_track::FaceTrack;
use crate::track::frame::{CameraFrame, KeptFrame};
use crate::track::lifecycle::landmark_check::{self, Doubt, Finding, SURE};
use crate::track::linearise::cell::LASTING;
use crate::track::linearise::twist;
use crate::{Camera, Pose};

/// Frames from starting a routine check to using it, when checks are frequent and when they are rare. A file's frames
/// can go by faster than the network runs.
const LATENCY: [u32; 2] = [3, 8];
/// Frames between routine checks, when the learned face matches poorly, when it matches well, and at ease.
const INTERVAL: [f64; 3] = [8.0, 24.0, 48.0];
/// The zncc below which a fit is in doubt.
const DOUBTFUL: f64 = 0.45;
/// A doubt that has been settled is raised again after this many frames, or once the zncc falls by this much.
const DOUBT_INTERVAL: u32 = 4;
const WORSE: f64 = 0.1;

pub enum Verdict {
    Held,
    Lost,
    /// There is a face, but not where the fit says.
    Elsewhere(Landmarks),
}

/// The tracked face in a frame that is being checked.
#[derive(Clone, Copy)]
struct Checked {
    pose: Pose,
    camera: Camera,
}

/// A doubt that was settled after its frame had gone by.
pub struct LateVerdict {
    pub verdict: Verdict,
    pub frame: KeptFrame,
    pub before: Before,
}

/// How a doubtful frame began: whether it followed from the one before, and where the face was in that one.
pub struct Before {
    pub flows_on: bool,
    pub pose: Pose,
}

struct Inquiry {
    finding: Finding,
    checked: Checked,
    frame: KeptFrame,
    before: Before,
}

#[derive(Default)]
pub struct Watchdog {
    routine: Option<BackgroundTask<Result<(Landmarks, Checked), RegisterError>>>,
    /// The doubts of a live input that are being examined, oldest first. A jolt need not wait for an earlier doubt.
    inquiries: [Option<BackgroundTask<Result<Inquiry, RegisterError>>>; 2],
    /// Frames since the last check began.
    waited: u32,
    /// The zncc that was last doubted, unless a routine check has begun since.
    doubted: Option<f64>,
    /// Frames since the network last agreed.
    unconfirmed: u32,
    /// Whether it has since failed to.
    is_contested: bool,
}

fn interval(track: &FaceTrack, lasting: f64) -> f64 {
    INTERVAL[0].lerp(INTERVAL[if track.schedule.is_at_ease() { 2 } else { 1 }], ramp(lasting, 0.7, 0.9))
}

impl Watchdog {
    /// Whether it is still open who is under the mesh.
    pub fn is_in_doubt(&self, fit: &Alignment) -> bool {
        self.is_inquiring() || (self.is_contested && fit.zncc[LASTING] < DOUBTFUL)
    }

    fn is_inquiring(&self) -> bool {
        self.inquiries.iter().any(Option::is_some)
    }

    /// Live, a fit in doubt is held until its [`Self::late_verdict`].
    pub fn judge(
        &mut self,
        finder: &FaceFinder,
        track: &mut FaceTrack,
        fit: &Alignment,
        frame: &CameraFrame,
        pacing: Pacing,
    ) -> Result<Verdict, RegisterError> {
        let ([lasting, recent], checked) = (fit.zncc, Checked { pose: fit.pose, camera: frame.camera });
        self.waited += 1;
        self.unconfirmed += 1;
        let (objected, best) = (self.routine_check_objects(track, lasting, pacing)?, lasting.max(recent));
        let is_settled = self.waited < DOUBT_INTERVAL && self.doubted.is_some_and(|before| best > before - WORSE);
        let is_abrupt = fit.is_abrupt();
        if objected || is_abrupt || ((fit.jolted || best < DOUBTFUL) && !is_settled && !self.is_inquiring()) {
            (self.routine, self.waited, self.doubted) = (None, 0, Some(best));
            let doubt = Doubt::new(track, fit, &frame.camera, self.unconfirmed);
            if pacing == Pacing::Repeatable {
                return Ok(self.heed(track, doubt.examine(finder, frame.picture)?, checked));
            }
            let (finder, frame) = (finder.clone(), frame.keep());
            let before = Before { flows_on: fit.flows_on, pose: track.motion.pose };
            let work = move || {
                let finding = doubt.examine(&finder, &frame.picture.view())?;
                Ok(Inquiry { finding, checked, frame, before })
            };
            if let Some(slot) = self.inquiries.iter_mut().find(|slot| slot.is_none()) {
                *slot = Some(BackgroundTask::start(1, work));
            }
        } else if self.routine.is_none() && f64::from(self.waited) >= interval(track, lasting) {
            let latency = (self.waited / 4).clamp(LATENCY[0], LATENCY[1]);
            let region = Region::around(track.pixels(&fit.pose, &frame.camera));
            let (finder, crop) = (finder.clone(), LandmarkCrop::new(frame.picture, region));
            self.routine = Some(BackgroundTask::start(latency, move || Ok((finder.landmarks_in(&crop)?, checked))));
            (self.waited, self.doubted) = (0, None);
        }
        Ok(Verdict::Held)
    }

    /// The verdict on the oldest doubt, if it is ready.
    pub fn late_verdict(&mut self, track: &mut FaceTrack) -> Result<Option<LateVerdict>, RegisterError> {
        let Some(inquiry) = BackgroundTask::poll(&mut self.inquiries[0], Pacing::Live) else { return Ok(None) };
        self.inquiries.rotate_left(1);
        let Inquiry { finding, checked, frame, before } = inquiry?;
        Ok(Some(LateVerdict { verdict: self.heed(track, finding, checked), frame, before }))
    }

    fn routine_check_objects(
        &mut self,
        track: &mut FaceTrack,
        lasting: f64,
        pacing: Pacing,
    ) -> Result<bool, RegisterError> {
        let Some((landmarks, checked)) = BackgroundTask::poll(&mut self.routine, pacing).transpose()? else {
            return Ok(false);
        };
        if !landmarks.is_face() {
            return Ok(lasting < SURE);
        }
        let vertices: Vec<_> = track.pixels(&checked.pose, &checked.camera).collect();
        let agrees = landmark_check::confirms(&landmarks, &vertices, lasting);
        if agrees {
            self.heed(track, Finding::Confirmed(landmarks), checked);
        }
        Ok(!agrees)
    }

    /// Lets the landmarks tug at a face that is held.
    fn heed(&mut self, track: &mut FaceTrack, finding: Finding, Checked { pose, camera }: Checked) -> Verdict {
        self.is_contested = !matches!(finding, Finding::Confirmed(_));
        let (seen, weight) = match finding {
            Finding::Confirmed(landmarks) => {
                self.unconfirmed = 0;
                let seen = track.pose_from(&landmarks, &camera);
                // More when the learned face matches poorly; less from the side, where the network underrates turns.
                let frontal = (-seen.viewpoint().z).max(0.0).powi(6);
                (seen, frontal * (1.1 + 3.0 * (0.9 - track.usual[LASTING]).max(0.0)))
            }
            Finding::Covered(landmarks) => (track.pose_from(&landmarks, &camera), 10.0),
            Finding::Unseen => return Verdict::Held,
            Finding::Lost => return Verdict::Lost,
            Finding::Elsewhere(landmarks) => return Verdict::Elsewhere(landmarks),
        };
        track.motion.tug(&twist::between(&pose, &seen), weight);
        Verdict::Held
    }
}
