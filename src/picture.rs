//! A borrowed view of one frame's pixels, in the layouts that decoders and cameras give.

use glam::{DVec2, IVec3, UVec2, Vec3};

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

#[derive(Clone, Copy, Debug)]
enum Layout<'a> {
    Grey,
    Rgb,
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

    /// One byte a pixel, with no padding between rows.
    pub fn grey(width: u32, height: u32, bytes: &'a [u8]) -> Result<Self, PictureError> {
        let size = UVec2::new(width, height);
        let first = Plane { bytes, stride: width as usize }.checked(size, 1)?;
        Ok(Self { size, first, layout: Layout::Grey })
    }

    /// Red, green and blue bytes, with no padding between rows.
    pub fn rgb(width: u32, height: u32, bytes: &'a [u8]) -> Result<Self, PictureError> {
        let size = UVec2::new(width, height);
        let first = Plane { bytes, stride: 3 * width as usize }.checked(size, 3)?;
        Ok(Self { size, first, layout: Layout::Rgb })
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
            Layout::Grey => [f32::from(row[x]); 3],
            Layout::Rgb => [0, 1, 2].map(|channel| f32::from(row[3 * x + channel])),
            Layout::Yuv420 { chroma, matrix, range } => {
                let luma = self.luma_of(row[x]);
                let differences = matrix.differences(chroma.map(|plane| plane.row(y / 2)[x / 2]), range);
                differences.map(|difference| (luma + difference).clamp(0.0, 255.0))
            }
        }
    }

    /// Green on a grid of `across`² places in the unit square, which `pixel_of` lays on the picture.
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
            Layout::Grey => lines.for_each(|(y, line)| {
                line.iter_mut().zip(self.first.row(y)).for_each(|(pixel, &grey)| *pixel = [grey; 3]);
            }),
            Layout::Rgb => {
                lines.for_each(|(y, line)| line.copy_from_slice(&self.first.row(y).as_chunks().0[..line.len()]))
            }
            Layout::Yuv420 { chroma: [blue, red], matrix, range } => {
                // What each code adds to the three channels, in 65,536ths. The half rounds the sum.
                let table = |added: &dyn Fn(u8) -> [f32; 3]| -> [IVec3; 256] {
                    std::array::from_fn(|code| (Vec3::from(added(code as u8)) * 65_536.0).as_ivec3())
                };
                let by_luma = table(&|code| [self.luma_of(code) + 0.5; 3]);
                let by_blue = table(&|code| matrix.differences([code, 128], range));
                let by_red = table(&|code| matrix.differences([128, code], range));
                for (y, line) in lines {
                    let (luma, blue, red) = (self.first.row(y), blue.row(y / 2), red.row(y / 2));
                    for (x, (pixel, &luma)) in line.iter_mut().zip(luma).enumerate() {
                        let sum = by_luma[usize::from(luma)]
                            + by_blue[usize::from(blue[x / 2])]
                            + by_red[usize::from(red[x / 2])];
                        let IVec3 { x: red, y: green, z: blue } = (sum >> 16_i32).clamp(IVec3::ZERO, IVec3::splat(255));
                        *pixel = [red as u8, green as u8, blue as u8];
                    }
                }
            }
        }
        image
    }

    /// The same kind of picture with each plane replaced. `replace` gets a plane, its size and its bytes a pixel.
    pub(crate) fn with_planes<'b>(&self, mut replace: impl FnMut(Plane<'a>, UVec2, usize) -> Plane<'b>) -> Picture<'b> {
        let first = replace(self.first, self.size, if let Layout::Rgb = self.layout { 3 } else { 1 });
        let layout = match self.layout {
            Layout::Grey => Layout::Grey,
            Layout::Rgb => Layout::Rgb,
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
        let Layout::Rgb = self.layout else { return &row[columns] };
        let (pixels, _) = row[3 * columns.start..3 * columns.end].as_chunks::<3>();
        scratch.clear();
        // BT.601 weights in 256ths.
        scratch.extend(pixels.iter().map(|p| {
            let [red, green, blue] = p.map(u16::from);
            ((77 * red + 150 * green + 29 * blue + 128) >> 8) as u8
        }));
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
                assert!(Vec3::from(pixel.0.map(f32::from)).abs_diff_eq(picture.colour(x, y).into(), 0.501));
            }
        }
    }
}
