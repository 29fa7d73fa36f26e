//! `ninelight identify`.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ninelight::gallery::Entry;
use ninelight::recognize::{Appearance, Attendance, Attendee, Method, Probe, Recognizer};
use serde::Serialize;

use super::destination::{self, Destination, FileKind, cannot_write};
use super::gallery::{everyone, report_unreadable};
use super::recognition::{self, ProbeReader};
use super::{UsageError, counted, explanation, last_error, print, tell, tell_error};

/// The people listed without `--json` or `--top`.
const LISTED: usize = 5;
/// The characters of a probe's name that go into the names of its pictures.
const LONGEST_STEM: usize = 48;
/// The bytes at the start of a PNG file that give its size and its kind of pixel.
const PNG_HEADER: usize = 33;

#[derive(clap::Args)]
pub struct Options {
    /// The gallery: a folder with one file a person
    gallery: PathBuf,
    /// Videos, photographs, or folders of frames or of separate photographs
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

impl Options {
    fn explanation_file(&self, stem: &str) -> Option<Destination> {
        self.explain.as_ref().map(|folder| Destination::in_folder(folder, stem, FileKind::Svg))
    }
}

/// It has a number, since probes from different folders may share a name.
fn output_stem(number: usize, probe: &Path) -> String {
    let stem: String = probe.file_stem().unwrap_or_default().to_string_lossy().chars().take(LONGEST_STEM).collect();
    format!("{number}-{stem}")
}

#[derive(Serialize)]
struct Line<'a> {
    probe: &'a str,
    #[serde(flatten)]
    answer: &'a Attendance,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

pub fn run(options: &Options) -> Result<()> {
    options.recognition.check(&[options.method], options.relit.is_some())?;
    if options.recognition.registration.points_file().is_some() && options.probes.len() > 1 {
        bail!(UsageError("--points describes one picture or video".into()));
    }
    let entries = everyone(&options.gallery)?;
    let stems: Vec<_> = (1..).zip(&options.probes).map(|(number, path)| output_stem(number, path)).collect();
    let pages = stems.iter().filter_map(|stem| options.explanation_file(stem)).collect::<Vec<_>>();
    Destination::check_all(&options.probes.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &pages)?;
    for folder in options.explain.iter().chain(&options.relit) {
        fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .with_context(|| cannot_write(folder))?;
    }
    let (reader, mut recognizer) = options.recognition.open()?;
    let (members, unreadable) = recognition::load(&mut recognizer, entries)?;
    if members.is_empty() {
        return report_unreadable(&unreadable);
    }

    let (identifier, mut failures, mut unsaved) = (Identifier { options, reader, recognizer, members }, 0, 0);
    for (path, stem) in options.probes.iter().zip(&stems) {
        let outcome = identifier.identify(path).map_err(|error| explanation(&error)).inspect(|answer| {
            let saved = [identifier.explain(path, stem, answer), identifier.relight(stem, &answer.probe)];
            unsaved += usize::from(last_error(saved).inspect_err(tell_error).is_err());
        });
        if let Err(message) = &outcome {
            tell(format!("error: {message}"));
            failures += 1;
        }
        let (error, mut answer) = (outcome.as_ref().err().cloned(), outcome.unwrap_or_default());
        answer
            .longest
            .ranking
            .truncate(options.top.map_or(if options.json { usize::MAX } else { LISTED }, usize::from));
        let line = Line { probe: &path.to_string_lossy(), answer: &answer, error: error.as_deref() };
        print(if options.json { serde_json::to_string(&line)? } else { readable(&line) })?;
    }
    report_unreadable(&unreadable)?;
    ensure!(failures == 0, "{} could not be identified", counted(failures, "probe"));
    ensure!(unsaved == 0, "the pictures of {} could not be saved", counted(unsaved, "probe"));
    Ok(())
}

struct Identifier<'a> {
    options: &'a Options,
    reader: ProbeReader,
    recognizer: Recognizer,
    members: Vec<Entry>,
}

impl Identifier<'_> {
    fn identify(&self, path: &Path) -> Result<Attendance> {
        Ok(self.recognizer.identify_everyone(self.reader.footage(path)?, self.options.method)?)
    }

    fn explain(&self, path: &Path, stem: &str, answer: &Attendance) -> Result<()> {
        let Some(file) = self.options.explanation_file(stem) else { return Ok(()) };
        let page = self.recognizer.explain(&path.to_string_lossy(), &answer.probe, &answer.longest)?;
        page.map_or(Ok(()), |page| file.save(&page.to_string(), true))
    }

    fn relight(&self, stem: &str, probe: &Probe) -> Result<()> {
        let Some(folder) = self.options.relit.as_ref().map(|folder| folder.join(stem)) else { return Ok(()) };
        fs::create_dir_all(&folder).with_context(|| cannot_write(&folder))?;
        last_error(self.members.iter().zip(self.recognizer.relit(probe)?).map(|(member, picture)| {
            let (path, mut png) = (folder.join(member.file_stem() + ".png"), Vec::new());
            picture.write_to(&mut Cursor::new(&mut png), image::ImageFormat::Png)?;
            // All relit pictures are grey and of one size.
            let is_free =
                !path.exists() || fs::read(&path).is_ok_and(|earlier| earlier.starts_with(&png[..PNG_HEADER]));
            ensure!(is_free, "{} exists and is not a relit picture; move it, or write elsewhere", path.display());
            destination::save(&path, &png, true)
        }))
    }
}

fn readable(Line { probe, answer: Attendance { longest: answer, people, .. }, error }: &Line) -> String {
    let verdict = match &answer.name {
        Some(name) => name,
        None if error.is_some() => "(failed)",
        None if answer.ranking.is_empty() => "(no face found)",
        None => "(nobody matches well enough)",
    };
    let rows = (1..).zip(&answer.ranking).map(|(rank, one)| format!("\n{rank:4}  {:.4}  {}", one.distance, one.name));
    let everyone = people.iter().map(|person| format!("\n    {}", readable_person(person))).collect::<String>();
    let everyone = if people.len() > 1 { format!("\n  {} people:{everyone}", people.len()) } else { String::new() };
    format!("{probe}: {verdict}{}{everyone}", rows.collect::<String>())
}

fn readable_person(Attendee { name, distance, appearances, .. }: &Attendee) -> String {
    let place = |Appearance { file, start, end, bounds, .. }: &Appearance| {
        let when = match file.as_deref().and_then(Path::file_name) {
            Some(file) => format!("{} ", file.display()),
            None if *end > 0.0 => format!("{start:.2} to {end:.2} s "),
            None => String::new(),
        };
        format!("{when}at {:.0}, {:.0}", bounds.centre().x, bounds.centre().y)
    };
    let places: Vec<_> = appearances.iter().map(place).collect();
    format!("  {distance:.4}  {}: {}", name.as_deref().unwrap_or("(a stranger)"), places.join("; "))
}
