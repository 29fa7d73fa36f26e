//! A borrowed view of one frame's pixels, in the layouts that decoders and cameras give.

use glam::{DVec2, UVec2, Vec3A};

/// Why a buffer is not a picture.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PictureError {
    /// A side is zero or over [`Picture::MAX_SIDE`].
    #[error("a picture of {0}x{1} pixels is outside the limit of 1 to {max} a side", max = Picture::MAX_SIDE)]
    Size(u32, u32),
    /// The buffer or its stride is too small for the size given.
    #[error("{bytes} bytes with a stride of {stride} do not hold {rows} rows of {row_bytes} bytes")]
    ShortBuffer {
        /// Length of the buffer.
        bytes: usize,
        /// Bytes from one row to the next.
        stride: usize,
        /// Rows needed.
        rows: usize,
        /// Bytes needed in each row.
        row_bytes: usize,
    },
}

/// Rows of bytes, `stride` bytes apart.
#[derive(Clone, Copy, Debug)]
pub struct Plane<'a> {
    /// The rows, top first.
    pub bytes: &'a [u8],
    /// Bytes from the start of one row to the start of the next.
    pub stride: usize,
}

impl<'a> Plane<'a> {
    fn checked(self, size: UVec2, pixel_bytes: usize) -> Result<Self, PictureError> {
        if size.min_element() == 0 || size.max_element() > Picture::MAX_SIDE {
            return Err(PictureError::Size(size.x, size.y));
        }
        let (rows, row_bytes) = (size.y as usize, size.x as usize * pixel_bytes);
        let needed = self.stride.saturating_mul(rows - 1).saturating_add(row_bytes);
        if self.stride < row_bytes || self.bytes.len() < needed {
            return Err(PictureError::ShortBuffer { bytes: self.bytes.len(), stride: self.stride, rows, row_bytes });
        }
        Ok(self)
    }

    fn row(&self, y: u32) -> &'a [u8] {
        &self.bytes[y as usize * self.stride..]
    }
}

/// The matrix that relates Y'CbCr to R'G'B'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YuvMatrix {
    /// Standard definition and JPEG.
    Bt601,
    /// High definition.
    Bt709,
}

impl YuvMatrix {
    /// What the codes of Cb and Cr add to the luma in red, green and blue.
    #[inline]
    fn differences(self, [blue, red]: [u8; 2], range: YuvRange) -> [f32; 3] {
        let gain = if range == YuvRange::Limited { 255.0 / 224.0 } else { 1.0 };
        let (cb, cr) = ((f32::from(blue) - 128.0) * gain, (f32::from(red) - 128.0) * gain);
        let (kr, kb) = if self == Self::Bt601 { (0.299, 0.114) } else { (0.2126, 0.0722) };
        let (red, blue) = (2.0 * (1.0 - kr) * cr, 2.0 * (1.0 - kb) * cb);
        [red, -(kr * red + kb * blue) / (1.0 - kr - kb), blue]
    }
}

/// The codes that stand for black and white.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YuvRange {
    /// 16 to 235, as in most video.
    Limited,
    /// 0 to 255, as in JPEG.
    Full,
}

/// The order of a pixel's bytes. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One byte.
    Grey,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, as in OpenCV.
    Bgr,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
}

