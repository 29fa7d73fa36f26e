//! Pictures to lie behind the face.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use glam::UVec2;
use image::imageops::FilterType;
use image::{GenericImageView, RgbImage};
use rayon::prelude::*;

use crate::synth::SynthError;
use crate::video::{pictures_in, read_upright};

/// Bytes of fitted pictures that are kept.
const KEPT: usize = 256 << 20;

/// One picture, or those of a folder. They are read as they are needed, and clones share what has been read.
#[derive(Clone)]
pub struct Backgrounds(Arc<Pictures>);

struct Pictures {
    paths: Vec<PathBuf>,
    /// By index and size.
    fitted: Mutex<HashMap<(usize, UVec2), Arc<RgbImage>>>,
}

impl Backgrounds {
    /// Lists a picture or a folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SynthError> {
        let path = path.as_ref();
        let is_folder = path.metadata().map_err(|cause| SynthError::input(path, cause))?.is_dir();
        let paths = if is_folder { pictures_in(path) } else { Ok(vec![path.into()]) };
        let paths = paths.map_err(|cause| SynthError::input(path, cause))?;
        Ok(Self(Arc::new(Pictures { paths, fitted: Mutex::default() })))
    }

    pub(in crate::synth) fn count(&self) -> usize {
        self.0.paths.len()
    }

    /// Decodes each picture at `indices` once, on all cores, and names the first by file name that is damaged.
    pub(in crate::synth) fn check(&self, indices: impl Iterator<Item = usize>) -> Result<(), SynthError> {
        // `collect` would hold an index for every frame before it dropped the repeats.
        let mut used = BTreeSet::new();
        used.extend(indices);
        let fault = |path: &Path| read_upright(path).err().map(|cause| SynthError::input(path, cause));
        used.into_par_iter().find_map_first(|index| fault(&self.0.paths[index])).map_or(Ok(()), Err)
    }

    /// The picture at the first of `indices`, cut to `size`. If it must be read, other cores read the next ones.
    pub(in crate::synth) fn fitted(&self, indices: &[usize], size: UVec2) -> Result<Arc<RgbImage>, SynthError> {
        let kept = || self.0.fitted.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(picture) = kept().get(&(indices[0], size)) {
            return Ok(picture.clone());
        }
        let room = (KEPT / 3 / size.element_product() as usize).max(1);
        let mut wanted = vec![indices[0]];
        for &index in indices.iter().take(room.min(4 * rayon::current_num_threads())) {
            if !wanted.contains(&index) && !kept().contains_key(&(index, size)) {
                wanted.push(index);
            }
        }
        let read = wanted.par_iter().map(|&index| Ok(Arc::new(read_to_fill(&self.0.paths[index], size)?)));
        let pictures = read.collect::<Result<Vec<_>, SynthError>>()?;
        let mut kept = kept();
        if kept.len() + pictures.len() > room {
            kept.clear();
        }
        kept.extend(wanted.into_iter().map(|index| (index, size)).zip(pictures.iter().cloned()));
        Ok(pictures[0].clone())
    }
}

/// Each file's name, length and time, so that the text changes when a picture does.
impl fmt::Debug for Backgrounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = |path: &Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        formatter.debug_map().entries(self.0.paths.iter().map(|path| (path.file_name(), version(path)))).finish()
    }
}

/// The largest part about the picture's centre that has the shape of `size`, at that size.
fn read_to_fill(path: &Path, size: UVec2) -> Result<RgbImage, SynthError> {
    let picture = read_upright(path).map_err(|cause| SynthError::input(path, cause))?;
    let whole = UVec2::from(picture.dimensions());
    let part =
        (size.as_dvec2() * (whole.as_dvec2() / size.as_dvec2()).min_element()).round().as_uvec2().max(UVec2::ONE);
    let corner = (whole - part) / 2;
    Ok(picture
        .crop_imm(corner.x, corner.y, part.x, part.y)
        .resize_exact(size.x, size.y, FilterType::CatmullRom)
        .into_rgb8())
}
