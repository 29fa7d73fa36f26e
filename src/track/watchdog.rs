//! Checks the tracked face against the landmark network: now and then on another thread, and at once in doubt.

use std::thread::JoinHandle;

use glam::DVec3;

use super::cell::LASTING;
use super::follower::{Fit, Follower};
use super::motion;
use super::tune::tune;
use super::{Shot, TrackError};
use crate::register::{FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError};
use crate::{Camera, Pose};

/// Frames from starting a routine check to using it. It is fixed, so results do not depend on the machine.
const LATENCY: u32 = 3;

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
    ) -> Result<Verdict, TrackError> {
        let [lasting, recent] = fit.agreement;
        // The better the learned face matches, the further it may differ from the network.
        let allowed = tune!(APART, 0.04) + tune!(APART_TRUST, 0.15) * lasting.max(0.0);
        let mut doubtful = lasting.max(recent) < tune!(DOUBT, 0.45) || fit.jolted;
        self.waited += 1;
        self.unconfirmed += 1;
        if self.waited >= LATENCY
            && let Some(Check { landmarks, pose, camera }) = self.running.take()
        {
            let landmarks = landmarks.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            if landmarks.is_face() && apart(follower, &pose, &camera, &landmarks) < allowed {
                self.agree(follower, &pose, &camera, &landmarks);
            } else if landmarks.is_face() || lasting < tune!(KEEP, 0.4) {
                doubtful = true;
            }
        }
        let region = || Region::around(follower.pixels(&fit.pose, &shot.camera));
        if !doubtful {
            let interval = tune!(EVERY, 8.0) + tune!(EVERY_MORE, 16.0) * ((lasting - 0.7) / 0.2).clamp(0.0, 1.0);
            if f64::from(self.waited) >= interval {
                let (finder, crop) = (finder.clone(), LandmarkCrop::new(shot.picture, region()));
                let landmarks = std::thread::spawn(move || finder.landmarks_in(&crop));
                (self.running, self.waited) = (Some(Check { landmarks, pose: fit.pose, camera: shot.camera }), 0);
            }
            return Ok(Verdict::Held);
        }

        (self.running, self.waited) = (None, 0);
        let landmarks = finder.landmarks(shot.picture, region())?;
        if std::env::var("TRACE").is_ok() {
            eprintln!(
                "   check {:.2} apart {:.3} pred {:.3} jolt {} relit {:.2} like {:.2}",
                landmarks.presence,
                apart(follower, &fit.pose, &shot.camera, &landmarks),
                apart(follower, &follower.trajectory.predicted(), &shot.camera, &landmarks),
                fit.jolted,
                fit.relit,
                fit.likeness
            );
        }
        if !landmarks.is_face() {
            // The network misses faces in profile, in the dark and behind cover, which still match in part.
            let least = if fit.flows_on() { 0.1 } else { tune!(LOST, 0.25) };
            let faded = lasting.max(recent) < least
                || self.unconfirmed > tune!(STRIKES, 60.0) as u32
                || follower.occlusion > 0.9;
            return Ok(if lasting < tune!(KEEP, 0.4) && faded { Verdict::Lost } else { Verdict::Held });
        }
        // A lamp that is switched leaves the face where it was; a cut to someone else seldom does.
        let stayed =
            || apart(follower, &follower.trajectory.predicted(), &shot.camera, &landmarks) < tune!(STAYED, 0.05);
        let cut =
            fit.jolted && !fit.flows_on() && lasting < super::roster::same_person() && !(fit.relit > 0.5 && stayed());
        if !cut && apart(follower, &fit.pose, &shot.camera, &landmarks) < allowed {
            self.agree(follower, &fit.pose, &shot.camera, &landmarks);
            return Ok(Verdict::Held);
        }
        // The network is easily misled by cover, and a face learned afresh would have the cover for skin.
        if fit.flows_on() && follower.occlusion > 0.2 && self.unconfirmed < 40 {
            follower.trajectory.tug(&motion::between(&fit.pose, &follower.pose_from(&landmarks, &shot.camera)), 10.0);
            return Ok(Verdict::Held);
        }
        Ok(finder.settle(shot.picture, landmarks.region())?.map_or(Verdict::Held, Verdict::Elsewhere))
    }

    /// Lets the landmarks tug at the pose: more when they are far off or the learned face matches poorly, and
    /// less from the side, where the network underrates the turn.
    fn agree(&mut self, follower: &mut Follower, pose: &Pose, camera: &Camera, landmarks: &Landmarks) {
        self.unconfirmed = 0;
        let seen = follower.pose_from(landmarks, camera);
        let offset = motion::between(pose, &seen);
        let degrees = offset.rows(3, 3).norm().to_degrees();
        let frontal = (-seen.head_from_camera(DVec3::ZERO).normalize().z).max(0.0).powf(tune!(TUG_FRONT, 6.0));
        let far_off = 1.0 + (degrees.min(15.0) / tune!(TUG_BIG, 14.0)).powi(2);
        let unsure = 1.0 + tune!(TUG_DOUBT, 3.0) * (0.9 - follower.usual[LASTING]).max(0.0);
        follower.trajectory.tug(&offset, frontal * far_off * unsure);
    }
}
