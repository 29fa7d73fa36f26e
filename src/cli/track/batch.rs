//! `ninelight track` with several inputs, whose frames share dispatches.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use ninelight::gpu::Gpu;
use ninelight::track::TrackerGroup;
use ninelight::video::VideoError;

use super::Options;
use super::job::{Ending, TrackJob};
use crate::cli::{explanation, host, interrupt, progress, summarise, tell};

/// The default's limit on the inputs that are open at a time.
const MOST_STREAMS: usize = 32;
/// Its limit on the pixels in one frame of each of them.
const MOST_PIXELS: usize = 1 << 26;

/// Inputs at a time: enough to keep the cores busy while some wait for the adapter. A software one uses the cores too.
fn default_streams(gpu: &Gpu, frame_pixels: usize) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let wanted = if gpu.adapter().is_software() { cores + 1 } else { 3 * cores };
    wanted.min(MOST_STREAMS).min(MOST_PIXELS / frame_pixels).max(1)
}

/// The pixels in a frame of the first input that can be read.
fn frame_pixels(jobs: &[TrackJob]) -> usize {
    let first = jobs.iter().find_map(|job| job.open().ok()?.next()?.ok());
    first.map_or(1, |frame| frame.picture().size().element_product() as usize)
}

/// An input that fails is reported, and the others are still tracked.
pub fn run(options: &Options, jobs: &[TrackJob]) -> Result<()> {
    let (started, lens) = (Instant::now(), options.lens.load()?);
    let (gpu, (pixels, (registration, networks))) =
        options.adapter.open_during(|| Ok((frame_pixels(jobs), options.load_networks()?)))?;
    let streams = options.jobs.unwrap_or_else(|| default_streams(&gpu, pixels)).min(jobs.len());
    let (group, people) = (TrackerGroup::new(&gpu, streams), options.load_gallery(&gpu)?);
    interrupt::catch()?;
    let bar = progress::frames("tracking", None);
    let track = |job: &TrackJob| {
        let video = job.open()?;
        let tracker = options.configured(group.tracker(video.lens(lens), registration.clone())?, networks.clone());
        let outputs = job.create_outputs(&gpu, &video, &registration, people.clone())?;
        job.run(video, tracker, outputs, |_| bar.clone())
    };
    let [next, done, cut_short, failed] = [0; 4].map(AtomicUsize::new);
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)).filter(|_| !interrupt::requested()) {
            let (outcome, name) = (track(job), job.input.label());
            let (counter, line) = match outcome {
                Ok(Ending { summary, was_interrupted }) => (
                    if was_interrupted { &cut_short } else { &done },
                    format!("{}: {}", name.display(), summary.unwrap_or_default()),
                ),
                Err(error) if error.is::<VideoError>() => (&failed, format!("error: {}", explanation(&error))),
                Err(error) => (&failed, format!("error: {}: {}", name.display(), explanation(&error))),
            };
            counter.fetch_add(1, Relaxed);
            bar.suspend(|| if line.starts_with("error: ") { tell(line) } else { summarise(line) });
        }
    };
    thread::scope(|scope| (0..streams).for_each(|_| _ = scope.spawn(host::inherit(work))));
    bar.finish_and_clear();

    let ([done, cut_short, failed], all) = ([done, cut_short, failed].map(AtomicUsize::into_inner), jobs.len());
    let passes = if options.refine { 2.0 } else { 1.0 };
    let rate = bar.position() as f64 / passes / started.elapsed().as_secs_f64();
    summarise(format!("tracked {done} of {all} inputs, at {rate:.0} fps in all"));
    let left = all - done - cut_short - failed;
    ensure!(cut_short + left == 0, "interrupted: {cut_short} cut short, {left} not started, {failed} failed");
    ensure!(failed == 0, "{failed} of {all} inputs failed");
    Ok(())
}
