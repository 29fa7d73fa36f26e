//! Text files, as editors and spreadsheets save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file's text: UTF-8, or UTF-16 with a byte order mark. One of over `limit` bytes is refused.
pub fn read(path: &Path, limit: u64) -> io::Result<String> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe states no length.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is too large: the limit is {} KB", limit >> 10)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The lines, whichever system ended them.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'))
}
