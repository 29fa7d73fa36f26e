//! A large file whose length is known, written once from start to end.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

/// Bytes. The system takes about half as long over whole, aligned pieces for which room was reserved.
const PIECE: usize = 256 << 10;
/// Bytes. So many zeros, as of a black background or around a layer's face, are left as a hole in the file.
const HOLE: usize = 32 << 10;

pub(super) struct BulkFile {
    file: File,
    /// The bytes that have been stored, and the start of the next piece.
    stored: u64,
    piece: Vec<u8>,
    crc: crc32fast::Hasher,
    is_uncached: bool,
}

impl BulkFile {
    pub fn create(path: &Path, length: u64) -> io::Result<Self> {
        let file = File::create(path)?;
        system::reserve(&file, length)?;
        file.set_len(length)?;
        // A smaller file may as well stay in the cache.
        Ok(Self { file, stored: 0, piece: Vec::new(), crc: crc32fast::Hasher::new(), is_uncached: length >= 8 << 20 })
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(part) = bytes.split_off(..PIECE - self.piece.len()) {
            if self.piece.is_empty() {
                self.store(part)?;
            } else {
                let mut piece = std::mem::take(&mut self.piece);
                piece.extend_from_slice(part);
                self.store(&piece)?;
                piece.clear();
                self.piece = piece;
            }
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    /// Stores the rest, and gives the file's CRC-32.
    pub fn finish(mut self) -> io::Result<u32> {
        let piece = std::mem::take(&mut self.piece);
        self.store(&piece).map(|()| self.crc.finalize())
    }

    fn store(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        static ZEROS: [u8; HOLE] = [0; HOLE];
        self.crc.update(bytes);
        let holes: Vec<_> = bytes.chunks(HOLE).map(|part| ZEROS.starts_with(part)).collect();
        for alike in holes.chunk_by(|a, b| a == b) {
            let run = bytes.split_off(..bytes.len().min(HOLE * alike.len())).expect("a part of the bytes");
            // If it is more than the flag that the system refuses, the plain write says so.
            self.is_uncached = self.is_uncached && (alike[0] || system::write_uncached(&self.file, run, self.stored));
            if !(alike[0] || self.is_uncached) {
                self.file.seek(SeekFrom::Start(self.stored))?;
                self.file.write_all(run)?;
            }
            self.stored += run.len() as u64;
        }
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;

    pub fn reserve(_file: &File, _length: u64) -> std::io::Result<()> {
        Ok(())
    }

    pub fn write_uncached(_file: &File, _bytes: &[u8], _offset: u64) -> bool {
        false
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{self, IoSlice};

    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::{Errno, ReadWriteFlags, pwritev2};

    /// `RWF_DONTCACHE`, from Linux 6.14: pages are freed once they are on the disk. A data set then passes through a
    /// little warm memory, where it would fill the whole cache, at up to ten times the cost in a virtual machine.
    const DONT_CACHE: ReadWriteFlags = ReadWriteFlags::from_bits_retain(0x80);

    /// A disk that is too small is reported at once. A file system that cannot reserve room is no error.
    pub fn reserve(file: &File, length: u64) -> io::Result<()> {
        match fallocate(file, FallocateFlags::KEEP_SIZE, 0, length) {
            Err(Errno::NOSPC) => Err(Errno::NOSPC.into()),
            _ => Ok(()),
        }
    }

    /// Whether all the bytes could be written so.
    pub fn write_uncached(file: &File, bytes: &[u8], offset: u64) -> bool {
        pwritev2(file, &[IoSlice::new(bytes)], offset, DONT_CACHE) == Ok(bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_of_any_size_arrive_in_order_around_runs_of_zeros() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        for length in [1 << 20, (9 << 20) + 5] {
            let (path, mut content) = (folder.path().join("bulk"), vec![0; length]);
            content.chunks_mut(77_777).rev().skip(2).step_by(3).for_each(|part| random.fill(part));
            let (mut file, mut rest) = (BulkFile::create(&path, length as u64).unwrap(), &content[..]);
            while !rest.is_empty() {
                let length = random.usize(..3 * PIECE) >> random.u32(..12);
                file.write_all(rest.split_off(..length.min(rest.len())).unwrap()).unwrap();
            }
            assert_eq!(file.finish().unwrap(), crc32fast::hash(&content));
            assert!(std::fs::read(path).unwrap() == content);
        }
    }
}
