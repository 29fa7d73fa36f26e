//! What was worked out from each person's file, kept so that no later command need do it again.
//!
//! A cached file is named by the checksum and the length of the person's, so a rename keeps it and a change does not.
//! Any of them may be deleted at any time.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use super::store::make_private_folder;
use super::{Entry, Gallery, GalleryError};

/// Everything in it may be deleted, so its name is one that no other program uses.
const FOLDER: &str = ".ninelight-cache";

/// The place in the cache for a person's file as it is now.
#[derive(PartialEq)]
pub(crate) struct CacheSlot {
    path: PathBuf,
    /// When the person's file was last written.
    modified: SystemTime,
}

impl CacheSlot {
    pub fn of(entry: &Entry) -> io::Result<Self> {
        let (metadata, mut checksum) = (entry.path().metadata()?, [0; 4]);
        // Opening a pipe would wait.
        let mut file = if metadata.is_file() { File::open(entry.path())? } else { Err(io::ErrorKind::InvalidInput)? };
        file.seek(SeekFrom::End(-4))?;
        file.read_exact(&mut checksum)?;
        let name = format!("{:08x}-{}", u32::from_le_bytes(checksum), metadata.len());
        Ok(Self { path: entry.path().with_file_name(FOLDER).join(name), modified: metadata.modified()? })
    }

    /// The content, if it is whole and of this version. A person's file that is newer is first checked for damage.
    pub fn read(&self, entry: &Entry, version: u32) -> Option<Vec<u8>> {
        let mut bytes = fs::read(&self.path).ok()?;
        let stored = bytes.split_off(bytes.len().checked_sub(4)?);
        if stored != checksum(&bytes, version) {
            return None;
        }
        if self.path.metadata().ok()?.modified().ok()? < self.modified {
            entry.checksum().ok()?;
            let time = SystemTime::now().max(self.modified);
            _ = File::options().write(true).open(&self.path).and_then(|file| file.set_modified(time));
        }
        Some(bytes)
    }

    /// Does nothing if the person's file has changed since [`Self::of`].
    pub fn write(&self, entry: &Entry, version: u32, content: &[u8]) -> io::Result<()> {
        if !Self::of(entry).is_ok_and(|now| now == *self) {
            return Ok(());
        }
        let folder = entry.path().with_file_name(FOLDER);
        make_private_folder(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&[content, &checksum(content, version)].concat())?;
        draft.persist(&self.path)?;
        Ok(())
    }
}

fn checksum(content: &[u8], version: u32) -> [u8; 4] {
    (crc32fast::hash(content) ^ version).to_le_bytes()
}

impl Gallery {
    /// Deletes what is cached of people whose files have gone or changed. It shows their faces.
    pub(crate) fn prune_cache(&self) -> Result<(), GalleryError> {
        let folder = self.folder().join(FOLDER);
        if !folder.is_dir() {
            return Ok(());
        }
        let cached = fs::read_dir(&folder).map_err(GalleryError::io("list", &folder))?;
        let (cached, entries) = (Vec::from_iter(cached.flatten()), self.entries()?);
        let name = |entry| Some(CacheSlot::of(entry).ok()?.path.file_name()?.into());
        let wanted: HashSet<OsString> = entries.iter().filter_map(name).collect();
        let delete = |path: PathBuf| match fs::remove_file(&path) {
            // Another command may be pruning too.
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(GalleryError::io("delete", &path)(error)),
            _ => Ok(()),
        };
        let stale = cached.iter().filter(|file| !wanted.contains(&file.file_name()) && !file.path().is_dir());
        Vec::from_iter(stale.map(|file| delete(file.path()))).into_iter().collect()
    }
}
