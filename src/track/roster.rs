//! The faces that have been learned and are not in view.

use super::Shot;
use super::cell::LASTING;
use super::follower::Follower;
use crate::gpu::GpuError;
use crate::{Pose, Rect};

/// How many people are remembered, and how many bystanders. The one that has been away longest is forgotten first.
const PEOPLE: usize = 8;
const BYSTANDERS: usize = 2;

/// The agreement with a learned face from which a frame shows the same person. It is strict, because a second
/// number for one person does less harm than one number for two.
pub(super) const SAME_PERSON: f64 = 0.78;

#[derive(Default)]
pub(super) struct Roster {
    /// The latest last.
    absent: Vec<Follower>,
    people: u32,
}

impl Roster {
    pub fn remember(&mut self, follower: Follower) {
        let is_alike = |known: &Follower| known.is_bystander() == follower.is_bystander();
        let room = if follower.is_bystander() { BYSTANDERS } else { PEOPLE };
        if self.absent.iter().filter(|known| is_alike(known)).count() == room {
            self.absent.extract_if(.., |known| is_alike(known)).next();
        }
        self.absent.push(follower);
    }

    pub fn settle(&mut self) {
        self.absent.iter_mut().for_each(Follower::settle);
    }

    pub fn new_id(&mut self) -> u32 {
        self.people += 1;
        self.people - 1
    }

    pub fn absent(&self) -> impl Iterator<Item = &Follower> {
        self.absent.iter()
    }

    /// The face that best matches the frame, among the faces with the boxes `others`. `claims` holds, for each that is
    /// [absent](Self::absent) and may be the one, the agreement that it must pass and the pose to try it from.
    pub fn recall(
        &mut self,
        shot: &Shot,
        others: &[Rect],
        claims: Vec<Option<(f64, Pose)>>,
    ) -> Result<Option<Follower>, GpuError> {
        let (mut best, mut highest) = (None, 0.0);
        for (index, (follower, claim)) in self.absent.iter_mut().zip(claims).enumerate().rev() {
            let Some((least, pose)) = claim else { continue };
            follower.resume(pose);
            follower.meet(others.iter().copied(), &shot.camera);
            let fit = follower.align(shot)?;
            if fit.agreement[LASTING] > least.max(highest) {
                highest = fit.agreement[LASTING];
                best = Some((index, fit));
            }
        }
        Ok(best.map(|(index, fit)| {
            let mut follower = self.absent.remove(index);
            follower.accept(fit);
            follower
        }))
    }
}
