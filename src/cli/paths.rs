//! Keeps outputs from overwriting inputs or each other.

use std::fs;
use std::path::{Path, PathBuf};

use ninelight::video::Video;

use super::UsageError;

/// Refuses an output that is an input, an image of an input folder, or another output, under whatever name.
pub fn check_distinct(inputs: &[&Path], outputs: &[&Path]) -> Result<(), UsageError> {
    // Where the shell redirected a file to standard input, this name leads to it.
    let named = |input| if input == Path::new(Video::STANDARD_INPUT) { Path::new("/dev/stdin") } else { input };
    let inputs: Vec<_> = inputs.iter().map(|&input| resolved(named(input))).collect();
    let mut taken = Vec::new();
    // Devices and pipes are not replaced, so they may be shared.
    for output in outputs.iter().filter(|output| output.is_file() || !output.exists()) {
        let place = resolved(output);
        let is_frame = || inputs.iter().any(|input| place.parent() == Some(input)) && Video::is_folder_frame(&place);
        let victim = if inputs.contains(&place) || is_frame() {
            "an input"
        } else if taken.contains(&place) {
            "another output"
        } else {
            taken.push(place);
            continue;
        };
        return Err(UsageError(format!("{} would overwrite {victim}; choose another name", output.display())));
    }
    Ok(())
}

/// The path without links or `..`, also for a file that does not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let in_its_folder = || {
        let absolute = std::path::absolute(path).ok()?;
        Some(fs::canonicalize(absolute.parent()?).ok()?.join(absolute.file_name()?))
    };
    fs::canonicalize(path).ok().or_else(in_its_folder).unwrap_or_else(|| path.into())
}
