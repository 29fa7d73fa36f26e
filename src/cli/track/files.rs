//! The options that name the files of `track`, and the files that they give each input.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use ninelight::PendingFile;
use ninelight::report::{ColumnGroup, RowFormat, RowWriter};

use super::crops::{self, CropFolder};
use crate::cli::destination::{Destination, FileKind, cannot_write};
use crate::cli::{UsageError, host, paths};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Output")]
pub struct Options {
    /// Write the rows to this file, or to a file for each input in this folder [default: standard output]
    #[arg(short, long, value_name = "OUT.csv|OUT.jsonl|FOLDER/")]
    output: Option<PathBuf>,
    /// The format of the rows [default: by the file's extension, else csv]
    #[arg(long, value_parser = PossibleValuesParser::new(["csv", "jsonl"]).map(|name| kind_named(&name)))]
    format: Option<FileKind>,
    /// Add columns: OpenFace's 68 landmarks in 2D and 3D; ARKit's expression weights and the gaze; the light in colour
    #[arg(long, value_name = "GROUPS", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(group_names()).map(|name| group_named(&name)))]
    pub with: Vec<ColumnGroup>,
    /// Write the video with the moving mesh, the head's axes, the gaze and a sphere in the estimated light
    #[arg(long, value_name = "OUT.mp4|FOLDER/")]
    overlay: Option<PathBuf>,
    /// Write a plot of pose and light over time
    #[arg(long, value_name = "OUT.svg|FOLDER/")]
    plot: Option<PathBuf>,
    /// Write the camera, the textured and animated head, and the light as a glTF scene, for Blender and the like
    #[arg(long, value_name = "OUT.glb|FOLDER/")]
    pub scene: Option<PathBuf>,
    #[command(flatten)]
    crops: crops::Options,
}

const GROUPS: [(&str, ColumnGroup); 3] =
    [("landmarks", ColumnGroup::Landmarks), ("expressions", ColumnGroup::Expressions), ("colour", ColumnGroup::Colour)];

fn group_names() -> impl Iterator<Item = PossibleValue> {
    GROUPS
        .iter()
        .map(|&(name, group)| PossibleValue::new(name).aliases((group == ColumnGroup::Colour).then_some("color")))
}

fn group_named(name: &str) -> ColumnGroup {
    group_names().zip(GROUPS).find(|(value, _)| value.matches(name, true)).expect("clap has checked the name").1.1
}

fn kind_named(format: &str) -> FileKind {
    if format == "jsonl" { FileKind::JsonLines } else { FileKind::Csv }
}

/// The files of one input.
pub struct Files {
    /// `None` for standard output.
    pub rows: Option<Destination>,
    row_format: RowFormat,
    pub groups: Vec<ColumnGroup>,
    pub overlay: Option<Destination>,
    pub plot: Option<Destination>,
    pub scene: Option<Destination>,
    pub crops: Vec<CropFolder>,
    /// The folders to make for them.
    folders: Vec<PathBuf>,
    /// The names of all files of the run. `a.partial.mp4` may be among the inputs, so no file takes one as its partial name.
    reserved: Arc<HashSet<String>>,
}

impl Options {
    /// Whether a file shows the face itself.
    pub fn has_pictures(&self) -> bool {
        self.overlay.is_some() || self.scene.is_some() || self.crops.crops.is_some()
    }

    /// Where an option names a folder, each input gets a file in it.
    pub fn files_of(&self, inputs: &[PathBuf]) -> Result<Vec<Files>, UsageError> {
        let rows = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let (overlay, plot, is_batch) = (self.overlay.as_deref(), self.plot.as_deref(), inputs.len() > 1);
        let is_file = |path: &&Path| !paths::is_folder(path) && (path.exists() || path.extension().is_some());
        if is_batch && rows.is_none() && host::current().is_none() {
            return Err(UsageError("several inputs need a folder for their rows; add -o FOLDER".into()));
        } else if is_batch
            && let Some(file) = [rows, overlay, plot, self.scene.as_deref()].into_iter().flatten().find(is_file)
        {
            let file = file.display();
            return Err(UsageError(format!(
                "several inputs need a folder, but {file} names a file; end a folder's name with /"
            )));
        }
        let is_json = rows.is_some_and(|path| !paths::is_folder(path) && FileKind::JsonLines.is_named_by(path));
        let row_kind = self.format.unwrap_or(if is_json { FileKind::JsonLines } else { FileKind::Csv });
        let row_format = if row_kind == FileKind::Csv { RowFormat::Csv } else { RowFormat::JsonLines };
        let files_named = |stem: PathBuf| {
            let mut folders = Vec::new();
            let mut place = |path: Option<&Path>, kind| match path? {
                folder if is_batch || paths::is_folder(folder) => {
                    let file = Destination::in_folder(folder, &stem, kind);
                    folders.extend(file.path.parent().map(PathBuf::from));
                    Some(file)
                }
                file => Some(Destination::new(file, kind)),
            };
            let (rows, overlay, plot) =
                (place(rows, row_kind), place(overlay, FileKind::Mp4), place(plot, FileKind::Svg));
            let scene = place(self.scene.as_deref(), FileKind::Glb);
            let crops = self.crops.folders_of(&stem);
            folders.extend(crops.iter().filter_map(|folder| folder.path.parent().map(PathBuf::from)));
            Files {
                rows,
                row_format,
                groups: self.with.clone(),
                overlay,
                plot,
                scene,
                crops,
                folders,
                reserved: Arc::default(),
            }
        };
        let all: Vec<_> = paths::output_names(inputs).into_iter().map(files_named).collect();
        let reserved = Arc::new(all.iter().flat_map(Files::all).map(|file| folded_name(&file.path)).collect());
        Ok(all.into_iter().map(|files| Files { reserved: Arc::clone(&reserved), ..files }).collect())
    }
}

impl Files {
    pub fn all(&self) -> impl Iterator<Item = &Destination> {
        [&self.rows, &self.overlay, &self.plot, &self.scene].into_iter().flatten()
    }

    pub fn row_writer<W: Write>(&self, writer: W) -> RowWriter<W> {
        RowWriter::with_groups(writer, self.row_format, &self.groups)
    }

    /// The rows that a host reads.
    pub fn json_writer<W: Write>(&self, writer: W) -> RowWriter<W> {
        RowWriter::with_groups(writer, RowFormat::JsonLines, &self.groups)
    }

    pub fn make_folders(&self) -> Result<()> {
        self.folders.iter().try_for_each(|folder| std::fs::create_dir_all(folder).with_context(|| cannot_write(folder)))
    }

    /// Starts one of the files that grow with each frame.
    pub fn record(&self, Destination { path, .. }: &Destination) -> Result<PendingFile> {
        PendingFile::record(path, |name| self.reserved.contains(&folded_name(name))).with_context(|| cannot_write(path))
    }
}

fn folded_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
