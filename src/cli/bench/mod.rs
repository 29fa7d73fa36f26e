//! `ninelight bench`.

mod adapters;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ninelight::bench::{BenchError, Comparison, Footage, Plan, Results, Workload};

use super::destination::{Destination, FileKind};
use super::values::{LensOptions, number_within, size};
use super::{UsageError, interrupt, last_error, print, registration, tell};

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
    /// How long each case is sampled for. One that is not steady is sampled twice more at most, unless this is 0
    #[arg(long, default_value_t = Plan::DEFAULT_SECONDS, value_parser = |text: &str| number_within(text, 0.0, 3600.0))]
    seconds: f64,
    /// How much longer a case may take before its adapter counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 120.0)]
    #[arg(value_parser = |text: &str| number_within(text, 0.001, 1e6))]
    timeout: f64,

    /// Write the results, or with --compare the comparison, as JSON to standard output, and the tables to standard error
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write that JSON to this file, or the comparison if its name ends in .csv. May be repeated
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Vec<PathBuf>,
    /// Write a chart
    #[arg(long, value_name = "OUT.svg", help_heading = "Output")]
    plot: Option<PathBuf>,
    /// Show saved results beside this run's
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Output")]
    against: Vec<PathBuf>,
    /// Show saved results side by side, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Output")]
    #[arg(conflicts_with_all = ["workload", "size", "triangles", "batch", "seconds", "against", "video"])]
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
    fn prints_json(&self) -> bool {
        self.json || self.output.iter().any(|path| path == "-")
    }

    fn files(&self) -> Vec<Destination> {
        let json = if self.compare.is_empty() { FileKind::BenchJson } else { FileKind::ComparisonJson };
        let kind = |path: &Path| if FileKind::ComparisonCsv.is_named_by(path) { FileKind::ComparisonCsv } else { json };
        let data = self.output.iter().filter(|&path| path != "-").map(|path| Destination::new(path, kind(path)));
        data.chain(self.plot.iter().map(|path| Destination::new(path, FileKind::Svg))).collect()
    }
}

pub fn run(options: &Options) -> Result<()> {
    if let Ok(task) = std::env::var(adapters::WORKER) {
        return adapters::serve(options, &task);
    }
    let saved_files: Vec<_> = options.compare.iter().chain(&options.against).map(PathBuf::as_path).collect();
    let of_video = [options.footage.video.as_deref(), options.footage.registration.points_file()];
    let inputs: Vec<_> = of_video.into_iter().flatten().chain(saved_files.iter().copied()).collect();
    let files = options.files();
    Destination::check_all(&inputs, &files)?;
    let saved = saved_files.iter().map(|path| Results::read(path).map(|results| (path.to_string_lossy(), results)));
    let saved = saved.collect::<Result<Vec<_>, _>>()?;

    interrupt::catch()?;
    files.iter().try_for_each(Destination::check_writable)?;
    let fresh = options.compare.is_empty().then(|| measure(options)).transpose()?;

    let here = || fresh.iter().map(|results| ("this run", results));
    let comparison = Comparison::new(here().chain(saved.iter().map(|(label, results)| (&**label, results))));
    let details = fresh.as_ref().map(|_| Comparison::new(here()).details() + "\n");
    let tables = comparison.scores() + "\n" + &details.unwrap_or_default() + &comparison.speeds();
    let json = || fresh.as_ref().map_or_else(|| comparison.to_json(), Results::to_json);
    let printed = if options.prints_json() {
        tell(tables.trim_end());
        print(json())
    } else {
        print(tables.trim_end())
    };
    let saved = files.iter().map(|file| {
        let text = match file.kind {
            FileKind::Svg => comparison.chart(),
            FileKind::ComparisonCsv => comparison.to_csv(),
            _ => json() + "\n",
        };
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

fn measure(options: &Options) -> Result<Results> {
    let cases = options.plan()?.cases().map_err(|error| match error {
        BenchError::Plan(message) => UsageError(message).into(),
        other => anyhow::Error::from(other),
    })?;
    adapters::measure(options, &cases)
}
