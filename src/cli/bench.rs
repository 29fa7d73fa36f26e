//! `ninelight bench`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ninelight::bench::{AdapterResults, BenchError, Case, Comparison, Footage, Plan, Results, Worker, Workload};
use ninelight::gpu::{Adapter, Gpu, GpuError};

use super::destination::{Destination, FileKind};
use super::values::{LensOptions, number_within, size};
use super::{UsageError, interrupt, last_error, print, progress, registration, tell};

/// The program starts itself again for each adapter, with the same arguments and the adapter's number in this variable.
const WORKER: &str = "NINELIGHT_BENCH_WORKER";

#[derive(clap::Args)]
pub struct Options {
    /// The workloads, separated by commas [default: all, or track with --video]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    workload: Vec<Workload>,
    /// Frame sizes, separated by commas. With --size, --triangles or --batch, every combination of their values is
    /// run [default: a few values of each in turn]
    #[arg(long, value_name = "WxH", value_delimiter = ',', value_parser = |text: &str| size(text).map(<[u32; 2]>::from))]
    size: Vec<[u32; 2]>,
    /// Mesh sizes, each rounded to the generic face's 898 triangles times a square
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    triangles: Vec<u32>,
    /// Batch sizes: streams for track, frames for synth and people for score
    #[arg(long, value_name = "N", value_delimiter = ',')]
    batch: Vec<u32>,
    /// A number in `ninelight adapters`, or part of a name or back end. May be repeated [default: all]
    #[arg(long, env = "NINELIGHT_ADAPTER", value_name = "NAME")]
    adapter: Vec<String>,
    /// How long each case is sampled for
    #[arg(long, default_value_t = Plan::DEFAULT_SECONDS, value_parser = |text: &str| number_within(text, 0.0, 3600.0))]
    seconds: f64,
    /// How much longer a case may take before its adapter counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 120.0)]
    #[arg(value_parser = |text: &str| number_within(text, 0.001, 1e6))]
    timeout: f64,

    /// Write the results as JSON to standard output, and the tables to standard error
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write the results as JSON to this file
    #[arg(short, long, value_name = "OUT.json", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write a chart
    #[arg(long, value_name = "OUT.svg", help_heading = "Output")]
    plot: Option<PathBuf>,
    /// Show saved results beside this run's
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Output")]
    against: Vec<PathBuf>,
    /// Show saved results side by side, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Output")]
    #[arg(conflicts_with_all = ["workload", "size", "triangles", "batch", "seconds", "json", "output", "against", "video"])]
    compare: Vec<PathBuf>,

    #[command(flatten)]
    footage: FootageOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Your own video")]
#[command(group = clap::ArgGroup::new("of_video").args(["focal", "fov", "points", "networks"]).multiple(true).requires("video"))]
struct FootageOptions {
    /// Track the start of this video or folder of images, instead of a made-up film
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    #[command(flatten)]
    lens: LensOptions,
    #[command(flatten)]
    registration: registration::Options,
}

impl Options {
    fn plan(&self) -> Result<Plan> {
        let FootageOptions { video, lens, registration } = &self.footage;
        let footage = |path| registration.load().map(|registration| Footage { path, lens: lens.lens(), registration });
        Ok(Plan {
            workloads: self.workload.clone(),
            sizes: self.size.clone(),
            triangles: self.triangles.clone(),
            batches: self.batch.clone(),
            footage: video.clone().map(footage).transpose()?,
            seconds: self.seconds,
        })
    }

