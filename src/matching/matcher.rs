//! Correlates a probe's detail with a person's, patch by patch, each patch at its own best shift.
//!
//! The grid is cut into cells, and a patch is 2×2 of them, so each cell's products serve four patches.

use std::array;
use std::sync::LazyLock;

use bytemuck::cast_slice;
use glam::{IVec2, Vec2};
use wide::{i16x8, i32x4};

use super::detail::Detail;
use super::frontal::{Frontal, SIZE};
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
/// A half of the face with a smaller share of the energy is hidden, and is taken to match as the whole does.
const LEAST_HALF: f32 = 0.2;
/// A stored slope is a whole number of these.
const STEP: f32 = 1.0 / 32.0;
/// Two strangers' correlation is about this constant, plus this factor times both their correlations with the generic face.
const EXPECTED: [f32; 2] = [0.12, 2.2];
/// That estimate is capped here, or at the product of the two if higher. Only rendered faces reach it.
const CEILING: f32 = 0.5;

static GENERIC: LazyLock<Template> =
    LazyLock::new(|| Template::with_typicality(&Detail::of(&[(&Frontal::generic(), 1.0)]), 1.0));

/// How a probe, or its mirror image if that fits better, compares with a person.
#[derive(Clone, Copy, Debug)]
pub struct Likeness {
    /// The mean correlation of the patches, less what two strangers would reach.
    pub excess: f32,
    /// The gap between the probe's correlation and its mirror image's.
    pub asymmetry: f32,
    /// The mean correlations around the eyes, and from the nose down.
    pub halves: [f32; 2],
}

/// A detail in 20 kB, ready to be matched.
#[derive(Clone)]
pub struct Template {
    slopes: Vec<i8>,
    /// One over the length of each patch.
    scales: Vec<f32>,
    /// The correlation with the generic face. It is high for a blurred face, and low for a dark one.
    typicality: f32,
}

impl Template {
    pub fn new(detail: &Detail) -> Self {
        Self::with_typicality(detail, Shifted::of_detail(detail, 0.0).correlation(&GENERIC).0)
    }

    fn with_typicality(Detail(grids): &Detail, typicality: f32) -> Self {
        Self::from_slopes(grids.iter().flat_map(|grid| &grid.values).copied().map(in_steps).collect(), typicality)
    }

    fn from_slopes(slopes: Vec<i8>, typicality: f32) -> Self {
        let energy = |cell: usize| {
            let rows =
                slopes.chunks(slopes.len() / 2).flat_map(|grid| grid[start(cell, WIDTH)..].chunks(WIDTH).take(CELL));
            let sums = rows.map(|row| row[..CELL].iter().map(|&slope| i32::from(slope).pow(2)).sum::<i32>());
            sums.sum::<i32>() as f32 * STEP * STEP
        };
        let energies: [f32; CELLS] = array::from_fn(energy);
        let scales = patches().map(|patch| scale(patch.map(|cell| energies[cell]))).collect();
        Self { slopes, scales, typicality }
    }

    pub fn detail(&self) -> Detail {
        let (x, y) = self.slopes.split_at(self.slopes.len() / 2);
        Detail(
            [x, y].map(|grid| Grid { size: SIZE, values: grid.iter().map(|&slope| f32::from(slope) * STEP).collect() }),
        )
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [self.typicality.to_le_bytes().as_slice(), cast_slice(&self.slopes)].concat()
    }

    /// Also gives the bytes that follow it.
    pub fn from_bytes(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (typicality, rest) = bytes.split_first_chunk()?;
        let (slopes, rest) = rest.split_at_checked(2 * SIZE.element_product() as usize)?;
        Some((Self::from_slopes(cast_slice(slopes).into(), f32::from_le_bytes(*typicality)), rest))
    }
}

/// A probe's detail and its mirror image.
pub struct Matcher([Shifted; 2]);

impl Matcher {
    pub fn new(probe: &Template) -> Self {
        Self([Shifted::new(probe), Shifted::of_detail(&probe.detail().mirrored(), probe.typicality)])
    }

    pub fn likeness(&self, person: &Template) -> Likeness {
        let [direct, mirrored] = self.0.each_ref().map(|probe| probe.correlation(person));
        let (best, halves) = if direct.0 >= mirrored.0 { direct } else { mirrored };
        Likeness { excess: best - self.0[0].expected(person), asymmetry: (direct.0 - mirrored.0).abs(), halves }
    }
}

/// A detail at every shift.
pub struct Shifted {
    /// Each pixel's two slopes in steps, with a border of zeros.
    padded: Vec<[i16; 2]>,
    /// For each patch, one over its length at each shift.
    scales: Vec<[f32; SHIFTS]>,
    /// Each patch's share of the energy. It is low for skin that was unseen, clipped or moving.
    weights: Vec<f32>,
    typicality: f32,
}

