//! Runs the landmark network on a followed face, beside its alignment: as often as the mesh may have slipped.

use blocking::Task;

use crate::register::{Landmarks, Region, RegisterError};
use crate::track::Parameters;
use crate::track::detection::detector::Detector;
use crate::track::frame::CameraFrame;

pub struct LandmarkCheck {
    pub landmarks: Landmarks,
    pub is_mirrored: bool,
}

#[derive(Default)]
pub struct CheckSchedule {
    /// This frame's run, and where it looks.
    task: Option<(Region, Task<Result<Landmarks, RegisterError>>)>,
    /// A check is due at 1.
    need: f64,
    /// Every second check is of the mirror image, so that the network's bias to one side cancels.
    is_mirrored: bool,
}

impl CheckSchedule {
    /// Notes that the mesh's error has gained `variance` square degrees in `seconds`.
    pub fn accrue(&mut self, variance: f64, seconds: f64, p: &Parameters) {
        self.need += variance / p.unchecked_variance + seconds / p.longest_check_interval;
    }

    /// Makes a check due in the next frame.
    pub fn hasten(&mut self) {
        self.need = 1.0;
    }

    /// Starts a check, if one is due, where the face is expected.
    pub fn start(&mut self, detector: &dyn Detector, frame: &CameraFrame, expected: impl FnOnce() -> Region) {
        self.task = (self.need >= 1.0).then(|| {
            let region = expected();
            (region, blocking::unblock(detector.landmark_job(frame.picture, region, !self.is_mirrored)))
        });
    }

    /// This frame's check, if one was started or `is_urgent`. It is run again if the face is not where it was expected.
    pub fn finish(
        &mut self,
        detector: &dyn Detector,
        frame: &CameraFrame,
        found: impl FnOnce() -> Region,
        is_urgent: bool,
    ) -> Result<Option<LandmarkCheck>, RegisterError> {
        if self.task.is_none() && !is_urgent {
            return Ok(None);
        }
        (self.need, self.is_mirrored) = (0.0, !self.is_mirrored);
        let region = found();
        let landmarks = match self.task.take().filter(|(expected, _)| expected.serves_for(&region)) {
            Some((_, task)) => pollster::block_on(task)?,
            None => detector.landmark_job(frame.picture, region, self.is_mirrored)()?,
        };
        Ok(Some(LandmarkCheck { landmarks, is_mirrored: self.is_mirrored }))
    }
}
