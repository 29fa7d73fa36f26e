//! Runs one layer, a row at a time, with vectors across the channels.
//!
//! Everything is inlined into `eval`, which is compiled once for each instruction set. A closure or an iterator that
//! held a vector operation would be compiled apart from it, hence the plain loops.
#![expect(clippy::needless_range_loop)]

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::layer::{Filter, Layer, Operation};
use super::tensor::{BLOCK, Tensor};

pub struct Run<'a> {
    pub layer: &'a Layer,
    pub input: &'a Tensor,
    pub residual: Option<&'a Tensor>,
}

impl SimdOp for Run<'_> {
    type Output = Tensor;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Tensor {
        let Self { layer, input, residual } = self;
        let size = [input.width, input.height];
        let (size, channels) = match &layer.operation {
            Operation::Convolve { depthwise, dense } => {
                (depthwise.as_ref().unwrap_or(dense).window.output_size(size), dense.channels)
            }
            Operation::MaxPool => (size.map(|side| side / 2), input.channels),
        };
        let mut output = Tensor::unwritten(size, channels);
        let mut between = Tensor::unwritten([size[0], 1], input.channels);
        let slopes = layer.slopes.as_ref().map_or(&[][..], |slopes| slopes.floats());
        for y in 0..output.height {
            let residual = residual.map_or((&[][..], 0), |residual| (residual.row_onward(y, 0), residual.depth));
            let mut row = Row { residual, slopes, ..Row::plain(&mut output, y) };
            match &layer.operation {
                Operation::Convolve { depthwise: first, dense: second } => {
                    let (input, y) = if let Some(first) = first {
                        depthwise(isa, first, input, y, &mut Row::plain(&mut between, 0));
                        (&between, 0)
                    } else {
                        (input, y)
                    };
                    dense(isa, second, input, y, &mut row);
                }
                Operation::MaxPool => max_pool(isa, input, y, &mut row),
            }
        }
        output.clear_border();
        output
    }
}

/// Where one row of results goes, and what is done to them on the way.
struct Row<'a> {
    width: usize,
    depth: usize,
    /// From the row's start to the tensor's end. What overshoots the row is overwritten later.
    output: &'a mut [f32],
    /// The same of the image to add, and its depth.
    residual: (&'a [f32], usize),
    /// Empty for no activation.
    slopes: &'a [f32],
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn plain(tensor: &'a mut Tensor, y: usize) -> Self {
        Self {
            width: tensor.width,
            depth: tensor.depth,
            output: tensor.row_onward_mut(y),
            residual: (&[], 0),
            slopes: &[],
        }
    }

    /// Finishes and stores one vector of channels for `P` pixels from `x` on.
    #[inline(always)]
    fn store<I: Isa, const P: usize>(&mut self, isa: I, x: usize, channel: usize, mut sums: [I::F32; P]) {
        let (ops, (residual, residual_depth)) = (isa.f32(), self.residual);
        if channel < residual_depth {
            let residual = &residual[x * residual_depth + channel..][..(P - 1) * residual_depth + ops.len()];
            for pixel in 0..P {
                // SAFETY: the slice ends with the last pixel's vector.
                sums[pixel] =
                    ops.add(sums[pixel], unsafe { ops.load_ptr(residual.as_ptr().add(pixel * residual_depth)) });
            }
        }
        if !self.slopes.is_empty() {
            let slopes = ops.load(&self.slopes[channel..]);
            for pixel in 0..P {
                sums[pixel] = ops.select(ops.mul(sums[pixel], slopes), sums[pixel], ops.lt(sums[pixel], ops.zero()));
            }
        }
        let output = &mut self.output[x * self.depth + channel..][..(P - 1) * self.depth + ops.len()];
        for pixel in 0..P {
            // SAFETY: as above.
            unsafe { ops.store_ptr(sums[pixel], output.as_mut_ptr().add(pixel * self.depth)) };
        }
    }
}

/// Splits a row into tiles of pixels by vectors, with as many sums as there are registers to keep them in.
#[inline(always)]
fn dense<I: Isa>(isa: I, filter: &Filter, input: &Tensor, y: usize, row: &mut Row) {
    let (lanes, mut channel) = (isa.f32().len(), 0);
    // AVX2 has 16 registers, where AVX-512 and Neon have 32.
    let most_vectors = if lanes == 8 { 2 } else { 4 };
    while channel < row.depth {
        let vectors = ((row.depth - channel) / lanes).min(most_vectors);
        match (vectors, row.width.is_multiple_of(6) || row.width > 16) {
            (1, _) => dense_tiles::<I, 8, 1>(isa, filter, input, y, channel, row),
            (2, true) => dense_tiles::<I, 6, 2>(isa, filter, input, y, channel, row),
            (2, false) => dense_tiles::<I, 4, 2>(isa, filter, input, y, channel, row),
            (3, _) => dense_tiles::<I, 4, 3>(isa, filter, input, y, channel, row),
            (_, true) => dense_tiles::<I, 6, 4>(isa, filter, input, y, channel, row),
            (_, false) => dense_tiles::<I, 4, 4>(isa, filter, input, y, channel, row),
        }
        channel += vectors * lanes;
    }
}

