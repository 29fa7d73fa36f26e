//! `ninelight track`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use ninelight::track::{TrackedFace, Tracker};
use ninelight::video::{Frame, Video, VideoError};

use super::outputs::{self, Outputs};
use super::values::LensOptions;
use super::{AdapterOption, UsageError, interrupt, paths, progress, registration, tell};

#[derive(clap::Args)]
pub struct Options {
    /// A video file, an image, a folder of images, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    lens: LensOptions,
    /// Go through the input twice: learn the face, then track from the start with all that was learned
    #[arg(long)]
    refine: bool,
    #[command(flatten)]
    registration: registration::Options,
    #[command(flatten)]
    adapter: AdapterOption,
    #[command(flatten)]
    outputs: outputs::Options,
}

impl Options {
    /// Whether the input can be read only once, and may have no end.
    fn input_is_pipe(&self) -> bool {
        let input = &self.input;
        input == Path::new(Video::STANDARD_INPUT)
            || input.metadata().is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
    }

    fn check(&self) -> Result<(), UsageError> {
        if self.refine && self.input_is_pipe() {
            return Err(UsageError("--refine reads the input twice, which a pipe does not allow; give a file".into()));
        }
        let inputs: Vec<_> = [self.input.as_path()].into_iter().chain(self.registration.points_file()).collect();
        paths::check_distinct(&inputs, &self.outputs.files())
    }
}

pub fn run(options: &Options) -> Result<()> {
    options.check()?;
    let (mut video, mut tracker) = start(options)?;
    interrupt::catch()?;
    let title = options.input.file_name().unwrap_or(options.input.as_os_str()).to_string_lossy();
    let mut outputs = Outputs::create(&options.outputs, &title, video.frame_rate())?;
    let (started, expected) = (Instant::now(), video.frame_count());

    if options.refine {
        // Damage is met again, and reported, in the second pass.
        track_frames(video, &mut tracker, progress::frames("learning", expected), |_, _, _| Ok(true))?;
        tracker.rewind();
        video = Video::open(&options.input)?;
    }
    // Rows on the terminal show progress themselves, and a bar would garble them.
    let rows_on_screen = options.outputs.rows_file().is_none() && io::stdout().is_terminal();
    let bar = if rows_on_screen { ProgressBar::hidden() } else { progress::frames("tracking", expected) };
    let pass = track_frames(video, &mut tracker, bar, |frame, face, tracker| {
        outputs.add(frame, face, tracker)?;
        Ok(outputs.are_wanted())
    })?;
    if !outputs.are_wanted() {
        return Ok(());
    }

    // Ctrl-C is the ordinary end of a pipe, and cuts its last frame short.
    let interrupted = interrupt::requested();
    let failure = pass.failure.filter(|_| !interrupted);
    if pass.frames > 0 {
        outputs.finish(failure.is_none() && (!interrupted || options.input_is_pipe()))?;
    }
    failure.map_or(Ok(()), Err)?;
    ensure!(pass.frames > 0, "interrupted before the first frame; nothing was written");
    let (frames, found, seconds) = (pass.frames, pass.found, started.elapsed().as_secs_f64());
    let end = if interrupted { "interrupted: " } else { "" };
    tell(format!("{end}tracked a face in {found} of {frames} frames, at {:.0} fps", frames as f64 / seconds));
    Ok(())
}

/// Opens the input, the adapter and the networks side by side, since each takes tens of milliseconds.
fn start(options: &Options) -> Result<(Video, Tracker)> {
    thread::scope(|scope| {
        let gpu = scope.spawn(|| options.adapter.open());
        // The input comes first, so that a mistyped name starts no download. It decodes while the networks load.
        let video = Video::open(&options.input)?;
        let registration = options.registration.load()?;
        let gpu = gpu.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok((video, Tracker::new(&gpu, options.lens.lens(), registration)?))
    })
}

/// How one pass through the input went.
#[derive(Default)]
struct Pass {
    frames: u64,
    found: u64,
    /// What ended it early: damage, or a lost device. The results before it are sound.
    failure: Option<anyhow::Error>,
}

/// Tracks until the input ends, Ctrl-C is pressed or `record` gives false. The errors returned are those of `record`.
fn track_frames(
    mut video: Video,
    tracker: &mut Tracker,
    bar: ProgressBar,
    mut record: impl FnMut(&Frame, Option<&TrackedFace>, &Tracker) -> Result<bool>,
) -> Result<Pass> {
    let mut pass = Pass::default();
    while let Some(frame) = video.next_unless(interrupt::requested) {
        match track_frame(frame, tracker) {
            Ok((frame, face)) => {
                pass.frames += 1;
                pass.found += u64::from(face.is_some());
                if !record(&frame, face.as_ref(), tracker)? {
                    break;
                }
            }
            Err(failure) => return Ok(Pass { failure: Some(failure), ..pass }),
        }
        bar.inc(1);
    }
    Ok(pass)
}

fn track_frame(frame: Result<Frame, VideoError>, tracker: &mut Tracker) -> Result<(Frame, Option<TrackedFace>)> {
    let frame = frame?;
    let face = tracker.push(&frame.picture(), frame.timestamp).with_context(|| format!("frame {}", frame.number))?;
    Ok((frame, face))
}