    /// `-o -` is `--json`.
    fn json_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

pub fn run(options: &Options) -> Result<()> {
    if let Ok(index) = std::env::var(WORKER) {
        return serve(options, index.parse().context(WORKER)?);
    }
    let saved_files: Vec<_> = options.compare.iter().chain(&options.against).map(PathBuf::as_path).collect();
    let of_video = [options.footage.video.as_deref(), options.footage.registration.points_file()];
    let inputs: Vec<_> = of_video.into_iter().flatten().chain(saved_files.iter().copied()).collect();
    let json_file = options.json_file().map(|path| Destination::new(path, FileKind::BenchJson));
    let plot_file = options.plot.as_deref().map(|path| Destination::new(path, FileKind::Svg));
    Destination::check_all(&inputs, json_file.iter().chain(&plot_file))?;
    let saved = saved_files.iter().map(|path| Results::read(path).map(|results| (path.to_string_lossy(), results)));
    let saved = saved.collect::<Result<Vec<_>, _>>()?;

    interrupt::catch()?;
    json_file.iter().chain(&plot_file).try_for_each(Destination::check_writable)?;
    let fresh = options.compare.is_empty().then(|| measure(options)).transpose()?;

    let here = || fresh.iter().map(|results| ("this run", results));
    let comparison = Comparison::new(here().chain(saved.iter().map(|(label, results)| (&**label, results))));
    let details = fresh.as_ref().map(|_| Comparison::new(here()).details() + "\n");
    let (tables, json) = (details.unwrap_or_default() + &comparison.table(), fresh.as_ref().map(Results::to_json));
    let printed = match json.as_ref().filter(|_| options.json || options.output.as_deref() != options.json_file()) {
        Some(json) => {
            tell(tables.trim_end());
            print(json)
        }
        None => print(tables.trim_end()),
    };
    let texts = [json_file.zip(json.map(|json| json + "\n")), plot_file.map(|file| (file, comparison.chart()))];
    let saved = texts.into_iter().flatten().map(|(file, text)| {
        let is_complete = !interrupt::requested();
        file.save(&text, is_complete).map(|()| {
            if is_complete {
                tell(format!("wrote {}", file.path.display()))
            }
        })
    });
    last_error(saved.chain([printed]))?;
    let failures = fresh.iter().flat_map(Results::failures).count();
    ensure!(failures == 0, "{failures} of the cases failed; the reasons are below the table");
    Ok(())
}

/// Measures every case on every chosen adapter, up to Ctrl-C.
fn measure(options: &Options) -> Result<Results> {
    let cases = options.plan()?.cases().map_err(|error| match error {
        BenchError::Plan(message) => UsageError(message).into(),
        other => anyhow::Error::from(other),
    })?;
    let adapters = Gpu::adapters();
    ensure!(!adapters.is_empty(), GpuError::NoAdapter);
    let chosen = options.adapter.iter().map(|choice| Adapter::matching(&adapters, choice));
    let chosen = chosen.collect::<Result<Vec<_>, _>>()?.concat();

    let mut results = Results::new();
    for (index, adapter) in adapters.iter().enumerate().filter(|(index, _)| chosen.is_empty() || chosen.contains(index))
    {
        if interrupt::requested() {
            break;
        }
        tell(format!("measuring on {adapter}"));
        let mut command = super::this_program();
        command.env(WORKER, index.to_string());
        let mut worker = Worker::new(command, Duration::from_secs_f64(2.0 * options.seconds + options.timeout));
        let bar = progress::steps(cases.len());
        let measure = |case: &Case| {
            bar.set_message(case.to_string());
            worker.measure(case, interrupt::requested).inspect(|_| bar.inc(1))
        };
        results.adapters.push(AdapterResults::new(adapter, cases.iter().map_while(measure).collect()));
    }
    Ok(results)
}

fn serve(options: &Options, index: usize) -> Result<()> {
    // Ctrl-C reaches this process too. The parent ends it, since an exit of its own would look like a crash.
    interrupt::catch()?;
    let (plan, adapters) = (options.plan()?, Gpu::adapters());
    let adapter = adapters.get(index).context("the adapter has gone")?;
    Ok(Worker::serve(io::stdin().lock(), io::stdout(), |case| plan.measure(adapter, case))?)
}