/// `V` vectors of channels from `channel` on, for `P` pixels at a time.
#[inline(always)]
fn dense_tiles<I: Isa, const P: usize, const V: usize>(
    isa: I,
    filter: &Filter,
    input: &Tensor,
    y: usize,
    channel: usize,
    row: &mut Row,
) {
    let (ops, &Filter { window, terms, .. }) = (isa.f32(), filter);
    let (step, block_length) = (window.stride * input.depth, BLOCK * (1 + window.size * terms));
    let mut weights = [std::ptr::null(); V];
    for vector in 0..V {
        let channel = channel + vector * ops.len();
        let block = &filter.weights.floats()[channel / BLOCK * block_length..][..block_length];
        weights[vector] = block[channel % BLOCK..].as_ptr();
    }
    let length = (window.size - 1) * input.pitch + (row.width.next_multiple_of(P) - 1) * step + terms;
    let source = input.row_onward(y * window.stride, window.padding[0])[..length].as_ptr();
    let mut x = 0;
    while x < row.width {
        let mut sums = [[ops.zero(); P]; V];
        // SAFETY: a block has a line for the bias and one for each term, and `length` ends with the last pixel's last.
        unsafe {
            for vector in 0..V {
                sums[vector] = [ops.load_ptr(weights[vector]); P];
            }
            let mut line = 0;
            for down in 0..window.size {
                let source = source.add(down * input.pitch + x * step);
                for term in 0..terms {
                    line += BLOCK;
                    let mut factors = [ops.zero(); V];
                    for vector in 0..V {
                        factors[vector] = ops.load_ptr(weights[vector].add(line));
                    }
                    for pixel in 0..P {
                        let value = ops.splat(*source.add(pixel * step + term));
                        for vector in 0..V {
                            sums[vector][pixel] = ops.mul_add(value, factors[vector], sums[vector][pixel]);
                        }
                    }
                }
            }
        }
        for vector in 0..V {
            row.store(isa, x, channel + vector * ops.len(), sums[vector]);
        }
        x += P;
    }
}

#[inline(always)]
fn depthwise<I: Isa>(isa: I, filter: &Filter, input: &Tensor, y: usize, row: &mut Row) {
    match (filter.window.stride, row.width.is_multiple_of(6) || row.width > 16) {
        (1, true) => depthwise_tiles::<I, 6, 1>(isa, filter, input, y, row),
        (1, false) => depthwise_tiles::<I, 4, 1>(isa, filter, input, y, row),
        (2, _) => depthwise_tiles::<I, 4, 2>(isa, filter, input, y, row),
        (stride, _) => unreachable!("no depthwise layer has a stride of {stride}"),
    }
}

/// With the stride known, the compiler loads the columns that `P` pixels share only once.
#[inline(always)]
fn depthwise_tiles<I: Isa, const P: usize, const STRIDE: usize>(
    isa: I,
    filter: &Filter,
    input: &Tensor,
    y: usize,
    row: &mut Row,
) {
    let (ops, depth) = (isa.f32(), row.depth);
    let length = 2 * input.pitch + ((row.width.next_multiple_of(P) - 1) * STRIDE + 3) * depth;
    let source = input.row_onward(y * STRIDE, filter.window.padding[0])[..length].as_ptr();
    for vector in 0..depth / ops.len() {
        let (channel, mut x) = (vector * ops.len(), 0);
        let block = &filter.weights.floats()[channel / BLOCK * 10 * BLOCK..][..10 * BLOCK];
        while x < row.width {
            let mut sums = [ops.load(&block[channel % BLOCK..]); P];
            for down in 0..3 {
                for across in 0..3 {
                    let factors = ops.load(&block[(1 + 3 * down + across) * BLOCK + channel % BLOCK..]);
                    for pixel in 0..P {
                        let place = down * input.pitch + ((x + pixel) * STRIDE + across) * depth + channel;
                        // SAFETY: `length` ends with the last pixel's last column.
                        sums[pixel] = ops.mul_add(unsafe { ops.load_ptr(source.add(place)) }, factors, sums[pixel]);
                    }
                }
            }
            row.store(isa, x, channel, sums);
            x += P;
        }
    }
}

#[inline(always)]
fn max_pool<I: Isa>(isa: I, input: &Tensor, y: usize, row: &mut Row) {
    let (ops, upper, lower) = (isa.f32(), input.row_onward(2 * y, 0), input.row_onward(2 * y + 1, 0));
    for x in 0..row.width {
        for vector in 0..input.depth / ops.len() {
            let left = 2 * x * input.depth + vector * ops.len();
            let right = left + input.depth;
            let upper = ops.max(ops.load(&upper[left..]), ops.load(&upper[right..]));
            let lower = ops.max(ops.load(&lower[left..]), ops.load(&lower[right..]));
            row.store(isa, x, vector * ops.len(), [ops.max(upper, lower)]);
        }
    }
}
