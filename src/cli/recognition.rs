//! The options and the set-up that `identify` and `evaluate` share.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use ninelight::Lens;
use ninelight::gallery::{Entry, GalleryError};
use ninelight::gpu::Gpu;
use ninelight::recognize::{Bootstrap, Difference, Footage, Measure, Method, Probe, RecognizeError, Recognizer};
use ninelight::track::Registration;

use super::values::{LensOptions, number_within};
use super::{AdapterOption, UsageError, counted, host, progress, registration, tell};

/// So many people take about a second to work out.
const SLOW_GALLERY: usize = 50;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The files are tight frontal crops, from brows to chin: take them as they are, with no networks
    #[arg(long, conflicts_with_all = ["points", "focal", "fov"])]
    aligned: bool,
    /// Give no name above this distance of the default method, from 0 to 1; at 1 the nearest person is always named
    #[arg(long, value_name = "DISTANCE", default_value_t = Recognizer::DEFAULT_THRESHOLD)]
    #[arg(value_parser = |text: &str| number_within(text, 0.0, 1.0))]
    threshold: f64,
    /// For relight and quotient: photographs of one person under many lights [default: the generic face, rendered]
    #[arg(long, value_name = "FOLDER", conflicts_with = "points")]
    bootstrap: Option<PathBuf>,
    /// For synthesis: how the frames' distances are combined [default: low-percentile]
    #[arg(long)]
    measure: Option<Measure>,
    /// For synthesis: how a frame is compared [default: local]
    #[arg(long)]
    difference: Option<Difference>,
    #[command(flatten)]
    lens: LensOptions,
    #[command(flatten)]
    pub registration: registration::Options,
    #[command(flatten)]
    adapter: AdapterOption,
}

impl Options {
    /// Refuses an option that nothing would use.
    pub fn check(&self, methods: &[Method], relights: bool) -> Result<()> {
        if self.bootstrap.is_some() && !relights && !methods.iter().any(|method| method.uses_bootstrap()) {
            bail!(UsageError("--bootstrap is for --method relight or quotient".into()));
        }
        if (self.measure.is_some() || self.difference.is_some()) && !methods.contains(&Method::Synthesis) {
            bail!(UsageError("--measure and --difference are for --method synthesis".into()));
        }
        Ok(())
    }

    /// A reader of probes, and a recognizer that knows nobody yet.
    pub fn open(&self) -> Result<(ProbeReader, Recognizer)> {
        let load = || Ok((self.registration.load()?, self.registration.embedder()));
        let (gpu, networks) = self.adapter.open_during(|| (!self.aligned).then(load).transpose())?;
        let (registration, embedder) = networks.unzip();
        let reader = ProbeReader { gpu, lens: self.lens.lens(), registration };
        let mut recognizer = Recognizer::with_embedder(&reader.gpu, embedder.flatten());
        recognizer.threshold = self.threshold;
        recognizer.measure = self.measure.unwrap_or_default();
        recognizer.difference = self.difference.unwrap_or_default();
        if let Some(folder) = &self.bootstrap {
            recognizer.set_bootstrap(&Bootstrap::from_folder(folder, |path| reader.probe(path))?);
        }
        Ok((reader, recognizer))
    }
}

pub struct ProbeReader {
    pub gpu: Gpu,
    pub lens: Lens,
    /// `None` for aligned crops.
    pub registration: Option<Registration>,
}

impl ProbeReader {
    pub fn footage(&self, path: &Path) -> Result<Footage, RecognizeError> {
        match &self.registration {
            Some(registration) => {
                Footage::read(&self.gpu, path, self.lens, registration, progress::counter("tracking"))
            }
            None => Footage::aligned(path),
        }
    }

    pub fn probe(&self, path: &Path) -> Result<Probe, RecognizeError> {
        self.footage(path).map(Footage::into_longest)
    }
}

/// Adds a gallery's people. Gives those who were added, and why the others were not.
pub fn load(recognizer: &mut Recognizer, entries: Vec<Entry>) -> Result<(Vec<Entry>, Vec<GalleryError>)> {
    let (bar, mut members, mut unreadable) = (progress::steps(entries.len()), Vec::new(), Vec::new());
    bar.set_message("reading the gallery");
    let count = || {
        host::unwind_if_interrupted();
        bar.inc(1);
    };
    for (outcome, entry) in recognizer.load_with_progress(&entries, count)?.into_iter().zip(entries) {
        match outcome {
            Ok(()) => members.push(entry),
            Err(error) => unreadable.push(error),
        }
    }
    bar.finish_and_clear();
    if recognizer.uncached() >= SLOW_GALLERY {
        let faces = counted(recognizer.uncached(), "face");
        tell(format!("warning: cannot write in the gallery, so every command works out its {faces} again"));
    }
    Ok((members, unreadable))
}

/// A method as the command line spells it.
pub fn method_name(method: Method) -> String {
    method.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
