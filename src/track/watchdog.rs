//! Checks the tracked face against the landmark network: now and then on another thread, and at once in doubt.

use std::thread::JoinHandle;

use glam::FloatExt;

use super::Shot;
use super::align::Fit;
use super::cell::LASTING;
use super::follower::Follower;
use super::motion;
use super::roster::SAME_PERSON;
use crate::register::{FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError};
use crate::{Camera, Pose};

/// Frames from starting a routine check to using it. It is fixed, so results do not depend on the machine.
const LATENCY: u32 = 3;
/// Frames between routine checks, when the learned face matches poorly and when it matches well.
const INTERVAL: [f64; 2] = [8.0, 24.0];
/// Frames for which a poorly matching face is held without the network's consent.
const PATIENCE: u32 = 60;
/// The agreement below which a fit is checked at once, above which it is a face whatever the network says, and
/// below which it is none.
const DOUBTFUL: f64 = 0.45;
const SURE: f64 = 0.4;
pub(super) const GONE: f64 = 0.25;

pub(super) enum Verdict {
    Held,
    Lost,
    /// There is a face, but not where the fit says.
    Elsewhere(Landmarks),
}

struct Check {
    landmarks: JoinHandle<Result<Landmarks, RegisterError>>,
    /// The tracked pose, and the camera, in the frame that is being checked.
    pose: Pose,
    camera: Camera,
}

#[derive(Default)]
pub(super) struct Watchdog {
    running: Option<Check>,
    /// Frames since the last check began.
    waited: u32,
    /// Frames since the network last agreed.
    unconfirmed: u32,
}

/// The mean distance from the mesh's vertices to the landmarks, as a share of the face's size.
fn apart(follower: &Follower, pose: &Pose, camera: &Camera, landmarks: &Landmarks) -> f64 {
    let distances = follower.pixels(pose, camera).zip(landmarks.pixels()).map(|(a, b)| a.distance(b));
    distances.sum::<f64>() / landmarks.points.len() as f64 / landmarks.bounds().size.max_element()
}

impl Watchdog {
    pub fn judge(
        &mut self,
        finder: &FaceFinder,
        follower: &mut Follower,
        fit: &Fit,
        shot: &Shot,
    ) -> Result<Verdict, RegisterError> {
        let [lasting, recent] = fit.agreement;
        self.waited += 1;
        self.unconfirmed += 1;
        let objected = self.routine_check_objects(follower, lasting)?;
        let region = || Region::around(follower.pixels(&fit.pose, &shot.camera));
        if objected || fit.jolted || lasting.max(recent) < DOUBTFUL {
            (self.running, self.waited) = (None, 0);
            let landmarks = finder.landmarks(shot.picture, region())?;
            return self.settle_doubt(finder, follower, fit, shot, &landmarks);
        }
        if f64::from(self.waited) >= INTERVAL[0].lerp(INTERVAL[1], ((lasting - 0.7) / 0.2).clamp(0.0, 1.0)) {
            let (finder, crop) = (finder.clone(), LandmarkCrop::new(shot.picture, region()));
            let landmarks = std::thread::spawn(move || finder.landmarks_in(&crop));
            (self.running, self.waited) = (Some(Check { landmarks, pose: fit.pose, camera: shot.camera }), 0);
        }
        Ok(Verdict::Held)
    }

    fn routine_check_objects(&mut self, follower: &mut Follower, lasting: f64) -> Result<bool, RegisterError> {
        let Some(Check { landmarks, pose, camera }) = self.running.take_if(|_| self.waited >= LATENCY) else {
            return Ok(false);
        };
        let landmarks = landmarks.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(if landmarks.is_face() {
            !self.agree(follower, lasting, &pose, &camera, &landmarks)
        } else {
            lasting < SURE
        })
    }

    fn settle_doubt(
        &mut self,
        finder: &FaceFinder,
        follower: &mut Follower,
        fit: &Fit,
        shot: &Shot,
        landmarks: &Landmarks,
    ) -> Result<Verdict, RegisterError> {
        let ([lasting, recent], camera) = (fit.agreement, &shot.camera);
        if !landmarks.is_face() {
            // The network misses faces in profile, in the dark and behind cover, which still match in part.
            let least = if fit.flows_on { 0.1 } else { GONE };
            let faded = lasting.max(recent) < least || self.unconfirmed > PATIENCE || follower.occlusion > 0.9;
            return Ok(if lasting < SURE && faded { Verdict::Lost } else { Verdict::Held });
        }
        // A lamp that is switched leaves the face where it was; a cut to someone else seldom does.
        let stayed = apart(follower, &follower.trajectory.predicted(), camera, landmarks) < 0.05;
        let cut = fit.jolted && !fit.flows_on && lasting < SAME_PERSON && !(fit.lamp_switched && stayed);
        if !cut && self.agree(follower, lasting, &fit.pose, camera, landmarks) {
            return Ok(Verdict::Held);
        }
        // The network is easily misled by cover, and a face learned afresh would have the cover for skin.
        if fit.flows_on && follower.occlusion > 0.2 && self.unconfirmed < PATIENCE {
            follower.trajectory.tug(&motion::between(&fit.pose, &follower.pose_from(landmarks, camera)), 10.0);
            return Ok(Verdict::Held);
        }
        let mut region = landmarks.region();
        if !(fit.flows_on || stayed) {
            // From a region that a cut has left wrong, the network can settle on a false face.
            let around = finder.detect_in(shot.picture, Region { side: 2.0 * region.side, ..region })?;
            let Some(detection) = around.first() else { return Ok(Verdict::Lost) };
            region = detection.region;
        }
        Ok(finder.settle(shot.picture, region)?.map_or(Verdict::Held, Verdict::Elsewhere))
    }

    /// Whether the landmarks are near the tracked face. If so they tug at it: more when the learned face matches
    /// poorly, and less from the side, where the network underrates the turn.
    fn agree(
        &mut self,
        follower: &mut Follower,
        lasting: f64,
        pose: &Pose,
        camera: &Camera,
        landmarks: &Landmarks,
    ) -> bool {
        // The better the learned face matches, the further it may differ from the network.
        let near = apart(follower, pose, camera, landmarks) < 0.04 + 0.15 * lasting.max(0.0);
        if near {
            self.unconfirmed = 0;
            let seen = follower.pose_from(landmarks, camera);
            let frontal = (-seen.viewpoint().z).max(0.0).powi(6);
            let unsure = 1.1 + 3.0 * (0.9 - follower.usual[LASTING]).max(0.0);
            follower.trajectory.tug(&motion::between(pose, &seen), frontal * unsure);
        }
        near
    }
}
