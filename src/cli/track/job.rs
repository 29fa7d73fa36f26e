//! Tracks one input from its start to its end.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use ninelight::track::Tracker;
use ninelight::video::{Delivery, Frame, Input, Video, VideoError};

use super::audience::Audience;
use crate::cli::interrupt;
use crate::cli::outputs::{self, Outputs};

pub struct Job {
    pub input: Input,
    pub delivery: Delivery,
    pub outputs: outputs::Options,
    pub refine: bool,
}

/// How a job ended that did not fail.
pub struct Ending {
    /// For the user, unless the audience has left.
    pub summary: Option<String>,
    pub was_interrupted: bool,
}

impl Job {
    pub fn open(&self) -> Result<Video, VideoError> {
        Video::open_input(&self.input, self.delivery)
    }

    pub fn title(&self) -> String {
        let label = self.input.label();
        label.file_name().unwrap_or(label.as_os_str()).to_string_lossy().into()
    }

    pub fn create_outputs(&self, video: &Video) -> Result<Outputs<'_>> {
        Outputs::create(&self.outputs, &self.title(), video.frame_rate())
    }

    /// Tracks the video and completes the outputs. `bar` gives the bar for a pass with this label.
    pub fn run(
        &self,
        mut video: Video,
        mut tracker: Tracker,
        mut audience: Audience,
        bar: impl Fn(&'static str) -> ProgressBar,
    ) -> Result<Ending> {
        let started = Instant::now();
        if self.refine {
            // Damage is met again, and reported, in the second pass.
            track_frames(video, &mut tracker, &bar("learning"), None)?;
            tracker.rewind();
            video = self.open()?;
        }
        let pass = track_frames(video, &mut tracker, &bar("tracking"), Some(&mut audience))?;
        if !audience.is_present() {
            return Ok(Ending { summary: None, was_interrupted: false });
        }

        // Ctrl-C is the ordinary end of a pipe or a camera, and may cut its last frame short.
        let interrupted = pass.was_stopped || (interrupt::requested() && !self.input.is_stored());
        let failure = pass.failure.filter(|_| !interrupted);
        if pass.frames > 0 {
            audience.outputs.finish(failure.is_none() && !(interrupted && self.input.is_stored()))?;
        }
        failure.map_or(Ok(()), Err)?;
        ensure!(pass.frames > 0, "interrupted before the first frame; nothing was written");
        let (frames, found, rate) = (pass.frames, pass.found, pass.frames as f64 / started.elapsed().as_secs_f64());
        let end = if interrupted { "interrupted: " } else { "" };
        let mut summary = format!("{end}tracked a face in {found} of {frames} frames, at {rate:.0} fps");
        if let Some((median, worst)) = audience.latencies.and_then(|all| all.percentile(50).zip(all.percentile(99))) {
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
    /// What ended it early: damage, or a lost device, network or window. The results before it are sound.
    failure: Option<anyhow::Error>,
}

/// Tracks until the input ends, the user stops it or the audience has left. The errors returned are those of files.
fn track_frames(
    mut video: Video,
    tracker: &mut Tracker,
    bar: &ProgressBar,
    mut audience: Option<&mut Audience>,
) -> Result<Pass> {
    let mut pass = Pass::default();
    let stop = |audience: &mut Option<&mut Audience>| {
        audience.iter_mut().for_each(|audience| audience.obey_keys());
        interrupt::requested() || audience.as_ref().is_some_and(|audience| !audience.is_present())
    };
    let mut was_stopped = false;
    while let Some(frame) = video.next_unless(|| {
        was_stopped = stop(&mut audience);
        was_stopped
    }) {
        let frame = match track_frame(frame, tracker) {
            Ok(frame) => frame,
            Err(failure) => return Ok(Pass { failure: Some(failure), ..pass }),
        };
        bar.inc(frame.number - pass.last_number);
        (pass.frames, pass.last_number) = (pass.frames + 1, frame.number);
        pass.found += u64::from(!tracker.faces().is_empty());
        if let Some(audience) = &mut audience {
            let latency = audience.hurry(&frame, tracker);
            audience.outputs.add(&frame, tracker)?;
            if let Err(failure) = latency.and_then(|latency| audience.show(&frame, tracker, latency)) {
                return Ok(Pass { failure: Some(failure), ..pass });
            }
        }
    }
    Ok(Pass { was_stopped, ..pass })
}

fn track_frame(frame: Result<Frame, VideoError>, tracker: &mut Tracker) -> Result<Frame> {
    let frame = frame?;
    tracker.push(&frame.picture(), frame.timestamp).with_context(|| format!("frame {}", frame.number))?;
    Ok(frame)
}
