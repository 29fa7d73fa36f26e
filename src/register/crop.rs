//! Cuts a region out of a picture as a network's input.

use glam::{DVec2, UVec2, Vec2, Vec3A};

use super::Region;
use crate::{Picture, Rect};

/// The mean level, of 1, to which the middle of a darker crop is lifted.
const LIFTED_LEVEL: f32 = 0.3;
/// Beyond this gain there is only noise to lift.
const GREATEST_GAIN: f32 = 16.0;
/// BT.601 weights, as in the picture's own luma.
const LUMA: Vec3A = Vec3A::new(0.299, 0.587, 0.114);

/// What a crop shows beyond the picture's edge. Each network was trained with its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    Black,
    Repeat,
}

/// The pixels under a region, averaged in square cells of about the size of one of the network's samples.
#[derive(Clone, Debug)]
pub struct Crop {
    pub region: Region,
    samples: usize,
    /// The first cell's top left pixel.
    origin: UVec2,
    cell_side: u32,
    size: UVec2,
    /// Gamma-encoded, from 0 to 1.
    cells: Vec<Vec3A>,
}

impl Crop {
    /// Copies what is needed to show `region` at `samples` a side.
    pub fn new(picture: &Picture, region: Region, samples: usize) -> Self {
        let cell_side = ((region.side / samples as f64).round() as u32).clamp(1, picture.size().min_element());
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|place| region.pixel(place));
        let (bounds, margin) = (Rect::around(corners), f64::from(cell_side));
        let origin = (bounds.corner - margin).as_uvec2().min(picture.size() - cell_side);
        let end = (bounds.corner + bounds.size + 2.0 * margin).as_uvec2().clamp(origin + cell_side, picture.size());
        let size = (end - origin) / cell_side;
        let cells = Vec::with_capacity(size.element_product() as usize);
        let mut crop = Self { region, samples, origin, cell_side, size, cells };
        if cell_side == 1 {
            for y in origin.y..end.y {
                crop.cells.extend((origin.x..end.x).map(|x| Vec3A::from(picture.colour(x, y)) / 255.0));
            }
        } else {
            crop.average_cells(picture);
        }
        crop
    }

    /// Luma is averaged over each cell, so that it does not alias. Hue is taken at the middle, which is much cheaper.
    fn average_cells(&mut self, picture: &Picture) {
        let (side, (black, white)) = (self.cell_side, picture.luma_range());
        let columns = self.origin.x as usize..(self.origin.x + self.size.x * side) as usize;
        let (mut sums, mut scratch) = (vec![0_u32; columns.len()], Vec::new());
        for top in (0..self.size.y).map(|row| self.origin.y + row * side) {
            sums.fill(0);
            for y in top..top + side {
                let codes = picture.luma_row(y, columns.clone(), &mut scratch);
                sums.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += u32::from(code));
            }
            let middles = (self.origin.x + side / 2..).step_by(side as usize);
            self.cells.extend(sums.chunks_exact(side as usize).zip(middles).map(|(cell, x)| {
                let code = cell.iter().map(|&sum| sum as f32).sum::<f32>() / (side * side) as f32;
                let colour = Vec3A::from(picture.colour(x, top + side / 2)) / 255.0;
                (colour - colour.dot(LUMA) + (code - black) / (white - black)).clamp(Vec3A::ZERO, Vec3A::ONE)
            }));
        }
    }

    /// The red, green and blue planes of the region, from 0 to 1, lifted if it is dark.
    pub fn planes(&self, border: Border) -> Vec<f32> {
        let (side, gain) = (self.samples, self.gain());
        let at = |x: f64, y: f64| self.cell_at((DVec2::new(x, y) + 0.5) / side as f64);
        let (first, across, down) = (at(0.0, 0.0), at(1.0, 0.0) - at(0.0, 0.0), at(0.0, 1.0) - at(0.0, 0.0));
        let mut planes = vec![0.0; 3 * side * side];
        for y in 0..side {
            for x in 0..side {
                let cell = first + across * x as f32 + down * y as f32;
                if border == Border::Black && (cell.min_element() < -1.0 || cell.cmpgt(self.size.as_vec2()).any()) {
                    continue;
                }
                // The gain fades towards white, so that highlights keep their detail.
                let colour = self.interpolate(cell);
                let lifted = colour * gain / (1.0 + (gain - 1.0) * colour);
                for (channel, value) in lifted.to_array().into_iter().enumerate() {
                    planes[(channel * side + y) * side + x] = value;
                }
            }
        }
        planes
    }

    /// The colour at a pixel of the picture, from 0 to 1.
    pub fn colour(&self, pixel: DVec2) -> Vec3A {
        self.interpolate(self.cell_of(pixel))
    }

    /// The luma at a pixel of the picture, from 0 to 1.
    pub fn luma(&self, pixel: DVec2) -> f32 {
        self.colour(pixel).dot(LUMA)
    }

    /// The gain that takes the mean over the middle half of the region to [`LIFTED_LEVEL`].
    fn gain(&self) -> f32 {
        const GRID: u32 = 16;
        let places =
            (0..GRID * GRID).map(|i| 0.25 + (UVec2::new(i % GRID, i / GRID).as_dvec2() + 0.5) / f64::from(2 * GRID));
        let total: Vec3A = places.map(|place| self.interpolate(self.cell_at(place))).sum();
        let odds = |level: f32| level / (1.0 - level).max(f32::EPSILON);
        (odds(LIFTED_LEVEL) / odds(total.dot(LUMA) / (GRID * GRID) as f32)).clamp(1.0, GREATEST_GAIN)
    }

    /// A place in the region in cells, whose centres are at integers.
    fn cell_at(&self, place: DVec2) -> Vec2 {
        self.cell_of(self.region.pixel(place))
    }

    fn cell_of(&self, pixel: DVec2) -> Vec2 {
        ((pixel - self.origin.as_dvec2() + 0.5) / f64::from(self.cell_side) - 0.5).as_vec2()
    }

    #[inline]
    fn interpolate(&self, cell: Vec2) -> Vec3A {
        // Signed, because x86 converts floats to signed integers faster.
        let (width, last) = (self.size.x as usize, self.size.as_ivec2() - 1);
        let cell = cell.max(Vec2::ZERO).min(last.as_vec2());
        let low = cell.as_ivec2();
        let (high, share) = ((low + 1).min(last), cell - low.as_vec2());
        let row = |y: i32| {
            let at = |x: i32| self.cells[y as usize * width + x as usize];
            at(low.x).lerp(at(high.x), share.x)
        };
        row(low.y).lerp(row(high.y), share.y)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIDE: u32 = 200;
    const SAMPLES: usize = 16;

    /// The red plane of a region of the grey picture whose pixels are `value(x, y)`.
    fn cropped(value: impl Fn(u32, u32) -> u32, region: Region, border: Border) -> Vec<f32> {
        let bytes: Vec<_> = (0..SIDE * SIDE).map(|i| value(i % SIDE, i / SIDE) as u8).collect();
        let planes = Crop::new(&Picture::grey(SIDE, SIDE, &bytes).unwrap(), region, SAMPLES).planes(border);
        planes[..SAMPLES * SAMPLES].iter().map(|value| 255.0 * value).collect()
    }

    fn middle(side: f64, roll: f64) -> Region {
        Region { centre: DVec2::new(100.3, 99.6), side, roll }
    }

    #[test]
    fn samples_lie_where_the_region_says_at_every_scale() {
        for region in [middle(5.0, 0.0), middle(20.0, 0.7), middle(33.0, -2.0), middle(110.0, 0.3)] {
            for (index, value) in cropped(|x, _| x + 50, region, Border::Black).into_iter().enumerate() {
                let place = (DVec2::new((index % SAMPLES) as f64, (index / SAMPLES) as f64) + 0.5) / SAMPLES as f64;
                assert!((f64::from(value) - 50.0 - region.pixel(place).x).abs() < 0.01, "{region:?}");
            }
        }
    }

    #[test]
    fn fine_stripes_do_not_alias() {
        let samples = cropped(|x, _| 255 * (x % 2), middle(97.0, 0.0), Border::Repeat);
        assert!(samples.iter().all(|value| (value - 127.5).abs() < 1.0));
    }

    #[test]
    fn a_dark_region_is_lifted() {
        let samples = cropped(|_, _| 20, middle(50.0, 0.0), Border::Repeat);
        assert!(samples.iter().all(|value| (value - 255.0 * LIFTED_LEVEL).abs() < 0.1));
    }

    #[test]
    fn a_region_beyond_the_picture_shows_the_border() {
        for (x, side) in [(-1e3, 40.0), (1e12, 40.0), (1e9, 1e7), (-50.0, 0.0)] {
            let region = Region { centre: DVec2::new(x, 100.0), side, roll: 0.4 };
            assert!(cropped(|_, _| 200, region, Border::Black).iter().all(|&value| value == 0.0));
            assert!(cropped(|_, _| 200, region, Border::Repeat).iter().all(|value| (value - 200.0).abs() < 0.1));
        }
    }
}
