//! Warms a workload up, samples it and checks it.

use std::time::Instant;

use super::workloads::{Failure, TimedWork};
use super::{Case, Measurement, PerFrame, Timing, load};
use crate::gpu::stopwatch::Stopwatch;
use crate::gpu::{Gpu, Traffic};

/// The warm-up and the steps with timestamps each take this share of the sampling time.
const EXTRA_TIME: f64 = 0.2;
/// This limits the size of the results.
const MOST_SAMPLES: usize = 20_000;

struct Sampler<'a> {
    gpu: &'a Gpu,
    work: &'a mut dyn TimedWork,
    steps: usize,
}

impl Sampler<'_> {
    /// Takes steps until there are `least` and `seconds` have passed. `sample` gets the wall time of each.
    fn repeat<T>(
        &mut self,
        least: usize,
        seconds: f64,
        mut sample: impl FnMut(f64) -> Result<T, Failure>,
    ) -> Result<Vec<T>, Failure> {
        let (began, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < least || (began.elapsed().as_secs_f64() < seconds && samples.len() < MOST_SAMPLES) {
            let start = Instant::now();
            self.work.step(self.steps)?;
            self.gpu.wait_until_idle()?;
            samples.push(sample(start.elapsed().as_secs_f64())?);
            self.steps += 1;
        }
        Ok(samples)
    }

    fn sample(&mut self, seconds: f64) -> Result<Timing, Failure> {
        let (busy_before, frames_per_sample) = (load::busy_share(), self.work.frames());
        // The warm-up lets the clock speed rise.
        self.repeat(1, EXTRA_TIME * seconds, Ok)?;
        let before = self.gpu.traffic();
        let seconds = self.repeat(self.work.least_steps(), seconds, Ok)?;
        let per_frame = per_frame(self.gpu.traffic() - before, seconds.len() as f64 * f64::from(frames_per_sample));
        let busy = busy_before.midpoint(load::busy_share());
        Ok(Timing { frames_per_sample, per_frame, seconds, gpu_seconds: Vec::new(), busy })
    }

    /// The share of each step that is spent in compute passes. `None` if the device's clock cannot tell.
    fn gpu_shares(&mut self, seconds: f64) -> Option<Vec<f64>> {
        let stopwatch = Stopwatch::start(self.gpu)?;
        let shares = self.repeat(1, seconds, |wall| Ok(stopwatch.lap()?.map(|lap| lap.as_secs_f64() / wall))).ok()?;
        // A tracker with no face in view dispatches nothing.
        let shares: Vec<_> = shares.into_iter().flatten().collect();
        shares.iter().all(|&share| share <= 1.0).then_some(shares)
    }
}

/// The seconds for which a case is sampled again while it is not steady.
pub(super) fn retries(seconds: f64) -> impl Iterator<Item = f64> {
    [0.5, 1.0].map(|least| seconds.max(least)).into_iter().filter(move |_| seconds > 0.0)
}

pub(super) fn measure(gpu: &Gpu, case: &Case, work: &mut dyn TimedWork, seconds: f64) -> Result<Measurement, Failure> {
    let settling = work.settling_steps();
    let mut sampler = Sampler { gpu, work, steps: 0 };
    // Drivers compile shaders in the first step.
    sampler.repeat(settling, 0.0, Ok)?;
    let mut timing = sampler.sample(seconds)?;
    for seconds in retries(seconds) {
        if !timing.summary().steady {
            timing = sampler.sample(seconds)?;
        }
    }
    let check = sampler.work.check();
    if !check.passed() {
        let error = check.error.map_or("unknown".into(), |error| format!("{error:.3}"));
        let reason = format!("wrong answer: the {} is {error}, and the limit {}", check.measure, check.limit);
        return Ok(Measurement { check: Some(check), ..Measurement::failed(case, reason) });
    }

    // Timestamps slow a step down, so they get steps of their own, and only the share carries over.
    let median = f64::from(timing.frames_per_sample) / timing.summary().fps;
    let shares = sampler.gpu_shares(EXTRA_TIME * seconds).unwrap_or_default();
    timing.gpu_seconds = shares.into_iter().map(|share| share * median).collect();
    Ok(Measurement { case: case.clone(), failure: None, check: Some(check), timing: Some(timing) })
}

fn per_frame(Traffic { dispatches, round_trips, bytes_up, bytes_down }: Traffic, frames: f64) -> PerFrame {
    let [dispatches, round_trips, bytes_up, bytes_down] =
        [dispatches, round_trips, bytes_up, bytes_down].map(|total| total as f64 / frames);
    PerFrame { dispatches, round_trips, bytes_up, bytes_down }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::{Check, Plan, Workload, workloads};

    /// A real workload with a fault.
    struct Faulty<F>(Box<dyn TimedWork>, F);

    impl<F: FnMut(&mut dyn TimedWork, usize) -> Result<(), Failure>> TimedWork for Faulty<F> {
        fn step(&mut self, index: usize) -> Result<(), Failure> {
            self.1(self.0.as_mut(), index)
        }

        fn check(&self) -> Check {
            self.0.check()
        }
    }

    fn measure_with(
        gpu: &Gpu,
        fault: impl FnMut(&mut dyn TimedWork, usize) -> Result<(), Failure>,
    ) -> Result<Measurement, Failure> {
        let plan = Plan { workloads: vec![Workload::Raster], sizes: vec![[96, 96]], ..Plan::default() };
        let case = &plan.cases()?[0];
        measure(gpu, case, &mut Faulty(workloads::prepare(gpu, case, None)?, fault), 0.0)
    }

    #[test]
    fn a_fast_wrong_answer_gets_no_timing() {
        let gpu = Gpu::new(None).unwrap();
        let timing = measure_with(&gpu, |work, index| work.step(index)).unwrap().timing.unwrap();
        assert_eq!((timing.seconds.len(), timing.per_frame.dispatches, timing.per_frame.round_trips), (5, 2.0, 1.0));
        let idle = measure_with(&gpu, |_, _| Ok(())).unwrap();
        assert!(idle.timing.is_none() && idle.failure.unwrap().starts_with("wrong answer"));
    }

    #[test]
    fn a_result_that_never_settles_is_taken_again_and_then_marked() {
        let gpu = Gpu::new(None).unwrap();
        let plan = Plan { workloads: vec![Workload::Raster], sizes: vec![[96, 96]], ..Plan::default() };
        let (case, mut steps) = (&plan.cases().unwrap()[0], 0);
        // Two steps in five stall.
        let stall = |work: &mut dyn TimedWork, index| {
            steps += 1;
            std::thread::sleep(std::time::Duration::from_millis(if index % 5 < 2 { 150 } else { 0 }));
            work.step(index)
        };
        let timing = measure(&gpu, case, &mut Faulty(workloads::prepare(&gpu, case, None).unwrap(), stall), 1e-9);
        let timing = timing.unwrap().timing.unwrap();
        assert!(!timing.summary().steady && steps >= timing.seconds.len() + 2 * 5, "{steps}: {timing:?}");
    }

    #[test]
    fn a_device_that_is_lost_midway_is_a_failure() {
        let gpu = Gpu::new(None).unwrap();
        let lose = |work: &mut dyn TimedWork, index| {
            if index == 4 {
                gpu.lose();
            }
            work.step(index)
        };
        assert!(measure_with(&gpu, lose).unwrap_err().to_string().contains("failed"));
    }
}
