//! Correlates a probe's detail with everyone's, patch by patch, each patch at its own best shift.
//!
//! The grid is cut into cells, and a patch is 2×2 of them. For one cell, all shifts against all people are one
//! product of matrices.

use std::array;

use glam::{IVec2, UVec2};
use nalgebra::{DMatrix, DMatrixView};

use super::detail::Detail;
use super::frontal::SIZE;
use super::grid::Grid;

/// A cell's side, in pixels of the grid: 16 mm.
const CELL: u32 = 12;
const COLUMNS: usize = (SIZE.x / CELL) as usize;
const CELLS: usize = COLUMNS * (SIZE.y / CELL) as usize;
const VALUES: usize = (2 * CELL * CELL) as usize;
/// The largest shift, in pixels.
const REACH: i32 = 4;
const SHIFTS: usize = ((2 * REACH + 1) * (2 * REACH + 1)) as usize;
/// The correlation that a patch pays for each square pixel by which it strays from the shift of the whole face.
const STIFFNESS: f32 = 0.002;
/// Added to a patch's energy, which is about 500, so that one with a few pixels cannot match by chance.
const LEAST_ENERGY: f32 = 5.0;
/// People in one product. It bounds the memory of the results.
const BLOCK: usize = 128;

/// Mean correlations of one person's patches with a probe's, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Likeness {
    pub direct: f32,
    /// With the probe's mirror image.
    pub mirrored: f32,
}

/// The detail of many people.
pub(super) struct Matcher {
    /// For each cell, its values for one person after another.
    cells: Vec<Vec<f32>>,
    /// For each person, one over the length of each patch.
    scales: Vec<Vec<f32>>,
}

impl Matcher {
    pub fn new() -> Self {
        Self { cells: vec![Vec::new(); CELLS], scales: Vec::new() }
    }

    pub fn add(&mut self, detail: &Detail) {
        let mut energies = Vec::new();
        for (cell, values) in self.cells.iter_mut().enumerate() {
            let own = cut(detail, cell, IVec2::ZERO);
            energies.push(energy(&own));
            values.extend(own);
        }
        let scale = |patch: [usize; 4]| (patch.map(|cell| energies[cell]).iter().sum::<f32>() + LEAST_ENERGY).sqrt();
        self.scales.push(patches().map(|patch| scale(patch).recip()).collect());
    }

    /// Everyone's likeness to the probe, in the order in which they were added.
    pub fn compare(&self, probe: &Detail) -> Vec<Likeness> {
        let [direct, mirrored] = [probe, &probe.mirrored()].map(|probe| self.likeness(probe));
        direct.into_iter().zip(mirrored).map(|(direct, mirrored)| Likeness { direct, mirrored }).collect()
    }

    /// The detail of one person, as it was added.
    pub fn detail(&self, person: usize) -> Detail {
        let value = |half: u32, at: UVec2| {
            let (cell, within) = (at / CELL, at % CELL);
            let index = (half * CELL + within.y) * CELL + within.x;
            self.cells[cell.y as usize * COLUMNS + cell.x as usize][person * VALUES + index as usize]
        };
        Detail([0, 1].map(|half| Grid::from_fn(SIZE, |at| value(half, at))))
    }

    /// [`Likeness::direct`] alone.
    pub fn likeness(&self, probe: &Detail) -> Vec<f32> {
        let shifted = Shifted::new(probe);
        let mut scores = Vec::with_capacity(self.scales.len());
        for (block, scales) in self.scales.chunks(BLOCK).enumerate() {
            let product = |(probe, people): (&DMatrix<f32>, &Vec<f32>)| {
                probe * DMatrixView::from_slice(&people[block * BLOCK * VALUES..], VALUES, scales.len())
            };
            let products: Vec<_> = shifted.cells.iter().zip(&self.cells).map(product).collect();
            for (person, scales) in scales.iter().enumerate() {
                scores.push(shifted.score(|cell| &products[cell].as_slice()[person * SHIFTS..][..SHIFTS], scales));
            }
        }
        scores
    }
}

