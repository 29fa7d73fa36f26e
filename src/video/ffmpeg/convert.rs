//! Makes any decoded frame 8-bit 4:2:0, progressive, upright, square-pixelled and the size of the first.
//!
//! Each step is skipped where it would change nothing, so most frames pass through untouched.

use ffmpeg_next::color::{Range, Space};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::software::scaling;
use ffmpeg_next::{Rational, ffi, frame};
use glam::{DVec2, UVec2};

use super::hdr::ToneMap;
use super::planes::{self, Orientation, size_of};
use crate::video::Fault;
use crate::video::frame::{checked_size, fitted};
use crate::{Picture, PictureError, Plane, YuvMatrix, YuvRange};

/// An 8-bit 4:2:0 frame in FFmpeg's memory.
pub(in crate::video) struct YuvFrame {
    planes: frame::Video,
    matrix: YuvMatrix,
    range: YuvRange,
}

impl YuvFrame {
    pub fn picture(&self) -> Result<Picture<'_>, PictureError> {
        let planes = [0, 1, 2].map(|index| Plane { bytes: self.planes.data(index), stride: self.planes.stride(index) });
        Picture::yuv420(self.planes.width(), self.planes.height(), planes, self.matrix, self.range)
    }
}

/// A libswscale context that follows changes of format and size.
#[derive(Default)]
pub(super) struct Scaler(Option<scaling::Context>);

impl Scaler {
    pub fn run(&mut self, from: &frame::Video, format: Pixel, size: UVec2) -> Result<frame::Video, Fault> {
        let input = scaling::context::Definition { format: from.format(), width: from.width(), height: from.height() };
        let output = scaling::context::Definition { format, width: size.x, height: size.y };
        let context = match self.0.take().filter(|context| *context.input() == input && *context.output() == output) {
            Some(context) => context,
            None => {
                let flags = scaling::Flags::BICUBIC | scaling::Flags::ACCURATE_RND;
                scaling::Context::get(input.format, input.width, input.height, format, size.x, size.y, flags)?
            }
        };
        let mut to = frame::Video::empty();
        self.0.insert(context).run(from, &mut to)?;
        Ok(to)
    }
}

pub(super) struct Converter {
    orientation: Orientation,
    /// The container's width of a pixel over its height, which overrides the codec's. Zero if it states none.
    pixel_aspect: Rational,
    /// The displayed size of the first frame.
    canvas: Option<UVec2>,
    tone_map: Option<ToneMap>,
    reformat: Scaler,
    resize: Scaler,
}

impl Converter {
    pub fn new(orientation: Orientation, pixel_aspect: Rational) -> Self {
        let (reformat, resize) = Default::default();
        Self { orientation, pixel_aspect, canvas: None, tone_map: None, reformat, resize }
    }

    pub fn convert(&mut self, decoded: frame::Video) -> Result<YuvFrame, Fault> {
        if let Some(matrix) = decoded.side_data(frame::side_data::Type::DisplayMatrix) {
            self.orientation = Orientation::from_display_matrix(matrix.data());
        }
        let displayed = self.displayed_size(&decoded)?;
        let canvas = *self.canvas.get_or_insert(displayed);
        let first_field = decoded.is_interlaced().then(|| usize::from(!decoded.is_top_first()));

        let YuvFrame { mut planes, matrix, range } = self.eight_bit(decoded)?;
        if let Some(first_row) = first_field {
            planes = planes::one_field(&planes, first_row);
        }
        if self.orientation != Orientation::default() {
            planes = planes::oriented(&planes, self.orientation);
        }
        let size = fitted(displayed, canvas);
        if size_of(&planes) != size {
            planes = self.resize.run(&planes, planes.format(), size)?;
        }
        if size != canvas {
            planes = planes::centred(&planes, canvas, if range == YuvRange::Full { 0 } else { 16 });
        }
        Ok(YuvFrame { planes, matrix, range })
    }

    /// As in players, the stored rows are kept and stretched.
    fn displayed_size(&self, decoded: &frame::Video) -> Result<UVec2, Fault> {
        let aspects = [self.pixel_aspect, decoded.aspect_ratio()].map(f64::from);
        let aspect = aspects.into_iter().find(|aspect| aspect.is_normal() && *aspect > 0.0).unwrap_or(1.0);
        let size = (checked_size(size_of(decoded))?.as_dvec2() * DVec2::new(aspect, 1.0)).round().as_uvec2();
        checked_size(self.orientation.size(size))
    }

    fn eight_bit(&mut self, decoded: frame::Video) -> Result<YuvFrame, Fault> {
        let size = size_of(&decoded);
        let family = Family::of(decoded.format());
        let range = match (family, decoded.color_range()) {
            (Family::Rgb | Family::Jpeg, _) | (Family::Grey, Range::Unspecified) | (_, Range::JPEG) => YuvRange::Full,
            _ => YuvRange::Limited,
        };
        let transfer = decoded.color_transfer_characteristic();
        self.tone_map =
            self.tone_map.take().filter(|map| map.suits(transfer, range)).or_else(|| ToneMap::new(transfer, range));
        if let (Some(tone_map), Family::Yuv) = (&self.tone_map, family) {
            let planes = tone_map.apply(&self.reformat.run(&decoded, Pixel::YUV420P10LE, size)?);
            return Ok(YuvFrame { planes, matrix: YuvMatrix::Bt709, range: YuvRange::Full });
        }
        let matrix = match (family, decoded.color_space()) {
            (Family::Rgb, _) => YuvMatrix::Bt601,
            (_, Space::BT709 | Space::SMPTE240M | Space::BT2020NCL | Space::BT2020CL) => YuvMatrix::Bt709,
            // Players take untagged high definition for BT.709.
            (Family::Yuv, Space::Unspecified) if size.min_element() >= 720 => YuvMatrix::Bt709,
            _ => YuvMatrix::Bt601,
        };
        // libswscale infers the range from the format alone. This choice makes it leave the range as it is.
        let format = if family == Family::Yuv { Pixel::YUV420P } else { Pixel::YUVJ420P };
        let top_down = decoded.stride(0).cast_signed() > 0;
        let planes =
            if decoded.format() == format && top_down { decoded } else { self.reformat.run(&decoded, format, size)? };
        Ok(YuvFrame { planes, matrix, range })
    }
}

/// The kinds of pixel format that differ in their default range and matrix.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    Yuv,
    Jpeg,
    Grey,
    Rgb,
}

impl Family {
    fn of(format: Pixel) -> Self {
        let Some(descriptor) = format.descriptor() else { return Self::Yuv };
        // SAFETY: descriptors are static.
        let flags = unsafe { (*descriptor.as_ptr()).flags };
        if flags & (ffi::AV_PIX_FMT_FLAG_RGB | ffi::AV_PIX_FMT_FLAG_PAL) as u64 != 0 {
            Self::Rgb
        } else if descriptor.nb_components() < 3 {
            Self::Grey
        } else if descriptor.name().starts_with("yuvj") {
            Self::Jpeg
        } else {
            Self::Yuv
        }
    }
}
