//! `ninelight enroll`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ninelight::gallery::{Enroller, Entry, Evidence, Gallery, GalleryError, Person, Scan};
use ninelight::gpu::Gpu;
use ninelight::track::Registration;
use ninelight::video::Video;

use super::gallery::{PersonOptions, summary};
use super::values::LensOptions;
use super::{AdapterOption, UsageError, progress, registration, summarise};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    member: PersonOptions,
    /// Photographs, videos or folders of frames of that person, or one coloured scan in OBJ, PLY or glTF
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Add the files to what is already enrolled under this name
    #[arg(long, conflicts_with = "replace")]
    add: bool,
    /// Discard what is already enrolled under this name
    #[arg(long)]
    replace: bool,
    /// The files are tight frontal crops, from brows to chin: take them as they are, with no networks
    #[arg(long, conflicts_with_all = ["points", "texture", "focal", "fov"])]
    aligned: bool,
    /// The scan's colour texture [default: its own, else the only image in its folder]
    #[arg(long, value_name = "IMAGE", conflicts_with = "points")]
    texture: Option<PathBuf>,
    #[command(flatten)]
    lens: LensOptions,
    #[command(flatten)]
    registration: registration::Options,
    #[command(flatten)]
    adapter: AdapterOption,
}

impl Options {
    fn check(&self) -> Result<()> {
        let PersonOptions { gallery, name } = &self.member;
        Gallery::check_name(name).map_err(|error| UsageError(error.to_string()))?;
        let has_scan = self.files.iter().any(|file| Scan::is_scan(file));
        if self.registration.points_file().is_some() && (self.files.len() > 1 || has_scan) {
            bail!(UsageError("--points describes one picture or video; enrol the others with --add".into()));
        }
        if (self.texture.is_some() && !has_scan) || (self.aligned && has_scan) {
            bail!(UsageError("--texture is for a scan, and --aligned is for pictures".into()));
        }
        for file in self.files.iter().filter(|file| *file != Path::new(Video::STANDARD_INPUT)) {
            file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
        }
        // Checked again when the person is written. Here it saves the work.
        let earlier = if gallery.exists() { Gallery::open(gallery)?.find(name)? } else { None };
        self.check_free(earlier.as_ref())?;
        // A new gallery is made only once there is a person to put in it, so the folder that would hold it is tried.
        let folder = gallery.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(folder).map(drop).with_context(|| format!("cannot write in {}", gallery.display()))
    }

    fn check_free(&self, earlier: Option<&Entry>) -> Result<()> {
        if earlier.is_some() && !self.add && !self.replace {
            bail!("{}; use --add or --replace", GalleryError::AlreadyEnrolled(self.member.name.clone()));
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    options.check()?;
    let (gpu, registration) =
        options.adapter.open_during(|| (!options.aligned).then(|| options.registration.load()).transpose())?;
    let evidence = gather(options, &gpu, registration)?;
    let PersonOptions { gallery, name } = &options.member;
    let person = Gallery::create(gallery)?.update(name, |earlier| -> Result<Person> {
        options.check_free(earlier)?;
        Ok(match earlier.filter(|_| options.add) {
            Some(earlier) => earlier.person()?.with(&gpu, evidence)?,
            None => Person::new(&gpu, evidence)?,
        })
    })?;
    summarise(format!("enrolled {name}: {}", summary(&person)));
    Ok(())
}

fn gather(options: &Options, gpu: &Gpu, registration: Option<Registration>) -> Result<Evidence> {
    let (enroller, mut evidence) = (Enroller::new(gpu, options.lens.lens()), Evidence::default());
    for file in &options.files {
        evidence.merge(match &registration {
            None => enroller.aligned(file)?,
            Some(Registration::Automatic(finder)) if Scan::is_scan(file) => {
                Scan::read(file, options.texture.as_deref())?.register(gpu, finder)?
            }
            Some(registration) => enroller.footage(file, registration.clone(), progress::counter("enrolling"))?,
        })?;
    }
    Ok(evidence)
}
