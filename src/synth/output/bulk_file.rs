//! A large file whose length is known, written once from start to end.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Bytes. The system takes about half as long over whole, aligned pieces for which room was reserved.
const PIECE: usize = 256 << 10;

pub(super) struct BulkFile(BufWriter<RawFile>);

impl BulkFile {
    pub fn create(path: &Path, length: u64) -> io::Result<Self> {
        Ok(Self(BufWriter::with_capacity(PIECE, reserve(File::create(path)?, length)?)))
    }
}

impl Write for BulkFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = PIECE - self.0.buffer().len() % PIECE;
        self.0.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(not(target_os = "linux"))]
type RawFile = File;

#[cfg(not(target_os = "linux"))]
fn reserve(file: File, _length: u64) -> io::Result<File> {
    Ok(file)
}

#[cfg(target_os = "linux")]
use linux::{RawFile, reserve};

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io::{self, IoSlice, Write};

    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::{Errno, ReadWriteFlags, pwritev2};

    /// `RWF_DONTCACHE`, from Linux 6.14: pages are freed once they are on the disk. A data set then passes through a
    /// little warm memory, where it would fill the whole cache, at up to ten times the cost in a virtual machine.
    const DONT_CACHE: ReadWriteFlags = ReadWriteFlags::from_bits_retain(0x80);
    /// Bytes. A smaller file may as well stay in the cache.
    const LARGE: u64 = 8 << 20;
    /// As an offset, it stands for the file's own position.
    const POSITION: u64 = u64::MAX;

    pub struct RawFile {
        file: File,
        is_uncached: bool,
    }

    /// A disk that is too small is reported at once. A file system that cannot reserve room is no error.
    pub fn reserve(file: File, length: u64) -> io::Result<RawFile> {
        match fallocate(&file, FallocateFlags::KEEP_SIZE, 0, length) {
            Err(Errno::NOSPC) => Err(Errno::NOSPC.into()),
            _ => Ok(RawFile { file, is_uncached: length >= LARGE }),
        }
    }

    impl Write for RawFile {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.is_uncached {
                match pwritev2(&self.file, &[IoSlice::new(bytes)], POSITION, DONT_CACHE) {
                    Ok(written) => return Ok(written),
                    // If it is more than the flag that the system refuses, the plain write says so.
                    Err(_) => self.is_uncached = false,
                }
            }
            self.file.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.file.flush()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_of_any_size_arrive_in_order() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let (path, mut content) = (folder.path().join("bulk"), vec![0; 9 << 20]);
        random.fill(&mut content);
        let (mut file, mut rest) = (BulkFile::create(&path, content.len() as u64).unwrap(), &content[..]);
        while !rest.is_empty() {
            let length = random.usize(..3 * PIECE) >> random.u32(..12);
            file.write_all(rest.split_off(..length.min(rest.len())).unwrap()).unwrap();
        }
        file.flush().unwrap();
        assert!(std::fs::read(path).unwrap() == content);
    }
}
