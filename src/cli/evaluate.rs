//! `ninelight evaluate`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ninelight::gallery::{Enroller, Person, Sources};
use ninelight::recognize::{Identification, Manifest, Method, Part, Probe, Recognizer, Sample, Tally};
use ninelight::report::CmcPlot;
use serde::Serialize;

use super::destination::{CMC_HEADER, Destination, FileKind};
use super::recognition::{self, ProbeReader, method_name};
use super::{UsageError, counted, last_error, print, progress, tell_error};

#[derive(clap::Args)]
pub struct Options {
    /// A CSV file of role (gallery or probe), name, path and group. Paths start from its folder
    #[arg(value_name = "MANIFEST.csv")]
    manifest: PathBuf,
    /// The methods to compare, separated by commas
    #[arg(long = "method", value_name = "METHOD,...", value_delimiter = ',', default_value = "default")]
    methods: Vec<Method>,
    /// Print a line of JSON for each method and part of the probes
    #[arg(long)]
    json: bool,
    /// Write the CMC curves as a plot
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Write the CMC curves as data
    #[arg(long, value_name = "OUT.csv")]
    cmc: Option<PathBuf>,
    #[command(flatten)]
    recognition: recognition::Options,
}

/// One method on one part of every probe.
#[derive(Serialize)]
struct Trial {
    #[serde(serialize_with = "serialize_method")]
    method: Method,
    part: Part,
    #[serde(flatten)]
    tally: Tally,
}

fn serialize_method<S: serde::Serializer>(method: &Method, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&method_name(*method))
}

pub fn run(options: &Options) -> Result<()> {
    options.recognition.check(&options.methods, false)?;
    if options.recognition.registration.points_file().is_some() {
        bail!(UsageError("--points describes one picture or video, and a manifest has several".into()));
    }
    let manifest = Manifest::read(&options.manifest)?;
    let samples = manifest.gallery.iter().chain(&manifest.probes).map(|sample| sample.path.as_path());
    let plot_file = options.plot.as_deref().map(|path| Destination::new(path, FileKind::Svg));
    let cmc_file = options.cmc.as_deref().map(|path| Destination::new(path, FileKind::CmcCsv));
    let inputs: Vec<_> = samples.chain([options.manifest.as_path()]).collect();
    Destination::check_all(&inputs, plot_file.iter().chain(&cmc_file))?;
    plot_file.iter().chain(&cmc_file).try_for_each(Destination::check_writable)?;

    let (reader, mut recognizer) = options.recognition.open()?;
    let mut failures = enrol(&reader, &mut recognizer, &manifest.gallery)?;
    let (trials, failed_probes) = run_probes(&reader, &recognizer, &manifest, &options.methods)?;
    failures += failed_probes;

    let show = |trial| print(if options.json { serde_json::to_string(trial)? } else { readable(trial) });
    last_error([
        trials.iter().try_for_each(show),
        plot_file.map_or(Ok(()), |file| file.save(&plot(&options.manifest, &trials), true)),
        cmc_file.map_or(Ok(()), |file| file.save(&curves(&trials), true)),
    ])?;
    ensure!(failures == 0, "{} could not be used; the probes concerned count as wrong", counted(failures, "file"));
    Ok(())
}

/// Enrols everyone, in memory only, and trusts the labels. Returns the number of files that failed.
fn enrol(reader: &ProbeReader, recognizer: &mut Recognizer, gallery: &[Sample]) -> Result<usize> {
    let (enroller, mut failures) = (Enroller::new(&reader.gpu, reader.lens), 0);
    let mut people = BTreeMap::<_, Vec<_>>::new();
    gallery.iter().for_each(|sample| people.entry(&sample.name).or_default().push(&sample.path));
    for (name, paths) in people {
        let mut sources = Sources::default();
        for path in paths {
            let count = progress::counter("enrolling");
            if let Err(error) = sources.add(&enroller, path, reader.registration.as_ref(), None, count) {
                tell_error(&error.into());
                failures += 1;
            }
        }
        if sources.count() > 0 {
            recognizer.add(
                name,
                Person::new(&reader.gpu, sources.evidence()?).with_context(|| format!("cannot enrol {name}"))?,
            )?;
        }
    }
    ensure!(recognizer.names().len() > 0, "nobody could be enrolled");
    Ok(failures)
}

/// Tracks each probe once, for all methods and parts. Also returns the number that failed.
fn run_probes(
    reader: &ProbeReader,
    recognizer: &Recognizer,
    manifest: &Manifest,
    methods: &[Method],
) -> Result<(Vec<Trial>, usize)> {
    let members: BTreeSet<_> = manifest.gallery.iter().map(|sample| &sample.name).collect();
    let trial = |method, part| Trial { method, part, tally: Tally::new(members.len()) };
    let mut trials: Vec<_> = methods.iter().flat_map(|&method| Part::ALL.map(|part| trial(method, part))).collect();
    let (mut failures, mut has_video) = (0, false);
    for sample in &manifest.probes {
        let attendance =
            reader.footage(&sample.path).and_then(|footage| recognizer.identify_everyone(footage, Method::Default));
        let probe = attendance.map(|attendance| attendance.probe).unwrap_or_else(|error| {
            tell_error(&error.into());
            failures += 1;
            Probe::default()
        });
        has_video |= probe.frame_count() > 1;
        let mut answer = Identification::default();
        for Trial { method, part, tally } in &mut trials {
            // Every part of a still is the whole, which comes first.
            if *part == Part::Whole || probe.frame_count() > 1 {
                answer = recognizer.identify(&probe.part(*part), *method)?;
            }
            if members.contains(&sample.name) { tally.add_member(sample, &answer) } else { tally.add_stranger(&answer) }
        }
    }
    trials.retain(|trial| has_video || trial.part == Part::Whole);
    Ok((trials, failures))
}

impl Trial {
    fn label(&self) -> String {
        format!("{}, {}", method_name(self.method), self.part.label())
    }
}

fn readable(trial: &Trial) -> String {
    let Tally { rank_1, groups, named, strangers, .. } = &trial.tally;
    let groups = groups.iter().map(|(group, rate)| (format!("  {group}"), rate));
    let totals = [("named".into(), named), ("strangers named".into(), strangers)];
    let rows: Vec<_> = [("rank 1".into(), rank_1)].into_iter().chain(groups).chain(totals).collect();
    let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
    let rows = rows.iter().filter(|(_, rate)| rate.of > 0).map(|(label, rate)| format!("\n  {label:width$}  {rate}"));
    trial.label() + &rows.collect::<String>()
}

fn plot(manifest: &Path, trials: &[Trial]) -> String {
    let mut plot = CmcPlot::new(&manifest.file_name().unwrap_or_default().to_string_lossy());
    for trial in trials {
        plot.add(&method_name(trial.method), trial.part.label(), trial.tally.cmc_shares());
    }
    plot.to_string()
}

fn curves(trials: &[Trial]) -> String {
    let rows = trials.iter().flat_map(|trial| {
        let (method, part) = (method_name(trial.method), trial.part.label().replace(' ', "_"));
        (1..).zip(trial.tally.cmc_shares()).map(move |(rank, share)| format!("{method},{part},{rank},{share:.6}\n"))
    });
    format!("{CMC_HEADER}\n{}", rows.collect::<String>())
}
