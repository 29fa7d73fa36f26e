//! `ninelight list`, `remove` and `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ninelight::gallery::{Entry, Gallery, GalleryError, Person, export_obj};

use super::{UsageError, counted, print, summarise, tell};

#[derive(clap::Args)]
pub struct PersonOptions {
    /// The gallery: a folder with one file a person
    pub gallery: PathBuf,
    /// The person's name
    pub name: String,
}

#[derive(clap::Args)]
pub struct List {
    /// The gallery: a folder with one file a person
    gallery: PathBuf,
    /// Follow each name with a tab and what the person was built from
    #[arg(short, long)]
    long: bool,
}

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    member: PersonOptions,
    /// The OBJ file. The material and the texture are written beside it
    #[arg(short, long, value_name = "OUT.obj")]
    output: PathBuf,
}

pub fn list(options: &List) -> Result<()> {
    let mut unreadable = Vec::new();
    for entry in Gallery::open(&options.gallery)?.entries()? {
        let details = match options.long {
            true => entry.person().map(|person| format!("\t{}", summary(&person))),
            false => entry.checksum().map(|_| String::new()),
        };
        match details {
            Ok(details) => print(format!("{}{details}", entry.name()))?,
            Err(error) => unreadable.push(error),
        }
    }
    report_unreadable(&unreadable)
}

/// The people of a gallery. An empty gallery is an error.
pub fn everyone(gallery: &Path) -> Result<Vec<Entry>> {
    let entries = Gallery::open(gallery)?.entries()?;
    ensure!(!entries.is_empty(), "nobody is enrolled in {}; use ninelight enroll", gallery.display());
    Ok(entries)
}

/// Names each file that was skipped, and fails if there is one.
pub fn report_unreadable(errors: &[GalleryError]) -> Result<()> {
    errors.iter().for_each(tell);
    ensure!(errors.is_empty(), "{} of the gallery could not be read", counted(errors.len(), "file"));
    Ok(())
}

pub fn summary(person: &Person) -> String {
    let scan = person.is_scan.then(|| format!("a scan of {} triangles", person.model.face.mesh.triangles.len()));
    let crops = (!person.crops.is_empty()).then(|| counted(person.crops.len(), "aligned crop"));
    [scan, Some(counted(person.views.len(), "view")), crops].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn remove(PersonOptions { gallery, name }: &PersonOptions) -> Result<()> {
    Gallery::open(gallery)?.remove(name)?;
    summarise(format!("removed {name}"));
    Ok(())
}

pub fn export(Export { member, output }: &Export) -> Result<()> {
    if !output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("obj")) {
        bail!(UsageError("the output's name must end in .obj".into()));
    }
    Ok(export_obj(&Gallery::open(&member.gallery)?.entry(&member.name)?.face()?, output)?)
}
