//! Correlates a probe's detail with a person's, patch by patch, each patch at its own best shift.
//!
//! The grid is cut into cells, and a patch is 2×2 of them, so each cell's products serve four patches.

use std::array;

use glam::{IVec2, Vec4};

use super::detail::Detail;
use super::frontal::SIZE;
use super::grid::Grid;

/// A cell's side, in pixels of the grid: 16 mm.
const CELL: usize = 12;
const WIDTH: usize = SIZE.x as usize;
const COLUMNS: usize = WIDTH / CELL;
const CELLS: usize = COLUMNS * (SIZE.y as usize / CELL);
/// The largest shift, in pixels.
const REACH: usize = 4;
/// The shifts along one axis.
const SPAN: usize = 2 * REACH + 1;
const SHIFTS: usize = SPAN * SPAN;
const UNSHIFTED: usize = SHIFTS / 2;
/// The width of a grid with a border as wide as the largest shift.
const PADDED_WIDTH: usize = WIDTH + 2 * REACH;
/// The correlation that a patch pays for each square pixel by which it strays from the shift of the whole face.
const STIFFNESS: f32 = 0.002;
/// Added to a patch's energy, which is about 500, so that one with a few pixels cannot match by chance.
const LEAST_ENERGY: f32 = 5.0;

/// Mean correlations of one person's patches with a probe's, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Likeness {
    pub direct: f32,
    /// With the probe's mirror image.
    pub mirrored: f32,
}

/// A person's detail, ready to be matched.
pub(super) struct Template {
    pub detail: Detail,
    /// One over the length of each patch.
    scales: Vec<f32>,
}

impl Template {
    pub fn new(detail: Detail) -> Self {
        let squares = squares(&detail.0);
        let energy = |cell: usize| {
            let rows = squares[start(cell, WIDTH)..].chunks(WIDTH).take(CELL);
            rows.map(|row| row[..CELL].iter().sum::<f32>()).sum()
        };
        let energies: [f32; CELLS] = array::from_fn(energy);
        Self { detail, scales: patches().map(|patch| scale(patch.map(|cell| energies[cell]))).collect() }
    }
}

/// A probe's detail and its mirror image.
pub(super) struct Matcher {
    pub direct: Shifted,
    mirrored: Shifted,
}

impl Matcher {
    pub fn new(probe: &Detail) -> Self {
        Self { direct: Shifted::new(probe), mirrored: Shifted::new(&probe.mirrored()) }
    }

    pub fn likeness(&self, person: &Template) -> Likeness {
        Likeness { direct: self.direct.score(person), mirrored: self.mirrored.score(person) }
    }
}

/// A detail at every shift.
pub(super) struct Shifted {
    /// With a border of zeros.
    padded: [Grid; 2],
    /// For each patch, one over its length at each shift.
    scales: Vec<[f32; SHIFTS]>,
    /// Each patch's share of the energy. It is low for skin that was unseen, clipped or moving.
    weights: Vec<f32>,
}

impl Shifted {
    pub fn new(Detail(grids): &Detail) -> Self {
        let padded = grids.each_ref().map(|grid| grid.padded(REACH as u32));
        let energies = window_sums(&window_sums(&squares(&padded), PADDED_WIDTH), 1);
        let of_patch = |patch: [usize; 4], index: usize| {
            patch.map(|cell| energies[start(cell, PADDED_WIDTH) + index / SPAN * PADDED_WIDTH + index % SPAN])
        };
        let scales = patches().map(|patch| array::from_fn(|index| scale(of_patch(patch, index)))).collect();
        let sums = || patches().map(|patch| of_patch(patch, UNSHIFTED).iter().sum::<f32>());
        let total = sums().sum::<f32>() + LEAST_ENERGY;
        Self { padded, scales, weights: sums().map(|sum| sum / total).collect() }
    }

    /// The dot product of one of a person's cells with this detail at each shift. Nearly all the time goes here.
    fn products(&self, Detail(person): &Detail, cell: usize) -> [[f32; SPAN]; SPAN] {
        array::from_fn(|down| {
            let mut sums = [Vec4::ZERO; SPAN];
            for (own, other) in self.padded.iter().zip(person) {
                for y in 0..CELL {
                    let own = &own.values[start(cell, PADDED_WIDTH) + (y + down) * PADDED_WIDTH..][..CELL + SPAN - 1];
                    let other = &other.values[start(cell, WIDTH) + y * WIDTH..][..CELL];
                    for (across, sum) in sums.iter_mut().enumerate() {
                        let four = |x: usize| Vec4::from_slice(&own[x + across..]) * Vec4::from_slice(&other[x..]);
                        *sum += four(0) + four(4) + four(8);
                    }
                }
            }
            sums.map(Vec4::element_sum)
        })
    }