/// A probe at every shift.
struct Shifted {
    /// For each cell, a row of values for each shift.
    cells: Vec<DMatrix<f32>>,
    /// For each patch, one over its length at each shift.
    scales: Vec<[f32; SHIFTS]>,
    /// Each patch's share of the probe's energy. It is low for skin that was unseen, clipped or moving.
    weights: Vec<f32>,
}

impl Shifted {
    fn new(probe: &Detail) -> Self {
        let (mut cells, mut energies) = (Vec::new(), Vec::new());
        for cell in 0..CELLS {
            let rows: Vec<_> = (0..SHIFTS).map(|index| cut(probe, cell, shift(index))).collect();
            energies.push(array::from_fn::<_, SHIFTS, _>(|index| energy(&rows[index])));
            cells.push(DMatrixView::from_slice(rows.as_flattened(), VALUES, SHIFTS).transpose());
        }
        let sum = |patch: [usize; 4], index: usize| patch.iter().map(|&cell| energies[cell][index]).sum::<f32>();
        let scales = patches().map(|patch| array::from_fn(|index| (sum(patch, index) + LEAST_ENERGY).sqrt().recip()));
        let total = patches().map(|patch| sum(patch, SHIFTS / 2)).sum::<f32>() + LEAST_ENERGY;
        let weights = patches().map(|patch| sum(patch, SHIFTS / 2) / total).collect();
        Self { scales: scales.collect(), weights, cells }
    }

    /// One person's score, from each cell's products at every shift and the scales of that person's patches.
    fn score<'a>(&self, products: impl Fn(usize) -> &'a [f32], scales: &[f32]) -> f32 {
        let correlate = |((patch, own), other): (([usize; 4], &[f32; SHIFTS]), &f32)| -> [f32; SHIFTS] {
            let [a, b, c, d] = patch.map(&products);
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
    IVec2::new(index as i32 % (2 * REACH + 1), index as i32 / (2 * REACH + 1)) - REACH
}

/// The values of a cell that is moved by `shift`. Beyond the grid they are zero.
fn cut(detail: &Detail, cell: usize, shift: IVec2) -> [f32; VALUES] {
    let corner = (UVec2::new((cell % COLUMNS) as u32, (cell / COLUMNS) as u32) * CELL).as_ivec2() + shift;
    let (low, high) = (corner.max(IVec2::ZERO), (corner + CELL as i32).min(SIZE.as_ivec2()));
    let (mut values, length) = ([0.0; VALUES], (high.x - low.x) as usize);
    for (half, grid) in values.chunks_mut(VALUES / 2).zip(&detail.0) {
        for y in low.y..high.y {
            let (to, from) = ((y - corner.y) * CELL as i32 + low.x - corner.x, y * SIZE.x as i32 + low.x);
            half[to as usize..][..length].copy_from_slice(&grid.values[from as usize..][..length]);
        }
    }
    values
}

fn energy(values: &[f32; VALUES]) -> f32 {
    nalgebra::DVectorView::from_slice(values, VALUES).norm_squared()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_bent_face_and_its_mirror_image_in_a_later_block() {
        let (mut matcher, wanted) = (Matcher::new(), BLOCK + 2);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..BLOCK + 5 {
            matcher.add(&Detail([(); 2].map(|()| Grid::from_fn(SIZE, |_| 2.0 * random.f32() - 1.0))));
        }
        // The upper and lower parts move by different amounts.
        let source = |at: UVec2| (at + if at.y < 48 { UVec2::new(3, 1) } else { UVec2::new(1, 2) }).min(SIZE - 1);
        let probe = Detail(matcher.detail(wanted).0.map(|grid| Grid::from_fn(SIZE, |at| grid.at(source(at)))));
        for (person, likeness) in matcher.compare(&probe).iter().enumerate() {
            assert!(if person == wanted { likeness.direct > 0.8 } else { likeness.direct < 0.1 }, "{likeness:?}");
            assert!(likeness.mirrored < 0.1);
        }
        assert!(matcher.compare(&probe.mirrored())[wanted].mirrored > 0.8);
    }
}
