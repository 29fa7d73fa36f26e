//! Resamples pictures as a pinhole camera would have taken them.

use glam::{DVec2, UVec2};

use super::Distortion;
use crate::{Camera, Picture, Plane};

/// Places between pixels are kept to this many bits.
const FRACTION_BITS: u32 = 7;
const ONE: u32 = 1 << FRACTION_BITS;

/// Keeps its maps and its buffers from frame to frame.
#[derive(Default)]
pub(crate) struct Undistorter {
    size: UVec2,
    /// Where each pixel comes from, for planes at full and at half resolution.
    maps: [Vec<UVec2>; 2],
    planes: [Vec<u8>; 3],
}

impl Undistorter {
    /// The lens must stay the same for as long as the size does.
    pub fn run<'a>(&'a mut self, picture: &Picture<'a>, camera: &Camera, distortion: &Distortion) -> Picture<'a> {
        if *distortion == Distortion::None || picture.size().min_element() < 4 {
            return *picture;
        }
        if self.size != picture.size() {
            self.size = picture.size();
            self.maps =
                [self.size, (self.size + 1) / 2].map(|size| map(&camera.cropped(camera.bounds(), size), distortion));
        }
        let (maps, mut planes) = (&self.maps, self.planes.iter_mut());
        picture.with_planes(|from, size, channels| {
            let (map, to) = (&maps[usize::from(size != picture.size())], planes.next().expect("three at most"));
            to.resize(map.len() * channels, 0);
            match channels {
                1 => resample::<1>(from, map, to),
                3 => resample::<3>(from, map, to),
                _ => resample::<4>(from, map, to),
            }
            Plane { bytes: to, stride: size.x as usize * channels }
        })
    }
}

fn map(camera: &Camera, distortion: &Distortion) -> Vec<UVec2> {
    // Short of the last pixel, so that every place has a neighbour to its right and below.
    let last = (camera.size - 1) * ONE - 1;
    let pixels = (0..camera.size.y).flat_map(|y| (0..camera.size.x).map(move |x| DVec2::new(x.into(), y.into())));
    pixels.map(|pixel| (distortion.apply(camera, pixel) * f64::from(ONE) + 0.5).as_uvec2().min(last)).collect()
}

fn resample<const CHANNELS: usize>(from: Plane, map: &[UVec2], to: &mut [u8]) {
    for (place, pixel) in map.iter().zip(to.as_chunks_mut::<CHANNELS>().0) {
        let (whole, part) = (*place >> FRACTION_BITS, *place % ONE);
        let start = whole.y as usize * from.stride + whole.x as usize * CHANNELS;
        let rows = [start, start + from.stride].map(|start| &from.bytes[start..start + 2 * CHANNELS]);
        for (channel, value) in pixel.iter_mut().enumerate() {
            let [upper, lower] =
                rows.map(|row| u32::from(row[channel]) * (ONE - part.x) + u32::from(row[CHANNELS + channel]) * part.x);
            *value = ((upper * (ONE - part.y) + lower * part.y + ONE * ONE / 2) / (ONE * ONE)) as u8;
        }
    }
}
