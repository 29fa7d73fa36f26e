//! Resamples pictures as a pinhole camera would have taken them.

use glam::{DVec2, IVec2, UVec2};

use super::Distortion;
use crate::{Camera, Picture, Plane, Rect};

/// Places between pixels are kept to this many bits.
const FRACTION_BITS: u32 = 8;
const ONE: i32 = 1 << FRACTION_BITS;
/// The pixels of a row over which the lens is taken to be linear.
const SPAN: usize = 8;
/// Interpolation reaches this many times the size of a face's box, which leaves room for it to move.
const SURROUNDINGS: f64 = 1.4;

/// Keeps its maps and its buffers from frame to frame.
#[derive(Default)]
pub(crate) struct Undistorter {
    size: UVec2,
    /// Where each span starts and each row ends in the source, for planes at full and at half resolution.
    maps: [Vec<IVec2>; 2],
    planes: [Vec<u8>; 3],
}

impl Undistorter {
    /// If there are `faces`, only their surroundings are interpolated, and no chroma plane is. Elsewhere whole spans are copied, which is right
    /// to about a pixel. The lens must stay the same for as long as the size does.
    pub fn run<'a>(
        &'a mut self,
        picture: &Picture<'a>,
        camera: &Camera,
        distortion: &Distortion,
        faces: impl Iterator<Item = Rect>,
    ) -> Picture<'a> {
        if *distortion == Distortion::None || picture.size().min_element() < 2 * SPAN as u32 {
            return *picture;
        }
        if self.size != picture.size() {
            self.size = picture.size();
            self.maps =
                [self.size, (self.size + 1) / 2].map(|size| map(&camera.cropped(camera.bounds(), size), distortion));
        }
        let faces: Vec<_> =
            faces.map(|face| Rect::square(face.centre(), SURROUNDINGS * face.size.max_element())).collect();
        let (maps, mut planes) = (&self.maps, self.planes.iter_mut());
        picture.with_planes(|from, size, channels| {
            let (halvings, to) = (usize::from(size != picture.size()), planes.next().expect("three at most"));
            let stride = (size.x as usize).next_multiple_of(SPAN) * channels;
            to.resize(stride * size.y as usize, 0);
            let rows = to.chunks_mut(stride).zip(maps[halvings].chunks(stride / channels / SPAN + 1));
            for (y, (to, map)) in rows.enumerate() {
                let (y, span) = ((y << halvings) as f64, (SPAN << halvings) as f64);
                let crossed =
                    faces.iter().filter(|face| halvings == 0 && (0.0..face.size.y).contains(&(y - face.corner.y)));
                let ends = crossed
                    .map(|face| [face.corner.x, face.corner.x + face.size.x + span].map(|x| (x / span) as usize));
                let whole = faces.is_empty().then_some([0, usize::MAX]);
                let [first, end] = ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).or(whole).unwrap_or_default();
                match channels {
                    1 => resample::<1>(from, size, map, first..end, to),
                    3 => resample::<3>(from, size, map, first..end, to),
                    _ => resample::<4>(from, size, map, first..end, to),
                }
            }
            Plane { bytes: to, stride }
        })
    }
}

fn map(camera: &Camera, distortion: &Distortion) -> Vec<IVec2> {
    let starts = (0..camera.size.x + SPAN as u32).step_by(SPAN);
    let pixels = (0..camera.size.y).flat_map(|y| starts.clone().map(move |x| DVec2::new(x.into(), y.into())));
    // The limit is far beyond any picture, and keeps the sums below from overflowing.
    let place = |pixel| (distortion.apply(camera, pixel) * f64::from(ONE)).round().as_ivec2();
    pixels.map(|pixel| place(pixel).clamp(IVec2::splat(-1 << 26), IVec2::splat(1 << 26))).collect()
}

/// One row, in which the spans that are numbered `fine` are interpolated.
fn resample<const CHANNELS: usize>(
    from: Plane,
    size: UVec2,
    map: &[IVec2],
    fine: std::ops::Range<usize>,
    to: &mut [u8],
) {
    let index = |pixel: IVec2| pixel.y as usize * from.stride + pixel.x as usize * CHANNELS;
    // Short of the last pixel, so that every place has a neighbour to its right and below.
    let (last_place, last_span) = ((size.as_ivec2() - 1) * ONE - 1, size.as_ivec2() - IVec2::new(SPAN as i32, 1));
    let spans = to.as_chunks_mut::<CHANNELS>().0.as_chunks_mut::<SPAN>().0;
    for (number, (span, ends)) in spans.iter_mut().zip(map.windows(2)).enumerate() {
        let place = |pixel: i32| ends[0] + (((ends[1] - ends[0]) * pixel) >> SPAN.ilog2());
        if !fine.contains(&number) {
            let middle = (place(SPAN as i32 / 2) + ONE / 2) >> FRACTION_BITS;
            let start = index((middle - IVec2::X * (SPAN as i32 / 2)).max(IVec2::ZERO).min(last_span));
            span.as_flattened_mut().copy_from_slice(&from.bytes[start..start + SPAN * CHANNELS]);
            continue;
        }
        let (mut places, step) = ([ends[0]; SPAN], ends[1] - ends[0]);
        places.iter_mut().zip(0..).for_each(|(place, x)| *place += (step * x) >> SPAN.ilog2());
        if ends[0].min(ends[1]).min_element() < 0 || ends[0].max(ends[1]).cmpgt(last_place).any() {
            places = places.map(|place| place.clamp(IVec2::ZERO, last_place));
        }
        for (place, pixel) in places.into_iter().zip(span) {
            let (square, part) =
                (&from.bytes[index(place >> FRACTION_BITS)..][..from.stride + 2 * CHANNELS], place & (ONE - 1));
            let mix = |a: u64, b: u64, share: i32| a * (ONE - share) as u64 + b * share as u64;
            for (channel, value) in pixel.iter_mut().enumerate() {
                // The upper and lower pixels share a word, so that both rows are mixed at once.
                let column = |at: usize| u64::from(square[at]) | u64::from(square[from.stride + at]) << 32;
                let rows = mix(column(channel), column(CHANNELS + channel), part.x);
                *value = ((mix(rows & 0xffff_ffff, rows >> 32, part.y) + (ONE * ONE / 2) as u64) >> (2 * FRACTION_BITS))
                    as u8;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pixels_come_from_where_the_lens_puts_them_exactly_around_a_face_and_nearly_elsewhere() {
        // Each pixel's colour says where it is.
        let image = image::RgbImage::from_fn(203, 150, |x, y| [x as u8, y as u8, 0].into());
        let (camera, distortion) = (Camera::centred(UVec2::new(203, 150), 180.0), Distortion::Fisheye([0.0; 4]));
        let (face, picture) = (Rect::square(DVec2::new(40.0, 50.0), 40.0), Picture::rgb(203, 150, &image).unwrap());
        for faces in [None, Some(face)] {
            let straight = Undistorter::default().run(&picture, &camera, &distortion, faces.into_iter()).to_rgb();
            for (x, y, colour) in straight.enumerate_pixels() {
                let pixel = UVec2::new(x, y).as_dvec2();
                let is_fine = faces.is_none() || (pixel - face.centre()).abs().max_element() < 26.0;
                let (source, limit) = (distortion.apply(&camera, pixel), if is_fine { 0.55 } else { 1.7 });
                assert!(source.abs_diff_eq(DVec2::new(colour[0].into(), colour[1].into()), limit), "{pixel}");
            }
        }
    }
}
