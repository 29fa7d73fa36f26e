//! Sums normal equations over the cells. Like the cells' own sums these are in f32, four at a time; the solves are in f64.

use glam::Vec4;
use nalgebra::{Matrix6, SMatrix, SVector};

use crate::track::linearise::twist::Twist;

/// Up to 16 numbers, padded with zeros.
#[derive(Clone, Copy, Default)]
pub struct Row([Vec4; 4]);

impl Row {
    #[inline]
    pub fn new(values: &[f64]) -> Self {
        let mut row = Self::default();
        row.values_mut().iter_mut().zip(values).for_each(|(entry, &value)| *entry = value as f32);
        row
    }

    #[inline]
    pub fn values_mut(&mut self) -> &mut [f32; 16] {
        bytemuck::cast_mut(&mut self.0)
    }

    /// `a·x + b·y`.
    #[inline]
    pub fn combination(a: f32, x: &Self, b: f32, y: &Self) -> Self {
        Self([0, 1, 2, 3].map(|block| a * x.0[block] + b * y.0[block]))
    }

    /// The dot product of rows of `N` numbers.
    #[inline]
    pub fn dot<const N: usize>(&self, other: &Self) -> f64 {
        (0..N.div_ceil(4)).fold(Vec4::ZERO, |sum, block| sum + self.0[block] * other.0[block]).element_sum().into()
    }
}

/// The upper triangle of the matrix for `N` unknowns, up to 15, with the right-hand side as one more column.
pub struct NormalSums<const N: usize>([[Vec4; 4]; N]);

impl<const N: usize> NormalSums<N> {
    pub fn new() -> Self {
        Self([[Vec4::ZERO; 4]; N])
    }

    /// Adds the equation `row · x = target`.
    #[inline]
    pub fn add(&mut self, weight: f64, row: &Row, target: f64) {
        self.add_products([(row, Row(row.0.map(|block| weight as f32 * block)), weight * target)]);
    }

    /// For each term, adds `left·rightᵀ` to the matrix and `left·target` to the right-hand side. The total must be
    /// symmetric.
    #[inline]
    pub fn add_products<const K: usize>(&mut self, mut terms: [(&Row, Row, f64); K]) {
        for (_, right, target) in &mut terms {
            right.0[N / 4] += *target as f32 * Vec4::AXES[N % 4];
        }
        // Each call has fixed bounds, so that its loops are unrolled.
        self.add_rows::<0, K>(&terms);
        self.add_rows::<1, K>(&terms);
        self.add_rows::<2, K>(&terms);
        self.add_rows::<3, K>(&terms);
    }

    #[inline(always)]
    fn add_rows<const BLOCK: usize, const K: usize>(&mut self, terms: &[(&Row, Row, f64); K]) {
        for row in 4 * BLOCK..N.min(4 * BLOCK + 4) {
            for block in BLOCK..N / 4 + 1 {
                let mut sum = self.0[row][block];
                for (left, right, _) in terms {
                    sum += left.0[BLOCK][row % 4] * right.0[block];
                }
                self.0[row][block] = sum;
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
            let (weight, row, target) =
                (random.f64(), SVector::<f64, 9>::from_fn(|_, _| random.f64() - 0.3), random.f64());
            sums.add(weight, &Row::new(row.as_slice()), target);
            normal += weight * row * row.transpose();
            rhs += weight * target * row;
        }
        let (found_normal, found_rhs) = sums.total();
        assert!((found_normal - normal).amax() < 1e-4 && (found_rhs - rhs).amax() < 1e-4);
    }
}
