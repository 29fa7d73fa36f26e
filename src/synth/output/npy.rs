//! NumPy's array files, written as a stream.

use std::io;
use std::path::Path;

use super::bulk_file::BulkFile;

/// The type of an array's values.
#[derive(Clone, Copy)]
pub(super) enum Element {
    Byte,
    Float,
}

impl Element {
    /// NumPy's code, and the size in bytes.
    fn code_and_size(self) -> (&'static str, usize) {
        match self {
            Self::Byte => ("|u1", 1),
            Self::Float => ("<f4", 4),
        }
    }
}

/// Starts a file for an array of `shape` in C order.
pub(super) fn create(path: &Path, element: Element, shape: &[usize]) -> io::Result<BulkFile> {
    const PREFIX: &[u8] = b"\x93NUMPY\x01\x00";
    let (code, size) = element.code_and_size();
    let sides: String = shape.iter().map(|side| format!("{side}, ")).collect();
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({sides}), }}");
    // The data must start at a multiple of 64 bytes, after a newline.
    let start = (PREFIX.len() + 2 + header.len() + 1).next_multiple_of(64);
    let width = start - PREFIX.len() - 3;
    let mut file =
        BulkFile::create(path, shape.iter().fold(size as u64, |bytes, &side| bytes * side as u64) + start as u64)?;
    file.write_all(PREFIX)?;
    file.write_all(&(width as u16 + 1).to_le_bytes())?;
    file.write_all(format!("{header:width$}\n").as_bytes())?;
    Ok(file)
}
