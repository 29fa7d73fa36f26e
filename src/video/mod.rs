//! Frames from video files, image folders, pipes, cameras and streams, and MP4 files from frames.
//!
//! ```no_run
//! for frame in ninelight::video::Video::open("clip.mp4")? {
//!     let frame = frame?;
//!     println!("frame {} at {:.3} s is {} pixels", frame.number, frame.timestamp, frame.picture().size());
//! }
//! # Ok::<(), ninelight::video::VideoError>(())
//! ```

mod error;
#[cfg(feature = "ffmpeg")]
mod ffmpeg;
mod frame;
mod images;
mod input;
mod reader;
mod source;

#[cfg(feature = "ffmpeg")]
pub use self::ffmpeg::VideoWriter;
pub use error::{Fault, VideoError};
pub use frame::Frame;
pub(crate) use images::read_upright;
pub use input::{AttachedCamera, CameraRequest, Delivery, Input};
pub use reader::Video;
