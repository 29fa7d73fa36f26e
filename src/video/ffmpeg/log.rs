//! Keeps FFmpeg's log off standard error, and records it on request: some demuxers report damage nowhere else, and
//! some camera drivers list their devices and modes nowhere else.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ffmpeg_next::ffi;
use ffmpeg_next::format::context::Input;

/// A codec's option that makes its messages, also from its own threads, too slight to be printed.
pub const QUIET: (&str, &str) = ("log_level_offset", "64");

/// Whether the messages of other threads than ours are printed, as they would be without us.
pub static IS_SHARED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
    /// The address of the demuxer that this thread is reading, and whether it has logged an error.
    static WATCHED: Cell<(usize, bool)> = const { Cell::new((0, false)) };
    static RECORDED: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Readies FFmpeg for use on this thread.
pub fn start() {
    IS_OURS.set(true);
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        ffmpeg_next::init().expect("it only fills a table of messages");
        // SAFETY: `listen` may run on any thread.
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

/// Runs `work`, and returns what FFmpeg logged on this thread meanwhile, without prefixes or debugging messages.
pub fn recording<T>(work: impl FnOnce() -> T) -> (T, String) {
    RECORDED.set(Some(String::new()));
    (work(), RECORDED.take().unwrap_or_default())
}

/// Generic because the type of a `va_list` differs between platforms.
unsafe extern "C" fn listen<VaList>(source: *mut c_void, level: c_int, format: *const c_char, arguments: VaList) {
    type FormatLine<VaList> =
        unsafe extern "C" fn(*mut c_void, c_int, *const c_char, VaList, *mut u8, c_int, *mut c_int) -> c_int;
    if IS_SHARED.load(Relaxed) && !IS_OURS.get() {
        type Print<VaList> = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, VaList);
        // SAFETY: as below.
        return unsafe {
            let print = std::mem::transmute::<*const (), Print<VaList>>(ffi::av_log_default_callback as _);
            print(source, level, format, arguments);
        };
    }
    if level <= ffi::AV_LOG_ERROR && WATCHED.get().0 == source.addr() {
        WATCHED.set((source.addr(), true));
    }
    _ = RECORDED.try_with(|recorded| {
        let Some(log) = &mut *recorded.borrow_mut() else { return };
        let (mut line, mut with_prefix) = ([0; 1024], 0);
        if level <= ffi::AV_LOG_INFO {
            // SAFETY: `VaList` is the type that this function takes, and the arguments are FFmpeg's own.
            unsafe {
                let format_line = std::mem::transmute::<*const (), FormatLine<VaList>>(ffi::av_log_format_line2 as _);
                format_line(source, level, format, arguments, line.as_mut_ptr(), line.len() as c_int, &mut with_prefix);
            }
            log.push_str(&CStr::from_bytes_until_nul(&line).unwrap_or_default().to_string_lossy());
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_a_line_are_formatted_and_joined() {
        start();
        let nobody = std::ptr::null_mut();
        // SAFETY: the arguments suit the formats.
        let ((), log) = recording(|| unsafe {
            ffi::av_log(nobody, ffi::AV_LOG_INFO, c"  vcodec=%s".as_ptr(), c"mjpeg".as_ptr());
            ffi::av_log(nobody, ffi::AV_LOG_DEBUG, c"left out".as_ptr());
            ffi::av_log(nobody, ffi::AV_LOG_ERROR, c"  %dx%d@[%f]\n".as_ptr(), 1280, 720, 29.97);
        });
        assert_eq!(log, "  vcodec=mjpeg  1280x720@[29.970000]\n");
    }
}
