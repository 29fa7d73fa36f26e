//! `ninelight enroll`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use ninelight::gallery::{EnrollError, Enroller, Entry, Gallery, GalleryError, Person, Scan, Sources};
use ninelight::video::Video;

use super::gallery::{PersonOptions, summary};
use super::values::LensOptions;
use super::{AdapterOption, UsageError, progress, registration, summarise, tell};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    member: PersonOptions,
    /// Photographs, videos, or folders of frames or photographs of that person, or one coloured scan in OBJ, PLY or glTF
    #[arg(required_unless_present = "add", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Add the files to what is already enrolled under this name; with none, build the face again from what is stored
    #[arg(long, conflicts_with = "replace")]
    add: bool,
    /// Discard what is already enrolled under this name
    #[arg(long)]
    replace: bool,
    /// Of several faces in a file, take this one, counted from the left of the first frame that shows any
    #[arg(long, value_name = "N", conflicts_with_all = ["aligned", "points"])]
    face: Option<NonZeroUsize>,
    /// Take the files even if they do not seem to show one person, or the person who is enrolled
    #[arg(long)]
    force: bool,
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
        if self.face.is_some() && (self.files.len() > 1 || has_scan) {
            bail!(UsageError("--face describes one picture or video; enrol the others with --add".into()));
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
        let PersonOptions { gallery, name } = &self.member;
        if earlier.is_none() && self.files.is_empty() {
            bail!(GalleryError::NotEnrolled { folder: gallery.clone(), name: name.clone() });
        }
        if earlier.is_some() && !self.add && !self.replace {
            bail!("{}; use --add or --replace", GalleryError::AlreadyEnrolled(name.clone()));
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    options.check()?;
    let (gpu, registration) = options.adapter.open_during(|| {
        (!options.aligned && !options.files.is_empty()).then(|| options.registration.load()).transpose()
    })?;
    let (enroller, mut sources) =
        (Enroller::new(&gpu, options.lens.lens()).with_face(options.face), Sources::default());
    for file in &options.files {
        let (texture, count) = (options.texture.as_deref(), progress::counter("enrolling"));
        sources.add(&enroller, file, registration.as_ref(), texture, count).map_err(with_remedy)?;
    }
    let compares = !options.force && sources.count() + usize::from(options.add) > 1;
    let embedder = (compares && !options.aligned).then(|| options.registration.embedder()).flatten();
    // A new person is checked first, so that a refusal makes no gallery.
    if compares && !options.add {
        sources.check(&gpu, embedder.as_ref(), None).map_err(with_remedy)?;
    }
    let PersonOptions { gallery, name } = &options.member;
    let person = Gallery::create(gallery)?.update(name, |earlier| -> Result<Person> {
        options.check_free(earlier)?;
        let earlier = earlier.filter(|_| options.add).map(Entry::person).transpose()?;
        if compares && options.add {
            sources.check(&gpu, embedder.as_ref(), earlier.as_ref()).map_err(with_remedy)?;
        }
        Ok(match earlier {
            Some(earlier) => earlier.with(&gpu, sources.evidence()?)?,
            None => Person::new(&gpu, sources.evidence()?)?,
        })
    })?;
    sources.left_out.iter().for_each(|why| tell(format!("left out: {why}")));
    summarise(format!("enrolled {name}: {}", summary(&person)));
    Ok(())
}

fn with_remedy(error: EnrollError) -> anyhow::Error {
    match error {
        EnrollError::SeveralFaces(..) => anyhow!("{error}. Choose one with --face N"),
        EnrollError::SomeoneElse { .. } => anyhow!("{error}. Nothing was stored; if it does show them, add --force"),
        error => error.into(),
    }
}
