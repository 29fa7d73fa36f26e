//! What is found out about one case on one adapter.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Case;

/// The outcome of one case: a timing or a failure, never both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// What was measured.
    pub case: Case,
    /// Why there is no timing.
    pub failure: Option<String>,
    /// The comparison with the reference, if the case got that far.
    pub check: Option<Check>,
    /// The speed. A wrong answer has none.
    pub timing: Option<Timing>,
}

impl Measurement {
    /// A case that gave no result.
    pub fn failed(case: &Case, reason: impl Display) -> Self {
        Self { case: case.clone(), failure: Some(reason.to_string()), check: None, timing: None }
    }

    /// Says what is inconsistent in a measurement that was read from elsewhere.
    pub(super) fn validate(&self) -> Result<(), &'static str> {
        let is_time = |seconds: &f64| (1e-9..1e9).contains(seconds);
        match (&self.timing, &self.failure, &self.check) {
            (None, Some(_), _) => Ok(()),
            (None, None, _) => Err("has neither a timing nor a failure"),
            (Some(timing), None, Some(check)) if check.passed() => {
                let is_sampled = timing.frames_per_sample > 0 && !timing.seconds.is_empty();
                let is_sound = is_sampled && timing.seconds.iter().chain(&timing.gpu_seconds).all(is_time);
                if is_sound { Ok(()) } else { Err("needs samples, each of at least one frame and a time above zero") }
            }
            (Some(_), ..) => Err("has a timing but did not pass its check"),
        }
    }
}

/// How far a result is from the reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// What `error` is.
    pub measure: String,
    /// `None` if the result held too little, or something that is not a number.
    pub error: Option<f64>,
    /// The largest error that passes.
    pub limit: f64,
}

impl Check {
    pub(super) fn new(measure: &str, error: f64, limit: f64) -> Self {
        Self { measure: measure.into(), error: Some(error).filter(|error| error.is_finite()), limit }
    }

    /// Whether the result is right.
    pub fn passed(&self) -> bool {
        self.error.is_some_and(|error| error <= self.limit)
    }
}

/// Raw samples. Each is one step of the workload, from its start until the device is idle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Summarised")]
pub struct Timing {
    /// The frames in each sample.
    pub frames_per_sample: u32,
    /// The mean traffic.
    pub per_frame: PerFrame,
    /// Wall time, in order.
    pub seconds: Vec<f64>,
    /// The time in compute passes by the device's clock, from further steps. Empty where that clock does not work.
    pub gpu_seconds: Vec<f64>,
}

/// A [`Timing`] as it is written. Only the samples are read back.
#[derive(Serialize)]
struct Summarised {
    #[serde(flatten)]
    summary: Summary,
    per_frame: PerFrame,
    frames_per_sample: u32,
    seconds: Vec<f64>,
    gpu_seconds: Vec<f64>,
}

impl From<Timing> for Summarised {
    fn from(timing: Timing) -> Self {
        let (summary, Timing { frames_per_sample, per_frame, seconds, gpu_seconds }) = (timing.summary(), timing);
        Self { summary, per_frame, frames_per_sample, seconds, gpu_seconds }
    }
}

/// [`Traffic`](crate::gpu::Traffic) for each frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PerFrame {
    /// Runs of a compute shader.
    pub dispatches: f64,
    /// Waits for a result.
    pub round_trips: f64,
    /// Bytes written to the device.
    pub bytes_up: f64,
    /// Bytes read back.
    pub bytes_down: f64,
}

/// The statistics of a [`Timing`]. Times are for one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// Frames a second, at the median.
    pub fps: f64,
    /// Frames a second over all samples together, the slow ones included.
    pub mean_fps: f64,
    /// The median wall time.
    pub median_ms: f64,
    /// Its 99th percentile. Of under 100 samples, that is the slowest.
    pub p99_ms: f64,
    /// Its interquartile range, over the median.
    pub spread: f64,
    /// The median by the device's clock.
    pub gpu_ms: Option<f64>,
}

impl Timing {
    /// The statistics. They are not numbers if there are no samples.
    pub fn summary(&self) -> Summary {
        let ms = 1e3 / f64::from(self.frames_per_sample);
        let [low, median_ms, high, p99_ms] = percentiles(&self.seconds, [25, 50, 75, 99]).map(|time| ms * time);
        let [gpu_median] = percentiles(&self.gpu_seconds, [50]);
        Summary {
            fps: 1e3 / median_ms,
            mean_fps: 1e3 * self.seconds.len() as f64 / (ms * self.seconds.iter().sum::<f64>()),
            median_ms,
            p99_ms,
            spread: (high - low) / median_ms,
            gpu_ms: Some(ms * gpu_median).filter(|time| time.is_finite()),
        }
    }
}

/// For each percentage, the least sample that so many do not exceed.
fn percentiles<const N: usize>(samples: &[f64], percentages: [usize; N]) -> [f64; N] {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    percentages.map(|share| sorted.get((share * sorted.len()).div_ceil(100).wrapping_sub(1)).map_or(f64::NAN, |&x| x))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_are_for_one_frame() {
        let seconds = (1..=200).rev().map(f64::from).collect();
        let timing =
            Timing { frames_per_sample: 1000, per_frame: PerFrame::default(), seconds, gpu_seconds: Vec::new() };
        let expected =
            Summary { fps: 10.0, mean_fps: 2e5 / 20_100.0, median_ms: 100.0, p99_ms: 198.0, spread: 1.0, gpu_ms: None };
        assert_eq!(timing.summary(), expected);
        let few = Timing { seconds: vec![3.0, 9.0, 1.0], gpu_seconds: vec![2.0], ..timing }.summary();
        assert_eq!((few.median_ms, few.p99_ms, few.gpu_ms), (3.0, 9.0, Some(2.0)));
    }
}
