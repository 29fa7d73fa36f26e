//! Cuts a region out of a picture as a network's input.

use glam::{DVec2, UVec2, Vec2, Vec3A};

use super::Region;
use super::network::Tensor;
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
        let mut cells = vec![Vec3A::ZERO; size.element_product() as usize];
        for (row, top) in cells.chunks_mut(size.x as usize).zip((origin.y..).step_by(cell_side as usize)) {
            picture.colours_along([origin.x, top].map(|start| start + cell_side / 2), cell_side, row);
        }
        let mut crop = Self { region, samples, origin, cell_side, size, cells };
        if cell_side > 1 {
            crop.average_luma(picture);
        }
        crop
    }

    /// Luma is averaged over each cell, so that it does not alias. Hue stays that of the middle, which is much cheaper.
    fn average_luma(&mut self, picture: &Picture) {
        let (side, width, (black, white)) = (self.cell_side as usize, self.size.x as usize, picture.luma_range());
        let columns = self.origin.x as usize..self.origin.x as usize + width * side;
        let (scale, zero) = (1.0 / ((side * side) as f32 * (white - black)), black / (white - black));
        let (mut sums, mut scratch) = (vec![0.0; columns.len()], Vec::new());
        for (row, top) in self.cells.chunks_mut(width).zip((self.origin.y..).step_by(side)) {
            sums.fill(0.0);
            for y in top..top + self.cell_side {
                let codes = picture.luma_row(y, columns.clone(), &mut scratch);
                sums.iter_mut().zip(codes).for_each(|(sum, &code)| *sum += f32::from(code));
            }
            for (colour, cell) in row.iter_mut().zip(sums.chunks_exact(side)) {
                let luma = cell.iter().sum::<f32>() * scale - zero;
                *colour = (*colour + (luma - colour.dot(LUMA))).clamp(Vec3A::ZERO, Vec3A::ONE);
            }
        }
    }

    /// The region as a network's input, from 0 to 1, lifted if it is dark.
    pub(super) fn image(&self, border: Border) -> Tensor {
        let (side, gain, mut image) = (self.samples, self.gain(), Tensor::image(self.samples));
        let at = |x: f64, y: f64| self.cell_at((DVec2::new(x, y) + 0.5) / side as f64);
        let (first, across, down) = (at(0.0, 0.0), at(1.0, 0.0) - at(0.0, 0.0), at(0.0, 1.0) - at(0.0, 0.0));
        let is_shown = |cell: Vec2| cell.min_element() >= -1.0 && cell.cmple(self.size.as_vec2()).all();
        for (y, row) in image.rows().enumerate() {
            let start = first + down * y as f32;
            self.interpolate_along(start, across, row);
            if border == Border::Black && !(is_shown(start) && is_shown(start + across * side as f32)) {
                let hidden = row.iter_mut().zip(0..).filter(|&(_, x)| !is_shown(start + across * x as f32));
                hidden.for_each(|(colour, _)| *colour = [0.0; 3]);
            }
            // The gain fades towards white, so that highlights keep their detail.
            if gain > 1.0 {
                row.as_flattened_mut().iter_mut().for_each(|value| *value *= gain / (1.0 + (gain - 1.0) * *value));
            }
        }
        image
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

    fn interpolate(&self, cell: Vec2) -> Vec3A {
        let mut colour = [[0.0; 3]];
        self.interpolate_along(cell, Vec2::ZERO, &mut colour);
        colour[0].into()
    }

    /// Bilinear samples `step` cells apart. Places are in fixed point, where finding a sample's cell is one shift.
    #[inline]
    fn interpolate_along(&self, start: Vec2, step: Vec2, colours: &mut [[f32; 3]]) {
        const BITS: u32 = 20;
        const ONE: i64 = 1 << BITS;
        let fixed = |place: Vec2| {
            (place.clamp(Vec2::splat(-1e6), Vec2::splat(1e6)) * ONE as f32).to_array().map(|at| at as i64)
        };
        let ([mut x, mut y], [across, down]) = (fixed(start), fixed(step));
        // Just short of the last cell, so that there is a next one, unless there is only one.
        let [right, bottom] = self.size.to_array().map(|cells| (i64::from(cells - 1) * ONE - 1).max(0));
        let width = self.size.x as usize;
        let (next_cell, next_row) = (usize::from(right > 0), if bottom > 0 { width } else { 0 });
        let share = |place: i64| Vec3A::splat((place & (ONE - 1)) as i32 as f32 / ONE as f32);
        let mix = |a: Vec3A, b: Vec3A, share: Vec3A| a + (b - a) * share;
        for colour in colours {
            let (column, row) = (x.max(0).min(right), y.max(0).min(bottom));
            let cells =
                &self.cells[(row >> BITS) as usize * width + (column >> BITS) as usize..][..=next_row + next_cell];
            let line = |first: usize| mix(cells[first], cells[first + next_cell], share(column));
            *colour = mix(line(0), line(next_row), share(row)).to_array();
            (x, y) = (x + across, y + down);
        }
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
        let mut image = Crop::new(&Picture::grey(SIDE, SIDE, &bytes).unwrap(), region, SAMPLES).image(border);
        image.rows().flatten().map(|[red, ..]| 255.0 * *red).collect()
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
