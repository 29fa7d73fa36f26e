//! Encodes one person's frames.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use glam::UVec2;
use image::RgbImage;
use rayon::prelude::*;

use super::bulk_file::BulkFile;
use super::npy::{self, Element};
use crate::synth::{Script, SynthError};
#[cfg(feature = "ffmpeg")]
use crate::video::VideoWriter;

/// Bytes of frames gathered before all cores encode them as PNG.
const PNG_BACKLOG: usize = 16 << 20;

/// How a person's frames are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    /// NAME.mp4, in H.264
    #[cfg(feature = "ffmpeg")]
    Mp4,
    /// NAME/000001.png and so on
    Png,
    /// NAME.npy: frames × height × width × RGB bytes
    Npy,
}

impl Format {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            #[cfg(feature = "ffmpeg")]
            Self::Mp4 => ".mp4",
            Self::Png => "",
            Self::Npy => ".npy",
        }
    }
}

pub(super) struct FrameWriter {
    path: PathBuf,
    size: UVec2,
    encoder: Encoder,
}

enum Encoder {
    #[cfg(feature = "ffmpeg")]
    Mp4(VideoWriter),
    Png(Vec<(PathBuf, RgbImage)>),
    Npy(BulkFile),
}

impl FrameWriter {
    pub fn create(format: Format, path: &Path, size: UVec2, script: &Script) -> Result<Self, SynthError> {
        let shape = [script.shots.len(), size.y as usize, size.x as usize, 3];
        let encoder = match format {
            #[cfg(feature = "ffmpeg")]
            Format::Mp4 => Ok(Encoder::Mp4(VideoWriter::create(path, script.frame_rate())?)),
            Format::Png => fs::create_dir(path).map(|()| Encoder::Png(Vec::new())),
            Format::Npy => npy::create(path, Element::Byte, &shape).map(Encoder::Npy),
        };
        Ok(Self { path: path.into(), size, encoder: encoder.map_err(SynthError::writing(path))? })
    }

    #[cfg_attr(not(feature = "ffmpeg"), expect(unused_variables))]
    pub fn write(&mut self, frame: usize, timestamp: f64, rgb: &[u8]) -> Result<(), SynthError> {
        let image = || RgbImage::from_raw(self.size.x, self.size.y, rgb.into()).expect("a frame has the camera's size");
        let written = match &mut self.encoder {
            #[cfg(feature = "ffmpeg")]
            Encoder::Mp4(video) => return Ok(video.write(image(), timestamp)?),
            Encoder::Png(backlog) => {
                backlog.push((self.path.join(format!("{:06}.png", frame + 1)), image()));
                if backlog.len() * rgb.len() < PNG_BACKLOG { Ok(()) } else { save_all(&std::mem::take(backlog)) }
            }
            Encoder::Npy(file) => file.write_all(rgb),
        };
        written.map_err(SynthError::writing(&self.path))
    }

    /// Gives the file's CRC-32, if that is known.
    pub fn finish(self) -> Result<Option<u32>, SynthError> {
        let written = match self.encoder {
            #[cfg(feature = "ffmpeg")]
            Encoder::Mp4(video) => return Ok(video.finish().map(|()| None)?),
            Encoder::Png(backlog) => save_all(&backlog).map(|()| None),
            Encoder::Npy(file) => file.finish().map(Some),
        };
        written.map_err(SynthError::writing(&self.path))
    }
}

/// Whether a file is named as [`Format::Png`] names frames.
pub(super) fn is_frame_name(name: &str) -> bool {
    name.strip_suffix(".png").is_some_and(|number| number.len() == 6 && number.parse::<u32>().is_ok())
}

fn save_all(frames: &[(PathBuf, RgbImage)]) -> io::Result<()> {
    frames.par_iter().try_for_each(|(path, image)| fs::write(path, crate::io::png::encode(image)))
}
