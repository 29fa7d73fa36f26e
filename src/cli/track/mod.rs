//! `ninelight track`.

mod caption;
mod latency;
mod lens;
mod names;
mod opentrack;
pub mod source;
mod window;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;
use ninelight::gpu::Gpu;
use ninelight::report::OpenTrack;
use ninelight::track::Tracker;
use ninelight::video::{Delivery, Frame, Input, Video, VideoError};

use self::latency::Latencies;
use self::names::Names;
use self::window::Window;
use super::outputs::{self, Outputs};
use super::{AdapterOption, UsageError, interrupt, paths, progress, registration, tell};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: source::Options,
    #[command(flatten)]
    lens: lens::Options,
    /// Track up to this many faces, each with its own face_id
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "points")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=Tracker::MAX_FACES as u64))]
    faces: usize,
    /// Go through the input twice: learn the face, then track from the start with all that was learned
    #[arg(long, conflicts_with = "live")]
    refine: bool,
    /// Open a window with the picture, the mesh, the head's axes and the light
    #[arg(long)]
    show: bool,
    /// Name the faces in the window from this gallery
    #[arg(long, value_name = "GALLERY", requires = "show")]
    gallery: Option<PathBuf>,
    #[command(flatten)]
    registration: registration::Options,
    #[command(flatten)]
    adapter: AdapterOption,
    #[command(flatten)]
    outputs: outputs::Options,
    #[command(flatten)]
    opentrack: opentrack::Options,
}

impl Options {
    fn check(&self, input: &Input) -> Result<(), UsageError> {
        if self.refine && !input.is_stored() {
            let message = "--refine reads the input twice, which a pipe, camera or stream does not allow; give a file";
            return Err(UsageError(message.into()));
        }
        let path = if let Input::Path(path) = input { Some(path.as_path()) } else { None };
        let inputs = [path, self.registration.points_file(), self.lens.calibration.as_deref()];
        paths::check_distinct(&inputs.into_iter().flatten().collect::<Vec<_>>(), &self.outputs.files())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (input, delivery) = options.source.resolve()?;
    options.check(&input)?;
    let opentrack = options.opentrack.open()?;
    let (mut video, mut tracker, gpu) = start(options, &input, delivery)?;
    interrupt::catch()?;
    let label = input.label();
    let title = label.file_name().unwrap_or(label.as_os_str()).to_string_lossy();
    if let (Input::Camera(_) | Input::Stream(_), Some(mode)) = (&input, video.mode()) {
        tell(format!("{}: {mode}", label.display()));
    }
    let mut audience = Audience {
        outputs: Outputs::create(&options.outputs, &title, video.frame_rate())?,
        opentrack,
        window: options.show.then(|| Window::new(&gpu, &title)).transpose()?,
        names: options.gallery.as_ref().map(|gallery| Names::load(&gpu, gallery)).transpose()?,
        numbered: options.faces > 1,
        latencies: (delivery == Delivery::Live).then(Latencies::default),
    };
    let (started, expected) = (Instant::now(), video.frame_count());

    if options.refine {
        // Damage is met again, and reported, in the second pass.
        track_frames(video, &mut tracker, progress::frames("learning", expected), None)?;
        tracker.rewind();
        video = Video::open_input(&input, delivery)?;
    }
    // Rows on the terminal show progress themselves, and a bar would garble them.
    let rows_on_screen = options.outputs.rows_file().is_none() && io::stdout().is_terminal();
    let bar = if rows_on_screen { ProgressBar::hidden() } else { progress::frames("tracking", expected) };
    let pass = track_frames(video, &mut tracker, bar, Some(&mut audience))?;
    if !audience.is_present() {
        return Ok(());
    }

    // Ctrl-C is the ordinary end of a pipe or a camera, and may cut its last frame short.
    let interrupted = interrupt::requested();
    let failure = pass.failure.filter(|_| !interrupted);
    if pass.frames > 0 {
        audience.outputs.finish(failure.is_none() && !(interrupted && input.is_stored()))?;
    }
    failure.map_or(Ok(()), Err)?;
    ensure!(pass.frames > 0, "interrupted before the first frame; nothing was written");
    let (frames, found, seconds) = (pass.frames, pass.found, started.elapsed().as_secs_f64());
    let end = if interrupted { "interrupted: " } else { "" };
    tell(format!("{end}tracked a face in {found} of {frames} frames, at {:.0} fps", frames as f64 / seconds));
    if let Some((median, worst)) = audience.latencies.and_then(|all| all.percentile(50).zip(all.percentile(99))) {
        let dropped = pass.last_number - frames;
        tell(format!("dropped {dropped}; latency {median:.1} ms at the median, {worst:.1} ms at the 99th percentile"));
    }
    Ok(())
}

/// Opens the input, the adapter and the networks side by side, since each takes tens of milliseconds.
fn start(options: &Options, input: &Input, delivery: Delivery) -> Result<(Video, Tracker, Gpu)> {
    let lens = options.lens.load()?;
    thread::scope(|scope| {
        let gpu = scope.spawn(|| options.adapter.open());
        // The input comes first, so that a mistyped name starts no download. It decodes while the networks load.
        let video = Video::open_input(input, delivery)?;
        let registration = options.registration.load()?;
        let gpu = gpu.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let tracker = Tracker::new(&gpu, lens, registration)?.with_faces(options.faces);
        Ok((video, if delivery == Delivery::Live { tracker.live() } else { tracker }, gpu))
    })
}

/// All that takes the results.
struct Audience<'a> {
    outputs: Outputs<'a>,
    opentrack: Option<OpenTrack>,
    window: Option<Window>,
    names: Option<Names>,
    /// Whether the window gives each face its number.
    numbered: bool,
    /// Only a live input has them.
    latencies: Option<Latencies>,
}

