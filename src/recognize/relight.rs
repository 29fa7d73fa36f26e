//! Section 3 of Wang and Wang, and the baselines of their section 4.
//!
//! They work on the square roots of the grey levels. A product of albedo and shading stays a product, and the lit
//! side of a face no longer drowns out the rest.

use std::sync::OnceLock;

use image::GrayImage;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::matching::frontal::{Frontal, SIZE};
use crate::matching::grid::Grid;

/// The singular vectors kept. With more, the bootstrap person's own features start to pass for light.
const RANK: usize = 20;
/// Those of the quotient image: three lights span the pictures of a matt face that has no shadows.
const THREE_LIGHTS: usize = 3;
/// A divisor is held above this share of its mean, since the fit is near or below zero in shadow.
const DIVISOR_FLOOR: f32 = 0.1;
/// Added to the normal equations, whose diagonal is at most 1, for pictures that show little of the face.
const RIDGE: f32 = 1e-4;

/// A person's picture, and its quotients, which are worked out when first needed.
pub(super) struct GalleryPicture {
    picture: Frontal,
    by_all: OnceLock<Grid>,
    by_three: OnceLock<Grid>,
}

impl GalleryPicture {
    pub fn new(picture: Frontal) -> Self {
        Self { picture, by_all: OnceLock::new(), by_three: OnceLock::new() }
    }

    /// The quotients hold for one bootstrap set only.
    pub fn forget_quotients(&mut self) {
        (self.by_all, self.by_three) = Default::default();
    }
}

/// The span of a bootstrap set.
pub(super) struct Relighter {
    /// U* of the set's SVD: a column for each vector, the strongest first.
    basis: DMatrix<f32>,
    /// 1 on the pixels that most of the set shows, else 0.
    mask: Grid,
}

impl Relighter {
    pub fn new(set: &[Frontal]) -> Self {
        let shown = |at| set.iter().filter(|picture| picture.weight.at(at) > 0.0).count();
        let mask = Grid::from_fn(SIZE, |at| f32::from(2 * shown(at) > set.len()));
        let columns: Vec<_> = set.iter().map(|picture| masked(&roots(picture), &mask).cast::<f64>()).collect();
        let b = DMatrix::from_columns(&columns);
        // B = U·S·Vᵀ, so BᵀB = V·S²·Vᵀ, which is small, and U = B·V·S⁻¹.
        let small = (b.transpose() * &b).svd(true, false);
        let kept = small.rank(1e-9 * small.singular_values.max()).min(RANK);
        let mut basis = b * small.u.expect("asked for").columns(0, kept);
        basis.column_iter_mut().for_each(|mut column| _ = column.normalize_mut());
        Self { basis: basis.cast(), mask }
    }

    /// Equation 6: B·x, the bootstrap face in the picture's light. The illumination factor x fits the pixels seen.
    fn imitation(&self, picture: &Frontal, rank: usize) -> Grid {
        let basis = self.basis.columns(0, rank.min(self.basis.ncols()));
        let (mut seen, weights) = (basis.into_owned(), masked(&picture.weight, &self.mask));
        seen.column_iter_mut().for_each(|mut column| column.component_mul_assign(&weights));
        let normal = seen.tr_mul(&basis) + DMatrix::identity(basis.ncols(), basis.ncols()) * RIDGE;
        let factor = normal.lu().solve(&seen.tr_mul(&masked(&roots(picture), &self.mask)));
        let fit = basis * factor.unwrap_or_else(|| DVector::zeros(basis.ncols()));
        Grid { size: SIZE, values: fit.iter().map(|value| value.max(0.0)).collect() }
    }

    /// Equation 7.
    fn quotient(&self, picture: &Frontal, rank: usize) -> Grid {
        let imitation = self.imitation(picture, rank);
        let mean = imitation.values.iter().sum::<f32>() / self.mask.values.iter().sum::<f32>().max(1.0);
        roots(picture).zip(&imitation, |value, divisor| value / divisor.max(DIVISOR_FLOOR * mean + 1e-6))
    }

    /// Equation 8: each of `people` in the light of `probe`.
    fn relit(&self, probe: &Frontal, people: &[&GalleryPicture]) -> impl IndexedParallelIterator<Item = Grid> {
        let light = self.imitation(probe, RANK);
        people.par_iter().map(move |person| {
            person
                .by_all
                .get_or_init(|| self.quotient(&person.picture, RANK))
                .zip(&light, |quotient, light| quotient * light)
        })
    }

    pub fn relit_pictures(&self, probe: &Frontal, people: &[&GalleryPicture]) -> Vec<GrayImage> {
        self.relit(probe, people).map(|relit| relit.map(|root| root * root).picture()).collect()
    }

    pub fn relit_distances(&self, probe: &Frontal, people: &[&GalleryPicture]) -> Vec<f64> {
        let (own, pairs) = (roots(probe), self.relit(probe, people).zip(people));
        pairs.map(|(relit, person)| uncorrelation(&own, &relit, &self.shared(probe, &person.picture))).collect()
    }

    pub fn quotient_distances(&self, probe: &Frontal, people: &[&GalleryPicture]) -> Vec<f64> {
        let own = self.quotient(probe, THREE_LIGHTS);
        let distance = |GalleryPicture { picture, by_three, .. }: &&GalleryPicture| {
            uncorrelation(
                &own,
                by_three.get_or_init(|| self.quotient(picture, THREE_LIGHTS)),
                &self.shared(probe, picture),
            )
        };
        people.par_iter().map(distance).collect()
    }

    fn shared(&self, a: &Frontal, b: &Frontal) -> Grid {
        a.weight.zip(&b.weight, f32::min).zip(&self.mask, f32::min)
    }
}

pub(super) fn plain_distances(probe: &Frontal, people: &[&GalleryPicture]) -> Vec<f64> {
    let own = roots(probe);
    let distance = |GalleryPicture { picture, .. }: &&GalleryPicture| {
        uncorrelation(&own, &roots(picture), &probe.weight.zip(&picture.weight, f32::min))
    };
    people.par_iter().map(distance).collect()
}

fn roots(picture: &Frontal) -> Grid {
    picture.grey.map(f32::sqrt)
}

fn masked(picture: &Grid, mask: &Grid) -> DVector<f32> {
    picture.zip(mask, |value, mask| value * mask).values.into()
}

/// One less the weighted correlation coefficient: from 0 to 2.
fn uncorrelation(a: &Grid, b: &Grid, weights: &Grid) -> f64 {
    let mut sums = [0.0; 6];
    for ((&a, &b), &weight) in a.values.iter().zip(&b.values).zip(&weights.values) {
        let [a, b, weight] = [a, b, weight].map(f64::from);
        sums.iter_mut().zip([1.0, a, b, a * a, b * b, a * b]).for_each(|(sum, term)| *sum += weight * term);
    }
    let [n, a, b, aa, bb, ab] = sums;
    1.0 - (n * ab - a * b) / ((n * aa - a * a) * (n * bb - b * b)).max(1.0).sqrt()
}
