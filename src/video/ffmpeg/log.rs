//! Keeps FFmpeg's log off standard error, and listens to it: some demuxers report damage nowhere else.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::Once;

use ffmpeg_next::ffi;
use ffmpeg_next::format::context::Input;

thread_local! {
    /// The address of the demuxer being listened to on this thread, and whether it has logged an error.
    static WATCHED: Cell<(usize, bool)> = const { Cell::new((0, false)) };
}

/// Readies FFmpeg for use. Only the first call does anything.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        ffmpeg_next::init().expect("it only fills a table of messages");
        // SAFETY: `listen` follows no pointer and may run on any thread.
        unsafe { ffi::av_log_set_callback(Some(listen)) };
    });
}

/// Runs `read`, and tells whether the demuxer logged an error meanwhile.
pub fn watching<T>(input: &mut Input, read: impl FnOnce(&mut Input) -> T) -> (T, bool) {
    // SAFETY: the pointer is only compared.
    WATCHED.set((unsafe { input.as_ptr() }.addr(), false));
    let result = read(input);
    (result, WATCHED.take().1)
}

/// Generic because the type of a `va_list` differs between platforms.
extern "C" fn listen<Arguments>(speaker: *mut c_void, level: c_int, _: *const c_char, _: Arguments) {
    if level <= ffi::AV_LOG_ERROR && WATCHED.get().0 == speaker.addr() {
        WATCHED.set((speaker.addr(), true));
    }
}
