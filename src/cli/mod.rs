//! The command line. Data goes to standard output or files; progress and messages go to standard error.
//!
//! It is public only for the binary and the Python package, and may change in any release.

mod bench;
mod demo;
mod destination;
mod enroll;
mod evaluate;
mod gallery;
pub mod host;
mod identify;
mod interrupt;
mod light;
mod overlay_video;
mod paths;
mod program;
mod progress;
mod recognition;
mod registration;
mod synth;
mod track;
mod values;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};
use ninelight::gpu::{Gpu, GpuError};

use self::host::DeviceChoice;
pub use self::program::main;
use self::program::this_program;
pub use self::synth::Options as SynthOptions;
pub use self::track::PushedFrames;

/// Tracks a face's 3D pose and its lighting through video, with compute shaders.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
pub enum Command {
    /// Write the pose and light of the face in every frame of a video or a camera
    Track(Box<track::Options>),
    /// Build a person's 3D face from photographs, video or a textured scan, and keep it in a gallery
    Enroll(enroll::Options),
    /// List the people in a gallery
    List(gallery::List),
    /// Delete a person from a gallery
    Remove(gallery::PersonOptions),
    /// Write a person's face as OBJ, MTL and PNG
    Export(gallery::Export),
    /// Render everyone in a gallery under one motion and light
    Synth(Box<synth::Options>),
    /// Name the people in each video or photograph
    Identify(identify::Options),
    /// Measure recognition on a list of labelled files
    Evaluate(evaluate::Options),
    /// Convert a light between lamps, an environment map, nine coefficients and three.js
    Light(light::Command),
    /// Render a turning face, track it, and compare the result with the truth; needs no input and no download
    Demo(demo::Options),
    /// Time the shaders on every adapter, and check their results; needs no input and no download
    Bench(Box<bench::Options>),
    /// List the cameras that are attached
    Cameras(track::source::DriverOption),
    /// List the adapters that can run the shaders, the default first
    Adapters,
    /// Print a script that completes this program's commands and options in a shell
    #[command(after_help = "In bash, for example: source <(ninelight completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

/// The option of every command that computes.
#[derive(Args, Clone)]
struct AdapterOption {
    /// The adapter's number in `ninelight adapters`, or part of its name or back end [default: the fastest hardware]
    #[arg(long, env = "NINELIGHT_ADAPTER", value_name = "NAME")]
    adapter: Option<String>,
    #[arg(skip)]
    is_for_one_stream: bool,
}

impl AdapterOption {
    fn for_one_stream(&self) -> Self {
        Self { is_for_one_stream: true, ..self.clone() }
    }

    fn open(&self) -> Result<Gpu, GpuError> {
        let choice = DeviceChoice { adapter: self.adapter.clone(), is_for_one_stream: self.is_for_one_stream };
        match host::current() {
            Some(host) => host.device(choice),
            None => choice.open(),
        }
    }

    /// Opens the adapter, which takes tens of milliseconds, while `work` runs. If both fail, `work`'s error is returned.
    fn open_during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(Gpu, T)> {
        std::thread::scope(|scope| {
            let gpu = scope.spawn(host::inherit(|| self.open()));
            let done = work()?;
            Ok((gpu.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, done))
        })
    }
}

/// Arguments that parse but cannot be meant together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(String);

impl Command {
    /// Does what the arguments ask.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Track(options) => track::run(&options),
            Self::Enroll(options) => enroll::run(&options),
            Self::List(options) => gallery::list(&options),
            Self::Remove(options) => gallery::remove(&options),
            Self::Export(options) => gallery::export(&options),
            Self::Synth(options) => synth::run(&options),
            Self::Identify(options) => identify::run(&options),
            Self::Evaluate(options) => evaluate::run(&options),
            Self::Light(options) => light::run(&options),
            Self::Demo(options) => demo::run(&options),
            Self::Bench(options) => bench::run(&options),
            Self::Cameras(driver) => track::source::list_cameras(&driver),
            Self::Adapters => list_adapters(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

/// The error and its causes on one line, without the causes that a message already quotes.
pub fn explanation(error: &anyhow::Error) -> String {
    let messages = error.chain().map(ToString::to_string);
    messages
        .reduce(|text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}

fn tell_error(error: &anyhow::Error) {
    tell(format!("error: {}", explanation(error)));
}

/// For steps that are all taken even if some fail: returns the last error, and prints those before it.
fn last_error(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let errors = outcomes.into_iter().filter_map(Result::err);
    errors
        .reduce(|earlier, later| {
            tell_error(&earlier);
            later
        })
        .map_or(Ok(()), Err)
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic when that is closed.
fn tell(message: impl Display) {
    match host::current() {
        Some(host) => host.tell(message.to_string()),
        None => _ = writeln!(io::stderr(), "{message}"),
    }
}

/// [`tell`] for a line that only says what was done.
fn summarise(line: impl Display) {
    match host::current() {
        Some(host) => host.summarise(line.to_string()),
        None => tell(line),
    }
}

/// Writes a line to standard output. A reader that has left is no error.
fn print(line: impl Display) -> Result<()> {
    if let Some(host) = host::current() {
        host.print(line.to_string());
        return Ok(());
    }
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("standard output"))
        }
        _ => Ok(()),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), env!("CARGO_PKG_NAME"), &mut script);
    print(String::from_utf8(script)?.trim_end())
}

fn list_adapters() -> Result<()> {
    let adapters = Gpu::adapters();
    anyhow::ensure!(!adapters.is_empty(), GpuError::NoAdapter);
    adapters.iter().enumerate().try_for_each(|(index, adapter)| print(format!("{index}: {adapter}")))
}
