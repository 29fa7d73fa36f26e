//! Brings PQ and HLG video (ITU-R BT.2100) to standard range, keeping light linear up to the highlights.

use ffmpeg_next::color::TransferCharacteristic as Transfer;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame;
use glam::{Mat3, Vec3};

use super::planes::{row, rows_mut};
use crate::YuvRange;
use crate::photometry::srgb::{self, to_byte};
use crate::video::transfer::{hlg_to_linear, pq_to_linear, rolled_off};

/// Entries in each table: one for each 10-bit code.
const CODES: usize = 1024;
/// The brightest light that the encoding table tells apart, in diffuse whites.
const PEAK: f32 = 4.0;
const BT709_FROM_BT2020: Mat3 =
    Mat3::from_cols_array(&[1.6605, -0.1246, -0.0182, -0.5876, 1.1329, -0.1006, -0.0728, -0.0083, 1.1187]);

pub struct ToneMap {
    transfer: Transfer,
    range: YuvRange,
    /// Linear light, in diffuse whites, by signal.
    linear: Vec<f32>,
    /// Standard-range signal by the square root of linear light over `PEAK`.
    encoded: Vec<f32>,
    /// Full-range 8-bit luma by 10-bit luma code.
    luma: Vec<u8>,
}

impl ToneMap {
    /// `None` for standard-range video.
    pub fn new(transfer: Transfer, range: YuvRange) -> Option<Self> {
        let to_linear = match transfer {
            Transfer::SMPTE2084 => pq_to_linear,
            Transfer::ARIB_STD_B67 => hlg_to_linear,
            _ => return None,
        };
        let steps = || (0..CODES).map(|code| code as f32 / (CODES - 1) as f32);
        let linear = steps().map(to_linear).collect();
        let encoded = steps().map(|root| encode(root * root * PEAK)).collect();
        let luma =
            (0..CODES).map(|code| to_byte(encode(to_linear(luma_signal(code, range).clamp(0.0, 1.0))))).collect();
        Some(Self { transfer, range, linear, encoded, luma })
    }

    pub fn suits(&self, transfer: Transfer, range: YuvRange) -> bool {
        (self.transfer, self.range) == (transfer, range)
    }

    /// Turns a 10-bit BT.2020 frame into a full-range 8-bit BT.709 one.
    ///
    /// Luma goes through one table, which is exact for greys and close for skin. Chroma goes through linear RGB.
    pub fn apply(&self, from: &frame::Video) -> frame::Video {
        let codes = |plane, y| {
            row(from, plane, y).as_chunks::<2>().0.iter().map(|code| usize::from(u16::from_le_bytes(*code)) % CODES)
        };
        let mut to = frame::Video::new(Pixel::YUVJ420P, from.width(), from.height());
        for (y, line) in rows_mut(&mut to, 0).enumerate() {
            line.iter_mut().zip(codes(0, y)).for_each(|(pixel, code)| *pixel = self.luma[code]);
        }
        let (width, height) = (from.plane_width(1) as usize, from.plane_height(1) as usize);
        let mut chroma = Vec::with_capacity(width * height);
        for y in 0..height {
            let samples = codes(0, 2 * y).step_by(2).zip(codes(1, y).zip(codes(2, y))).take(width);
            chroma.extend(samples.map(|(luma, (blue, red))| self.chroma(luma, [blue, red])));
        }
        for plane in [1, 2] {
            rows_mut(&mut to, plane).flatten().zip(&chroma).for_each(|(pixel, pair)| *pixel = pair[plane - 1]);
        }
        to
    }

    fn chroma(&self, luma: usize, chroma: [usize; 2]) -> [u8; 2] {
        let span = if self.range == YuvRange::Full { 1023.0 } else { 896.0 };
        let [cb, cr] = chroma.map(|code| (code as f32 - 512.0) / span);
        let signal = luma_signal(luma, self.range) + Vec3::new(1.4746 * cr, -0.16455 * cb - 0.57135 * cr, 1.8814 * cb);
        let linear = BT709_FROM_BT2020 * signal.map(|value| look_up(&self.linear, value));
        let colour = linear.map(|value| look_up(&self.encoded, (value.max(0.0) / PEAK).sqrt()));
        let grey = colour.dot(Vec3::new(0.2126, 0.7152, 0.0722));
        [(colour.z - grey) / 1.8556, (colour.x - grey) / 1.5748].map(|value| to_byte(value + 128.0 / 255.0))
    }
}

fn look_up(table: &[f32], position: f32) -> f32 {
    table[((position * (CODES - 1) as f32 + 0.5) as usize).min(CODES - 1)]
}

fn luma_signal(code: usize, range: YuvRange) -> f32 {
    if range == YuvRange::Full { code as f32 / 1023.0 } else { (code as f32 - 64.0) / 876.0 }
}

/// The standard-range signal for linear light.
fn encode(linear: f32) -> f32 {
    srgb::encode(rolled_off(linear))
}
