//! Lets another program, such as Python, run a command in its own process and stand in for the terminal.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use indicatif::WeakProgressBar;

use crate::gpu::{Gpu, GpuError};
use crate::video::Frame;

/// What a command gets from, and gives to, the program that runs it.
pub trait Host: Send + Sync {
    /// Takes a line of standard output.
    fn print(&self, line: String);
    /// Takes a note, or an error that does not end the command.
    fn tell(&self, message: String);
    /// Takes a line that says what was done.
    fn summarise(&self, line: String);
    /// Takes a progress bar, which is not drawn.
    fn watch(&self, bar: WeakProgressBar);
    /// Where an input's rows go, as JSON Lines, each in one write.
    fn rows(&self, input: &Path) -> Box<dyn Write + Send>;
    /// Takes a frame, after its rows.
    fn frame(&self, frame: Frame);
    /// Stops the command as Ctrl-C does.
    fn interrupt(&self);
    /// Whether that has happened.
    fn is_interrupted(&self) -> bool;
    /// Gives the device that `open` would, which the host may keep for later commands.
    fn device(&self, choice: DeviceChoice) -> Result<Gpu, GpuError>;
}

/// Which device a command computes on.
#[derive(Clone, PartialEq, Eq)]
pub struct DeviceChoice {
    pub(super) adapter: Option<String>,
    pub(super) is_for_one_stream: bool,
}

impl DeviceChoice {
    /// Opens it.
    pub fn open(&self) -> Result<Gpu, GpuError> {
        (if self.is_for_one_stream { Gpu::for_one_stream } else { Gpu::new })(self.adapter.as_deref())
    }
}

thread_local! {
    static HOST: RefCell<Option<Arc<dyn Host>>> = const { RefCell::new(None) };
}

/// Gives this thread a host for the rest of its life.
pub fn install(host: Arc<dyn Host>) {
    HOST.set(Some(host));
}

pub(super) fn current() -> Option<Arc<dyn Host>> {
    HOST.with_borrow(Clone::clone)
}

/// The `work` of a new thread, with this thread's host.
pub(super) fn inherit<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let host = current();
    move || {
        HOST.set(host);
        work()
    }
}

/// Ends a command that Ctrl-C would simply kill, with an unwinding that prints nothing.
pub(super) fn unwind_if_interrupted() {
    if current().is_some_and(|host| host.is_interrupted()) {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}

/// Progress that any thread can add frames to. Doing so tells whether this thread's host wants it to go on.
pub fn counter(label: &'static str, frames: usize) -> impl Fn(u64) -> bool + Send {
    let (bar, host) = (super::progress::frames(label, Some(frames as u64)), current());
    move |frames| {
        bar.inc(frames);
        host.as_ref().is_none_or(|host| !host.is_interrupted())
    }
}
