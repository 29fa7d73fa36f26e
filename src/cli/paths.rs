//! Names outputs, and keeps them from overwriting inputs or each other.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{self, Component, Path, PathBuf};

use ninelight::video::Video;

use super::UsageError;

/// Refuses an output that is an input, an image of an input folder, or another output, under whatever name.
pub fn check_distinct(inputs: &[&Path], outputs: &[&Path]) -> Result<(), UsageError> {
    // Where the shell redirected a file to standard input, this name leads to it.
    let named = |input| if input == Path::new(Video::STANDARD_INPUT) { Path::new("/dev/stdin") } else { input };
    let inputs: HashSet<_> = inputs.iter().map(|&input| resolved(named(input))).collect();
    let mut taken = HashSet::new();
    for output in outputs {
        let place = resolved(output);
        let is_frame =
            || place.parent().is_some_and(|folder| inputs.contains(folder)) && Video::is_folder_frame(&place);
        let loss = if inputs.contains(&place) || is_frame() {
            "an input"
        } else if taken.contains(&place) {
            "another output"
        } else {
            taken.insert(place);
            continue;
        };
        return Err(UsageError(format!("{} would overwrite {loss}; choose another name", output.display())));
    }
    Ok(())
}

/// Whether a path is a folder, or is written as one.
pub fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(path::is_separator)
}

/// A name for each input's outputs: its own without the extension. Inputs that would share one, in any letter case, are
/// told apart by their whole paths below the folder that they have in common.
pub fn output_names(inputs: &[PathBuf]) -> Vec<PathBuf> {
    let whole = |input: &PathBuf| {
        // A link's name is used as it is. A path with `..` must be resolved to get a name.
        let named = input.components().all(|part| part != Component::ParentDir);
        let path = path::absolute(input).ok().filter(|_| named).unwrap_or_else(|| resolved(input));
        path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
    };
    let paths: Vec<PathBuf> = inputs.iter().map(whole).collect();
    let own_name = |(path, input): (&PathBuf, &PathBuf)| {
        PathBuf::from(if input.is_dir() { path.file_name() } else { path.file_stem() }.unwrap_or_default())
    };
    let mut names: Vec<_> = paths.iter().zip(inputs).map(own_name).collect();
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        by_name.entry(name.to_string_lossy().to_lowercase()).or_default().push(index);
    }
    for alike in by_name.into_values().filter(|alike| alike.len() > 1) {
        let holds_all =
            |folder: &&Path| alike.iter().all(|&index| paths[index].starts_with(folder) && paths[index] != *folder);
        let depth = paths[alike[0]].ancestors().find(holds_all).map_or(0, |folder| folder.components().count());
        alike.iter().for_each(|&index| names[index] = paths[index].components().skip(depth).collect());
    }
    names
}

/// The path without links or `..`, also where it leads through folders that do not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let step = |mut so_far: PathBuf, part: Component| {
        if part == Component::ParentDir {
            so_far.pop();
        } else {
            so_far.push(part);
        }
        fs::canonicalize(&so_far).unwrap_or(so_far)
    };
    let by_steps = || path::absolute(path).unwrap_or(path.into()).components().fold(PathBuf::new(), step);
    fs::canonicalize(path).unwrap_or_else(|_| by_steps())
}