impl Shifted {
    pub fn new(probe: &Template) -> Self {
        Self::of_detail(&probe.detail(), probe.typicality)
    }

    fn of_detail(Detail(grids): &Detail, typicality: f32) -> Self {
        let padded = grids.each_ref().map(|grid| grid.padded(REACH as u32));
        let energies = window_sums(&window_sums(&squares(&padded), PADDED_WIDTH), 1);
        let of_patch = |patch: [usize; 4], index: usize| {
            patch.map(|cell| energies[start(cell, PADDED_WIDTH) + index / SPAN * PADDED_WIDTH + index % SPAN])
        };
        let scales = patches().map(|patch| array::from_fn(|index| scale(of_patch(patch, index)))).collect();
        let sums = || patches().map(|patch| of_patch(patch, UNSHIFTED).iter().sum::<f32>());
        let total = sums().sum::<f32>() + LEAST_ENERGY;
        let [x, y] = padded.each_ref().map(|grid| grid.values.iter().map(|&slope| in_steps(slope).into()));
        let padded = x.zip(y).map(<[i16; 2]>::from).collect();
        Self { padded, scales, weights: sums().map(|sum| sum / total).collect(), typicality }
    }

    /// The dot product of one of a person's cells with this detail at each shift. Nearly all the time goes here.
    fn products(&self, person: &[[i16; 2]], cell: usize) -> [[f32; SPAN]; SPAN] {
        let four = |pixels: &[[i16; 2]]| bytemuck::pod_read_unaligned::<i16x8>(cast_slice(&pixels[..4]));
        array::from_fn(|down| {
            let mut sums = [i32x4::ZERO; SPAN];
            for y in 0..CELL {
                let own = &self.padded[start(cell, PADDED_WIDTH) + (y + down) * PADDED_WIDTH..][..CELL + SPAN - 1];
                let other = &person[start(cell, WIDTH) + y * WIDTH..][..CELL];
                for (across, sum) in sums.iter_mut().enumerate() {
                    let dot = |x: usize| four(&own[x + across..]).dot(four(&other[x..]));
                    *sum += dot(0) + dot(4) + dot(8);
                }
            }
            sums.map(|sum| sum.reduce_add() as f32 * STEP * STEP)
        })
    }

    /// The mean correlation with a person, less what two strangers would reach.
    pub fn excess(&self, person: &Template) -> f32 {
        self.correlation(person).0 - self.expected(person)
    }

    fn expected(&self, person: &Template) -> f32 {
        let shared = self.typicality * person.typicality;
        (EXPECTED[0] + EXPECTED[1] * shared).min(CEILING.max(shared))
    }

    /// The mean correlation of the patches with a person's, from 0 to 1, and the same for the upper and the lower half.
    fn correlation(&self, person: &Template) -> (f32, [f32; 2]) {
        let ((x, y), scales) = (person.slopes.split_at(person.slopes.len() / 2), &person.scales);
        let detail = &Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| [x.into(), y.into()]));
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
        let terms: Vec<_> = correlations
            .iter()
            .zip(&self.weights)
            .map(|(patch, weight)| Vec2::new(best(patch), 1.0) * weight)
            .collect();
        let (upper, lower) = terms.split_at(terms.len() / 2);
        let halves = [upper, lower].map(|half| half.iter().sum::<Vec2>());
        let whole = halves[0].x + halves[1].x;
        (whole, halves.map(|half| if half.y > LEAST_HALF { half.x / half.y } else { whole }))
    }
}

fn in_steps(slope: f32) -> i8 {
    (slope / STEP + 0.5_f32.copysign(slope)) as i8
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
        let mut noise = || Detail([(); 2].map(|()| Grid::from_fn(SIZE, |_| 2.0 * random.f32() - 1.0)));
        let (wanted, other) = (noise(), noise());
        // The upper and lower parts move by different amounts.
        let source = |at: UVec2| (at + if at.y < 48 { UVec2::new(3, 1) } else { UVec2::new(1, 2) }).min(SIZE - 1);
        let probe = Detail(wanted.0.each_ref().map(|grid| Grid::from_fn(SIZE, |at| grid.at(source(at)))));
        let likeness = |probe: &Detail, person| Matcher::new(&Template::new(probe)).likeness(&Template::new(person));
        for found in [likeness(&probe, &wanted), likeness(&probe.mirrored(), &wanted)] {
            assert!(found.excess > 0.6 && found.asymmetry > 0.7 && found.halves[0] > 0.8, "{found:?}");
        }
        let missed = likeness(&probe, &other);
        assert!(missed.excess < 0.0 && missed.asymmetry < 0.02, "{missed:?}");
    }
}
