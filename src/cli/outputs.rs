//! Everything that `track` writes. The files appear together, once all are complete.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ninelight::PendingFile;
use ninelight::report::{Plot, RowFormat, RowWriter};
use ninelight::track::Tracker;
use ninelight::video::Frame;

use super::overlay_video::OverlayVideo;
use super::values::ending_in;
use super::{UsageError, paths, tell};

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Output")]
pub struct Options {
    /// Write the rows to this file, or to a file for each input in this folder [default: standard output]
    #[arg(short, long, value_name = "OUT.csv|OUT.jsonl|FOLDER/")]
    output: Option<PathBuf>,
    /// The format of the rows [default: by the file's extension, else csv]
    #[arg(long, value_parser = PossibleValuesParser::new(["csv", "jsonl"]).map(|name| format_named(&name)))]
    format: Option<RowFormat>,
    /// Write the video with the mesh, the head's axes and a sphere in the estimated light
    #[arg(long, value_name = "OUT.mp4|FOLDER/", value_parser = ending_in("mp4"))]
    overlay: Option<PathBuf>,
    /// Write a plot of pose and light over time
    #[arg(long, value_name = "OUT.svg|FOLDER/", value_parser = ending_in("svg"))]
    plot: Option<PathBuf>,
    /// The folders to make for these files.
    #[arg(skip)]
    folders: Vec<PathBuf>,
}

impl Options {
    /// The outputs of each input. Where an option names a folder, each input gets a file in it.
    pub fn for_each(&self, inputs: &[PathBuf]) -> Result<Vec<Self>, UsageError> {
        if inputs.len() > 1 {
            let is_file = |path: &&Path| !paths::is_folder(path) && (path.exists() || path.extension().is_some());
            if self.rows_file().is_none() {
                return Err(UsageError("several inputs need a folder for their rows; add -o FOLDER".into()));
            } else if let Some(file) = self.files().into_iter().find(is_file) {
                let file = file.display();
                return Err(UsageError(format!(
                    "several inputs need a folder, but {file} names a file; end a folder's name with /"
                )));
            }
        }
        let rows = if self.format == Some(RowFormat::JsonLines) { "jsonl" } else { "csv" };
        let outputs_of = |name: PathBuf| {
            let mut own = self.clone();
            for (path, extension) in [(&mut own.output, rows), (&mut own.overlay, "mp4"), (&mut own.plot, "svg")] {
                if let Some(path) = path.as_mut().filter(|path| inputs.len() > 1 || paths::is_folder(path)) {
                    // As text, since a name may be all dots.
                    path.push([name.as_os_str(), extension.as_ref()].join(".".as_ref()));
                    own.folders.extend(path.parent().map(Into::into));
                }
            }
            own
        };
        Ok(paths::output_names(inputs).into_iter().map(outputs_of).collect())
    }

    /// The files to be written.
    pub fn files(&self) -> Vec<&Path> {
        [self.rows_file(), self.overlay.as_deref(), self.plot.as_deref()].into_iter().flatten().collect()
    }

    /// `None` for standard output.
    pub fn rows_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    fn row_format(&self) -> RowFormat {
        let extension = self.rows_file().and_then(Path::extension).unwrap_or_default();
        self.format.unwrap_or_else(|| format_named(&extension.to_string_lossy().to_lowercase()))
    }
}

fn format_named(name: &str) -> RowFormat {
    if matches!(name, "jsonl" | "ndjson" | "json") { RowFormat::JsonLines } else { RowFormat::Csv }
}

enum Rows<'a> {
    File(RowWriter<BufWriter<PendingFile>>, &'a Path),
    /// Each row leaves at once, for a program that reads along.
    Printed(RowWriter<Stdout>),
    /// The reader of standard output has left.
    Unwanted,
}

pub struct Outputs<'a> {
    rows: Rows<'a>,
    overlay: Option<(OverlayVideo, &'a Path)>,
    plot: Option<(Plot, PendingFile, &'a Path)>,
}

impl<'a> Outputs<'a> {
    /// Starts every file now, so that one that cannot be written fails before the work.
    pub fn create(options: &'a Options, title: &str, frame_rate: f64) -> Result<Self> {
        for folder in &options.folders {
            std::fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;
        }
        let rows = match options.rows_file() {
            Some(path) => Rows::File(RowWriter::new(BufWriter::new(start_file(path)?), options.row_format()), path),
            None => Rows::Printed(RowWriter::new(io::stdout(), options.row_format())),
        };
        let overlay =
            options.overlay.as_deref().map(|path| OverlayVideo::create(path, frame_rate).map(|video| (video, path)));
        let plot = options.plot.as_deref().map(|path| start_file(path).map(|file| (Plot::new(title), file, path)));
        Ok(Self { rows, overlay: overlay.transpose()?, plot: plot.transpose()? })
    }

    /// Whether anything still takes results.
    pub fn are_wanted(&self) -> bool {
        !matches!(self, Self { rows: Rows::Unwanted, overlay: None, plot: None })
    }

    pub fn add(&mut self, frame: &Frame, tracker: &Tracker) -> Result<()> {
        let faces = tracker.faces();
        match &mut self.rows {
            Rows::File(rows, path) => {
                rows.write_frame(frame.number, frame.timestamp, faces).with_context(|| cannot_write(path))?
            }
            Rows::Printed(rows) => match rows.write_frame(frame.number, frame.timestamp, faces) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.rows = Rows::Unwanted,
                written => written.context("cannot write to standard output")?,
            },
            Rows::Unwanted => {}
        }
        if let Some((video, _)) = &mut self.overlay {
            video.add(frame.picture().to_rgb(), frame.timestamp, tracker)?;
        }
        if let Some((plot, ..)) = &mut self.plot {
            plot.add(frame.timestamp, faces.first());
        }
        Ok(())
    }

    /// Completes the files and puts them in place. Those of a run that is not `whole` replace no earlier file.
    pub fn finish(self, whole: bool) -> Result<()> {
        let mut files = Vec::new();
        if let Rows::File(rows, path) = self.rows {
            let file = rows.finish().and_then(|buffer| Ok(buffer.into_inner()?));
            files.push((file.with_context(|| cannot_write(path))?, path));
        }
        if let Some((video, path)) = self.overlay {
            files.push((video.close()?, path));
        }
        if let Some((plot, mut file, path)) = self.plot {
            file.write_all(plot.to_string().as_bytes()).with_context(|| cannot_write(path))?;
            files.push((file, path));
        }
        for (file, path) in files {
            if whole {
                file.commit().with_context(|| cannot_write(path))?;
            } else {
                let place = file.commit_partial().with_context(|| cannot_write(path))?;
                tell(format!("the frames that could be tracked are in {}", place.display()));
            }
        }
        Ok(())
    }
}

pub fn start_file(path: &Path) -> Result<PendingFile> {
    PendingFile::create(path).with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
