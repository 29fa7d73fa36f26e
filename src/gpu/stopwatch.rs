//! The time that compute passes take by the device's own clock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use wgpu::BufferUsages;

use super::{Gpu, GpuError, Output};

/// Timestamps in one query set: two for each pass.
const SET: u32 = wgpu::QUERY_SET_MAX_QUERIES;

/// Where passes write their timestamps, shared by the clones of a [`Gpu`].
#[derive(Debug, Default)]
pub(super) struct Timestamps {
    wanted: AtomicBool,
    slots: Mutex<Slots>,
}

#[derive(Debug, Default)]
struct Slots {
    sets: Vec<wgpu::QuerySet>,
    used: u32,
}

impl Timestamps {
    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Gpu {
    /// Begins a compute pass, which is timed if a [`Stopwatch`] is running.
    pub(crate) fn begin_pass<'a>(&self, encoder: &'a mut wgpu::CommandEncoder) -> wgpu::ComputePass<'a> {
        if !self.timestamps.wanted.load(Relaxed) {
            return encoder.begin_compute_pass(&Default::default());
        }
        let mut slots = self.timestamps.slots();
        let (set, first) = ((slots.used / SET) as usize, slots.used % SET);
        if set == slots.sets.len() {
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: SET };
            slots.sets.push(self.device.create_query_set(&descriptor));
        }
        slots.used += 2;
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &slots.sets[set],
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        };
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) })
    }

    /// Waits for everything submitted so far.
    pub(crate) fn wait_until_idle(&self) -> Result<(), GpuError> {
        self.wait(None)
    }
}

/// Times every compute pass of a device for as long as it lives. A device has one at a time.
pub(crate) struct Stopwatch {
    gpu: Gpu,
    resolved: wgpu::Buffer,
    ticks: Output<u64>,
}

impl Stopwatch {
    /// `None` if the adapter has no timestamps.
    pub fn start(gpu: &Gpu) -> Option<Self> {
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            gpu.timestamps.slots().used = 0;
            gpu.timestamps.wanted.store(true, Relaxed);
            let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
            let resolved = gpu.buffer(SET as usize * size_of::<u64>(), usage);
            Self { gpu: gpu.clone(), resolved, ticks: Output::new(gpu, SET as usize) }
        })
    }

    /// The sum over the passes since the last lap, all of which must have been submitted. Reading it is a round trip.
    /// `None` where the clock does not work: Metal's can read zero.
    pub fn lap(&self) -> Result<Option<Duration>, GpuError> {
        let gpu = &self.gpu;
        let mut slots = gpu.timestamps.slots();
        let used = std::mem::take(&mut slots.used);
        let mut total = Some(0);
        for (set, first) in slots.sets.iter().zip((0..used).step_by(SET as usize)) {
            let (mut encoder, count) = (gpu.encoder(), (used - first).min(SET));
            encoder.resolve_query_set(set, 0..count, &self.resolved, 0);
            self.ticks.copy_from(&mut encoder, &self.resolved);
            let ticks = self.ticks.finish(gpu, encoder, |ticks| sum_of_passes(&ticks[..count as usize]))?;
            total = total.zip(ticks).map(|(total, ticks)| total + ticks);
        }
        let nanoseconds = |ticks| ticks as f64 * f64::from(gpu.queue.get_timestamp_period());
        Ok(total.map(|ticks| Duration::from_nanos(nanoseconds(ticks) as u64)).filter(|time| !time.is_zero()))
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        self.gpu.timestamps.wanted.store(false, Relaxed);
    }
}

/// The ticks in which any pass ran, since hardware may overlap them. `None` if one has no start, or ends before it.
fn sum_of_passes(ticks: &[u64]) -> Option<u64> {
    let (mut passes, mut reached) = (ticks.as_chunks::<2>().0.to_vec(), 0);
    passes.sort_unstable();
    let added = |[start, end]: [u64; 2]| {
        let from = start.max(reached);
        reached = reached.max(end);
        (0 < start && start <= end).then(|| end.saturating_sub(from))
    };
    passes.into_iter().map(added).sum()
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, UVec2};

    use super::*;
    use crate::render::{Renderer, Scene};
    use crate::{Camera, Light, Pose, face::Face};

    #[test]
    fn a_clock_that_reads_zero_or_runs_backwards_gives_no_time() {
        assert_eq!(sum_of_passes(&[10, 15, 20, 22]), Some(7));
        assert_eq!(sum_of_passes(&[12, 14, 10, 15, 13, 22]), Some(12));
        assert_eq!(sum_of_passes(&[10, 15, 0, 22]), None);
        assert_eq!(sum_of_passes(&[10, 15, 20, 0]), None);
    }

    #[test]
    fn passes_are_counted_always_and_timed_only_while_a_stopwatch_runs() {
        let scene = Scene {
            camera: Camera::centred(UVec2::new(16, 12), 100.0),
            pose: Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, 0.0, 500.0)),
            light: Light::lamp(DVec3::NEG_Z, 1.0),
        };
        let adapters = Gpu::adapters();
        assert!(!adapters.is_empty());
        for adapter in adapters {
            let gpu = Gpu::open(adapter).unwrap();
            let renderer = Renderer::new(&gpu, Face::generic()).unwrap();
            let before = gpu.traffic();
            renderer.picture(&scene).unwrap();
            let traffic = gpu.traffic() - before;
            assert_eq!((traffic.dispatches, traffic.round_trips, traffic.bytes_down), (2, 1, 4 * 16 * 12));
            assert!(before.bytes_up > 0 && traffic.bytes_up > 0);
            assert!(gpu.timestamps.slots().sets.is_empty());

            let Some(stopwatch) = Stopwatch::start(&gpu) else { continue };
            // The two passes fall in different query sets.
            for _ in 0..SET / 2 - 1 {
                let mut encoder = gpu.encoder();
                gpu.begin_pass(&mut encoder);
                gpu.submit(encoder);
            }
            renderer.picture(&scene).unwrap();
            assert_eq!(gpu.timestamps.slots().sets.len(), 2);
            assert!(stopwatch.lap().unwrap().is_some() || gpu.adapter().backend() == "metal");
            assert_eq!(stopwatch.lap().unwrap(), None);
            drop(stopwatch);
            renderer.picture(&scene).unwrap();
            assert_eq!(gpu.timestamps.slots().used, 0);
        }
    }
}
