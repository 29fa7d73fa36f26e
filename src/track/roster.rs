//! The faces that have been learned and are not in view.

use super::Shot;
use super::cell::LASTING;
use super::follower::Follower;
use super::tune::tune;
use crate::Pose;
use crate::gpu::GpuError;

/// How many are remembered. The one that has been away longest is forgotten first.
const CAPACITY: usize = 8;

/// The agreement with a learned face from which a frame shows the same person.
pub(super) fn same_person() -> f64 {
    tune!(SAME, 0.55)
}

#[derive(Default)]
pub(super) struct Roster {
    /// The latest last.
    pub absent: Vec<Follower>,
    people: u32,
}

impl Roster {
    pub fn remember(&mut self, follower: Follower) {
        if self.absent.len() == CAPACITY {
            self.absent.remove(0);
        }
        self.absent.push(follower);
    }

    pub fn new_id(&mut self) -> u32 {
        self.people += 1;
        self.people - 1
    }

    /// The face that best matches the frame from about the pose that `place` gives for it, if any is the same
    /// person. `place` may pass a face over.
    pub fn recall(
        &mut self,
        shot: &Shot,
        place: impl Fn(&Follower) -> Option<Pose>,
    ) -> Result<Option<Follower>, GpuError> {
        let mut best = None;
        let mut least = same_person();
        for (index, follower) in self.absent.iter_mut().enumerate().rev() {
            let Some(pose) = place(follower) else { continue };
            follower.resume(pose);
            let fit = follower.align(shot)?;
            if std::env::var("TRACE").is_ok() {
                eprintln!("   take up {} {:.2}", follower.id, fit.agreement[0]);
            }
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
