//! The images that pass between layers.

use std::cell::RefCell;

/// Channels are padded with zeros to a multiple of this, which is one cache line and the widest vector.
pub const BLOCK: usize = 16;
/// Pixels after the last row. The kernels work on whole runs of pixels, and the last run may overshoot.
const SLACK: usize = 32;

thread_local! {
    /// Memory that no tensor is using. The last to be freed is reused first, while it is still in the cache.
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// An image stored channel last inside a border of zeros, so that filters need no tests at its edges.
pub struct Tensor {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    /// Floats from one pixel to the next, and from one row to the next.
    pub depth: usize,
    pub pitch: usize,
    /// In pixels. The columns after one row are those before the next.
    border: usize,
    memory: Vec<f32>,
    /// Where the border starts in it, on a cache line.
    start: usize,
}

impl Tensor {
    /// A network's input, whose [rows](Self::rows) are yet to be filled.
    pub fn image(side: usize) -> Self {
        let mut image = Self::reserve([side; 2], 3, 3, 2);
        image.clear_border();
        image
    }

    /// A layer's output. It holds stale numbers until it is written and [`Self::clear_border`] is called.
    pub(super) fn unwritten(size: [usize; 2], channels: usize) -> Self {
        Self::reserve(size, channels, channels.next_multiple_of(BLOCK), 1)
    }

    fn reserve([width, height]: [usize; 2], channels: usize, depth: usize, border: usize) -> Self {
        let (pitch, mut memory) = ((width + border) * depth, SPARE.with_borrow_mut(Vec::pop).unwrap_or_default());
        let length = (height + 2 * border) * pitch + (border + SLACK) * depth + BLOCK;
        if memory.len() < length {
            memory = vec![0.0; length];
        }
        let start = memory.as_ptr().addr().wrapping_neg() % (BLOCK * size_of::<f32>()) / size_of::<f32>();
        Self { width, height, channels, depth, pitch, border, memory, start }
    }

    pub(super) fn clear_border(&mut self) {
        let (side, rows) = (self.border * self.depth, self.border * self.pitch);
        let (above, rest) = self.memory[self.start..].split_at_mut(rows);
        let (image, below) = rest.split_at_mut(self.height * self.pitch);
        above.fill(0.0);
        image.chunks_exact_mut(self.pitch).for_each(|row| row[..side].fill(0.0));
        below[..rows + side].fill(0.0);
    }

    fn index(&self, y: usize, padding: usize) -> usize {
        let margin = self.border.checked_sub(padding).expect("no filter reaches past the border");
        self.start + (y + margin) * self.pitch + margin * self.depth
    }

    /// Everything from the start of row `y`, in the image with `padding` pixels of zeros around it.
    #[inline]
    pub(super) fn row_onward(&self, y: usize, padding: usize) -> &[f32] {
        &self.memory[self.index(y, padding)..]
    }

    #[inline]
    pub(super) fn row_onward_mut(&mut self, y: usize) -> &mut [f32] {
        let index = self.index(y, 0);
        &mut self.memory[index..]
    }

    /// The channels of one pixel.
    pub(super) fn pixel(&self, x: usize, y: usize) -> &[f32] {
        &self.row_onward(y, 0)[x * self.depth..][..self.channels]
    }

    /// The red, green and blue pixels of an [`image`](Self::image).
    pub fn rows(&mut self) -> impl Iterator<Item = &mut [[f32; 3]]> {
        let Self { width, height, pitch, .. } = *self;
        self.row_onward_mut(0).chunks_mut(pitch).take(height).map(move |row| &mut row.as_chunks_mut().0[..width])
    }

    /// The same image in a mirror.
    pub fn mirrored(mut self) -> Self {
        self.rows().for_each(<[_]>::reverse);
        self
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.memory)));
    }
}
