//! Test videos, made with the `ffmpeg` program.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A temporary folder to make clips in.
pub struct Studio(TempDir);

impl Studio {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `ffmpeg ARGUMENTS NAME` in the folder. The arguments are split at spaces.
    pub fn ffmpeg(&self, arguments: &str, name: &str) -> PathBuf {
        let mut command = Command::new("ffmpeg");
        command.current_dir(&self.0).args(["-v", "error", "-nostdin"]).args(arguments.split_whitespace()).arg(name);
        let output = command.output().expect("the tests need the ffmpeg program");
        assert!(output.status.success(), "ffmpeg {arguments} {name}: {}", String::from_utf8_lossy(&output.stderr));
        self.path(name)
    }
}

/// Writes the first `share` of a file's bytes to a new file beside it.
pub fn cut_short(path: &Path, share: f64) -> PathBuf {
    let bytes = std::fs::read(path).unwrap();
    let cut = path.with_extension("cut").with_added_extension(path.extension().unwrap());
    std::fs::write(&cut, &bytes[..(bytes.len() as f64 * share) as usize]).unwrap();
    cut
}
