//! A picture of floats, with the few filters that recognition needs.

use glam::UVec2;
use image::{GrayImage, Luma};

/// Values in rows from the top.
#[derive(Clone, Debug)]
pub struct Grid {
    pub size: UVec2,
    pub values: Vec<f32>,
}

impl Grid {
    pub fn from_fn(size: UVec2, mut value: impl FnMut(UVec2) -> f32) -> Self {
        let mut values = Vec::with_capacity(size.element_product() as usize);
        (0..size.y).for_each(|y| values.extend((0..size.x).map(|x| value(UVec2::new(x, y)))));
        Self { size, values }
    }

    pub fn at(&self, place: UVec2) -> f32 {
        self.values[(place.y * self.size.x + place.x) as usize]
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { size: self.size, values: self.values.iter().map(|&value| change(value)).collect() }
    }

    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self { size: self.size, values: self.values.iter().zip(&other.values).map(|(&a, &b)| combine(a, b)).collect() }
    }

    /// With a border of zeros.
    pub fn padded(&self, border: u32) -> Self {
        let size = self.size + 2 * border;
        let mut values = vec![0.0; size.element_product() as usize];
        let lines = values[(border * (size.x + 1)) as usize..].chunks_mut(size.x as usize);
        lines
            .zip(self.values.chunks(self.size.x as usize))
            .for_each(|(line, row)| line[..row.len()].copy_from_slice(row));
        Self { size, values }
    }

    /// The central differences along x and y. The border repeats.
    pub fn slopes(&self) -> [Self; 2] {
        let (width, length) = (self.size.x as usize, self.values.len());
        let [mut across, mut down] = [(); 2].map(|()| Vec::with_capacity(length));
        let half = |(before, after): (&f32, &f32)| (after - before) / 2.0;
        for (start, row) in (0..).step_by(width).zip(self.values.chunks(width)) {
            across.push(half((&row[0], &row[1])));
            across.extend(row.iter().zip(&row[2..]).map(half));
            across.push(half((&row[width - 2], &row[width - 1])));
            let [above, below] = [usize::saturating_sub(start, width), (start + width).min(length - width)];
            down.extend(self.values[above..][..width].iter().zip(&self.values[below..]).map(half));
        }
        [across, down].map(|values| Self { size: self.size, values })
    }

    /// A Gaussian blur of `sigma` pixels. The border repeats.
    pub fn blurred(&self, sigma: f32) -> Self {
        let (reach, width) = ((3.0 * sigma).ceil() as usize, self.size.x as usize);
        let bell = (0..=2 * reach).map(|tap| (-0.5 * ((tap as f32 - reach as f32) / sigma).powi(2)).exp());
        let total: f32 = bell.clone().sum();
        let taps: Vec<_> = bell.map(|weight| weight / total).collect();
        let (mut values, mut padded) = (vec![0.0; self.values.len()], vec![0.0; width + 2 * reach]);
        let mut starts = vec![0; taps.len()];
        for (y, row) in values.chunks_mut(width).enumerate() {
            let source = |tap: usize| (y + tap).saturating_sub(reach).min(self.size.y as usize - 1);
            starts.iter_mut().enumerate().for_each(|(tap, start)| *start = source(tap) * width);
            weighted_sums(&mut padded[reach..][..width], &self.values, starts.iter().copied().zip(&taps));
            let (first, last) = (padded[reach], padded[reach + width - 1]);
            padded[..reach].fill(first);
            padded[reach + width..].fill(last);
            weighted_sums(row, &padded, taps.iter().enumerate());
        }
        Self { size: self.size, values }
    }

    /// The values as bytes, rounded and clipped.
    pub fn picture(&self) -> GrayImage {
        GrayImage::from_fn(self.size.x, self.size.y, |x, y| Luma([self.at(UVec2::new(x, y)).round() as u8]))
    }
}

/// Fills `sums` with a weighted sum of runs of `values`. Each tap says where its run starts.
fn weighted_sums<'a>(sums: &mut [f32], values: &[f32], taps: impl Iterator<Item = (usize, &'a f32)> + Clone) {
    // So many sums stay in registers through all the taps.
    let (blocks, rest) = sums.as_chunks_mut::<32>();
    let fill = |sums: &mut [f32], at: usize| {
        for (start, weight) in taps.clone() {
            let run = &values[start + at..][..sums.len()];
            sums.iter_mut().zip(run).for_each(|(sum, value)| *sum += weight * value);
        }
    };
    for (at, block) in (0..).step_by(32).zip(&mut *blocks) {
        let mut sums = [0.0; 32];
        fill(&mut sums, at);
        *block = sums;
    }
    rest.fill(0.0);
    fill(rest, blocks.as_flattened().len());
}
