//! `ninelight track`.

mod batch;
mod crops;
mod files;
mod job;
mod latency;
mod lens;
mod outputs;
mod preview;
mod pushed;
mod senders;
pub mod source;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;
use ninelight::gpu::Gpu;
use ninelight::recognize::Recognizer;
use ninelight::report::ColumnGroup;
use ninelight::track::{ExpressionNetworks, Registration, Tracker};
use ninelight::video::{Delivery, Input};

use self::job::TrackJob;
use self::latency::Latencies;
use self::preview::Preview;
pub use self::pushed::PushedFrames;
use super::destination::Destination;
use super::values::number_within;
use super::{
    AdapterOption, UsageError, gallery, host, interrupt, paths, progress, recognition, registration, summarise,
};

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
    /// Steady the poses with a One Euro filter that passes this many hertz at rest [default: 1]. With --opentrack or
    /// --vmc it steadies what is sent, and otherwise the rows
    #[arg(long, value_name = "HZ", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1", value_parser = |text: &str| number_within(text, 0.01, 100.0))]
    smooth: Option<f64>,
    /// With --opentrack or --vmc, steady the rows too
    #[arg(long, requires = "smooth")]
    smooth_rows: bool,
    /// Of several inputs, track this many at a time [default: by the adapter and the cores]
    #[arg(short, long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    jobs: Option<usize>,
    /// Open a window with the picture, the moving mesh, the head's axes, the gaze and the light
    #[arg(long)]
    show: bool,
    /// Name the faces from this gallery, in a last column and in the window
    #[arg(long, value_name = "GALLERY")]
    gallery: Option<PathBuf>,
    #[command(flatten)]
    registration: registration::Options,
    #[command(flatten)]
    adapter: AdapterOption,
    #[command(flatten)]
    files: files::Options,
    #[command(flatten)]
    senders: senders::Options,
}

impl Options {
    /// How faces are found, and the networks for their expressions if those are wanted.
    fn load_networks(&self) -> Result<(Registration, Option<ExpressionNetworks>)> {
        let registration = self.registration.load()?;
        // Registration by hand is for doing without the networks, so its pictures show a rigid face.
        let shows_them = (self.show || self.files.has_pictures()) && matches!(registration, Registration::Automatic(_));
        let wants_expressions =
            shows_them || self.files.with.iter().any(|group| group.needs_expression()) || self.senders.vmc.is_some();
        let networks = wants_expressions.then(|| self.registration.expression_networks(&registration)).transpose()?;
        Ok((registration, networks))
    }

    /// The people of `--gallery`. One who cannot be read would pass for a stranger, so that is an error.
    fn load_gallery(&self, gpu: &Gpu) -> Result<Option<Arc<Recognizer>>> {
        let Some(entries) = self.gallery.as_deref().map(gallery::everyone).transpose()? else { return Ok(None) };
        let mut recognizer = Recognizer::with_embedder(gpu, self.registration.embedder());
        gallery::report_unreadable(&recognition::load(&mut recognizer, entries)?.1)?;
        Ok(Some(Arc::new(recognizer)))
    }

    fn configured(&self, tracker: Tracker, networks: Option<ExpressionNetworks>) -> Tracker {
        let wants_colour = self.files.with.contains(&ColumnGroup::Colour) || self.files.scene.is_some();
        let tracker = if wants_colour { tracker.with_colour() } else { tracker };
        networks.into_iter().fold(tracker.with_faces(self.faces), Tracker::with_expressions)
    }

    fn jobs(&self) -> Result<Vec<TrackJob>, UsageError> {
        let (inputs, deliveries): (Vec<_>, Vec<_>) = self.source.resolve()?.into_iter().unzip();
        let refuse = |message: &str| Err(UsageError(message.into()));
        if self.refine && !inputs.iter().all(Input::is_stored) {
            return refuse(
                "--refine reads the input twice, which a pipe, camera or stream does not allow; give a file",
            );
        }
        let is_live = deliveries.contains(&Delivery::Live) || self.show || self.senders.any_wanted();
        if inputs.len() > 1 && (is_live || !inputs.iter().all(Input::is_stored)) {
            return refuse("a pipe, camera or stream, --live, --show, --opentrack and --vmc each allow only one input");
        }
        let mut files = self.files.files_of(&inputs.iter().map(Input::label).collect::<Vec<_>>())?;
        files.iter_mut().for_each(|files| files.groups.extend(self.gallery.is_some().then_some(ColumnGroup::Name)));
        let sources =
            inputs.iter().filter_map(|input| if let Input::Path(path) = input { Some(&**path) } else { None });
        let read = sources.chain(self.registration.points_file()).chain(self.lens.calibration.as_deref());
        let read: Vec<_> = read.collect();
        let crops = || files.iter().flat_map(|files| &files.crops);
        let earlier_crops: Vec<_> = crops().flat_map(|folder| folder.earlier()).collect();
        Destination::check_all(&read, files.iter().flat_map(files::Files::all).chain(&earlier_crops))?;
        paths::check_distinct(&read, &crops().map(|folder| &*folder.path).collect::<Vec<_>>())?;
        let smoothing = self.smooth.filter(|_| self.smooth_rows || !self.senders.any_wanted());
        let job = |((input, delivery), files)| TrackJob { input, delivery, files, refine: self.refine, smoothing };
        Ok(inputs.into_iter().zip(deliveries).zip(files).map(job).collect())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let jobs = options.jobs()?;
    let [job] = &jobs[..] else { return batch::run(options, &jobs) };
    run_one(options, job)
}

fn run_one(options: &Options, job: &TrackJob) -> Result<()> {
    let (senders, lens) = (options.senders.open(options.smooth)?, options.lens.load()?);
    // The input comes first, so that a mistyped name starts no download. It decodes while the networks load.
    let (gpu, (video, (registration, networks))) =
        options.adapter.for_one_stream().open_during(|| Ok((job.open()?, options.load_networks()?)))?;
    let tracker = options.configured(Tracker::new(&gpu, video.lens(lens), registration.clone())?, networks);
    let (tracker, people) = (job.paced(tracker), options.load_gallery(&gpu)?);
    interrupt::catch()?;
    if let (Input::Camera(_) | Input::Stream(_), Some(mode)) = (&job.input, video.mode()) {
        summarise(format!("{}: {mode}", job.input.label().display()));
    }
    let preview = options.show.then(|| Preview::new(&gpu, &job.title()));
    let mut outputs = job.create_outputs(&gpu, &video, &registration, people)?;
    (outputs.senders, outputs.preview) = (senders, preview.transpose()?);
    outputs.latencies = (job.delivery == Delivery::Live).then(Latencies::default);
    // Rows on the terminal show progress themselves, and a bar would garble them.
    let (rows_on_screen, expected) =
        (job.files.rows.is_none() && host::current().is_none() && io::stdout().is_terminal(), video.frame_count());
    let bar = |label| match label {
        "tracking" if rows_on_screen => ProgressBar::hidden(),
        _ => progress::frames(label, expected),
    };
    job.run(video, tracker, outputs, bar).map(|ending| ending.summary.into_iter().for_each(summarise))
}
