//! The 3×3 convolution of each channel by itself.
//!
//! rten's kernel for it is not vectorised, and takes twice as long as all the other layers together.

/// A depthwise 3×3 layer over square images stored channel first, padded with zeros.
pub struct Depthwise {
    /// Each channel's filter, row by row, and its bias.
    pub filters: Vec<([f32; 9], f32)>,
    /// The input's side. It is a multiple of the stride.
    pub side: usize,
    /// 1 or 2.
    pub stride: usize,
}

impl Depthwise {
    pub fn run(&self, image: &[f32]) -> Vec<f32> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { self.run_with_avx2(image) };
        }
        self.filter(image)
    }

    /// The same sums in the same order, eight at a time.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn run_with_avx2(&self, image: &[f32]) -> Vec<f32> {
        self.filter(image)
    }

    #[inline(always)]
    fn filter(&self, image: &[f32]) -> Vec<f32> {
        let Self { side, stride, .. } = *self;
        // With a zero between rows, a whole channel is one long loop however small it is.
        let pitch = side + 1;
        let (mut padded, mut filtered) = (vec![0.0; (side + 2) * pitch + 2], vec![0.0; side * pitch]);
        let mut output = Vec::with_capacity(image.len() / (stride * stride));
        for (channel, &(filter, bias)) in image.chunks_exact(side * side).zip(&self.filters) {
            for (to, from) in padded[pitch + 1..].chunks_exact_mut(pitch).zip(channel.chunks_exact(side)) {
                to[..side].copy_from_slice(from);
            }
            filter_rows(&padded, pitch, filter, bias, &mut filtered);
            if stride == 1 {
                filtered.chunks_exact(pitch).for_each(|row| output.extend_from_slice(&row[..side]));
            } else {
                // At stride 2 all the padding goes after the image, so the windows are centred on odd samples.
                for rows in filtered.chunks_exact(2 * pitch) {
                    output.extend(rows[pitch..][..side].as_chunks().0.iter().map(|&[_, odd]| odd));
                }
            }
        }
        output
    }
}

#[inline(always)]
fn filter_rows(padded: &[f32], pitch: usize, filter: [f32; 9], bias: f32, filtered: &mut [f32]) {
    let length = filtered.len();
    let row = |y: usize| &padded[y * pitch..][..length + 2];
    let (above, level, below) = (row(0), row(1), row(2));
    for (x, sample) in filtered.iter_mut().enumerate() {
        let taps = |row: &[f32], k: usize| filter[k] * row[x] + filter[k + 1] * row[x + 1] + filter[k + 2] * row[x + 2];
        *sample = (bias + taps(above, 0)) + (taps(level, 3) + taps(below, 6));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for (side, stride) in [(1, 1), (3, 1), (13, 1), (2, 2), (6, 2), (24, 2)] {
            let filters = (0..3).map(|_| (std::array::from_fn(|_| random.f32() - 0.5), random.f32())).collect();
            let layer = Depthwise { filters, side, stride };
            let image: Vec<_> = (0..3 * side * side).map(|_| random.f32()).collect();
            let (output, across, padding) = (layer.run(&image), side / stride, 2 - stride);
            assert_eq!(output.len(), 3 * across * across);
            for (index, value) in output.into_iter().enumerate() {
                let (channel, y, x) = (index / (across * across), index / across % across, index % across);
                let (filter, bias) = layer.filters[channel];
                let inside = |at: usize| at.checked_sub(padding).filter(|&at| at < side);
                let taps = (0..9).filter_map(|tap| {
                    let (y, x) = (inside(y * stride + tap / 3)?, inside(x * stride + tap % 3)?);
                    Some(filter[tap] * image[(channel * side + y) * side + x])
                });
                assert!((value - bias - taps.sum::<f32>()).abs() < 1e-5, "side {side}, stride {stride}, at {index}");
            }
        }
    }
}
