//! What every kind of input offers, and which kind a name stands for.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use image::ImageFormat;

#[cfg(feature = "ffmpeg")]
use super::ffmpeg::{Container, Decoder};
use super::images::{Animation, Stills};
use super::still::{StillFormat, has_extension};
use super::{Delivery, Fault, Frame, Input, Video};

/// Takes each frame in turn, and breaks when no more are wanted.
pub(super) type Sink<'a> = dyn FnMut(Frame) -> ControlFlow<()> + 'a;

/// An opened input.
pub(super) trait Source: Send {
    /// How many frames it claims to have.
    fn frame_count(&self) -> Option<u64>;

    /// Frames a second.
    fn frame_rate(&self) -> f64 {
        Video::DEFAULT_FRAME_RATE
    }

    /// Its size, rate and format, in words.
    fn mode(&self) -> Option<String> {
        None
    }

    /// The focal length that its metadata states, in pixels.
    fn focal_length(&self) -> Option<f64> {
        None
    }

    /// How many decoded frames may wait.
    fn queue_length(&self) -> usize {
        4
    }

    /// Gives the sink every frame that can be decoded, and only then reports damage.
    fn decode(self: Box<Self>, sink: &mut Sink) -> Result<(), Fault>;
}

pub(super) fn open_source(input: &Input, delivery: Delivery) -> Result<Box<dyn Source>, Fault> {
    match input {
        Input::Path(path) => open_path(path, delivery),
        #[cfg(feature = "ffmpeg")]
        Input::Camera(request) => Ok(Box::new(Decoder::new(Container::camera(request)?, delivery)?)),
        #[cfg(feature = "ffmpeg")]
        Input::Stream(url) => Ok(Box::new(Decoder::new(Container::network(url, delivery)?, delivery)?)),
        #[cfg(not(feature = "ffmpeg"))]
        _ => Err(Fault::NoFfmpeg),
    }
}

fn open_path(path: &Path, delivery: Delivery) -> Result<Box<dyn Source>, Fault> {
    if path == Path::new(Video::STANDARD_INPUT) {
        return open_stream(standard_input()?, path, delivery);
    }
    if path.is_dir() {
        return Ok(Box::new(Stills::in_folder(path)?));
    }
    let mut file = File::open(path)?;
    // These videos begin as still images do, and a pipe cannot be read twice.
    if has_extension(path, &["mjpeg", "mjpg", "apng"]) || !file.metadata()?.is_file() {
        return open_stream(file, path, delivery);
    }
    if file.read(&mut [0])? == 0 {
        return Err(Fault::Empty);
    }
    file.rewind()?;
    match StillFormat::of(path)? {
        Some(StillFormat::Image(ImageFormat::Gif)) => Ok(Box::new(Animation::open(file)?)),
        Some(StillFormat::Image(_) | StillFormat::Heif) => Ok(Box::new(Stills::single(path))),
        Some(StillFormat::Unsupported) | None => open_stream(file, path, delivery),
    }
}

/// Standard input as a file, which can seek when the shell redirected one.
fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

#[cfg(feature = "ffmpeg")]
fn open_stream(file: File, path: &Path, delivery: Delivery) -> Result<Box<dyn Source>, Fault> {
    Ok(Box::new(Decoder::new(Container::open(file, path, delivery)?, delivery)?))
}

#[cfg(not(feature = "ffmpeg"))]
fn open_stream(_: File, _: &Path, _: Delivery) -> Result<Box<dyn Source>, Fault> {
    Err(Fault::NoFfmpeg)
}
