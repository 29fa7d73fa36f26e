//! A whole frame: a background, on which only the face's rows change.

use std::ops::Range;
use std::sync::Arc;

use image::RgbImage;

use super::batch::Placement;
use super::kernels::PixelQuad;
use super::tile::BLOCK;
use crate::Camera;
use crate::photometry::srgb;
use crate::synth::Style;

const QUAD_BYTES: usize = 3 * BLOCK as usize;

pub struct FrameBuffer {
    bytes: Vec<u8>,
    /// A row of the style's colour.
    plain_row: Vec<u8>,
    picture: Option<Arc<RgbImage>>,
    /// The samples in a pixel.
    samples: u8,
    painted: Vec<Range<usize>>,
}

impl FrameBuffer {
    pub fn new(Camera { size, .. }: &Camera, style: &Style) -> Self {
        let (plain_row, samples) = (style.background.repeat(size.x as usize), style.samples.pow(2) as u8);
        Self { bytes: plain_row.repeat(size.y as usize), plain_row, picture: None, samples, painted: Vec::new() }
    }

    /// Rows of sRGB bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Starts a frame that shows only this picture, or else the style's colour.
    pub fn clear(&mut self, picture: Option<Arc<RgbImage>>) {
        if picture.as_ref().map(Arc::as_ptr) != self.picture.as_ref().map(Arc::as_ptr) {
            let row = self.plain_row.len();
            self.painted = (0..self.bytes.len()).step_by(row).map(|start| start..start + row).collect();
            self.picture = picture;
        }
        for span in self.painted.drain(..) {
            let behind = self.picture.as_ref().map_or(&self.plain_row[..], |picture| &picture.as_raw()[span.start..]);
            self.bytes[span.clone()].copy_from_slice(&behind[..span.len()]);
        }
    }

    pub fn paste(&mut self, place: &Placement, quads: &[PixelQuad]) {
        let rows = place.corner.y..place.corner.y + place.size.y;
        for (y, quads) in rows.zip(quads.chunks(place.size.x.div_ceil(BLOCK) as usize)) {
            let start = y as usize * self.plain_row.len() + 3 * place.corner.x as usize;
            let span = start..start + 3 * place.size.x as usize;
            let (whole, rest) = self.bytes[span.clone()].as_chunks_mut::<QUAD_BYTES>();
            for (bytes, quad) in whole.iter_mut().zip(quads) {
                if quad.coverage == [self.samples; _] {
                    *bytes = quad.colours;
                } else if quad.coverage != [0; _] {
                    composite(bytes, quad, self.samples);
                }
            }
            composite(rest, &quads[quads.len() - 1], self.samples);
            self.painted.push(span);
        }
    }
}

/// Lays a quad over the background's bytes, in linear light.
fn composite(bytes: &mut [u8], quad: &PixelQuad, samples: u8) {
    let pixels = bytes.as_chunks_mut::<3>().0.iter_mut().zip(quad.colours.as_chunks::<3>().0);
    for ((pixel, face), covered) in pixels.zip(quad.coverage) {
        if covered == samples || covered > 0 && *pixel == [0; 3] {
            *pixel = *face;
        } else if covered > 0 {
            let showing = 1.0 - f32::from(covered) / f32::from(samples);
            let sum = |c: usize| srgb::decode_byte(face[c]) + showing * srgb::decode_byte(pixel[c]);
            *pixel = [0, 1, 2].map(|c| srgb::to_byte(srgb::encode(sum(c))));
        }
    }
}
