//! Frames from image files, which need no FFmpeg.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Instant;

use glam::UVec2;
use image::codecs::gif::GifDecoder;
use image::imageops::{self, FilterType};
use image::{AnimationDecoder, DynamicImage, GenericImageView, ImageDecoder};

use super::frame::{Pixels, checked_size, fitted};
use super::source::{Sink, Source};
use super::{Fault, Frame, Video, still};

/// The most photographs of a folder whose lenses are compared.
const LENS_SAMPLES: usize = 32;
/// The share by which their focal lengths may differ.
const LENS_TOLERANCE: f64 = 0.05;

/// One image a frame.
pub(super) struct Stills(pub Vec<PathBuf>);

impl Stills {
    pub fn single(path: &Path) -> Self {
        Self(vec![path.into()])
    }

    pub fn in_folder(folder: &Path) -> Result<Self, Fault> {
        pictures_in(folder).map(Self)
    }
}

/// The images of a folder, with 2 before 10.
pub(crate) fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| still::looks_like_picture(path));
    paths.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()).then_with(|| a.cmp(b)));
    if paths.is_empty() { Err(Fault::NoImages) } else { Ok(paths) }
}

impl Source for Stills {
    fn frame_count(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }

    /// All frames share one camera, so the photographs must agree, once they are scaled to the first one's size.
    fn focal_length(&self) -> Option<f64> {
        let mut lenses =
            self.0.iter().step_by(self.0.len().div_ceil(LENS_SAMPLES)).map(|path| still::stated_lens(path));
        let (canvas, first) = lenses.next()??;
        let agrees = |(size, focal): (UVec2, f64)| {
            let zoom = f64::from(fitted(size, canvas).x) / f64::from(size.x);
            (focal * zoom / first - 1.0).abs() < LENS_TOLERANCE
        };
        lenses.all(|lens| lens.is_some_and(agrees)).then_some(first)
    }

    fn decode(self: Box<Self>, sink: &mut Sink) -> Result<(), Fault> {
        let (mut canvas, mut first_failure, mut failures) = (None, None, 0);
        for (number, path) in (1..).zip(&self.0) {
            match still::read_upright(path) {
                Ok(image) => {
                    let canvas = *canvas.get_or_insert(image.dimensions().into());
                    let timestamp = (number - 1) as f64 / Video::DEFAULT_FRAME_RATE;
                    if sink(frame_of(letterboxed(image, canvas), number, timestamp)).is_break() {
                        return Ok(());
                    }
                }
                Err(fault) if self.0.len() == 1 => return Err(fault),
                Err(fault) => {
                    first_failure.get_or_insert_with(|| (number, format!("{}: {fault}", path.display())));
                    failures += 1;
                }
            }
        }
        let Some((frame, cause)) = first_failure else { return Ok(()) };
        let others = if failures > 1 { format!("; {failures} images in all could not be read") } else { String::new() };
        Err(Fault::Damaged { frame, cause: cause + &others })
    }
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

/// A GIF of any number of frames.
pub(super) struct Animation(GifDecoder<BufReader<File>>);

impl Animation {
    pub fn open(file: File) -> Result<Self, Fault> {
        let decoder = GifDecoder::new(BufReader::new(file))?;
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
