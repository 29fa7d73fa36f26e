//! The overlay as a video file, which plays however the run ends.

use std::path::Path;

use anyhow::Result;
use image::RgbImage;
use ninelight::PendingFile;
use ninelight::track::Tracker;

#[cfg(feature = "ffmpeg")]
use super::destination::{Destination, FileKind};

#[cfg(feature = "ffmpeg")]
pub struct OverlayVideo(ninelight::video::VideoWriter, PendingFile, ninelight::report::Overlay, Destination);

#[cfg(feature = "ffmpeg")]
impl OverlayVideo {
    pub fn new(file: PendingFile, name: &Path, frame_rate: f64) -> Result<Self> {
        let writer = ninelight::video::VideoWriter::fragmented(file.file().try_clone()?, name, frame_rate)?;
        Ok(Self(writer, file, Default::default(), Destination::new(name, FileKind::Mp4)))
    }

    /// Adds the frame that `tracker` saw last.
    pub fn add(&mut self, mut image: RgbImage, timestamp: f64, tracker: &Tracker) -> Result<()> {
        self.2.draw(&mut image, &tracker.annotations(), tracker.expressions());
        Ok(self.0.write(image, timestamp)?)
    }

    pub fn finish(self, is_complete: bool) -> Result<()> {
        let encoded = self.0.finish();
        self.3.put_in_place(self.1, is_complete && encoded.is_ok())?;
        Ok(encoded?)
    }
}

/// Without FFmpeg none can exist.
#[cfg(not(feature = "ffmpeg"))]
pub enum OverlayVideo {}

#[cfg(not(feature = "ffmpeg"))]
impl OverlayVideo {
    pub fn new(_: PendingFile, name: &Path, _: f64) -> Result<Self> {
        Err(ninelight::video::VideoError { path: name.into(), fault: ninelight::video::Fault::NoFfmpeg }.into())
    }

    pub fn add(&mut self, _: RgbImage, _: f64, _: &Tracker) -> Result<()> {
        match *self {}
    }

    pub fn finish(self, _: bool) -> Result<()> {
        match self {}
    }
}
