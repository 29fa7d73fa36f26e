//! Work that is done on another thread while tracking goes on.

/// When the result of an [`Errand`] is used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    /// After a fixed number of frames, waiting for it if need be, so that results do not depend on the machine.
    Repeatable,
    /// In the first frame from then on in which it is ready.
    Live,
}

pub(super) struct Errand<T> {
    task: blocking::Task<T>,
    frames_left: u32,
}

impl<T: Send + 'static> Errand<T> {
    /// The result is due `latency` frames from now.
    pub fn start(latency: u32, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self { task: blocking::unblock(work), frames_left: latency }
    }

    /// Counts one frame, and takes the result out of `slot` if its time has come.
    pub fn poll(slot: &mut Option<Self>, timing: Timing) -> Option<T> {
        let due = slot.take_if(|errand| {
            errand.frames_left = errand.frames_left.saturating_sub(1);
            errand.frames_left == 0 && (timing == Timing::Repeatable || errand.task.is_finished())
        });
        due.map(|errand| pollster::block_on(errand.task))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeatable_result_comes_after_its_latency() {
        let mut slot = Some(Errand::start(3, || 7));
        assert_eq!([(); 4].map(|()| Errand::poll(&mut slot, Timing::Repeatable)), [None, None, Some(7), None]);
    }

    #[test]
    fn a_live_result_is_never_waited_for() {
        let (release, held) = std::sync::mpsc::channel();
        let mut slot = Some(Errand::start(1, move || held.recv().unwrap()));
        assert!((0..100).all(|_| Errand::poll(&mut slot, Timing::Live).is_none()));
        release.send(7).unwrap();
        assert_eq!(std::iter::repeat_with(|| Errand::poll(&mut slot, Timing::Live)).flatten().next(), Some(7));
    }
}