impl Audience<'_> {
    fn is_present(&self) -> bool {
        self.outputs.are_wanted() || self.opentrack.is_some() || self.window.is_some()
    }

    fn obey_keys(&mut self) {
        let requests = self.window.as_mut().map(Window::poll).unwrap_or_default();
        if requests.quit {
            interrupt::request();
        }
        self.opentrack.iter_mut().filter(|_| requests.recentre).for_each(OpenTrack::recentre);
    }

    /// Gives the pose to those that cannot wait, and returns how long it took since the frame arrived.
    fn hurry(&mut self, frame: &Frame, tracker: &Tracker) -> Result<Option<Duration>> {
        if let Some(opentrack) = &mut self.opentrack {
            let pose = tracker.faces().first().map(|face| &face.pose);
            opentrack.send(frame.timestamp, pose).context("cannot send to opentrack")?;
        }
        // The first frame has waited for the program to start.
        let Some(latencies) = self.latencies.as_mut().filter(|_| frame.number > 1) else { return Ok(None) };
        let latency = frame.arrived.elapsed();
        latencies.add(latency);
        Ok(Some(latency))
    }

    fn show(&mut self, frame: &Frame, tracker: &Tracker, latency: Option<Duration>) -> Result<()> {
        let Some(window) = &mut self.window else { return Ok(()) };
        self.names.iter_mut().try_for_each(|names| names.update(&frame.picture(), tracker))?;
        let name = |id| self.names.as_ref()?.of(id).map(String::from);
        window.show(&frame.picture(), tracker, latency, |id| name(id).or(self.numbered.then(|| format!("face {id}"))))
    }
}

/// How one pass through the input went.
#[derive(Default)]
struct Pass {
    frames: u64,
    found: u64,
    last_number: u64,
    /// What ended it early: damage, or a lost device, network or window. The results before it are sound.
    failure: Option<anyhow::Error>,
}

/// Tracks until the input ends, the user stops it or the audience has left. The errors returned are those of files.
fn track_frames(
    mut video: Video,
    tracker: &mut Tracker,
    bar: ProgressBar,
    mut audience: Option<&mut Audience>,
) -> Result<Pass> {
    let mut pass = Pass::default();
    let stop = |audience: &mut Option<&mut Audience>| {
        audience.iter_mut().for_each(|audience| audience.obey_keys());
        interrupt::requested() || audience.as_ref().is_some_and(|audience| !audience.is_present())
    };
    while let Some(frame) = video.next_unless(|| stop(&mut audience)) {
        let frame = match track_frame(frame, tracker) {
            Ok(frame) => frame,
            Err(failure) => return Ok(Pass { failure: Some(failure), ..pass }),
        };
        (pass.frames, pass.last_number) = (pass.frames + 1, frame.number);
        pass.found += u64::from(!tracker.faces().is_empty());
        if let Some(audience) = &mut audience {
            let latency = audience.hurry(&frame, tracker);
            audience.outputs.add(&frame, tracker)?;
            if let Err(failure) = latency.and_then(|latency| audience.show(&frame, tracker, latency)) {
                return Ok(Pass { failure: Some(failure), ..pass });
            }
        }
        bar.set_position(frame.number);
    }
    Ok(pass)
}

fn track_frame(frame: Result<Frame, VideoError>, tracker: &mut Tracker) -> Result<Frame> {
    let frame = frame?;
    tracker.push(&frame.picture(), frame.timestamp).with_context(|| format!("frame {}", frame.number))?;
    Ok(frame)
}
