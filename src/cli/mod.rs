//! The command line. Data goes to standard output or files; progress and messages go to standard error.

mod bench;
mod demo;
mod destination;
mod enroll;
mod evaluate;
mod gallery;
mod identify;
mod interrupt;
mod light;
mod overlay_video;
mod paths;
mod progress;
mod recognition;
mod registration;
mod synth;
mod track;
mod values;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};
use ninelight::gpu::{Gpu, GpuError};

/// Tracks a face's 3D pose and its lighting through video, with compute shaders.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
enum Command {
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
    Synth(synth::Options),
    /// Name the person in each video or photograph
    Identify(identify::Options),
    /// Measure recognition on a list of labelled files
    Evaluate(evaluate::Options),
    /// Convert a light between lamps, an environment map, nine coefficients and three.js
    Light(light::Options),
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
#[derive(Args)]
struct AdapterOption {
    /// The adapter's number in `ninelight adapters`, or part of its name or back end [default: the fastest hardware]
    #[arg(long, env = "NINELIGHT_ADAPTER", value_name = "NAME")]
    adapter: Option<String>,
}

impl AdapterOption {
    fn open(&self) -> Result<Gpu, GpuError> {
        Gpu::new(self.adapter.as_deref())
    }

    /// Opens the adapter, which takes tens of milliseconds, while `work` runs. If both fail, `work`'s error is returned.
    fn open_during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(Gpu, T)> {
        std::thread::scope(|scope| {
            let gpu = scope.spawn(|| self.open());
            let done = work()?;
            Ok((gpu.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, done))
        })
    }
}

/// Arguments that parse but cannot be meant together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

/// Runs the command in the program's arguments. The status is 0 if it ran, 1 if it failed and 2 for wrong usage.
pub fn run() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Track(options) => track::run(&options),
        Command::Enroll(options) => enroll::run(&options),
        Command::List(options) => gallery::list(&options),
        Command::Remove(options) => gallery::remove(&options),
        Command::Export(options) => gallery::export(&options),
        Command::Synth(options) => synth::run(&options),
        Command::Identify(options) => identify::run(&options),
        Command::Evaluate(options) => evaluate::run(&options),
        Command::Light(options) => light::run(&options),
        Command::Demo(options) => demo::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Cameras(driver) => track::source::list_cameras(&driver),
        Command::Adapters => list_adapters(),
        Command::Completions { shell } => print_completions(shell),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    tell_error(&error);
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

/// The error and its causes on one line, without the causes that a message already quotes.
fn explanation(error: &anyhow::Error) -> String {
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
    _ = writeln!(io::stderr(), "{message}");
}

/// Writes a line to standard output. A reader that has left is no error.
fn print(line: impl Display) -> Result<()> {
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
    clap_complete::generate(shell, &mut Command::command(), env!("CARGO_BIN_NAME"), &mut script);
    print(String::from_utf8(script)?.trim_end())
}

fn list_adapters() -> Result<()> {
    let adapters = Gpu::adapters();
    anyhow::ensure!(!adapters.is_empty(), GpuError::NoAdapter);
    adapters.iter().enumerate().try_for_each(|(index, adapter)| print(format!("{index}: {adapter}")))
}
