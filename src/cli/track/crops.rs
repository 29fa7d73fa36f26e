//! The folders of `--crops`, which are named as OpenFace's and replace only earlier crops.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{Cursor, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use image::{ImageFormat, RgbImage};
use ninelight::gpu::Gpu;
use ninelight::report::{CropStyle, Cropper};
use ninelight::track::Tracker;
use ninelight::video::Frame;

use crate::cli::destination::{self, BMP_MARK, Destination, FileKind, cannot_write, tell_incomplete};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Write a picture of each face in each frame, as FOLDER/INPUT_aligned/frame_det_00_000001.bmp
    #[arg(long, value_name = "FOLDER")]
    pub crops: Option<PathBuf>,
    /// The kinds of picture, each in a folder of its own
    #[arg(long, value_name = "STYLES", value_enum, value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "aligned", requires = "crops")]
    crop_style: Vec<CropStyle>,
    /// The side of those pictures
    #[arg(long, value_name = "PX", default_value_t = Cropper::DEFAULT_SIDE, requires = "crops")]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new()
        .range(u64::from(*Cropper::SIDES.start())..=u64::from(*Cropper::SIDES.end())))]
    crop_size: u32,
}

impl Options {
    /// The folders of the input whose outputs are named `stem`.
    pub fn folders_of(&self, stem: &Path) -> Vec<CropFolder> {
        let folder = |&style: &CropStyle| {
            let name = [stem.as_os_str(), style.name().as_ref()].join("_".as_ref());
            Some(CropFolder { path: self.crops.as_ref()?.join(name), style, side: self.crop_size })
        };
        BTreeSet::from_iter(&self.crop_style).into_iter().filter_map(folder).collect()
    }
}

/// Where one input's crops of one style go.
pub struct CropFolder {
    pub path: PathBuf,
    style: CropStyle,
    side: u32,
}

impl CropFolder {
    /// What a complete run replaces: all in the folder that is named as a crop.
    pub fn earlier(&self) -> Vec<Destination> {
        let names = fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let crops = names.filter(|name| is_crop_name(name)).map(|name| self.path.join(name));
        crops.map(|path| Destination::new(path, FileKind::Bmp)).collect()
    }
}

fn is_crop_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    let numbers = name.strip_prefix("frame_det_").and_then(|rest| rest.strip_suffix(".bmp")?.split_once('_'));
    numbers.is_some_and(|(id, frame)| id.parse::<u32>().is_ok() && frame.parse::<u64>().is_ok())
}

/// Fills a partial folder beside the final one, so that an incomplete run replaces nothing.
pub struct CropWriter<'a> {
    folder: &'a CropFolder,
    /// The final folder, without links.
    place: PathBuf,
    partial: PathBuf,
    cropper: Cropper,
}

impl<'a> CropWriter<'a> {
    pub fn create(gpu: &Gpu, folder: &'a CropFolder) -> Result<Self> {
        let cropper = Cropper::new(gpu, folder.side)?;
        let place = fs::canonicalize(&folder.path).unwrap_or_else(|_| folder.path.clone());
        if place.exists() {
            tempfile::tempfile_in(&place).with_context(|| cannot_write(&folder.path))?;
        }
        let mut names =
            (1..).map(|n| place.with_added_extension(if n == 1 { "partial".into() } else { format!("partial{n}") }));
        loop {
            let partial = names.next().expect("the numbers do not end");
            match fs::create_dir(&partial) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => {
                    made.with_context(|| cannot_write(&folder.path))?;
                    return Ok(Self { folder, place, partial, cropper });
                }
            }
        }
    }

    /// Adds the faces of the frame that `tracker` saw last.
    pub fn add(&mut self, frame: &Frame, tracker: &Tracker) -> Result<()> {
        tracker.annotations().iter().enumerate().try_for_each(|(index, seen)| {
            let crop =
                self.cropper.crop(self.folder.style, &frame.picture(), seen, tracker.expressions().get(index))?;
            let name = format!("frame_det_{:02}_{:06}.bmp", seen.face.id, frame.number);
            destination::save(&self.partial.join(name), &marked_bmp(&crop)?, true)
        })
    }

    /// Puts the crops in place. Earlier ones all go, so that two runs are never mixed.
    pub fn finish(self, is_complete: bool) -> Result<()> {
        if self.place.symlink_metadata().is_err() {
            fs::rename(&self.partial, &self.place).with_context(|| cannot_write(&self.place))?;
            if !is_complete {
                tell_incomplete(&self.place);
            }
            return Ok(());
        }
        let replaced = if is_complete { self.replace_earlier() } else { Ok(()) };
        if fs::read_dir(&self.partial).is_ok_and(|mut left| left.next().is_some()) {
            tell_incomplete(&self.partial);
        }
        replaced
    }

    fn replace_earlier(&self) -> Result<()> {
        // Files may have come since the check before the run.
        let earlier = self.folder.earlier();
        earlier.iter().try_for_each(Destination::check).map_err(|refusal| anyhow::anyhow!(refusal.0))?;
        let replace = || {
            earlier.iter().try_for_each(|crop| fs::remove_file(&crop.path))?;
            let mut crops = fs::read_dir(&self.partial)?.collect::<Result<Vec<_>, _>>()?;
            crops.retain(|crop| is_crop_name(&crop.file_name()));
            crops.iter().try_for_each(|crop| fs::rename(crop.path(), self.place.join(crop.file_name())))
        };
        replace().with_context(|| cannot_write(&self.place))
    }
}

impl Drop for CropWriter<'_> {
    /// The partial folder goes if it is empty.
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.partial);
    }
}

fn marked_bmp(crop: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    crop.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Bmp)?;
    let (at, mark) = BMP_MARK;
    bytes[at..at + mark.len()].copy_from_slice(mark);
    Ok(bytes)
}
