//! A borrowed view of one frame's pixels, in the layouts that decoders and cameras give.

use glam::UVec2;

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
                let (black, white) = self.luma_range();
                let luma = (f32::from(row[x]) - black) * (255.0 / (white - black));
                let gain = if range == YuvRange::Limited { 255.0 / 224.0 } else { 1.0 };
                let [cb, cr] = chroma.map(|plane| (f32::from(plane.row(y / 2)[x / 2]) - 128.0) * gain);
                let (kr, kb) = if matrix == YuvMatrix::Bt601 { (0.299, 0.114) } else { (0.2126, 0.0722) };
                let (red, blue) = (2.0 * (1.0 - kr) * cr, 2.0 * (1.0 - kb) * cb);
                let green = -(kr * red + kb * blue) / (1.0 - kr - kb);
                [red, green, blue].map(|difference| (luma + difference).clamp(0.0, 255.0))
            }
        }
    }

    /// The whole picture as R'G'B'.
    pub fn to_rgb(&self) -> image::RgbImage {
        image::RgbImage::from_fn(self.size.x, self.size.y, |x, y| {
            image::Rgb(self.colour(x, y).map(|value| (value + 0.5) as u8))
        })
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
