//! The options and the set-up that `identify` and `evaluate` share.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use ninelight::Lens;
use ninelight::gpu::Gpu;
use ninelight::recognize::{Bootstrap, Difference, Measure, Method, Probe, RecognizeError, Recognizer};
use ninelight::track::Registration;

use super::values::{LensOptions, number_within};
use super::{AdapterOption, UsageError, progress, registration};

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
        let (gpu, registration) =
            self.adapter.open_during(|| (!self.aligned).then(|| self.registration.load()).transpose())?;
        let reader = ProbeReader { gpu, lens: self.lens.lens(), registration };
        let mut recognizer = Recognizer::new(&reader.gpu)?;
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
    pub fn probe(&self, path: &Path) -> Result<Probe, RecognizeError> {
        match &self.registration {
            Some(registration) => Probe::track(&self.gpu, path, self.lens, registration, progress::counter("tracking")),
            None => Probe::aligned(path),
        }
    }
}

/// A method as the command line spells it.
pub fn method_name(method: Method) -> String {
    method.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
