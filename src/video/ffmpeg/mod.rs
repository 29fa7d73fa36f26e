//! Everything that needs FFmpeg.
//!
//! libavfilter is left out on purpose: loading it and its dependencies doubles the time to start the program.

mod asf;
mod camera;
mod clock;
mod container;
mod convert;
mod deadline;
mod decode;
mod encode;
mod hdr;
pub(super) mod log;
mod planes;
mod progress;
mod quicktime;

pub(super) use camera::attached_cameras;
pub(super) use container::Container;
pub(super) use convert::YuvFrame;
pub(super) use decode::Decoder;
pub use encode::VideoWriter;

impl From<ffmpeg_next::Error> for super::Fault {
    fn from(error: ffmpeg_next::Error) -> Self {
        Self::Codec(error.to_string())
    }
}
