//! Work that is done on another thread while tracking goes on.

/// When the result of a [`BackgroundTask`] is used.
#[derive(Clone, Copy, PartialEq)]
pub enum Pacing {
    /// After a fixed number of frames, waiting for it if need be, so that results do not depend on the machine.
    Repeatable,
    /// In the first frame from then on in which it is ready.
    Live,
}

pub struct BackgroundTask<T> {
    task: blocking::Task<T>,
    frames_left: u32,
}

impl<T: Send + 'static> BackgroundTask<T> {
    /// The result is due `latency` frames from now.
    pub fn start(latency: u32, work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self { task: blocking::unblock(work), frames_left: latency }
    }

    /// Counts one frame, and takes the result out of `slot` if its time has come.
    pub fn poll(slot: &mut Option<Self>, pacing: Pacing) -> Option<T> {
        let due = slot.take_if(|task| {
            task.frames_left = task.frames_left.saturating_sub(1);
            task.frames_left == 0 && (pacing == Pacing::Repeatable || task.task.is_finished())
        });
        due.map(|task| pollster::block_on(task.task))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeatable_result_comes_after_its_latency() {
        let mut slot = Some(BackgroundTask::start(3, || 7));
        assert_eq!([(); 4].map(|()| BackgroundTask::poll(&mut slot, Pacing::Repeatable)), [None, None, Some(7), None]);
    }

    #[test]
    fn a_live_result_is_never_waited_for() {
        let (release, held) = std::sync::mpsc::channel();
        let mut slot = Some(BackgroundTask::start(1, move || held.recv().unwrap()));
        assert!((0..100).all(|_| BackgroundTask::poll(&mut slot, Pacing::Live).is_none()));
        release.send(7).unwrap();
        assert_eq!(std::iter::repeat_with(|| BackgroundTask::poll(&mut slot, Pacing::Live)).flatten().next(), Some(7));
    }
}
