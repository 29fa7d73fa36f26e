//! Interrupts FFmpeg when a stream is silent. Some protocols, such as RTP, heed no option for that.

use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ffmpeg_next::format::context::Input;
use ffmpeg_next::util::interrupt;
use ffmpeg_next::{Dictionary, Error, error, ffi};

use super::container::SILENCE;

/// For steps that may outlast [`SILENCE`] on a sound stream: probing it, and waiting for a playlist's next segment.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub(super) struct Deadline(Arc<Mutex<Option<Instant>>>);

impl Deadline {
    /// Opens a stream that this deadline can interrupt.
    pub fn open(&self, url: &CStr, options: Dictionary) -> Result<Input, Error> {
        let status = |code| if code < 0 { Err(Error::from(code)) } else { Ok(()) };
        let deadline = self.clone();
        let interrupt = interrupt::new(Box::new(move || deadline.has_passed()));
        // SAFETY: FFmpeg frees the context if opening fails. Otherwise `Input` owns it and the interrupt.
        unsafe {
            let mut context = ffi::avformat_alloc_context();
            context.as_mut().ok_or(Error::Other { errno: error::ENOMEM })?.interrupt_callback = interrupt.interrupt;
            let mut options = options.disown();
            let open = || status(ffi::avformat_open_input(&mut context, url.as_ptr(), ptr::null_mut(), &mut options));
            let opened = self.within(SILENCE, open);
            drop(Dictionary::own(options));
            opened?;
            let input = Input::wrap_with_interrupt(context, interrupt.guard);
            self.within(LONG_WAIT, || status(ffi::avformat_find_stream_info(context, ptr::null_mut()))).map(|()| input)
        }
    }

    /// A deadline that has passed stays, since a demuxer hands out what it holds before it reports the failure.
    pub fn within(&self, patience: Duration, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.instant().get_or_insert_with(|| Instant::now() + patience);
        let result = work();
        if self.has_passed() {
            return result.map_err(|_| Error::Other { errno: error::ETIMEDOUT });
        }
        *self.instant() = None;
        result
    }

    fn has_passed(&self) -> bool {
        self.instant().is_some_and(|deadline| Instant::now() > deadline)
    }

    fn instant(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
