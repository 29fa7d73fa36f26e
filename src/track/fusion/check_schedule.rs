//! Runs the landmark network on a followed face, beside its alignment: as often as the mesh may have slipped.
//!
//! The network takes longer than an easy alignment. So while the mesh slips slowly, a check is collected in the next
//! frame, and its landmarks are moved as the mesh has moved since.

use blocking::Task;
use glam::DVec3;

use crate::register::{Landmarks, Region, RegisterError};
use crate::track::Parameters;
use crate::track::detection::detector::Detector;
use crate::track::frame::CameraFrame;

pub struct LandmarkCheck {
    pub landmarks: Landmarks,
    pub is_mirrored: bool,
}

type Run = Task<Result<Landmarks, RegisterError>>;

/// A run that is collected a frame late.
struct Deferred {
    run: Run,
    is_mirrored: bool,
    /// The aligned mesh in its own frame, in the units of landmarks.
    mesh: Vec<DVec3>,
}

#[derive(Default)]
pub struct CheckSchedule {
    /// This frame's run, and where it looks.
    run: Option<(Region, Run)>,
    /// Deferred in this frame, and in the one before.
    deferred: Option<Deferred>,
    due: Option<Deferred>,
    /// A check is due at 1.
    need: f64,
    may_defer: bool,
    /// Every second check is of the mirror image, so that the network's bias to one side cancels.
    is_mirrored: bool,
}

impl CheckSchedule {
    /// Notes that the mesh's error has gained `variance` square degrees in `seconds`.
    pub fn accrue(&mut self, variance: f64, seconds: f64, p: &Parameters) {
        self.need += variance / p.unchecked_variance + seconds / p.longest_check_interval;
        self.may_defer = variance < p.deferred_variance;
    }

    /// Makes a check due in the next frame.
    pub fn hasten(&mut self) {
        self.need = 1.0;
    }

    /// The same, unless that frame gets one anyway.
    pub fn request(&mut self) {
        if self.deferred.is_none() {
            self.hasten();
        }
    }

    /// Notes that the mesh has been laid anew, so that its next move is not the face's.
    pub fn drop_deferred(&mut self) {
        self.deferred = None;
    }

    /// Starts a check, if one is due, where the face is expected.
    pub fn start(&mut self, detector: &dyn Detector, frame: &CameraFrame, expected: impl FnOnce() -> Region) {
        self.due = self.deferred.take();
        self.run = (self.need >= 1.0).then(|| {
            let region = expected();
            (region, blocking::unblock(detector.landmark_job(frame.picture, region, !self.is_mirrored)))
        });
    }

    /// The check for this frame, if one is due or `is_urgent`. It is run again if the face is not where it was expected.
    /// `mesh` gives the aligned vertices in the units of landmarks.
    pub fn finish(
        &mut self,
        detector: &dyn Detector,
        frame: &CameraFrame,
        found: impl FnOnce() -> Region,
        mesh: impl Fn() -> Vec<DVec3>,
        is_urgent: bool,
    ) -> Result<Option<LandmarkCheck>, RegisterError> {
        if self.run.is_some() || is_urgent {
            (self.need, self.is_mirrored) = (0.0, !self.is_mirrored);
            let (region, is_mirrored) = (found(), self.is_mirrored);
            let landmarks = match self.run.take().filter(|(expected, _)| expected.serves_for(&region)) {
                Some((_, run)) if self.may_defer && !is_urgent => {
                    self.deferred = Some(Deferred { run, is_mirrored, mesh: mesh() });
                    None
                }
                Some((_, run)) => Some(pollster::block_on(run)?),
                None => Some(detector.landmark_job(frame.picture, region, is_mirrored)()?),
            };
            if let Some(landmarks) = landmarks {
                return Ok(Some(LandmarkCheck { landmarks, is_mirrored }));
            }
        }
        let Some(Deferred { run, is_mirrored, mesh: before }) = self.due.take() else { return Ok(None) };
        let mut landmarks = pollster::block_on(run)?;
        landmarks.points.iter_mut().zip(mesh()).zip(before).for_each(|((point, now), before)| *point += now - before);
        Ok(Some(LandmarkCheck { landmarks, is_mirrored }))
    }
}
