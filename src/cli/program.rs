//! The command line as a whole process: the binary, or the script that Python's package installs.

use std::ffi::OsString;
use std::sync::OnceLock;

use clap::Parser;

use super::{Command, UsageError, tell_error};

/// The words that started this process, and the arguments that followed them.
static STARTED_BY: OnceLock<(Vec<OsString>, Vec<OsString>)> = OnceLock::new();

/// Runs the command in `arguments`. The status is 0 if it ran, 1 if it failed and 2 for wrong usage.
/// `launcher` starts this program again: the binary's path, or an interpreter and a script.
pub fn main(launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    // A file that reaches the limit of `ulimit -f` is then an error of that output, and not the end of the program.
    // SAFETY: no handler is installed.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    // wgpu panics at a lost device. The library turns that into an error, which is reported in its turn.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.payload_as_str().is_some_and(|message| message.starts_with("Error in Device::poll")) {
            report(panic);
        }
    }));
    let (_, arguments) = STARTED_BY.get_or_init(|| (launcher, arguments));
    let Err(error) = Command::parse_from([&"ninelight".into()].into_iter().chain(arguments)).run() else { return 0 };
    tell_error(&error);
    if error.is::<UsageError>() { 2 } else { 1 }
}

/// This program, to be started again with the same arguments.
pub(super) fn this_program() -> std::process::Command {
    let (launcher, arguments) = STARTED_BY.get().expect("only a whole program starts itself");
    let mut command = std::process::Command::new(&launcher[0]);
    command.args(&launcher[1..]).args(arguments);
    command
}
