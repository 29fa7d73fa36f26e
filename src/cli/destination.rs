//! Where an output goes, and the rules for what it may be named and what it may replace.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ninelight::PendingFile;

use super::{UsageError, paths, tell};

/// The bytes of an existing file by which its kind is told.
const HEAD: u64 = 4096;
/// Where a BMP file has four bytes for the program that wrote it, and what this one puts there.
pub const BMP_MARK: (usize, &[u8]) = (6, b"9LIT");
/// The first line of the CMC curves as data.
pub const CMC_HEADER: &str = "method,part,rank,rate";

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Csv,
    JsonLines,
    BenchJson,
    ComparisonCsv,
    ComparisonJson,
    CmcCsv,
    Svg,
    Mp4,
    Bmp,
    Hdr,
    Glb,
}

impl FileKind {
    /// The usual one is first.
    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Csv | Self::ComparisonCsv | Self::CmcCsv => &["csv"],
            Self::JsonLines => &["jsonl", "ndjson", "json"],
            Self::BenchJson | Self::ComparisonJson => &["json", "jsonl", "ndjson"],
            Self::Svg => &["svg"],
            Self::Mp4 => &["mp4"],
            Self::Bmp => &["bmp"],
            Self::Hdr => &["hdr"],
            Self::Glb => &["glb"],
        }
    }

    /// Whether the extension is one of this kind's, in any case.
    pub fn is_named_by(self, path: &Path) -> bool {
        self.extensions().contains(&&*extension(path))
    }

    /// Whether the extension is this kind's or promises no format.
    fn suits(self, path: &Path) -> bool {
        let extension = extension(path);
        let is_plain_text = !matches!(self, Self::Svg | Self::Mp4 | Self::Bmp | Self::Hdr | Self::Glb)
            && ["txt", "dat", "log", "out"].contains(&&*extension);
        self.is_named_by(path) || is_plain_text || extension == "tmp" || extension.chars().all(|c| c.is_ascii_digit())
    }

    /// Whether this program wrote the file that starts with `bytes`.
    #[cfg_attr(not(feature = "ffmpeg"), expect(unused_variables))]
    fn is_earlier_output(self, path: &Path, bytes: &[u8]) -> bool {
        let head = String::from_utf8_lossy(bytes);
        match self {
            Self::Csv | Self::JsonLines => head.lines().next().is_some_and(|line| {
                ["frame", "face_id", "occlusion", "light_x", "sh_8"].iter().all(|column| line.contains(column))
            }),
            Self::BenchJson => {
                head.split_whitespace().collect::<String>().starts_with(r#"{"format":"ninelight-bench","#)
            }
            Self::ComparisonCsv => head.starts_with("workload,width,height,triangles,batch,video,score,"),
            Self::ComparisonJson => head.starts_with(r#"{"format":"ninelight-bench-comparison","#),
            Self::CmcCsv => head.lines().next() == Some(CMC_HEADER),
            Self::Svg => head.starts_with("<svg ") && head.contains("\n.estimate {"),
            Self::Glb => ninelight::report::SceneRecorder::wrote(bytes),
            Self::Hdr => head.starts_with(ninelight::synth::Lighting::HDR_START),
            Self::Bmp => bytes.get(BMP_MARK.0..).is_some_and(|rest| rest.starts_with(BMP_MARK.1)),
            #[cfg(feature = "ffmpeg")]
            Self::Mp4 => ninelight::video::VideoWriter::wrote_fragmented(path),
            #[cfg(not(feature = "ffmpeg"))]
            Self::Mp4 => false,
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub struct Destination {
    pub path: PathBuf,
    pub kind: FileKind,
}

impl Destination {
    pub fn new(path: impl Into<PathBuf>, kind: FileKind) -> Self {
        Self { path: path.into(), kind }
    }

    /// From the file's folder and its name without the extension.
    pub fn in_folder(folder: &Path, stem: impl AsRef<Path>, kind: FileKind) -> Self {
        // As text, since a stem may be all dots.
        let name = [stem.as_ref().as_os_str(), kind.extensions()[0].as_ref()].join(".".as_ref());
        Self::new(folder.join(name), kind)
    }

    /// Refuses, before any work, outputs that would cost the user a file or have a misleading name.
    pub fn check_all<'a>(inputs: &[&Path], outputs: impl IntoIterator<Item = &'a Self>) -> Result<(), UsageError> {
        let outputs: Vec<_> = outputs.into_iter().filter(|output| !PendingFile::is_stream(&output.path)).collect();
        paths::check_distinct(inputs, &outputs.iter().map(|output| &*output.path).collect::<Vec<_>>())?;
        outputs.into_iter().try_for_each(Self::check)
    }

    /// The name must suit the format, and only an earlier output may be replaced.
    pub fn check(&self) -> Result<(), UsageError> {
        // An empty file is a placeholder, such as mktemp makes under any extension.
        let is_empty = self.path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        if !self.kind.suits(&self.path) && !is_empty {
            let (name, extension) = (self.path.display(), self.kind.extensions()[0]);
            return Err(UsageError(format!("{name} promises another format; this output is written as .{extension}")));
        }
        self.check_replaceable().map_err(UsageError)
    }

    fn check_replaceable(&self) -> Result<(), String> {
        let name = self.path.display();
        match self.path.metadata().ok().filter(|found| found.is_file()) {
            Some(found) if found.permissions().readonly() => Err(format!("{name} is read-only; choose another name")),
            Some(found) if found.len() > 0 && !self.holds_earlier_output() => {
                Err(format!("{name} exists and is not an earlier output of this kind; move it, or write elsewhere"))
            }
            _ => Ok(()),
        }
    }

    fn holds_earlier_output(&self) -> bool {
        let mut head = Vec::new();
        let is_read = File::open(&self.path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok();
        is_read && self.kind.is_earlier_output(&self.path, &head)
    }

    /// Fails now if [`Self::save`] would not be allowed later. A pipe is left unopened, or its reader would leave.
    pub fn check_writable(&self) -> Result<()> {
        if !PendingFile::is_stream(&self.path) {
            PendingFile::create(&self.path).with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    pub fn save(&self, content: &(impl AsRef<[u8]> + ?Sized), is_complete: bool) -> Result<()> {
        self.put_in_place(written(&self.path, content.as_ref())?, is_complete)
    }

    /// Checks again, since a long run gives the user time to put a file there.
    pub fn put_in_place(&self, file: PendingFile, is_complete: bool) -> Result<()> {
        if is_complete
            && !PendingFile::is_stream(&self.path)
            && let Err(refusal) = self.check_replaceable()
        {
            file.commit_partial().iter().for_each(|place| tell(format!("the result is in {}", place.display())));
            bail!(refusal);
        }
        commit(file, is_complete)
    }
}

/// Writes a file in one go. The caller has checked what it replaces.
pub fn save(path: &Path, content: &[u8], is_complete: bool) -> Result<()> {
    commit(written(path, content)?, is_complete)
}

fn written(path: &Path, content: &[u8]) -> Result<PendingFile> {
    let mut file = PendingFile::create(path).with_context(|| cannot_write(path))?;
    file.write_all(content).with_context(|| cannot_write(path))?;
    Ok(file)
}

/// An incomplete result replaces no file.
fn commit(file: PendingFile, is_complete: bool) -> Result<()> {
    if is_complete {
        let partial = file.path().to_owned();
        return file.commit().with_context(|| format!("cannot give {} its final name", partial.display()));
    }
    file.commit_partial().iter().for_each(|place| tell_incomplete(place));
    Ok(())
}

pub fn tell_incomplete(place: &Path) {
    tell(format!("the incomplete result is in {}", place.display()));
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
