//! An output folder whose files appear whole, and which knows what each was made from.
//!
//! For each output, the hidden folder holds a stamp with the digest of its inputs and its size, and the draft while
//! it is being written. Runs that make different outputs therefore share no file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::SynthError;
use super::sink::is_frame_name;
use crate::PendingFile;

const HIDDEN: &str = ".ninelight";

pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn create(path: &Path) -> Result<Self, SynthError> {
        fs::create_dir_all(path.join(HIDDEN)).map_err(SynthError::writing(path))?;
        Ok(Self(path.into()))
    }

    /// Writes a small file, unless it already has this content.
    pub fn put(&self, name: &str, content: &[u8]) -> Result<(), SynthError> {
        let path = self.0.join(name);
        if fs::read(&path).is_ok_and(|earlier| earlier == content) {
            return Ok(());
        }
        PendingFile::write_whole(&path, content).map_err(SynthError::writing(&path))
    }

    /// Whether the output is there, whole, and made from inputs with this digest.
    pub fn is_current(&self, name: &str, digest: &str) -> bool {
        let (found, expected) = (fs::read_to_string(self.hidden(name, "stamp")), stamp(&self.0.join(name), digest));
        found.is_ok_and(|found| expected.is_ok_and(|expected| found == expected))
    }

    /// Starts an output, once no other run is making the same one.
    pub fn draft(&self, name: &str, digest: &str) -> Result<Draft, SynthError> {
        let (destination, stamp, workspace) =
            (self.0.join(name), self.hidden(name, "stamp"), self.hidden(name, "draft"));
        let start = || {
            if destination.is_dir() && !is_replaceable(&destination, stamp.exists())? {
                return Err(io::Error::other("it holds files that synth did not write; move them, or write elsewhere"));
            }
            let stamp = File::options().append(true).create(true).open(&stamp)?;
            // Some cluster file systems have no locks. Shards do not need them.
            _ = stamp.lock();
            if workspace.exists() {
                fs::remove_dir_all(&workspace)?;
            }
            fs::create_dir(&workspace)?;
            Ok(stamp)
        };
        let stamp = start().map_err(SynthError::writing(&destination))?;
        Ok(Draft { path: workspace.join("new"), workspace, destination, stamp, digest: digest.into() })
    }

    fn hidden(&self, name: &str, kind: &str) -> PathBuf {
        self.0.join(HIDDEN).join(format!("{name}.{kind}"))
    }
}

/// An output that is being written. Dropping it leaves an earlier one as it was.
pub(super) struct Draft {
    /// Where to write the file or folder.
    pub path: PathBuf,
    workspace: PathBuf,
    destination: PathBuf,
    stamp: File,
    digest: String,
}

impl Draft {
    pub fn commit(mut self) -> Result<(), SynthError> {
        let mut commit = || {
            // Emptied first, so that a kill cannot leave the old stamp beside the new output.
            self.stamp.set_len(0)?;
            if self.path.is_dir() && self.destination.is_dir() {
                fs::rename(&self.destination, self.workspace.join("old"))?;
            }
            fs::rename(&self.path, &self.destination)?;
            self.stamp.write_all(stamp(&self.destination, &self.digest)?.as_bytes())
        };
        commit().map_err(SynthError::writing(&self.destination))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.workspace);
    }
}

fn stamp(output: &Path, digest: &str) -> io::Result<String> {
    let bytes = match output.is_dir() {
        true => fs::read_dir(output)?.map(|entry| Ok(entry?.metadata()?.len())).sum::<io::Result<u64>>()?,
        false => output.metadata()?.len(),
    };
    Ok(format!("{digest} {bytes}\n"))
}

/// Whether a folder holds only an earlier run's frames, and the hidden files that file managers leave.
fn is_replaceable(folder: &Path, is_stamped: bool) -> io::Result<bool> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if !(is_stamped && name.to_str().is_some_and(|name| is_frame_name(name) || name == ".DS_Store")) {
            return Ok(false);
        }
    }
    Ok(true)
}
