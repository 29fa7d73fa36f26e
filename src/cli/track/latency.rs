//! The times from frames' arrival to their poses, in bounded memory.

use std::collections::BTreeMap;
use std::time::Duration;

/// Microseconds in each bin, and the last bin.
const BIN: u128 = 100;
const LAST_BIN: u128 = 100_000;

#[derive(Default)]
pub struct Latencies(BTreeMap<u32, u64>);

impl Latencies {
    pub fn add(&mut self, latency: Duration) {
        *self.0.entry(latency.as_micros().div_ceil(BIN).min(LAST_BIN) as u32).or_default() += 1;
    }

    /// The latency, in milliseconds, that this percentage of frames did not exceed.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let (total, mut below) = (self.0.values().sum::<u64>(), 0);
        let (&bin, _) = self.0.iter().find(|&(_, count)| {
            below += count;
            100 * below >= percent * total
        })?;
        Some(f64::from(bin) * BIN as f64 / 1000.0)
    }
}

#[test]
fn percentiles_count_frames() {
    let mut latencies = Latencies::default();
    assert_eq!(latencies.percentile(50), None);
    (1..=200).chain([1; 100]).for_each(|milliseconds| latencies.add(Duration::from_millis(milliseconds)));
    assert_eq!([50, 99].map(|percent| latencies.percentile(percent)), [Some(50.0), Some(197.0)]);
}
