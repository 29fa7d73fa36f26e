//! Tracks one input from its start to its end.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use ninelight::gpu::Gpu;
use ninelight::recognize::{Namer, Recognizer};
use ninelight::report::Smoother;
use ninelight::track::{Registration, Tracker};
use ninelight::video::{Delivery, Input, Video, VideoError};

use super::files::Files;
use super::outputs::Outputs;
use crate::cli::{host, interrupt, last_error, tell};

pub struct TrackJob {
    pub input: Input,
    pub delivery: Delivery,
    pub files: Files,
    pub refine: bool,
    /// The cut-off at rest, if the rows are smoothed.
    pub smoothing: Option<f64>,
}

/// How a job ended that did not fail.
pub struct Ending {
    /// `None` if the reader of the only output has left.
    pub summary: Option<String>,
    pub was_interrupted: bool,
}

impl TrackJob {
    pub fn open(&self) -> Result<Video, VideoError> {
        Video::open_input(&self.input, self.delivery)
    }

    pub fn title(&self) -> String {
        let label = self.input.label();
        label.file_name().unwrap_or(label.as_os_str()).to_string_lossy().into()
    }

    pub fn paced(&self, tracker: Tracker) -> Tracker {
        if self.delivery == Delivery::Live { tracker.live() } else { tracker }
    }

    pub fn namer(&self, people: Arc<Recognizer>) -> Namer {
        if self.delivery == Delivery::Live { Namer::new(people).live() } else { Namer::new(people) }
    }

    pub fn create_outputs(
        &self,
        gpu: &Gpu,
        video: &Video,
        registration: &Registration,
        people: Option<Arc<Recognizer>>,
    ) -> Result<Outputs<'_>> {
        let mut outputs = Outputs::create(gpu, &self.files, &self.title(), video.frame_rate(), registration)?;
        outputs.namer = people.map(|people| self.namer(people));
        outputs.smoother = self.smoothing.map(Smoother::new);
        if let Some(host) = host::current() {
            outputs.printed_rows = Some(self.files.json_writer(host.rows(&self.input.label())));
        }
        Ok(outputs)
    }

    /// Tracks the video and completes the outputs. `bar` gives the bar for a pass with this label.
    pub fn run(
        &self,
        mut video: Video,
        mut tracker: Tracker,
        mut outputs: Outputs,
        bar: impl Fn(&'static str) -> ProgressBar,
    ) -> Result<Ending> {
        let (started, mut least_frames) = (Instant::now(), 0);
        if self.refine {
            let first = Pass::run(video, &mut tracker, &bar("learning"), None, 0);
            // Damage is met again, and reported, in the second pass.
            first.failure.filter(|failure| !failure.is::<VideoError>()).map_or(Ok(()), Err)?;
            // A host does not wait for a second pass.
            least_frames = if interrupt::requested() && host::current().is_none() { first.frames.max(1) } else { 1 };
            if least_frames > 1 {
                tell(format!("stopping after a second pass up to frame {least_frames}; Ctrl-C again stops at once"));
            }
            tracker.rewind();
            video = self.open()?;
        }
        let pass = Pass::run(video, &mut tracker, &bar("tracking"), Some(&mut outputs), least_frames);
        if !outputs.any_open() {
            return outputs.finish(false).map(|()| Ending { summary: None, was_interrupted: false });
        }

        // Ctrl-C is the ordinary end of a pipe or a camera, and may cut its last frame short.
        let interrupted = pass.was_stopped || (interrupt::requested() && !self.input.is_stored());
        let failure = pass.failure.filter(|failure| !(interrupted && failure.is::<VideoError>()));
        let is_complete = failure.is_none() && !(interrupted && self.input.is_stored());
        let written = if pass.frames > 0 { outputs.finish(is_complete) } else { Ok(()) };
        last_error([written, failure.map_or(Ok(()), Err)])?;
        ensure!(pass.frames > 0, "interrupted before the first frame; nothing was written");
        let (frames, found, rate) = (pass.frames, pass.found, pass.frames as f64 / started.elapsed().as_secs_f64());
        let end = if interrupted { "interrupted: " } else { "" };
        let mut summary = format!("{end}tracked a face in {found} of {frames} frames, at {rate:.0} fps");
        if let Some((median, worst)) = outputs.latencies.and_then(|all| all.percentile(50).zip(all.percentile(99))) {
            let dropped = pass.last_number - frames;
            summary += &format!(
                "\ndropped {dropped}; latency {median:.1} ms at the median, {worst:.1} ms at the 99th percentile"
            );
        }
        Ok(Ending { summary: Some(summary), was_interrupted: interrupted })
    }
}

/// How one pass through the input went.
#[derive(Default)]
struct Pass {
    frames: u64,
    found: u64,
    last_number: u64,
    /// Whether it was told to stop before the input had ended.
    was_stopped: bool,
    /// What ended it early: damage, a lost device or network, or a panic. The results before it are sound.
    failure: Option<anyhow::Error>,
}

impl Pass {
    /// Tracks until the input ends, no output is left, or the user has asked to stop and `least_frames` are done.
    fn run(
        mut video: Video,
        tracker: &mut Tracker,
        bar: &ProgressBar,
        mut outputs: Option<&mut Outputs>,
        least_frames: u64,
    ) -> Self {
        let mut pass = Self::default();
        let track_all = || {
            while let Some(frame) = video.next_unless(|| {
                outputs.iter_mut().for_each(|outputs| outputs.handle_keys());
                pass.was_stopped = interrupt::requested() && pass.frames >= least_frames
                    || outputs.as_ref().is_some_and(|outputs| !outputs.any_open());
                pass.was_stopped
            }) {
                let frame = frame?;
                tracker.push(&frame.picture(), frame.timestamp).with_context(|| format!("frame {}", frame.number))?;
                outputs.iter_mut().try_for_each(|outputs| outputs.add(&frame, tracker))?;
                bar.inc(frame.number - pass.last_number);
                (pass.frames, pass.last_number) = (pass.frames + 1, frame.number);
                pass.found += u64::from(!tracker.faces().is_empty());
                if let Some(host) = host::current().filter(|_| outputs.is_some()) {
                    host.frame(frame);
                }
            }
            Ok(())
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(track_all));
        pass.failure = outcome.unwrap_or_else(|_| Err(anyhow!("tracking stopped at the internal error above"))).err();
        pass
    }
}
