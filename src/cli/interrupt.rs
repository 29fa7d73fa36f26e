//! Ctrl-C, or a signal to terminate, as a request to stop after the current frame.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::host;

/// Some programs send the signal to a process and again to its group. Signals this close together are one request.
const SAME_REQUEST: Duration = Duration::from_secs(1);
/// What shells report for a program ended by Ctrl-C.
const KILLED: i32 = 130;

static REQUESTED_AT: OnceLock<Instant> = OnceLock::new();

/// From now on Ctrl-C only sets [`requested`]. A second one ends the program at once.
pub fn catch() -> Result<()> {
    if host::current().is_some() {
        return Ok(());
    }
    let handler = || {
        if REQUESTED_AT.get_or_init(Instant::now).elapsed() > SAME_REQUEST {
            std::process::exit(KILLED);
        }
    };
    ctrlc::set_handler(handler).context("cannot catch Ctrl-C")
}

/// Stops as the first Ctrl-C does.
pub fn request() {
    match host::current() {
        Some(host) => host.interrupt(),
        None => _ = REQUESTED_AT.get_or_init(Instant::now),
    }
}

pub fn requested() -> bool {
    host::current().map_or(REQUESTED_AT.get().is_some(), |host| host.is_interrupted())
}