impl PixelFormat {
    /// Bytes in a pixel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Rgb | Self::Bgr => 3,
            Self::Rgba | Self::Bgra => 4,
        }
    }

    /// Where red, green and blue lie in a pixel.
    fn channels(self) -> [usize; 3] {
        match self {
            Self::Grey => [0; 3],
            Self::Rgb | Self::Rgba => [0, 1, 2],
            Self::Bgr | Self::Bgra => [2, 1, 0],
        }
    }

    /// Fills `to` with `convert` of the red, green and blue of each pixel in `row`. Each arm is a loop of its own with
    /// a fixed pixel size, which lets the compiler vectorise it.
    #[inline]
    fn convert_row<T>(self, row: &[u8], to: &mut [T], convert: impl Fn([u8; 3]) -> T) {
        let to = to.iter_mut();
        match self {
            Self::Grey => to.zip(row).for_each(|(to, &grey)| *to = convert([grey; 3])),
            Self::Rgb => to.zip(row.as_chunks().0).for_each(|(to, &rgb)| *to = convert(rgb)),
            Self::Bgr => to.zip(row.as_chunks().0).for_each(|(to, &[b, g, r])| *to = convert([r, g, b])),
            Self::Rgba => to.zip(row.as_chunks().0).for_each(|(to, &[r, g, b, _])| *to = convert([r, g, b])),
            Self::Bgra => to.zip(row.as_chunks().0).for_each(|(to, &[b, g, r, _])| *to = convert([r, g, b])),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Layout<'a> {
    Packed(PixelFormat),
    Yuv420 { chroma: [Plane<'a>; 2], matrix: YuvMatrix, range: YuvRange },
}

/// An upright picture with square pixels and eight gamma-encoded bits a channel.
#[derive(Clone, Copy, Debug)]
pub struct Picture<'a> {
    size: UVec2,
    first: Plane<'a>,
    layout: Layout<'a>,
}

impl<'a> Picture<'a> {
    /// The longest side accepted, in pixels.
    pub const MAX_SIDE: u32 = 16_384;

    /// Pixels in one plane, whose rows may be padded or be part of a wider picture's. Nothing is copied.
    ///
    /// ```
    /// use ninelight::{Picture, PixelFormat, Plane};
    ///
    /// let bytes = [30, 20, 10, 0, 60, 50, 40, 0];
    /// let picture = Picture::packed(1, 2, Plane { bytes: &bytes, stride: 4 }, PixelFormat::Bgr)?;
    /// assert_eq!(picture.colour(0, 1), [40.0, 50.0, 60.0]);
    /// # Ok::<(), ninelight::PictureError>(())
    /// ```
    pub fn packed(width: u32, height: u32, plane: Plane<'a>, format: PixelFormat) -> Result<Self, PictureError> {
        let size = UVec2::new(width, height);
        Ok(Self { size, first: plane.checked(size, format.bytes())?, layout: Layout::Packed(format) })
    }

    /// One byte a pixel, with no padding between rows.
    pub fn grey(width: u32, height: u32, bytes: &'a [u8]) -> Result<Self, PictureError> {
        Self::packed(width, height, Plane { bytes, stride: width as usize }, PixelFormat::Grey)
    }

    /// Red, green and blue bytes, with no padding between rows.
    pub fn rgb(width: u32, height: u32, bytes: &'a [u8]) -> Result<Self, PictureError> {
        Self::packed(width, height, Plane { bytes, stride: 3 * width as usize }, PixelFormat::Rgb)
    }

    /// Planar Y', Cb and Cr, the last two at half the width and height, rounded up.
    pub fn yuv420(
        width: u32,
        height: u32,
        [luma, blue, red]: [Plane<'a>; 3],
        matrix: YuvMatrix,
        range: YuvRange,
    ) -> Result<Self, PictureError> {
        let size = UVec2::new(width, height);
        let first = luma.checked(size, 1)?;
        let half = (size + 1) / 2;
        let chroma = [blue.checked(half, 1)?, red.checked(half, 1)?];
        Ok(Self { size, first, layout: Layout::Yuv420 { chroma, matrix, range } })
    }

    /// Width and height in pixels.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// The colour of a pixel, gamma-encoded, from 0 to 255.
    ///
    /// # Panics
    /// May panic for a pixel outside the picture.
    pub fn colour(&self, x: u32, y: u32) -> [f32; 3] {
        let (row, x) = (self.first.row(y), x as usize);
        match self.layout {
            Layout::Packed(format) => format.channels().map(|channel| row[x * format.bytes() + channel].into()),
            Layout::Yuv420 { chroma, matrix, range } => {
                let luma = self.luma_of(row[x]);
                let differences = matrix.differences(chroma.map(|plane| plane.row(y / 2)[x / 2]), range);
                differences.map(|difference| (luma + difference).clamp(0.0, 255.0))
            }
        }
    }

    /// Fills `colours` with those of every `step`th pixel from (`x`, `y`) on, gamma-encoded, from 0 to 1.
    pub(crate) fn colours_along(&self, [x, y]: [u32; 2], step: u32, colours: &mut [Vec3A]) {
        let (row, x, step) = (self.first.row(y), x as usize, step as usize);
        let level = |code: u8| Vec3A::splat(code.into());
        match self.layout {
            Layout::Packed(format) => {
                let (bytes, [red, green, blue]) = (format.bytes(), format.channels());
                for (colour, pixel) in colours.iter_mut().zip(row[x * bytes..].chunks(step * bytes)) {
                    *colour = Vec3A::new(pixel[red].into(), pixel[green].into(), pixel[blue].into()) * (1.0 / 255.0);
                }
            }
            Layout::Yuv420 { chroma, matrix, range } => {
                let ([blue, red], (black, white)) = (chroma.map(|plane| plane.row(y / 2)), self.luma_range());
                let [by_blue, by_red, zero] =
                    [[129, 128], [128, 129], [0, 0]].map(|codes| Vec3A::from(matrix.differences(codes, range)) / 255.0);
                let (by_luma, zero) = (1.0 / (white - black), zero - black / (white - black));
                for (index, colour) in colours.iter_mut().enumerate() {
                    let x = x + index * step;
                    let sum =
                        level(row[x]) * by_luma + zero + (level(blue[x / 2]) * by_blue + level(red[x / 2]) * by_red);
                    *colour = sum.clamp(Vec3A::ZERO, Vec3A::ONE);
                }
            }
        }
    }

    /// Samples green on a grid of `across`² points. `pixel_of` maps a point of the unit square to the picture.
    pub(crate) fn samples(&self, across: u32, pixel_of: impl Fn(DVec2) -> DVec2) -> Vec<f32> {
        let sample = |index: u32| {
            let place = (UVec2::new(index % across, index / across).as_dvec2() + 0.5) / f64::from(across);
            let pixel = pixel_of(place).as_uvec2().min(self.size - 1);
            self.colour(pixel.x, pixel.y)[1]
        };
        (0..across * across).map(sample).collect()
    }

    /// A luma code on the scale from 0 to 255.
    fn luma_of(&self, code: u8) -> f32 {
        let (black, white) = self.luma_range();
        (f32::from(code) - black) * (255.0 / (white - black))
    }

    /// The whole picture as R'G'B'.
    pub fn to_rgb(&self) -> image::RgbImage {
        let mut image = image::RgbImage::new(self.size.x, self.size.y);
        let lines = (0..).zip(image.as_chunks_mut::<3>().0.chunks_mut(self.size.x as usize));
        match self.layout {
            Layout::Packed(format) => {
                lines.for_each(|(y, line)| format.convert_row(self.first.row(y), line, |rgb| rgb))
            }
            Layout::Yuv420 { chroma: [blue, red], matrix, range } => {
                let ([by_blue, by_red], (black, white)) =
                    ([[129, 128], [128, 129]].map(|codes| matrix.differences(codes, range)), self.luma_range());
                let (by_luma, mut words) = (255.0 / (white - black), vec![[0; 2]; self.size.x.div_ceil(2) as usize]);
                // Adding 2²³ leaves the nearest whole number in a float's lowest bits. Unlike a cast, that vectorises.
                let byte = |level: f32| (level.clamp(0.0, 255.0) + 8_388_608.0).to_bits() & 255;
                let mut codes = vec![[0; 2]; words.len()];
                for (y, line) in lines {
                    codes.as_flattened_mut()[..line.len()].copy_from_slice(&self.first.row(y)[..line.len()]);
                    let chroma = blue.row(y / 2).iter().zip(red.row(y / 2));
                    for ((pair, codes), (&blue, &red)) in words.iter_mut().zip(&codes).zip(chroma) {
                        let (blue, red) = (f32::from(blue) - 128.0, f32::from(red) - 128.0);
                        let added = [by_red[0] * red, by_blue[1] * blue + by_red[1] * red, by_blue[2] * blue];
                        let word = |code: u8| {
                            let luma = (f32::from(code) - black) * by_luma;
                            byte(luma + added[0]) | byte(luma + added[1]) << 8 | byte(luma + added[2]) << 16
                        };
                        *pair = [word(codes[0]), word(codes[1])];
                    }
                    for (pixel, word) in line.iter_mut().zip(words.as_flattened()) {
                        pixel.copy_from_slice(&word.to_le_bytes()[..3]);
                    }
                }
            }
        }
        image
    }

    /// The same kind of picture with each plane replaced. `replace` gets a plane, its size and its bytes a pixel.
    pub(crate) fn with_planes<'b>(&self, mut replace: impl FnMut(Plane<'a>, UVec2, usize) -> Plane<'b>) -> Picture<'b> {
        let first =
            replace(self.first, self.size, if let Layout::Packed(format) = self.layout { format.bytes() } else { 1 });
        let layout = match self.layout {
            Layout::Packed(format) => Layout::Packed(format),
            Layout::Yuv420 { chroma, matrix, range } => {
                Layout::Yuv420 { chroma: chroma.map(|plane| replace(plane, (self.size + 1) / 2, 1)), matrix, range }
            }
        };
        Picture { size: self.size, first, layout }
    }

    /// A copy that owns its pixels.
    pub(crate) fn keep(&self) -> KeptPicture {
        let mut planes = Vec::new();
        let outline = self.with_planes(|plane, size, pixel_bytes| {
            let stride = size.x as usize * pixel_bytes;
            planes.push((0..size.y).map(|y| &plane.row(y)[..stride]).collect::<Vec<_>>().concat());
            Plane { bytes: &[], stride }
        });
        KeptPicture { outline, planes }
    }

    /// The luma codes of black and white.
    pub(crate) fn luma_range(&self) -> (f32, f32) {
        match self.layout {
            Layout::Yuv420 { range: YuvRange::Limited, .. } => (16.0, 235.0),
            _ => (0.0, 255.0),
        }
    }

    /// Luma codes of row `y` over `columns`. `scratch` holds them where they must be computed.
    pub(crate) fn luma_row<'s>(&self, y: u32, columns: std::ops::Range<usize>, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        let row = self.first.row(y);
        let format = match self.layout {
            Layout::Packed(PixelFormat::Grey) | Layout::Yuv420 { .. } => return &row[columns],
            Layout::Packed(format) => format,
        };
        scratch.resize(columns.len(), 0);
        // BT.601 weights in 256ths.
        format.convert_row(&row[columns.start * format.bytes()..], scratch, |rgb| {
            let [red, green, blue] = rgb.map(u16::from);
            ((77 * red + 150 * green + 29 * blue + 128) >> 8) as u8
        });
        scratch
    }
}

/// A picture that owns its pixels, so that it can outlast its frame and go to another thread.
pub(crate) struct KeptPicture {
    /// The picture with no bytes in its planes.
    outline: Picture<'static>,
    planes: Vec<Vec<u8>>,
}

impl KeptPicture {
    pub fn view(&self) -> Picture<'_> {
        let mut planes = self.planes.iter();
        self.outline.with_planes(|plane, _, _| Plane { bytes: planes.next().expect("one for each"), ..plane })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padded_rows_in_any_order_of_channels_give_the_same_picture() {
        let rgb = image::RgbImage::from_fn(7, 5, |x, y| [30 * x, 50 * y, 9 * (x + y)].map(|level| level as u8).into());
        let plain = Picture::rgb(7, 5, &rgb).unwrap();
        for (format, order) in [
            (PixelFormat::Rgb, &[0, 1, 2][..]),
            (PixelFormat::Bgr, &[2, 1, 0]),
            (PixelFormat::Rgba, &[0, 1, 2, 1]),
            (PixelFormat::Bgra, &[2, 1, 0, 1]),
        ] {
            let rows =
                rgb.rows().map(|row| row.flat_map(|pixel| order.iter().map(|&channel| pixel[channel])).collect());
            let bytes = rows.collect::<Vec<Vec<u8>>>().join(&[255; 5][..]);
            let stride = 7 * order.len() + 5;
            assert!(Picture::packed(7, 5, Plane { bytes: &bytes[1..], stride }, format).is_err());
            let borrowed = Picture::packed(7, 5, Plane { bytes: &bytes, stride }, format).unwrap();
            for picture in [borrowed, borrowed.keep().view()] {
                assert_eq!((&picture.to_rgb(), picture.colour(6, 4)), (&rgb, [180.0, 200.0, 90.0]));
                assert_eq!(picture.luma_row(4, 2..7, &mut vec![1; 9]), plain.luma_row(4, 2..7, &mut Vec::new()));
            }
        }
    }

    #[test]
    fn a_whole_picture_has_the_colours_of_its_pixels() {
        let mut random = fastrand::Rng::with_seed(5);
        let bytes: Vec<_> = (0..4000).map(|_| random.u8(..)).collect();
        let planes = [(0, 40), (1500, 17), (3000, 16)].map(|(start, stride)| Plane { bytes: &bytes[start..], stride });
        for picture in [
            Picture::grey(31, 21, &bytes),
            Picture::rgb(31, 21, &bytes),
            Picture::yuv420(31, 21, planes, YuvMatrix::Bt601, YuvRange::Full),
            Picture::yuv420(31, 21, planes, YuvMatrix::Bt709, YuvRange::Limited),
        ] {
            let picture = picture.unwrap();
            for (x, y, pixel) in picture.to_rgb().enumerate_pixels() {
                assert!(Vec3A::from(pixel.0.map(f32::from)).abs_diff_eq(picture.colour(x, y).into(), 0.501));
                let mut along = [Vec3A::ZERO; 2];
                picture.colours_along([x / 2, y], x - x / 2 + u32::from(x == 0), &mut along);
                assert!((255.0 * along[usize::from(x > 0)]).abs_diff_eq(picture.colour(x, y).into(), 0.001));
            }
        }
    }
}
