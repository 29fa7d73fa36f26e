//! An output file that gets its name, and replaces an earlier file, only once it is complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The bytes of a name that go into its partial name, which must stay within the usual 255.
const LONGEST_STEM: usize = 220;

/// A file that is written beside its destination: `out.csv` under the first free name of `out.partial.csv`,
/// `out.partial2.csv` and so on. A device or a pipe cannot be replaced, and is written directly.
#[derive(Debug)]
pub struct PendingFile {
    file: File,
    destination: PathBuf,
    partial: Option<PathBuf>,
    /// The bytes that [`Write::write_all`] has written.
    length: u64,
    is_recording: bool,
}

impl PendingFile {
    /// Starts a file that will appear at `path`, or where `path` points if it is a symbolic link. Dropping it removes it.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::start(path.as_ref(), false, |_| false)
    }

    /// As [`Self::create`], for a file of which any start is worth having. Dropping it leaves what was written under the
    /// partial name, which is none that `is_reserved`.
    pub fn record(path: &Path, is_reserved: impl Fn(&Path) -> bool) -> io::Result<Self> {
        Self::start(path, true, is_reserved)
    }

    fn start(path: &Path, is_recording: bool, is_reserved: impl Fn(&Path) -> bool) -> io::Result<Self> {
        if Self::is_stream(path) {
            let file = File::options().append(true).open(path)?;
            return Ok(Self { file, destination: path.into(), partial: None, length: 0, is_recording });
        }
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|earlier| earlier.is_dir()) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let destination = if earlier.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let mut names = (1..).map(|number| partial_name(&destination, number)).filter(|name| !is_reserved(name));
        let (file, partial) = loop {
            let name = names.next().expect("the numbers do not end");
            match File::create_new(&name) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => break (file?, name),
            }
        };
        // Some file systems, such as FAT, have no permissions to keep.
        _ = earlier.map(|earlier| file.set_permissions(earlier.permissions()));
        Ok(Self { file, destination, partial: Some(partial), length: 0, is_recording })
    }

    /// Whether `path` is a device, a pipe, or a file that the shell has opened.
    pub fn is_stream(path: &Path) -> bool {
        ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name))
            || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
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

    /// Where the file is now.
    pub fn path(&self) -> &Path {
        self.partial.as_ref().unwrap_or(&self.destination)
    }

    /// Puts the file in place, replacing an earlier one.
    pub fn commit(mut self) -> io::Result<()> {
        self.partial.as_ref().map_or(Ok(()), |partial| fs::rename(partial, &self.destination))?;
        self.partial = None;
        Ok(())
    }

    /// Puts an incomplete file in place only if that replaces nothing, and returns where it is. `None` for a stream, and
    /// for an empty file, which is removed.
    pub fn commit_partial(mut self) -> Option<PathBuf> {
        let is_empty = self.is_empty();
        let partial = self.partial.take_if(|_| !is_empty)?;
        let is_moved = self.destination.symlink_metadata().is_err() && fs::rename(&partial, &self.destination).is_ok();
        Some(if is_moved { self.destination.clone() } else { partial })
    }

    fn is_empty(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.len() == 0)
    }
}

fn partial_name(destination: &Path, number: u64) -> PathBuf {
    let stem = destination.file_stem().unwrap_or_default().to_string_lossy();
    let number = if number == 1 { String::new() } else { number.to_string() };
    let name = format!("{}.partial{number}", &stem[..stem.floor_char_boundary(LONGEST_STEM)]);
    destination.with_file_name(name).with_added_extension(destination.extension().unwrap_or_default())
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some(partial) = self.partial.as_ref().filter(|_| !self.is_recording || self.is_empty()) {
            _ = fs::remove_file(partial);
        }
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    /// Writes all or nothing, so that a full disk leaves no half of a row.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let written = self.file.write_all(bytes);
        if written.is_ok() {
            self.length += bytes.len() as u64;
        } else if self.partial.is_some() {
            _ = self.file.set_len(self.length);
        }
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_leaves_a_recording_under_a_free_name_and_the_earlier_file_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        ["out.csv", "out.partial.csv"].iter().for_each(|name| fs::write(path(name), "earlier").unwrap());
        let record = || {
            let mut file = PendingFile::record(&path("out.csv"), |name| name.ends_with("out.partial2.csv")).unwrap();
            file.write_all(b"row").unwrap();
            panic!("the recording is dropped");
        };
        std::panic::catch_unwind(record).unwrap_err();
        let read = |name| fs::read_to_string(path(name)).unwrap();
        assert_eq!(["out.csv", "out.partial.csv", "out.partial3.csv"].map(read), ["earlier", "earlier", "row"]);
        PendingFile::write_whole(&path(&"é".repeat(127)), b"the longest name").unwrap();
    }
}
