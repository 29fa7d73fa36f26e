//! The list of files for an experiment: who is enrolled from which, and which are probes.

use std::path::{Path, PathBuf};

use super::RecognizeError;
use crate::gallery::name::composed;
use crate::io::table::Table;
use crate::io::text;

/// In bytes.
const LARGEST_FILE: u64 = 16 << 20;
const COLUMNS: [&str; 4] = ["role", "name", "path", "group"];

/// A file of a known person.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    /// The person.
    pub name: String,
    /// The file.
    pub path: PathBuf,
    /// The condition that results are reported by. It may be empty.
    pub group: String,
}

/// An experiment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// The files to enrol. A person may have several.
    pub gallery: Vec<Sample>,
    /// The files to identify. One whose name is not in the gallery is a stranger.
    pub probes: Vec<Sample>,
}

impl Manifest {
    /// Reads a CSV file with the columns `role`, `name`, `path` and perhaps `group`. Paths start from its folder.
    pub fn read(path: &Path) -> Result<Self, RecognizeError> {
        let text = text::read(path, LARGEST_FILE).map_err(|error| RecognizeError::input(path, error))?;
        Self::parse(&text, path.parent().unwrap_or(path)).map_err(|cause| RecognizeError::input(path, cause))
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let table = Table::read(text, &COLUMNS.map(String::from), "role, name and path")?;
        let mut manifest = Self::default();
        for record in &table.records {
            let (line, cells) = (record.line, &record.cells);
            let [role, name, path, group] = std::array::from_fn(|column| cells[column].as_str());
            if record.has_extra_cells {
                return Err(format!("line {line} has more cells than the header; quote a name that holds a separator"));
            }
            if cells.iter().any(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
                return Err(format!("line {line} is not in UTF-8; save the file as CSV UTF-8"));
            }
            if name.is_empty() || path.is_empty() || cells.iter().any(|cell| cell.contains(char::is_control)) {
                return Err(format!("line {line} needs a role, a name and a path, each on one line"));
            }
            // Windows takes either slash, so a manifest written there works everywhere.
            let sample =
                Sample { name: composed(name), path: folder.join(path.replace('\\', "/")), group: group.into() };
            match role.to_lowercase().as_str() {
                "gallery" => manifest.gallery.push(sample),
                "probe" => manifest.probes.push(sample),
                _ => return Err(format!("line {line}: the role is {role:?}, not gallery or probe")),
            }
        }
        if manifest.gallery.is_empty() || manifest.probes.is_empty() {
            return Err("it needs at least one gallery row and one probe row".into());
        }
        Ok(manifest)
    }
}
