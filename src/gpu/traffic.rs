//! Running totals of the work and the bytes that cross between the CPU and the device.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Gpu;

/// What a device has been asked to do since it was opened. Subtract two readings for the work between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Runs of a compute shader.
    pub dispatches: u64,
    /// Submissions whose result the CPU waits for and reads.
    pub round_trips: u64,
    /// Bytes written to the device.
    pub bytes_up: u64,
    /// Bytes read back from it.
    pub bytes_down: u64,
}

impl std::ops::Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            dispatches: self.dispatches.saturating_sub(earlier.dispatches),
            round_trips: self.round_trips.saturating_sub(earlier.round_trips),
            bytes_up: self.bytes_up.saturating_sub(earlier.bytes_up),
            bytes_down: self.bytes_down.saturating_sub(earlier.bytes_down),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

/// The fields of [`Traffic`], shared by the clones of a [`Gpu`].
#[derive(Debug, Default)]
pub(super) struct Counters {
    pub dispatches: Counter,
    pub round_trips: Counter,
    pub bytes_up: Counter,
    pub bytes_down: Counter,
}

impl Gpu {
    /// The totals so far, over this handle and all its clones.
    pub fn traffic(&self) -> Traffic {
        let Counters { dispatches, round_trips, bytes_up, bytes_down } = &*self.counters;
        let [dispatches, round_trips, bytes_up, bytes_down] =
            [dispatches, round_trips, bytes_up, bytes_down].map(|counter| counter.0.load(Relaxed));
        Traffic { dispatches, round_trips, bytes_up, bytes_down }
    }
}
