//! Reads one photograph, upright and in sRGB. It needs no FFmpeg.

mod colour;
mod heif;

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use glam::UVec2;
use image::codecs::tiff::TiffDecoder;
use image::{DynamicImage, GenericImageView, ImageDecoder, ImageError, ImageFormat, ImageReader};
use moxcms::ColorProfile;

use self::heif::Heif;
use super::frame::checked_size;
use super::{Fault, focal};

/// Cameras' raw files. Most begin as a TIFF does, and would be read as their thumbnail.
const RAW_EXTENSIONS: [&str; 10] = ["arw", "cr2", "cr3", "dng", "nef", "nrw", "orf", "pef", "raf", "rw2"];
/// The names of pictures, beside those that the `image` crate knows.
const OTHER_EXTENSIONS: [&str; 8] = ["heic", "heif", "hif", "j2k", "jp2", "jpe", "jxl", "psd"];
/// The first bytes of JPEG XL, bare and in its container, and of JPEG 2000.
const OTHER_SIGNATURES: [&[u8]; 3] = [b"\xff\x0a", b"\0\0\0\x0cJXL ", b"\0\0\0\x0cjP  "];

/// What a file's first bytes announce.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StillFormat {
    Image(ImageFormat),
    Heif,
    /// A picture in a format that is not read here.
    Unsupported,
}

impl StillFormat {
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        File::open(path)?.take(16).read_to_end(&mut start)?;
        Ok(match image::guess_format(&start) {
            _ if heif::is_announced_by(&start) => Some(Self::Heif),
            Ok(format) if format.reading_enabled() => Some(Self::Image(format)),
            _ => OTHER_SIGNATURES.iter().any(|bytes| start.starts_with(bytes)).then_some(Self::Unsupported),
        })
    }
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// By its name or its content. One that cannot be read counts too, so that it is reported.
pub(super) fn looks_like_picture(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_named = ImageFormat::from_path(path).is_ok()
        || has_extension(path, &OTHER_EXTENSIONS)
        || has_extension(path, &RAW_EXTENSIONS);
    let is_broken_link = || path.is_symlink() && !path.exists();
    !is_hidden
        && if path.is_file() {
            is_named || matches!(StillFormat::of(path), Ok(Some(_)))
        } else {
            is_named && is_broken_link()
        }
}

/// A photograph whose header has been read.
enum OpenedStill {
    Image(Box<dyn ImageDecoder>),
    Heif(Heif),
}

impl OpenedStill {
    fn open(path: &Path) -> Result<Self, Fault> {
        match StillFormat::of(path)? {
            _ if has_extension(path, &RAW_EXTENSIONS) => Err(Fault::UnsupportedImage),
            Some(StillFormat::Image(format)) => {
                let reader = ImageReader::with_format(BufReader::new(File::open(path)?), format);
                Ok(Self::Image(Box::new(reader.into_decoder()?)))
            }
            Some(StillFormat::Heif) => Ok(Self::Heif(Heif::open(fs::read(path)?)?)),
            _ => Err(Fault::UnsupportedImage),
        }
    }

    /// Width and height, in either order.
    fn size(&self) -> Result<UVec2, Fault> {
        checked_size(match self {
            Self::Image(decoder) => decoder.dimensions().into(),
            Self::Heif(heif) => heif.size(),
        })
    }
}

/// A picture of any format, by its content, as a viewer would show it. As there, a broken colour profile is ignored.
pub(crate) fn read_upright(path: &Path) -> Result<DynamicImage, Fault> {
    let decoder = OpenedStill::open(path)?;
    decoder.size()?;
    let (image, profile) = match decoder {
        OpenedStill::Image(mut decoder) => {
            let (orientation, icc) = (decoder.orientation()?, decoder.icc_profile().ok().flatten());
            // Under `ImageReader`'s limits, a small TIFF drops its profile.
            let icc =
                icc.or_else(|| TiffDecoder::new(BufReader::new(File::open(path).ok()?)).ok()?.icc_profile().ok()?);
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            (image, icc.and_then(|icc| ColorProfile::new_from_slice(&icc).ok()))
        }
        // Its EXIF orientation only repeats the rotation that libheif has applied.
        OpenedStill::Heif(heif) => (heif.decode()?.into(), heif.profile()),
    };
    checked_size(image.dimensions().into())?;
    Ok(profile.and_then(|profile| colour::to_srgb(&image, &profile)).unwrap_or(image))
}

/// The upright size of a photograph and the focal length in pixels that it states, without decoding it.
pub(super) fn stated_lens(path: &Path) -> Option<(UVec2, f64)> {
    use image::metadata::Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let mut decoder = OpenedStill::open(path).ok()?;
    let size = decoder.size().ok()?;
    let focal = focal::from_exif(&mut BufReader::new(File::open(path).ok()?), size)?;
    let is_turned = match &mut decoder {
        OpenedStill::Image(decoder) => {
            matches!(decoder.orientation(), Ok(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH))
        }
        OpenedStill::Heif(_) => false,
    };
    Some((if is_turned { UVec2::new(size.y, size.x) } else { size }, focal))
}

impl From<ImageError> for Fault {
    fn from(error: ImageError) -> Self {
        Self::Unreadable(error.to_string())
    }
}
