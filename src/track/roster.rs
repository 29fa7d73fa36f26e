//! The faces that have been learned and are not in view.

use super::Shot;
use super::cell::LASTING;
use super::follower::Follower;
use crate::Pose;
use crate::gpu::GpuError;

/// How many are remembered. The one that has been away longest is forgotten first.
const CAPACITY: usize = 8;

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
        if self.absent.len() == CAPACITY {
            self.absent.remove(0);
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

    /// The face that best matches the frame from about the pose that `place` gives for it, if any agrees with
    /// it by more than `least`. `place` may pass a face over.
    pub fn recall(
        &mut self,
        shot: &Shot,
        mut least: f64,
        place: impl Fn(&Follower) -> Option<Pose>,
    ) -> Result<Option<Follower>, GpuError> {
        let mut best = None;
        for (index, follower) in self.absent.iter_mut().enumerate().rev() {
            let Some(pose) = place(follower) else { continue };
            follower.resume(pose);
            let fit = follower.align(shot)?;
            if fit.agreement[LASTING] > least {
                least = fit.agreement[LASTING];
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
