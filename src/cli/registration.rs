//! How the face is found: from the user's seven points, or by the networks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish};
use ninelight::register::{
    Embedder, EyeFinder, FaceFinder, FetchProgress, NetworkSource, NetworkStore, RegisterError, SevenPoints,
};
use ninelight::track::{ExpressionNetworks, Registration};

use super::tell;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[arg(long, value_name = "FILE", help = points_help())]
    points: Option<PathBuf>,
    /// Where the face networks come from on first use: auto, google, pip, or a folder that holds them
    /// [default: $NINELIGHT_NETWORKS, else auto]
    #[arg(long, value_name = "SOURCE")]
    networks: Option<NetworkSource>,
}

fn points_help() -> String {
    let names = SevenPoints::NAMES.join(", ");
    format!("Register by hand, with no networks: a CSV file of name,x,y in the first frame for {names}")
}

impl Options {
    pub fn points_file(&self) -> Option<&Path> {
        self.points.as_deref()
    }

    pub fn load(&self) -> Result<Registration> {
        if let Some(path) = &self.points {
            return Ok(Registration::Manual(SevenPoints::read(path)?));
        }
        self.finder().map(Registration::Automatic)
    }

    pub fn finder(&self) -> Result<FaceFinder> {
        Ok(FaceFinder::from_store(&self.store()?, show_fetch("the two face networks"))?)
    }

    pub fn expression_networks(&self, registration: &Registration) -> Result<ExpressionNetworks> {
        let face = registration.finder().cloned().map_or_else(|| self.finder(), Ok)?;
        Ok(ExpressionNetworks { face, eyes: EyeFinder::from_store(&self.store()?, show_fetch("the eye network"))? })
    }

    /// dlib's network, unless registration is by hand. If it cannot be had, the user is told and the work goes on.
    pub fn embedder(&self) -> Option<Embedder> {
        let load = || Embedder::new(&self.source()?, show_fetch("dlib's network for recognition"));
        let warn =
            |error: &RegisterError| tell(format!("warning: {error}. Without it, far fewer faces are recognised"));
        self.points.is_none().then(load)?.inspect_err(warn).ok()
    }

    fn source(&self) -> Result<NetworkSource, RegisterError> {
        self.networks.clone().map_or_else(NetworkSource::from_env, Ok)
    }

    fn store(&self) -> Result<NetworkStore> {
        Ok(NetworkStore::new(&self.source()?)?)
    }
}

fn show_fetch(what: &'static str) -> impl FnMut(FetchProgress) {
    let mut line = None;
    move |progress| line.get_or_insert_with(|| announce_fetch(what)).set_message(describe(progress))
}

fn announce_fetch(what: &str) -> ProgressBar {
    tell(format!("fetching {what}, which is needed only once"));
    let line = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    line.enable_steady_tick(Duration::from_millis(200));
    line
}

fn describe(progress: FetchProgress) -> String {
    match progress {
        FetchProgress::Download { file, received, total: Some(total) } => {
            format!("{file}: {} of {}", HumanBytes(received), HumanBytes(total))
        }
        FetchProgress::Download { file, .. } => file.into(),
        FetchProgress::Pip => "pip is downloading the mediapipe wheel".into(),
    }
}
