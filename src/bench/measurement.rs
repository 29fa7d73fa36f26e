//! What is found out about one case on one adapter.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Case;

/// The noise is judged from the medians of this many consecutive parts of the samples, since neighbours err alike.
pub(super) const PARTS: usize = 5;
/// Student's t for 95%, with one degree of freedom fewer than that.
const STUDENT_T: f64 = 2.776;
/// The limits of a steady result.
const MOST_NOISE: f64 = 0.1;
const MOST_SPREAD: f64 = 1.0;
pub(super) const MOST_BUSY: f64 = 0.2;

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
    /// The share of each of some further steps that was spent in compute passes, times the median wall time. Empty where
    /// the device's clock does not work.
    pub gpu_seconds: Vec<f64>,
    /// The share of the processor that other programs took, just before and just after the samples.
    #[serde(default)]
    pub busy: f64,
}

/// A [`Timing`] as it is written. Only the samples are read back.
#[derive(Serialize)]
struct Summarised {
    #[serde(flatten)]
    summary: Summary,
    per_frame: PerFrame,
    busy: f64,
    frames_per_sample: u32,
    seconds: Vec<f64>,
    gpu_seconds: Vec<f64>,
}

impl From<Timing> for Summarised {
    fn from(timing: Timing) -> Self {
        let (summary, Timing { frames_per_sample, per_frame, seconds, gpu_seconds, busy }) = (timing.summary(), timing);
        Self { summary, per_frame, busy, frames_per_sample, seconds, gpu_seconds }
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
    /// Half the width of the median's 95% confidence interval, as a share of it. `None` under five samples.
    pub noise: Option<f64>,
    /// Whether the speed can be quoted: the noise and the spread are small, and the machine was not busy.
    pub steady: bool,
}

impl Timing {
    /// The statistics. They are not numbers if there are no samples.
    pub fn summary(&self) -> Summary {
        let ms = 1e3 / f64::from(self.frames_per_sample);
        let [low, median_ms, high, p99_ms] = percentiles(&self.seconds, [25, 50, 75, 99]).map(|time| ms * time);
        let [gpu_median] = percentiles(&self.gpu_seconds, [50]);
        let (spread, noise) = ((high - low) / median_ms, noise(&self.seconds));
        Summary {
            fps: 1e3 / median_ms,
            mean_fps: 1e3 * self.seconds.len() as f64 / (ms * self.seconds.iter().sum::<f64>()),
            median_ms,
            p99_ms,
            spread,
            noise,
            steady: noise.is_some_and(|noise| noise <= MOST_NOISE) && spread <= MOST_SPREAD && self.busy <= MOST_BUSY,
            gpu_ms: Some(ms * gpu_median).filter(|time| time.is_finite()),
        }
    }
}

fn noise(samples: &[f64]) -> Option<f64> {
    let (count, parts) = (Some(samples.len()).filter(|&count| count >= PARTS)?, PARTS as f64);
    let part = |index| &samples[index * count / PARTS..(index + 1) * count / PARTS];
    let logarithms: [f64; PARTS] = std::array::from_fn(|index| percentiles(part(index), [50])[0].ln());
    let mean = logarithms.iter().sum::<f64>() / parts;
    let variance = logarithms.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (parts - 1.0);
    Some((STUDENT_T * (variance / parts).sqrt()).exp_m1())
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

    fn timing(seconds: impl IntoIterator<Item = f64>) -> Timing {
        let (per_frame, gpu_seconds, busy) = Default::default();
        Timing { frames_per_sample: 1000, per_frame, seconds: Vec::from_iter(seconds), gpu_seconds, busy }
    }

    #[test]
    fn statistics_are_for_one_frame() {
        let Summary { fps, mean_fps, median_ms, p99_ms, spread, gpu_ms, .. } =
            timing((1..=200).rev().map(f64::from)).summary();
        assert_eq!((fps, mean_fps, median_ms, p99_ms, spread, gpu_ms), (10.0, 2e5 / 20_100.0, 100.0, 198.0, 1.0, None));
        let few = Timing { gpu_seconds: vec![2.0], ..timing([3.0, 9.0, 1.0]) }.summary();
        assert_eq!((few.median_ms, few.p99_ms, few.gpu_ms, few.noise), (3.0, 9.0, Some(2.0), None));
    }

    #[test]
    fn drift_a_wide_spread_or_a_busy_machine_is_not_steady_but_rare_stalls_are() {
        let of = |time: fn(u32) -> f64| timing((0..100).map(time));
        let stalling = of(|step| if step % 10 == 0 { 50.0 } else { 1.0 });
        assert!(stalling.summary().steady);
        assert!(!Timing { busy: 0.3, ..stalling }.summary().steady);
        assert!(!of(|step| if step < 30 { 1.5 } else { 1.0 }).summary().steady);
        assert!(!of(|step| if step % 5 < 2 { 3.2 } else { 1.0 }).summary().steady);
    }

    #[test]
    fn the_noise_holds_the_true_median_about_19_times_in_20() {
        let mut random = fastrand::Rng::with_seed(1);
        let runs = (0..1000).map(|_| timing((0..105).map(|_| 0.8 + 0.4 * random.f64())).summary());
        let held = runs.filter(|run| (run.median_ms - 1.0).abs() < run.noise.unwrap()).count();
        assert!((900..990).contains(&held), "{held}");
    }
}
