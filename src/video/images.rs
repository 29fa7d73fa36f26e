//! Frames from image files, which need no FFmpeg.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use glam::UVec2;
use image::codecs::gif::GifDecoder;
use image::imageops::{self, FilterType};
use image::{AnimationDecoder, DynamicImage, GenericImageView, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::frame::{Pixels, checked_size, fitted};
use super::source::{Sink, Source};
use super::{Fault, Frame, Video};

/// The image format that the file's first bytes announce, if it is one that can be read.
pub(super) fn format_of(path: &Path) -> io::Result<Option<ImageFormat>> {
    let mut start = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut start)?;
    Ok(image::guess_format(&start).ok().filter(ImageFormat::reading_enabled))
}

/// One image a frame.
pub(super) struct Stills(Vec<PathBuf>);

impl Stills {
    pub fn single(path: &Path) -> Self {
        Self(vec![path.into()])
    }

    /// The images of a folder, with 2 before 10.
    pub fn in_folder(folder: &Path) -> Result<Self, Fault> {
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| is_image(path));
        paths.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()).then_with(|| a.cmp(b)));
        if paths.is_empty() { Err(Fault::NoImages) } else { Ok(Self(paths)) }
    }
}

/// A file named as an image counts even if it is broken, so that the damage is reported.
pub(super) fn is_image(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let named_as_image = ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled());
    !hidden && path.is_file() && (named_as_image || matches!(format_of(path), Ok(Some(_))))
}

impl Source for Stills {
    fn frame_count(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }

    fn decode(self: Box<Self>, sink: &mut Sink) -> Result<(), Fault> {
        let (mut canvas, mut damage) = (None, None);
        for (number, path) in (1..).zip(&self.0) {
            match read_upright(path) {
                Ok(image) => {
                    let canvas = *canvas.get_or_insert(image.dimensions().into());
                    let timestamp = (number - 1) as f64 / Video::DEFAULT_FRAME_RATE;
                    if sink(frame_of(letterboxed(image, canvas), number, timestamp)).is_break() {
                        return Ok(());
                    }
                }
                Err(fault) if self.0.len() == 1 => return Err(fault),
                Err(fault) => {
                    damage
                        .get_or_insert(Fault::Damaged { frame: number, cause: format!("{}: {fault}", path.display()) });
                }
            }
        }
        damage.map_or(Ok(()), Err)
    }
}

/// An image file of any format, by its content, turned as its EXIF orientation says.
pub(crate) fn read_upright(path: &Path) -> Result<DynamicImage, Fault> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder().map_err(unreadable)?;
    checked_size(decoder.dimensions().into())?;
    let orientation = decoder.orientation().map_err(unreadable)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn letterboxed(image: DynamicImage, canvas: UVec2) -> DynamicImage {
    if UVec2::from(image.dimensions()) == canvas {
        return image;
    }
    let size = fitted(image.dimensions().into(), canvas);
    let corner = (canvas - size) / 2;
    let mut boxed = DynamicImage::new(canvas.x, canvas.y, image.color());
    let scaled = image.resize_exact(size.x, size.y, FilterType::CatmullRom);
    imageops::replace(&mut boxed, &scaled, corner.x.into(), corner.y.into());
    boxed
}

fn frame_of(image: DynamicImage, number: u64, timestamp: f64) -> Frame {
    let pixels =
        if image.color().has_color() { Pixels::Rgb(image.into_rgb8()) } else { Pixels::Grey(image.into_luma8()) };
    Frame { number, timestamp, arrived: Instant::now(), pixels }
}

fn unreadable(error: ImageError) -> Fault {
    Fault::Unreadable(error.to_string())
}

/// A GIF of any number of frames.
pub(super) struct Animation(GifDecoder<BufReader<File>>);

impl Animation {
    pub fn open(file: File) -> Result<Self, Fault> {
        let decoder = GifDecoder::new(BufReader::new(file)).map_err(unreadable)?;
        checked_size(decoder.dimensions().into())?;
        Ok(Self(decoder))
    }
}

impl Source for Animation {
    fn frame_count(&self) -> Option<u64> {
        None
    }

    fn decode(self: Box<Self>, sink: &mut Sink) -> Result<(), Fault> {
        let mut timestamp = 0.0;
        for (number, frame) in (1..).zip(self.0.into_frames()) {
            let frame = frame.map_err(|error| Fault::Damaged { frame: number, cause: error.to_string() })?;
            let delay = std::time::Duration::from(frame.delay()).as_secs_f64();
            if sink(frame_of(frame.into_buffer().into(), number, timestamp)).is_break() {
                return Ok(());
            }
            // Browsers show a frame that states no delay for a tenth of a second.
            timestamp += if delay > 0.0 { delay } else { 0.1 };
        }
        if timestamp > 0.0 { Ok(()) } else { Err(Fault::Unreadable("it has no frames".into())) }
    }
}
