//! One step of a network: an operation, then a sum with an earlier image, then an activation, all in one pass.

use super::tensor::BLOCK;

/// Numbers in blocks of [`BLOCK`] channels, each on one cache line.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Block([f32; BLOCK]);

/// A number for each channel and each of some terms, stored as block of channels, term, channel in the block.
pub struct Weights(Vec<Block>);

impl Weights {
    /// `weights` gives one channel's terms. Channels that only fill up a block get zeros.
    pub fn new<I: IntoIterator<Item = f32>>(channels: usize, terms: usize, weights: impl Fn(usize) -> I) -> Self {
        let mut blocks = vec![Block([0.0; BLOCK]); channels.div_ceil(BLOCK) * terms];
        for channel in 0..channels {
            let own = blocks[channel / BLOCK * terms..][..terms].iter_mut();
            own.zip(weights(channel)).for_each(|(block, weight)| block.0[channel % BLOCK] = weight);
        }
        Self(blocks)
    }

    pub fn each_channel(values: &[f32]) -> Self {
        Self::new(values.len(), 1, |channel| [values[channel]])
    }

    #[inline]
    pub fn floats(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

/// How a square filter slides over an image.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    /// Pixels of zeros before and after the image.
    pub padding: [usize; 2],
}

impl Window {
    pub fn output_size(&self, input: [usize; 2]) -> [usize; 2] {
        input.map(|side| (side + self.padding[0] + self.padding[1] - self.size) / self.stride + 1)
    }
}

pub struct Filter {
    pub window: Window,
    /// The number of output channels.
    pub channels: usize,
    /// Terms for each row of the window.
    pub terms: usize,
    /// The bias, and then the terms of each row.
    pub weights: Weights,
}

impl Filter {
    /// `weights` are ordered by output channel, row, column and input channel. The input's pixels are `depth` apart.
    pub fn dense(window: Window, weights: &[f32], biases: &[f32], depth: usize) -> Self {
        let (channels, size) = (biases.len(), window.size);
        let inputs = weights.len() / (channels * size * size);
        // A row of the window is one run of floats, with the padding between its pixels.
        let terms = (size - 1) * depth + inputs;
        let own = |channel: usize| {
            let mut own = vec![0.0; 1 + size * terms];
            own[0] = biases[channel];
            for (tap, from) in weights.chunks(inputs).skip(channel * size * size).take(size * size).enumerate() {
                own[1 + tap / size * terms + tap % size * depth..][..inputs].copy_from_slice(from);
            }
            own
        };
        Self { window, channels, terms, weights: Weights::new(channels, 1 + size * terms, own) }
    }

    /// A 3×3 filter for each channel by itself. `weights` are ordered by row, column and channel.
    pub fn depthwise(window: Window, weights: &[f32], biases: &[f32]) -> Self {
        assert_eq!(window.size, 3);
        let channels = biases.len();
        let own = |channel| [biases[channel]].into_iter().chain(weights[channel..].iter().copied().step_by(channels));
        Self { window, channels, terms: 3, weights: Weights::new(channels, 10, own) }
    }
}

pub enum Operation {
    /// After a depthwise filter the dense one is 1×1, and what lies between them never leaves the first cache.
    Convolve { depthwise: Option<Filter>, dense: Filter },
    /// The largest of each 2×2 pixels.
    MaxPool,
}

/// Images are named by number: 0 is the network's input, and n + 1 is the output of layer n.
pub struct Layer {
    pub operation: Operation,
    pub input: usize,
    /// An image to add. It may have fewer channels.
    pub residual: Option<usize>,
    /// What each channel is multiplied by where it is negative.
    pub slopes: Option<Weights>,
}
