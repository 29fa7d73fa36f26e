//! One decoded frame.

use std::time::Instant;

use glam::UVec2;
use image::{GrayImage, RgbImage};

use super::{Fault, Video};
use crate::Picture;

/// A frame of a [`Video`]. All frames of one video have the same size.
pub struct Frame {
    /// Its place in the video, from 1. Frames dropped from a live input leave gaps.
    pub number: u64,
    /// Media time in seconds from the first frame. It always increases.
    pub timestamp: f64,
    /// When its last bytes were read, before it was decoded.
    pub arrived: Instant,
    pub(super) pixels: Pixels,
}

pub(super) enum Pixels {
    Grey(GrayImage),
    Rgb(RgbImage),
    #[cfg(feature = "ffmpeg")]
    Yuv(super::ffmpeg::YuvFrame),
}

impl Frame {
    /// The frame as it is displayed: upright, with square pixels.
    pub fn picture(&self) -> Picture<'_> {
        match &self.pixels {
            Pixels::Grey(image) => Picture::grey(image.width(), image.height(), image),
            Pixels::Rgb(image) => Picture::rgb(image.width(), image.height(), image),
            #[cfg(feature = "ffmpeg")]
            Pixels::Yuv(frame) => frame.picture(),
        }
        .expect("the size is checked before a frame is made")
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Frame")
            .field("number", &self.number)
            .field("timestamp", &self.timestamp)
            .finish_non_exhaustive()
    }
}

/// Refuses a frame size outside the limits.
pub(super) fn checked_size(size: UVec2) -> Result<UVec2, Fault> {
    let fits =
        size.min_element() > 0 && size.max_element() <= Picture::MAX_SIDE && size.x * size.y <= Video::MAX_PIXELS;
    if fits { Ok(size) } else { Err(Fault::Size(size.x, size.y)) }
}

/// The largest size with the proportions of `size` that fits in `canvas`. Nearly equal proportions fill the canvas.
pub(super) fn fitted(size: UVec2, canvas: UVec2) -> UVec2 {
    let zoom = canvas.as_dvec2() / size.as_dvec2();
    if zoom.max_element() < 1.01 * zoom.min_element() {
        return canvas;
    }
    (size.as_dvec2() * zoom.min_element()).round().as_uvec2().clamp(UVec2::ONE, canvas)
}
