//! A picture of floats, with the few filters that recognition needs.

use glam::{UVec2, Vec2};
use image::{GrayImage, Luma};

use crate::gallery::bilinear;

/// Values in rows from the top.
#[derive(Clone, Debug)]
pub(super) struct Grid {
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

    /// Pixel centres are at integers; the border repeats.
    pub fn between(&self, place: Vec2) -> f32 {
        bilinear(place, self.size, |pixel| glam::Vec4::splat(self.at(pixel))).x
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { size: self.size, values: self.values.iter().map(|&value| change(value)).collect() }
    }

    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self { size: self.size, values: self.values.iter().zip(&other.values).map(|(&a, &b)| combine(a, b)).collect() }
    }

    /// The central difference along `step`.
    pub fn slope(&self, step: UVec2) -> Self {
        Self::from_fn(self.size, |at| {
            (self.at((at + step).min(self.size - 1)) - self.at(at.saturating_sub(step))) / 2.0
        })
    }

    /// A Gaussian blur of `sigma` pixels. The border repeats.
    pub fn blurred(&self, sigma: f32) -> Self {
        let (reach, width) = ((3.0 * sigma).ceil() as usize, self.size.x as usize);
        let bell = (0..=2 * reach).map(|tap| (-0.5 * ((tap as f32 - reach as f32) / sigma).powi(2)).exp());
        let total: f32 = bell.clone().sum();
        let taps: Vec<_> = bell.map(|weight| weight / total).collect();
        let add = |sums: &mut [f32], row: &[f32], weight: f32| {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        };
        let (mut values, mut padded) = (vec![0.0; self.values.len()], vec![0.0; width + 2 * reach]);
        for (y, row) in values.chunks_mut(width).enumerate() {
            padded.fill(0.0);
            for (tap, &weight) in taps.iter().enumerate() {
                let source = (y + tap).saturating_sub(reach).min(self.size.y as usize - 1);
                add(&mut padded[reach..], &self.values[source * width..][..width], weight);
            }
            let (first, last) = (padded[reach], padded[reach + width - 1]);
            padded[..reach].fill(first);
            padded[reach + width..].fill(last);
            taps.iter().enumerate().for_each(|(tap, &weight)| add(row, &padded[tap..], weight));
        }
        Self { size: self.size, values }
    }

    /// The values as bytes, rounded and clipped.
    pub fn picture(&self) -> GrayImage {
        GrayImage::from_fn(self.size.x, self.size.y, |x, y| Luma([self.at(UVec2::new(x, y)).round() as u8]))
    }
}
