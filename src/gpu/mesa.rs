//! Settings that Mesa takes only from the environment, when adapters are listed.

use std::ffi::CStr;

/// Mesa looks for a Wayland display, and prints a false error where this is unset, as on servers.
const NO_DISPLAY: &CStr = c"XDG_RUNTIME_DIR=/nonexistent";
/// The software adapter runs shaders on its queue's thread.
const NO_WORKERS: &CStr = c"LP_NUM_THREADS=0";

/// One stream's dispatches are so short that, on a few cores, waking Mesa's worker threads costs more than they save.
/// The decoder and the solver need those cores too.
pub(super) fn workers_slow_one_stream() -> bool {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cfg!(target_os = "linux") && cores <= 4 && std::env::var_os("LP_NUM_THREADS").is_none()
}

/// Runs `list` with those settings, where the user has none of their own.
pub(super) fn configured<T>(without_workers: bool, list: impl FnOnce() -> T) -> T {
    with_defaults(if without_workers { &[NO_DISPLAY, NO_WORKERS] } else { &[NO_DISPLAY] }, list)
}

/// `setenv` may free the table that another thread is reading, so a library must not call it. This puts a longer copy
/// in the table's place for a while, and frees neither. `getenv` takes the first entry of a name.
#[cfg(target_os = "linux")]
fn with_defaults<T>(entries: &[&'static CStr], work: impl FnOnce() -> T) -> T {
    use std::ffi::c_char;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
    use std::sync::{Mutex, PoisonError};

    unsafe extern "C" {
        safe static environ: AtomicPtr<*const c_char>;
    }
    static IN_USE: Mutex<()> = Mutex::new(());

    let _alone = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    let original = environ.load(SeqCst);
    // SAFETY: the table is null, or ends with a null pointer.
    let entry = |index| Some(unsafe { *original.add(index).as_ref()? }).filter(|entry| !entry.is_null());
    let added = entries.iter().map(|entry| entry.as_ptr()).chain([std::ptr::null()]);
    let longer = Vec::from_iter((0..).map_while(entry).chain(added)).leak().as_mut_ptr();
    environ.store(longer, SeqCst);
    let result = work();
    // If a variable was added meanwhile, the table that has it stays.
    _ = environ.compare_exchange(longer, original, SeqCst, SeqCst);
    result
}

#[cfg(not(target_os = "linux"))]
fn with_defaults<T>(_: &[&'static CStr], work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::env::var;

    use super::*;

    #[test]
    fn a_default_yields_to_the_user_and_is_gone_afterwards() {
        let (path, read) = (var("PATH").unwrap(), || (var("NINELIGHT_DEFAULT").ok(), var("PATH").unwrap()));
        assert_eq!(with_defaults(&[c"NINELIGHT_DEFAULT=1", c"PATH=/"], read), (Some("1".into()), path.clone()));
        assert_eq!(read(), (None, path));
    }
}
