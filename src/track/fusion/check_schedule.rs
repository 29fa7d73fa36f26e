//! Runs the landmark network on a followed face: seldom while the alignment is sure, and at once after a jolt.

use crate::register::{Landmarks, Region, RegisterError};
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::detection::detector::Detector;
use crate::track::frame::CameraFrame;
use crate::{Camera, Pose};

/// The most frames from starting a check to using it. A file's frames can go by faster than the network runs.
const LONGEST_LATENCY: f64 = 8.0;

/// The mesh in a frame that is checked.
#[derive(Clone, Copy)]
pub struct Checked {
    pub pose: Pose,
    pub camera: Camera,
    /// Set if the face may have been swapped for another in this frame.
    pub jump: Option<Jump>,
}

#[derive(Clone, Copy)]
pub struct Jump {
    /// Where the face was expected, if a lamp was switched: that explains the jump of a face that has stayed there.
    pub relit_at: Option<Pose>,
}

pub struct LandmarkCheck {
    pub landmarks: Landmarks,
    pub is_mirrored: bool,
    pub of: Checked,
}

#[derive(Default)]
pub struct CheckSchedule {
    task: Option<BackgroundTask<Result<LandmarkCheck, RegisterError>>>,
    /// Seconds since the last check began.
    waited: f64,
    /// Every second check is of the mirror image, so that the network's bias to one side cancels.
    is_mirrored: bool,
    /// Whether the check under way is of a jump.
    pub is_checking_jump: bool,
}

impl CheckSchedule {
    /// Lets a frame pass, starts a check of `region` if `interval` seconds have, and gives the one that is due. With an
    /// interval of 0 that is this frame's own, unless the input is live.
    pub fn advance(
        &mut self,
        detector: &dyn Detector,
        frame: &CameraFrame,
        checked: Checked,
        region: impl FnOnce() -> Region,
        interval: f64,
        pacing: Pacing,
    ) -> Result<Option<LandmarkCheck>, RegisterError> {
        self.waited += frame.interval;
        let is_waited_for = interval == 0.0 && pacing == Pacing::Repeatable;
        if is_waited_for || (checked.jump.is_some() && !self.is_checking_jump) {
            self.task = None;
        }
        let due = BackgroundTask::poll(&mut self.task, pacing).transpose()?;
        self.is_checking_jump &= self.task.is_some();
        if self.task.is_none() && self.waited >= interval {
            (self.waited, self.is_mirrored) = (0.0, !self.is_mirrored);
            let job = detector.landmark_job(frame.picture, region(), self.is_mirrored);
            let is_mirrored = self.is_mirrored;
            let check = move || Ok(LandmarkCheck { landmarks: job()?, is_mirrored, of: checked });
            if is_waited_for {
                return check().map(Some);
            }
            let latency = (interval / frame.interval / 3.0).ceil().clamp(1.0, LONGEST_LATENCY) as u32;
            self.task = Some(BackgroundTask::start(latency, check));
            self.is_checking_jump = checked.jump.is_some();
        }
        Ok(due)
    }

    /// Drops the check under way, whose mesh has been moved.
    pub fn cancel(&mut self) {
        (self.task, self.is_checking_jump) = (None, false);
    }
}
