//! What can go wrong with a video.

use std::io;
use std::path::{Path, PathBuf};

use super::Video;
use crate::Picture;

const IMAGE_FORMATS: &str = "PNG, JPEG, HEIC, AVIF, GIF, BMP, PNM, TIFF and WebP";

/// A fault, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", if path == Path::new(Video::STANDARD_INPUT) { Path::new("standard input") } else { path }.display())]
pub struct VideoError {
    /// The file or folder, or the [label](super::Input::label) of another input.
    pub path: PathBuf,
    /// What is wrong with it.
    pub fault: Fault,
}

/// Why a video cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// No file in the folder is an image.
    #[error("the folder holds no images; {IMAGE_FORMATS} are read")]
    NoImages,
    /// A picture is in none of the formats that are read.
    #[error("not an image that can be read; convert it to one of {IMAGE_FORMATS}")]
    UnsupportedImage,
    /// libheif, or its decoder for this photograph, cannot be loaded.
    #[error("HEIC and AVIF photographs need libheif {0}")]
    NoHeifLibrary(String),
    /// The content is in no known format, or its header is broken.
    #[error("not a readable video or image ({0}); check that it is whole and that it plays")]
    Unreadable(String),
    /// What came through a pipe cannot be decoded from front to back.
    #[error("no video could be read from the pipe; an MP4 must be given by name, so pipe Matroska, NUT or Y4M")]
    UnreadablePipe,
    /// The file has sound or subtitles only.
    #[error("the file has no video stream")]
    NoVideoStream,
    /// FFmpeg was built without this codec.
    #[error("the installed FFmpeg lacks the {0} codec; install a fuller build of it")]
    MissingCodec(&'static str),
    /// The crate was built without its `ffmpeg` feature.
    #[error(
        "this build handles images and image folders only; build with the `ffmpeg` feature for video files and cameras"
    )]
    NoFfmpeg,
    /// The frames are over [`Picture::MAX_SIDE`] or [`Video::MAX_PIXELS`].
    #[error(
        "frames of {0}x{1} are outside the limits of {side} pixels a side and {pixels} in all; scale them first",
        side = Picture::MAX_SIDE,
        pixels = Video::MAX_PIXELS
    )]
    Size(u32, u32),
    /// Part of the video is missing or broken. Every frame that could be decoded came before this error.
    #[error("damaged or cut short near frame {frame} ({cause})")]
    Damaged {
        /// The frame that was due when the first damage showed.
        frame: u64,
        /// How it showed.
        cause: String,
    },
    /// libavdevice cannot be loaded.
    #[error("cameras need FFmpeg's libavdevice {0}")]
    NoDeviceLibrary(String),
    /// FFmpeg has no input device of this name.
    #[error("the installed FFmpeg has no camera driver named {0:?}; `ffmpeg -devices` lists them")]
    NoCameraDriver(String),
    /// This driver cannot tell what is attached.
    #[error("the {0} driver gives no list; try: ffmpeg -f {0} -list_devices true -i \"\"")]
    CamerasUnlisted(String),
    /// No camera has this number or name.
    #[error("there is no such camera; check that it is plugged in, and see `ninelight cameras`")]
    NoCamera,
    /// Another program has the camera.
    #[error("the camera is busy; close the program that is using it")]
    CameraBusy,
    /// The device would not start.
    #[error("it would not give {mode} ({cause}); check that it is a camera and free, or ask for another mode")]
    CameraRefused {
        /// What was asked for.
        mode: String,
        /// What the driver said.
        cause: String,
    },
    /// A stream cannot be opened.
    #[error("the stream cannot be opened ({0}); check the address, and that it is being served")]
    Unreachable(String),
    /// A camera or a stream stopped. Its frames came before this error.
    #[error("unplugged or disconnected after frame {frames} ({cause})")]
    Disconnected {
        /// How many it gave.
        frames: u64,
        /// How it showed.
        cause: String,
    },
    /// A frame could not be converted, encoded or stored.
    #[error("{0}")]
    Codec(String),
}

impl Fault {
    pub(super) fn of(self, path: &Path) -> VideoError {
        VideoError { path: path.into(), fault: self }
    }
}