    /// The mean correlation of the patches with a person's, from 0 to 1.
    pub fn score(&self, Template { detail, scales }: &Template) -> f32 {
        let products: Vec<_> = (0..CELLS).map(|cell| self.products(detail, cell)).collect();
        let correlate = |((patch, own), other): (([usize; 4], &[f32; SHIFTS]), &f32)| -> [f32; SHIFTS] {
            let [a, b, c, d] = patch.map(|cell| products[cell].as_flattened());
            array::from_fn(|index| (a[index] + b[index] + c[index] + d[index]) * own[index] * other)
        };
        let correlations: Vec<_> = patches().zip(&self.scales).zip(scales).map(correlate).collect();
        let mut whole = [0.0; SHIFTS];
        for (patch, weight) in correlations.iter().zip(&self.weights) {
            whole.iter_mut().zip(patch).for_each(|(sum, correlation)| *sum += weight * correlation);
        }
        let common = shift((0..SHIFTS).max_by(|&a, &b| whole[a].total_cmp(&whole[b])).unwrap_or_default());
        let costs: [f32; SHIFTS] = array::from_fn(|index| STIFFNESS * shift(index).distance_squared(common) as f32);
        let best = |patch: &[f32; SHIFTS]| patch.iter().zip(&costs).map(|(gain, cost)| gain - cost).fold(0.0, f32::max);
        correlations.iter().zip(&self.weights).map(|(patch, weight)| weight * best(patch)).sum()
    }
}

/// The cells of each patch.
fn patches() -> impl Iterator<Item = [usize; 4]> {
    let corners = (0..CELLS - COLUMNS).filter(|cell| cell % COLUMNS + 1 < COLUMNS);
    corners.map(|cell| [cell, cell + 1, cell + COLUMNS, cell + COLUMNS + 1])
}

fn shift(index: usize) -> IVec2 {
    IVec2::new((index % SPAN) as i32, (index / SPAN) as i32) - REACH as i32
}

/// Where a cell starts in rows of `width` values.
fn start(cell: usize, width: usize) -> usize {
    (cell / COLUMNS * width + cell % COLUMNS) * CELL
}

fn squares([x, y]: &[Grid; 2]) -> Vec<f32> {
    x.zip(y, |x, y| x * x + y * y).values
}

/// The sum of [`CELL`] values, each `step` after the last, from each place.
fn window_sums(values: &[f32], step: usize) -> Vec<f32> {
    let mut sums = vec![0.0; values.len() - (CELL - 1) * step];
    (0..CELL).for_each(|k| sums.iter_mut().zip(&values[k * step..]).for_each(|(sum, value)| *sum += value));
    sums
}

/// One over the length of a patch, from the energies of its cells.
fn scale(energies: [f32; 4]) -> f32 {
    (energies.iter().sum::<f32>() + LEAST_ENERGY).sqrt().recip()
}

#[cfg(test)]
mod tests {
    use glam::UVec2;

    use super::*;

    #[test]
    fn finds_a_bent_face_and_its_mirror_image() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || Template::new(Detail([(); 2].map(|()| Grid::from_fn(SIZE, |_| 2.0 * random.f32() - 1.0))));
        let (wanted, other) = (noise(), noise());
        // The upper and lower parts move by different amounts.
        let source = |at: UVec2| (at + if at.y < 48 { UVec2::new(3, 1) } else { UVec2::new(1, 2) }).min(SIZE - 1);
        let probe = Detail(wanted.detail.0.each_ref().map(|grid| Grid::from_fn(SIZE, |at| grid.at(source(at)))));
        let [found, missed] = [&wanted, &other].map(|person| Matcher::new(&probe).likeness(person));
        assert!(found.direct > 0.8 && found.mirrored < 0.1, "{found:?}");
        assert!(missed.direct < 0.1 && missed.mirrored < 0.1, "{missed:?}");
        assert!(Matcher::new(&probe.mirrored()).likeness(&wanted).mirrored > 0.8);
    }
}
