//! An output folder whose files appear whole, and which knows what each was made from.
//!
//! For each output, the hidden folder holds a stamp, and the draft while it is being written. Runs that make different
//! outputs therefore share no file. A stamp is a line with the digest of the inputs, the output's size and the
//! checksum of each of its files, and then the output's first bytes. Only what matches its stamp is replaced.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::frame_writer::is_frame_name;
use crate::PendingFile;
use crate::synth::SynthError;

const HIDDEN: &str = ".ninelight";
/// The bytes of a file that its stamp holds: an MP4's length of video data, or an array's type and shape.
const FILE_HEAD: u64 = 128;
/// Those of a folder's first frame, which all its frames share: the PNG's size and kind of pixel.
const FRAME_HEAD: u64 = 33;
/// The bytes with which every whole PNG ends.
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";

pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn create(&self) -> Result<(), SynthError> {
        fs::create_dir_all(self.0.join(HIDDEN)).map_err(SynthError::writing(&self.0))
    }

    /// Fails if a file for [`Self::put`] is there, and `is_own` does not know its content.
    pub fn check_content(&self, name: &str, is_own: impl Fn(&[u8]) -> bool) -> Result<(), SynthError> {
        let path = self.0.join(name);
        check_free(&path, || fs::read(&path).map(|content| content.is_empty() || is_own(&content)))
    }

    /// Fails if something other than an earlier output, whole or cut short, has this name.
    pub fn check_stamped(&self, name: &str) -> Result<(), SynthError> {
        check_stamped(&self.0.join(name), self.stamp(name).as_ref())
    }

    /// The digest of the earlier output of this name, if there is one.
    pub fn digest_of(&self, name: &str) -> Option<String> {
        let stamp = self.stamp(name).filter(|_| self.0.join(name).exists() && self.check_stamped(name).is_ok())?;
        Some(stamp.digest)
    }

    fn stamp(&self, name: &str) -> Option<Stamp> {
        Stamp::read(&File::open(self.hidden(name, "stamp")).ok()?)
    }

    /// Writes a small file, unless it already has this content.
    pub fn put(&self, name: &str, content: &[u8]) -> Result<(), SynthError> {
        let path = self.0.join(name);
        if fs::read(&path).is_ok_and(|earlier| earlier == content) {
            return Ok(());
        }
        PendingFile::write_whole(&path, content).map_err(SynthError::writing(&path))
    }

    /// Deletes a file of [`Self::put`], unless another shard has.
    pub fn remove(&self, name: &str) -> Result<(), SynthError> {
        let path = self.0.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(SynthError::writing(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Whether the output is there, whole, and made from inputs with this digest.
    pub fn is_current(&self, name: &str, digest: &str) -> bool {
        let (Some(stamp), Ok(found)) = (self.stamp(name), Stamp::of(&self.0.join(name), digest)) else {
            return false;
        };
        found.digest == stamp.digest && found.size == stamp.size && found.head.starts_with(&stamp.head)
    }

    /// Starts an output, once no other run is making the same one.
    pub fn draft(&self, name: &str, digest: &str) -> Result<Draft, SynthError> {
        let (destination, stamp, workspace) =
            (self.0.join(name), self.hidden(name, "stamp"), self.hidden(name, "draft"));
        let start = || {
            let stamp = File::options().read(true).write(true).create(true).truncate(false).open(&stamp)?;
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
    /// Puts the output in place. A file whose `crc` is known is not read again.
    pub fn commit(mut self, crc: Option<u32>) -> Result<(), SynthError> {
        // A long job gives the user time to put a file there.
        check_stamped(&self.destination, Stamp::read(&self.stamp).as_ref())?;
        let mut commit = || {
            // In this order a kill leaves no output beside another's stamp.
            let checksums = files_of(&self.path)?.iter().map(|file| checksum(file, crc)).collect::<io::Result<_>>()?;
            let stamp = Stamp { checksums, ..Stamp::of(&self.path, &self.digest)? }.to_bytes();
            if self.destination.exists() {
                fs::rename(&self.destination, self.workspace.join("old"))?;
            }
            self.stamp.rewind()?;
            self.stamp.write_all(&stamp)?;
            self.stamp.set_len(stamp.len() as u64)?;
            fs::rename(&self.path, &self.destination)
        };
        commit().map_err(SynthError::writing(&self.destination))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.workspace);
    }
}

struct Stamp {
    digest: String,
    size: u64,
    /// Release 0.1.0 kept none.
    head: Vec<u8>,
    /// Nor these. [`Self::of`] leaves them out too, so that an output that is up to date is not read.
    checksums: BTreeSet<u64>,
}

impl Stamp {
    fn of(output: &Path, digest: &str) -> io::Result<Self> {
        let (files, length) = (files_of(output)?, if output.is_dir() { FRAME_HEAD } else { FILE_HEAD });
        let size = files.iter().map(|file| Ok(file.metadata()?.len())).sum::<io::Result<u64>>()?;
        let mut head = Vec::new();
        if let Some(first) = files.iter().min() {
            File::open(first)?.take(length).read_to_end(&mut head)?;
        }
        Ok(Self { digest: digest.into(), size, head, checksums: BTreeSet::new() })
    }

    fn read(mut file: &File) -> Option<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (line, head) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')?);
        let mut words = str::from_utf8(line).ok()?.split(' ');
        let (digest, size) = (words.next()?.into(), words.next()?.parse().ok()?);
        let checksums = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        Some(Self { digest, size, head: head[1..].into(), checksums })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let checksums: String = self.checksums.iter().map(|checksum| format!(" {checksum}")).collect();
        [format!("{} {}{checksums}\n", self.digest, self.size).as_bytes(), &self.head].concat()
    }

    /// Whether each file of the output is as it was written, or else cut short.
    fn covers_data_of(&self, output: &Path) -> io::Result<bool> {
        for file in files_of(output)?.iter().filter(|_| !self.checksums.is_empty()) {
            let is_cut_short = || match output.is_dir() {
                true => fs::read(file).map(|frame| !frame.ends_with(PNG_END) && self.starts_like(&frame)),
                false => file.metadata().map(|found| found.len() < self.size),
            };
            if !self.checksums.contains(&checksum(file, None)?) && !is_cut_short()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn starts_like(&self, bytes: &[u8]) -> bool {
        self.head.iter().zip(bytes).all(|(own, found)| own == found)
    }
}

/// The file's length, and its CRC-32 in the low half.
fn checksum(path: &Path, known_crc: Option<u32>) -> io::Result<u64> {
    let (mut file, mut crc) = (BufReader::with_capacity(1 << 16, File::open(path)?), crc32fast::Hasher::new());
    while known_crc.is_none() && !file.fill_buf()?.is_empty() {
        crc.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(path.metadata()?.len() << 32 | u64::from(known_crc.unwrap_or(crc.finalize())))
}

/// The output itself, or its frames if it is a folder.
fn files_of(output: &Path) -> io::Result<Vec<PathBuf>> {
    if !output.is_dir() {
        return Ok(vec![output.into()]);
    }
    let entries = fs::read_dir(output)?.collect::<io::Result<Vec<_>>>()?.into_iter();
    Ok(entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_frame_name))
        .map(|entry| entry.path())
        .collect())
}

fn check_stamped(output: &Path, stamp: Option<&Stamp>) -> Result<(), SynthError> {
    check_free(output, || {
        let found = Stamp::of(output, "")?;
        let matches = |stamp: &Stamp| match stamp.head.is_empty() {
            true => found.size == stamp.size || output.is_dir() && found.size < stamp.size,
            false => found.size <= stamp.size && stamp.head.starts_with(&found.head),
        };
        let is_own = stamp.filter(|stamp| matches(stamp)).map_or(Ok(false), |stamp| stamp.covers_data_of(output))?;
        Ok((found.size == 0 || is_own) && !holds_other_files(output)?)
    })
}

/// Whether `path` is a folder with more than frames and the file that the Finder leaves.
fn holds_other_files(path: &Path) -> io::Result<bool> {
    let is_other = |name: &str| !is_frame_name(name) && name != ".DS_Store";
    Ok(path.is_dir() && fs::read_dir(path)?.flatten().any(|entry| entry.file_name().to_str().is_none_or(is_other)))
}

fn check_free(path: &Path, is_own: impl Fn() -> io::Result<bool>) -> Result<(), SynthError> {
    if path.symlink_metadata().is_err() || is_own().map_err(SynthError::writing(path))? {
        return Ok(());
    }
    Err(SynthError::writing(path)(io::Error::other("it holds what synth did not write; move it, or write elsewhere")))
}
