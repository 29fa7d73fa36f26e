//! `ninelight identify`.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ninelight::gallery::Entry;
use ninelight::recognize::{Identification, Method, Recognizer};
use serde::Serialize;

use super::gallery::{counted, everyone, report_unreadable};
use super::outputs::{cannot_write, start_file};
use super::recognition::{self, Reader};
use super::{UsageError, explanation, print, tell};

/// The people listed without `--json` or `--top`.
const LISTED: usize = 5;
/// The characters of a probe's name that go into the names of its pictures.
const LONGEST_STEM: usize = 48;

#[derive(clap::Args)]
pub struct Options {
    /// The gallery: a folder with one file a person
    gallery: PathBuf,
    /// Videos, photographs or folders of frames, each of one person
    #[arg(required = true, value_name = "PROBE")]
    probes: Vec<PathBuf>,
    /// How to rank the gallery
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Print a line of JSON for each probe
    #[arg(long)]
    json: bool,
    /// List only this many people [default: 5, or with --json everyone]
    #[arg(long, value_name = "N")]
    top: Option<std::num::NonZeroUsize>,
    /// Draw each probe beside the best syntheses and their differences, as FOLDER/NUMBER-PROBE.svg
    #[arg(long, value_name = "FOLDER")]
    explain: Option<PathBuf>,
    /// Save everyone relit to each probe's light, as FOLDER/NUMBER-PROBE/NAME.png
    #[arg(long, value_name = "FOLDER")]
    relit: Option<PathBuf>,
    #[command(flatten)]
    recognition: recognition::Options,
}

#[derive(Serialize)]
struct Line<'a> {
    probe: &'a str,
    #[serde(flatten)]
    answer: &'a Identification,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

pub fn run(options: &Options) -> Result<()> {
    options.recognition.check(&[options.method], options.relit.is_some())?;
    if options.recognition.registration.points_file().is_some() && options.probes.len() > 1 {
        bail!(UsageError("--points describes one picture or video".into()));
    }
    let entries = everyone(&options.gallery)?;
    for folder in options.explain.iter().chain(&options.relit) {
        fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;
    }
    let (reader, mut recognizer) = options.recognition.open()?;
    let (mut members, mut unreadable) = (Vec::new(), Vec::new());
    for (outcome, entry) in recognizer.load(&entries)?.into_iter().zip(entries) {
        match outcome {
            Ok(()) => members.push(entry),
            Err(error) => unreadable.push(error),
        }
    }
    if members.is_empty() {
        return report_unreadable(&unreadable);
    }

    let (job, mut failures) = (Job { options, reader, recognizer, members }, 0);
    for (number, path) in (1..).zip(&options.probes) {
        let outcome = job.identify(number, path).map_err(|error| explanation(&error));
        if let Err(message) = &outcome {
            tell(format!("error: {message}"));
            failures += 1;
        }
        let (error, mut answer) = (outcome.as_ref().err().cloned(), outcome.unwrap_or_default());
        answer.ranking.truncate(options.top.map_or(if options.json { usize::MAX } else { LISTED }, usize::from));
        let line = Line { probe: &path.to_string_lossy(), answer: &answer, error: error.as_deref() };
        print(if options.json { serde_json::to_string(&line)? } else { readable(&line) })?;
    }
    report_unreadable(&unreadable)?;
    ensure!(failures == 0, "{} could not be identified", counted(failures, "probe"));
    Ok(())
}

struct Job<'a> {
    options: &'a Options,
    reader: Reader,
    recognizer: Recognizer,
    members: Vec<Entry>,
}

impl Job<'_> {
    fn identify(&self, number: usize, path: &Path) -> Result<Identification> {
        let probe = self.reader.probe(path)?;
        let answer = self.recognizer.identify(&probe, self.options.method)?;
        // Probes from different folders may share a name.
        let stem: String = path.file_stem().unwrap_or_default().to_string_lossy().chars().take(LONGEST_STEM).collect();
        if let Some(folder) = &self.options.explain
            && let Some(page) = self.recognizer.explain(&path.to_string_lossy(), &probe, &answer)?
        {
            save(&folder.join(format!("{number}-{stem}.svg")), page.to_string().as_bytes())?;
        }
        if let Some(folder) = self.options.relit.as_ref().map(|folder| folder.join(format!("{number}-{stem}"))) {
            fs::create_dir_all(&folder).with_context(|| cannot_write(&folder))?;
            for (member, picture) in self.members.iter().zip(self.recognizer.relit(&probe)?) {
                let mut png = Cursor::new(Vec::new());
                picture.write_to(&mut png, image::ImageFormat::Png)?;
                save(&folder.join(member.file_stem() + ".png"), png.get_ref())?;
            }
        }
        Ok(answer)
    }
}

fn save(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = start_file(path)?;
    file.write_all(content).and_then(|()| file.commit()).with_context(|| cannot_write(path))
}

fn readable(Line { probe, answer, error }: &Line) -> String {
    let verdict = match &answer.name {
        Some(name) => name,
        None if error.is_some() => "(failed)",
        None if answer.ranking.is_empty() => "(no face found)",
        None => "(nobody matches well enough)",
    };
    let rows = (1..).zip(&answer.ranking).map(|(rank, one)| format!("\n{rank:4}  {:.4}  {}", one.distance, one.name));
    format!("{probe}: {verdict}{}", rows.collect::<String>())
}
