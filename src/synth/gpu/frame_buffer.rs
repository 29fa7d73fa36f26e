//! A whole frame, in which only the face's rows change.

use std::ops::Range;

use glam::UVec2;

use super::batch::Placement;
use super::kernels::PixelQuad;
use super::tile::BLOCK;

const QUAD_BYTES: usize = 3 * BLOCK as usize;

pub struct FrameBuffer {
    bytes: Vec<u8>,
    blank_row: Vec<u8>,
    /// The bytes of a quad that shows only the background.
    background: u128,
    painted: Vec<Range<usize>>,
}

impl FrameBuffer {
    pub fn new(size: UVec2, background: [u8; 3]) -> Self {
        let blank_row = background.repeat(size.x as usize);
        let background = u128::from_le_bytes(std::array::from_fn(|byte| background[byte % 3]));
        Self { bytes: blank_row.repeat(size.y as usize), blank_row, background, painted: Vec::new() }
    }

    /// Rows of sRGB bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn paste(&mut self, place: &Placement, quads: &[PixelQuad]) {
        let rows = place.corner.y..place.corner.y + place.size.y;
        for (y, quads) in rows.zip(quads.chunks(place.size.x.div_ceil(BLOCK) as usize)) {
            let start = y as usize * self.blank_row.len() + 3 * place.corner.x as usize;
            let span = start..start + 3 * place.size.x as usize;
            let (whole, rest) = self.bytes[span.clone()].as_chunks_mut::<QUAD_BYTES>();
            let colours = |quad: &PixelQuad| (u128::from_le_bytes(*quad) ^ self.background).to_le_bytes();
            whole.iter_mut().zip(quads).for_each(|(bytes, quad)| bytes.copy_from_slice(&colours(quad)[..QUAD_BYTES]));
            rest.copy_from_slice(&colours(&quads[quads.len() - 1])[..rest.len()]);
            self.painted.push(span);
        }
    }

    pub fn wipe(&mut self) {
        for span in self.painted.drain(..) {
            self.bytes[span.clone()].copy_from_slice(&self.blank_row[..span.len()]);
        }
    }
}
