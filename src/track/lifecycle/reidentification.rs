//! The faces that have been learned and are not in view.

use crate::gpu::GpuError;
use crate::track::face_track::FaceTrack;
use crate::track::frame::CameraFrame;
use crate::track::linearise::cell::LASTING;
use crate::{Pose, Rect};

/// How many people are remembered, and how many bystanders. The one that has been away longest is forgotten first.
const PEOPLE: usize = 8;
const BYSTANDERS: usize = 2;

/// The zncc with a learned face from which a frame shows the same person. It is strict, because a second
/// number for one person does less harm than one number for two.
pub const SAME_PERSON: f64 = 0.78;

#[derive(Default)]
pub struct Roster {
    /// The latest last.
    absent: Vec<FaceTrack>,
    people: u32,
}

impl Roster {
    pub fn remember(&mut self, track: FaceTrack) {
        let is_alike = |known: &FaceTrack| known.is_bystander() == track.is_bystander();
        let room = if track.is_bystander() { BYSTANDERS } else { PEOPLE };
        if self.absent.iter().filter(|known| is_alike(known)).count() == room {
            self.absent.extract_if(.., |known| is_alike(known)).next();
        }
        self.absent.push(track);
    }

    pub fn settle(&mut self) {
        self.absent.iter_mut().for_each(FaceTrack::settle);
    }

    pub fn new_id(&mut self) -> u32 {
        self.people += 1;
        self.people - 1
    }

    pub fn absent(&self) -> impl Iterator<Item = &FaceTrack> {
        self.absent.iter()
    }

    /// The face that best matches the frame, among the faces with the boxes `others`. `claims` holds, for each that is
    /// [absent](Self::absent) and may be the one, the zncc that it must pass and the pose to try it from.
    pub fn recall(
        &mut self,
        frame: &CameraFrame,
        others: &[Rect],
        claims: Vec<Option<(f64, Pose)>>,
    ) -> Result<Option<FaceTrack>, GpuError> {
        let (mut best, mut highest) = (None, 0.0);
        for (index, (track, claim)) in self.absent.iter_mut().zip(claims).enumerate().rev() {
            let Some((least, pose)) = claim else { continue };
            track.resume(pose);
            track.meet(others.iter().copied(), &frame.camera);
            let fit = track.align(frame)?;
            if fit.zncc[LASTING] > least.max(highest) {
                highest = fit.zncc[LASTING];
                best = Some((index, fit));
            }
        }
        Ok(best.map(|(index, fit)| {
            let mut track = self.absent.remove(index);
            track.accept(fit);
            track
        }))
    }
}
