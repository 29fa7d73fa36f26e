//! Rearranges the pixels of 8-bit 4:2:0 frames.

use ffmpeg_next::frame;
use glam::{UVec2, Vec2Swizzles};

/// The chroma code of grey.
const NEUTRAL: u8 = 128;

pub fn size_of(frame: &frame::Video) -> UVec2 {
    UVec2::new(frame.width(), frame.height())
}

fn plane_size(frame: &frame::Video, plane: usize) -> (usize, usize) {
    (frame.plane_width(plane) as usize, frame.plane_height(plane) as usize)
}

/// The rows of a plane of bytes, without their padding.
pub fn rows_mut(frame: &mut frame::Video, plane: usize) -> impl Iterator<Item = &mut [u8]> {
    let (width, stride) = (frame.plane_width(plane) as usize, frame.stride(plane));
    frame.data_mut(plane).chunks_mut(stride).map(move |row| &mut row[..width])
}

/// A row of a plane, with its padding.
pub fn row(frame: &frame::Video, plane: usize, y: usize) -> &[u8] {
    &frame.data(plane)[y * frame.stride(plane)..][..frame.stride(plane)]
}

/// How stored pixels become displayed ones: first swap the axes, then flip them.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Orientation {
    swap: bool,
    flip_x: bool,
    flip_y: bool,
}

impl Orientation {
    /// The nearest quarter turn or mirror to FFmpeg's 3x3 matrix, which shows (x, y) at (ax + cy, bx + dy).
    pub fn from_display_matrix(bytes: &[u8]) -> Self {
        let [a, b, _, c, d, ..] = bytes.as_chunks::<4>().0 else { return Self::default() };
        let [a, b, c, d] = [a, b, c, d].map(|entry| i32::from_ne_bytes(*entry));
        let swap = b.unsigned_abs() > a.unsigned_abs();
        let (x, y) = if swap { (c, b) } else { (a, d) };
        Self { swap, flip_x: x < 0, flip_y: y < 0 }
    }

    /// The displayed size of a stored size.
    pub fn size(self, stored: UVec2) -> UVec2 {
        if self.swap { stored.yx() } else { stored }
    }
}

/// The frame as it is displayed.
pub fn oriented(from: &frame::Video, orientation: Orientation) -> frame::Video {
    /// Columns copied together, so that the rows they are read from stay in the cache.
    const BAND: usize = 64;
    let size = orientation.size(size_of(from));
    let mut to = frame::Video::new(from.format(), size.x, size.y);
    for plane in 0..3 {
        let (width, height) = plane_size(&to, plane);
        let (source, stride) = (from.data(plane), from.stride(plane));
        let (step_x, step_y) = if orientation.swap { (stride, 1) } else { (1, stride) };
        let offsets = |length: usize, flip: bool, step: usize| -> Vec<usize> {
            (0..length).map(|index| step * if flip { length - 1 - index } else { index }).collect()
        };
        let (columns, rows) = (offsets(width, orientation.flip_x, step_x), offsets(height, orientation.flip_y, step_y));
        for (band, columns) in columns.chunks(BAND).enumerate() {
            for (line, row) in rows_mut(&mut to, plane).zip(&rows) {
                for (pixel, column) in line[band * BAND..].iter_mut().zip(columns) {
                    *pixel = source[row + column];
                }
            }
        }
    }
    to
}

/// The field that starts at `first_row`, with the other field's rows interpolated, so that all show one instant.
pub fn one_field(from: &frame::Video, first_row: usize) -> frame::Video {
    let mut to = frame::Video::new(from.format(), from.width(), from.height());
    for plane in 0..3 {
        let last = plane_size(from, plane).1 - 1;
        for (y, line) in rows_mut(&mut to, plane).enumerate() {
            let sources = match y {
                _ if y % 2 == first_row || last == 0 => [y, y],
                0 => [1, 1],
                _ if y == last => [y - 1, y - 1],
                _ => [y - 1, y + 1],
            };
            let [above, below] = sources.map(|y| row(from, plane, y));
            for (pixel, (above, below)) in line.iter_mut().zip(above.iter().zip(below)) {
                *pixel = above.midpoint(*below);
            }
        }
    }
    to
}

/// The frame in the middle of a larger one whose luma is `black`.
pub fn centred(from: &frame::Video, canvas: UVec2, black: u8) -> frame::Video {
    let mut to = frame::Video::new(from.format(), canvas.x, canvas.y);
    let chroma_corner = (canvas - size_of(from)) / 4;
    for plane in 0..3 {
        let (corner, fill) = if plane == 0 { (2 * chroma_corner, black) } else { (chroma_corner, NEUTRAL) };
        let (width, height) = plane_size(from, plane);
        to.data_mut(plane).fill(fill);
        for (y, line) in rows_mut(&mut to, plane).skip(corner.y as usize).take(height).enumerate() {
            line[corner.x as usize..][..width].copy_from_slice(&row(from, plane, y)[..width]);
        }
    }
    to
}
