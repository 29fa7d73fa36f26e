//! `ninelight track` with several inputs, whose frames share dispatches.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use ninelight::gpu::Gpu;
use ninelight::track::TrackerGroup;
use ninelight::video::VideoError;

use super::audience::Audience;
use super::job::Job;
use super::{Options, cores};
use crate::cli::{explanation, interrupt, progress, tell};

/// Inputs at a time: enough to keep the cores busy while some wait for the adapter. A software one uses the cores too.
fn default_streams(gpu: &Gpu) -> usize {
    (if gpu.adapter().is_software() { cores() + 1 } else { 3 * cores() }).min(64)
}

/// An input that fails is reported, and the others are still tracked.
pub fn run(options: &Options, jobs: &[Job]) -> Result<()> {
    let (started, lens) = (Instant::now(), options.lens.load()?);
    let (gpu, registration) = options.adapter.open_beside(|| options.registration.load())?;
    let streams = options.jobs.unwrap_or_else(|| default_streams(&gpu)).min(jobs.len());
    let group = TrackerGroup::new(&gpu, streams);
    interrupt::catch()?;
    let bar = progress::frames("tracking", None);
    let track = |job: &Job| {
        let (video, tracker) = (job.open()?, group.tracker(lens, registration.clone())?.with_faces(options.faces));
        let audience = Audience::of_files(job.create_outputs(&video)?);
        job.run(video, tracker, audience, |_| bar.clone())
    };
    let [next, done, failed] = [0; 3].map(AtomicUsize::new);
    let work = || {
        while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)).filter(|_| !interrupt::requested()) {
            let (outcome, name) = (track(job), job.input.label());
            let (counter, line) = match outcome {
                Ok(summary) => (&done, format!("{}: {}", name.display(), summary.unwrap_or_default())),
                Err(error) if error.is::<VideoError>() => (&failed, format!("error: {}", explanation(&error))),
                Err(error) => (&failed, format!("error: {}: {}", name.display(), explanation(&error))),
            };
            counter.fetch_add(1, Relaxed);
            bar.suspend(|| tell(line));
        }
    };
    thread::scope(|scope| (0..streams).for_each(|_| _ = scope.spawn(work)));
    bar.finish_and_clear();

    let (done, failed, rate) =
        (done.into_inner(), failed.into_inner(), bar.position() as f64 / started.elapsed().as_secs_f64());
    let rate = if options.refine { rate / 2.0 } else { rate };
    tell(format!("tracked {done} of {} inputs, at {rate:.0} fps in all", jobs.len()));
    ensure!(failed == 0, "{failed} of {} inputs failed", jobs.len());
    Ok(())
}
