//! Sums normal equations over the cells. Like the cells' own sums these are in f32, four at a time; the solves are in f64.

use glam::Vec4;
use nalgebra::{Matrix6, SMatrix, SVector};

use crate::track::linearise::twist::Twist;

/// The upper triangle of the matrix for `N` unknowns, up to 11, with the right-hand side as one more column.
pub struct NormalSums<const N: usize>([[Vec4; 3]; N]);

impl<const N: usize> NormalSums<N> {
    pub fn new() -> Self {
        Self([[Vec4::ZERO; 3]; N])
    }

    /// Adds the equation `row · x = target`.
    #[inline]
    pub fn add(&mut self, weight: f64, row: &SVector<f64, N>, target: f64) {
        self.add_product(&(weight * row), row, target);
    }

    /// Adds `left·rightᵀ` to the matrix and `left·target` to the right-hand side. The total must be symmetric.
    #[inline]
    pub fn add_product(&mut self, left: &SVector<f64, N>, right: &SVector<f64, N>, target: f64) {
        let entry = |column: usize| right.get(column).copied().unwrap_or(target) as f32;
        let blocks =
            [0, 4, 8].map(|first| Vec4::new(entry(first), entry(first + 1), entry(first + 2), entry(first + 3)));
        for row in 0..N {
            let factor = Vec4::splat(left[row] as f32);
            for (block, values) in blocks.iter().enumerate() {
                if (row / 4..=N / 4).contains(&block) {
                    self.0[row][block] += factor * *values;
                }
            }
        }
    }

    /// The matrix and the right-hand side.
    pub fn total(&self) -> (SMatrix<f64, N, N>, SVector<f64, N>) {
        let entry = |row: usize, column: usize| f64::from(self.0[row][column / 4][column % 4]);
        (SMatrix::from_fn(|i, j| entry(i.min(j), i.max(j))), SVector::from_fn(|row, _| entry(row, N)))
    }
}

/// A quadratic cost in the motion m: `mᵀ·normal·m − 2·rhsᵀ·m`.
#[derive(Clone, Copy, Default)]
pub struct NormalEquations {
    pub normal: Matrix6<f64>,
    pub rhs: Twist,
}

impl NormalEquations {
    /// Adds the belief that the motion is `mean`.
    pub fn expect(&mut self, mean: &Twist, information: &Matrix6<f64>) {
        self.normal += information;
        self.rhs += information * mean;
    }

    /// Adds the cells' terms.
    pub fn with(&self, sums: &NormalSums<6>) -> Self {
        let (normal, rhs) = sums.total();
        Self { normal: self.normal + normal, rhs: self.rhs + rhs }
    }

    /// Equation 11.
    pub fn solve(&self) -> Twist {
        self.normal.cholesky().map_or(Twist::zeros(), |factors| factors.solve(&self.rhs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_those_of_f64() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut sums, mut normal, mut rhs) = (NormalSums::<9>::new(), SMatrix::zeros(), SVector::zeros());
        for _ in 0..400 {
            let (weight, row, target) = (random.f64(), SVector::from_fn(|_, _| random.f64() - 0.3), random.f64());
            sums.add(weight, &row, target);
            normal += weight * row * row.transpose();
            rhs += weight * target * row;
        }
        let (found_normal, found_pull) = sums.total();
        assert!((found_normal - normal).amax() < 1e-4 && (found_pull - rhs).amax() < 1e-4);
    }
}
