//! Frames from video files, image folders, pipes, cameras and streams, and MP4 files from frames.
//!
//! ```no_run
//! for frame in ninelight::video::Video::open("clip.mp4")? {
//!     let frame = frame?;
//!     println!("frame {} at {:.3} s is {} pixels", frame.number, frame.timestamp, frame.picture().size());
//! }
//! # Ok::<(), ninelight::video::VideoError>(())
//! ```

mod boxes;
mod error;
#[cfg(feature = "ffmpeg")]
mod ffmpeg;
mod focal;
mod frame;
mod images;
mod input;
mod photographs;
mod reader;
mod shared_library;
mod source;
mod still;
mod transfer;

#[cfg(feature = "ffmpeg")]
pub use self::ffmpeg::VideoWriter;
pub use error::{Fault, VideoError};
pub use frame::Frame;
pub(crate) use images::pictures_in;
pub use input::{AttachedCamera, CameraRequest, Delivery, Input};
pub(crate) use photographs::{photographs_in, separate_photographs};
pub use reader::Video;
pub(crate) use still::read_upright;
