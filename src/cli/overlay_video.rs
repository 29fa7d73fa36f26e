//! The overlay as a video file.

use std::path::Path;

use image::RgbImage;
use ninelight::PendingFile;
use ninelight::report::draw_overlay;
use ninelight::track::Tracker;
use ninelight::video::VideoError;
#[cfg(feature = "ffmpeg")]
use ninelight::video::VideoWriter;

pub struct OverlayVideo(VideoWriter);

impl OverlayVideo {
    pub fn create(path: &Path, frame_rate: f64) -> Result<Self, VideoError> {
        VideoWriter::create(path, frame_rate).map(Self)
    }

    /// Adds the frame that `tracker` saw last.
    pub fn add(&mut self, mut image: RgbImage, timestamp: f64, tracker: &Tracker) -> Result<(), VideoError> {
        draw_overlay(&mut image, &tracker.annotations());
        self.0.write(image, timestamp)
    }

    pub fn close(self) -> Result<PendingFile, VideoError> {
        self.0.close()
    }
}

/// Without FFmpeg no writer can exist.
#[cfg(not(feature = "ffmpeg"))]
enum VideoWriter {}

#[cfg(not(feature = "ffmpeg"))]
impl VideoWriter {
    fn create(path: &Path, _: f64) -> Result<Self, VideoError> {
        Err(VideoError { path: path.into(), fault: ninelight::video::Fault::NoFfmpeg })
    }

    fn write(&mut self, _: RgbImage, _: f64) -> Result<(), VideoError> {
        match *self {}
    }

    fn close(self) -> Result<PendingFile, VideoError> {
        match self {}
    }
}
