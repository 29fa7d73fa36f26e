//! An output file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file that is written under a temporary name beside its destination. Dropping it removes it, and leaves an
/// earlier file at the destination as it was.
///
/// A destination that is a device or a pipe cannot be replaced, and is written directly.
#[derive(Debug)]
pub struct PendingFile {
    file: File,
    temporary: Option<TempPath>,
    destination: PathBuf,
}

impl PendingFile {
    /// Starts a file that will appear at `path`, or where `path` points if it is a symbolic link.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return Ok(Self { file: File::create(path)?, temporary: None, destination: path.into() });
        }
        let destination = if earlier.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let folder = destination.parent().unwrap_or(&destination);
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let (file, temporary) =
            tempfile::Builder::new().prefix(".ninelight-").make_in(folder, |path| File::create_new(path))?.into_parts();
        if let Some(earlier) = earlier {
            file.set_permissions(earlier.permissions())?;
        }
        Ok(Self { file, temporary: Some(temporary), destination })
    }

    /// Writes a file in one go.
    pub(crate) fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
        let mut file = Self::create(path)?;
        file.write_all(content)?;
        file.commit()
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Puts the file in place, replacing an earlier one.
    pub fn commit(self) -> io::Result<()> {
        drop(self.file);
        self.temporary.map_or(Ok(()), |temporary| Ok(temporary.persist(&self.destination)?))
    }

    /// Puts an incomplete file in place without replacing anything, and returns where it is. If `out.csv` exists,
    /// that is the first free name of `out.partial.csv`, `out.partial2.csv` and so on.
    pub fn commit_partial(self) -> io::Result<PathBuf> {
        drop(self.file);
        let Some(mut temporary) = self.temporary else { return Ok(self.destination) };
        let extension = self.destination.extension().unwrap_or_default();
        let mut path = self.destination.clone();
        for attempt in 1.. {
            match temporary.persist_noclobber(&path) {
                Ok(()) => break,
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => temporary = taken.path,
                Err(failure) => return Err(failure.error),
            }
            let mark = if attempt == 1 { "partial".into() } else { format!("partial{attempt}") };
            path = self.destination.with_extension(mark).with_added_extension(extension);
        }
        Ok(path)
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
