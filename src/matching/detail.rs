//! What the default method compares: the fine contrast of a face, which light changes least.

use glam::Vec3A;
use rayon::prelude::*;

use super::frontal::{Frontal, SIZE};
use super::grid::Grid;

/// Grey levels added before the logarithm, so that the noise of black pixels stays bounded.
const BLACK: f32 = 4.0;
/// The blurs, in pixels of the grid, between which slopes are kept. Finer ones are noise, and coarser ones shading.
const BAND: [f32; 2] = [0.7, 1.4];
/// The blur over which contrast is evened out, in pixels. A shadow's edge then counts no more than a pore.
const NEIGHBOURHOOD: f32 = 1.0;
/// Skin with under this share of the face's median energy is flat or clipped, and is not amplified in full.
const FLAT: f32 = 0.1;
/// In a mean of frames, the features that all faces share outlast the marks of one. So its contrast is evened out
/// again, over this blur and down to this energy.
const MEAN_NEIGHBOURHOOD: f32 = 2.0;
const FAINT: f32 = 0.05;
/// A frame counts by this power of its agreement with the mean of all.
const CONFORMITY: i32 = 3;

/// The slopes of the log picture along x and y, at unit contrast. They are weaker where the face was poorly seen.
#[derive(Clone, Debug)]
pub struct Detail(pub [Grid; 2]);

impl Detail {
    /// The mean over frames, each with its quality. What moves or changes with the light between them cancels out.
    pub fn of(frontals: &[(&Frontal, f64)]) -> Self {
        let mut frames: Vec<_> = frontals
            .par_iter()
            .map(|&(frontal, quality)| FrameSlopes {
                slopes: slopes(frontal),
                weight: &frontal.weight,
                quality: quality as f32,
            })
            .collect();
        if frames.len() > 1 {
            // A frame that is dark, blurred or badly registered disagrees with the rest.
            let first = Self::mean(&frames);
            frames.iter_mut().for_each(|frame| frame.quality *= frame.agreement(&first).powi(CONFORMITY));
        }
        let Self(mean) = Self::mean(&frames);
        Self(evened(mean, MEAN_NEIGHBOURHOOD, |_| FAINT))
    }

    fn mean(frames: &[FrameSlopes]) -> Self {
        let zero = Grid::from_fn(SIZE, |_| 0.0);
        let (mut sums, mut total, mut best) = ([zero.clone(), zero.clone()], zero.clone(), zero);
        for frame in frames {
            let weight = frame.weight.map(|weight| weight * frame.quality);
            for (sum, slope) in sums.iter_mut().zip(&frame.slopes) {
                *sum = sum.zip(&slope.zip(&weight, |slope, weight| slope * weight), |a, b| a + b);
            }
            (total, best) = (total.zip(&weight, |a, b| a + b), best.zip(frame.weight, f32::max));
        }
        let gain = best.zip(&total, |best, total| best.sqrt() / total.max(1e-20));
        Self(sums.map(|sum| sum.zip(&gain, |sum, gain| sum * gain)))
    }

    /// The face as a mirror shows it.
    pub fn mirrored(&self) -> Self {
        let flipped = |grid: &Grid, sign: f32| Grid::from_fn(SIZE, |at| sign * grid.at(at.with_x(SIZE.x - 1 - at.x)));
        Self([flipped(&self.0[0], -1.0), flipped(&self.0[1], 1.0)])
    }

    /// A relief on mid grey.
    pub fn picture(&self) -> image::GrayImage {
        self.0[0].zip(&self.0[1], |x, y| 128.0 + 40.0 * x + 90.0 * y).picture()
    }
}

struct FrameSlopes<'a> {
    slopes: [Grid; 2],
    weight: &'a Grid,
    quality: f32,
}

impl FrameSlopes<'_> {
    /// The correlation with `mean` over what this frame shows. It is held above zero.
    fn agreement(&self, Detail(mean): &Detail) -> f32 {
        let mut sums = Vec3A::ZERO;
        for (own, mean) in self.slopes.iter().zip(mean) {
            for ((&own, &mean), &weight) in own.values.iter().zip(&mean.values).zip(&self.weight.values) {
                sums += weight * Vec3A::new(own * mean, own * own, mean * mean);
            }
        }
        (sums.x / (sums.y * sums.z + 1e-6).sqrt()).max(0.01)
    }
}

fn slopes(Frontal { grey, weight }: &Frontal) -> [Grid; 2] {
    // Unseen pixels are left out of the blur, or their border would be an edge.
    let seen = weight.map(|weight| f32::from(weight > 0.0));
    let log = grey.zip(&seen, |grey, seen| seen * (grey + BLACK).ln());
    let [fine, coarse] = BAND.map(|sigma| log.blurred(sigma).zip(&seen.blurred(sigma), |sum, n| sum / n.max(1e-6)));
    let band = fine.zip(&coarse, |fine, coarse| fine - coarse);
    let slopes = band.slopes().map(|slope| slope.zip(&seen, |slope, seen| slope * seen));
    evened(slopes, NEIGHBOURHOOD, |energy| {
        let mut energies: Vec<_> =
            energy.values.iter().zip(&seen.values).filter(|(_, s)| **s > 0.0).map(|(e, _)| *e).collect();
        let middle = energies.len() / 2;
        let median = if middle == 0 { 0.0 } else { *energies.select_nth_unstable_by(middle, f32::total_cmp).1 };
        FLAT * median + 1e-7
    })
}

/// Slopes over the root of their energy within `sigma` pixels. Energy below its `floor` is not amplified in full.
fn evened(slopes: [Grid; 2], sigma: f32, floor: impl FnOnce(&Grid) -> f32) -> [Grid; 2] {
    let energy = slopes[0].zip(&slopes[1], |x, y| x * x + y * y).blurred(sigma);
    let floor = floor(&energy);
    slopes.map(|slope| slope.zip(&energy, |slope, energy| slope / (energy + floor).sqrt()))
}
