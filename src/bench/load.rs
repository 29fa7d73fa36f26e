//! Tells whether other programs are competing for the processor.

use std::thread;
use std::time::{Duration, Instant};

/// Several of the scheduler's time slices.
const LENGTH: Duration = Duration::from_millis(20);
/// A longer pause between two readings of the clock was another thread's turn.
const PAUSE: Duration = Duration::from_micros(200);

/// Keeps every core busy for a moment, and gives the share of that time which went to others.
///
/// The system's own figures would not do: in a container they describe the host.
pub(super) fn busy_share() -> f64 {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let others: Vec<_> = (1..cores).map(|_| scope.spawn(lost_share)).collect();
        let own = lost_share();
        (own + others.into_iter().flat_map(|other| other.join()).sum::<f64>()) / cores as f64
    })
}

fn lost_share() -> f64 {
    let start = Instant::now();
    let (mut last, mut lost) = (Duration::ZERO, Duration::ZERO);
    while last < LENGTH {
        let now = start.elapsed();
        lost += Some(now - last).filter(|&gap| gap > PAUSE).unwrap_or_default();
        last = now;
    }
    lost.div_duration_f64(last)
}
