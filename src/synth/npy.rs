//! NumPy's array files, written as a stream.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Starts a file for an array of `shape` in C order. `kind` is NumPy's code for the element, such as `|u1`.
pub(super) fn create(path: &Path, kind: &str, shape: &[usize]) -> io::Result<BufWriter<File>> {
    const PREFIX: &[u8] = b"\x93NUMPY\x01\x00";
    let sides: String = shape.iter().map(|side| format!("{side}, ")).collect();
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({sides}), }}");
    // The data must start at a multiple of 64 bytes, after a newline.
    let width = (PREFIX.len() + 2 + header.len() + 1).next_multiple_of(64) - PREFIX.len() - 3;
    let mut file = BufWriter::with_capacity(256 << 10, File::create(path)?);
    file.write_all(PREFIX)?;
    file.write_all(&(width as u16 + 1).to_le_bytes())?;
    writeln!(file, "{header:width$}")?;
    Ok(file)
}
