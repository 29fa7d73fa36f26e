//! The logarithm of a face's albedo over the generic face's, at low resolution. It takes up hair, a beard, spectacles
//! and whatever else turns with the head and would be mistaken for shading.

use glam::{DVec2, UVec2};
use nalgebra::{DMatrix, SVector};

use crate::track::Parameters;
use crate::track::linearise::cylindrical_grid::{GridPoint, Nodes};

/// Nodes about 30 mm apart.
const GRID: UVec2 = UVec2::new(9, 8);
pub const NODES: usize = (GRID.x * GRID.y) as usize;
/// The share of the cylindrical chart's width that the grid spans. No skin lies beyond it.
const WIDTH: f64 = 0.9;
/// The distance from the nose to the side of the face, as a share of the chart's width.
const SIDE: f64 = 0.3;

pub type LogAlbedo = SVector<f64, NODES>;

pub fn nodes(GridPoint(at): GridPoint) -> Nodes {
    GridPoint(DVec2::new((0.5 + (at.x - 0.5) / WIDTH).clamp(0.0, 1.0), at.y)).nodes(GRID)
}

/// The information matrix of the belief that the albedo is near the generic one, smooth and symmetric.
pub fn prior(p: &Parameters) -> DMatrix<f64> {
    let columns = GRID.x as usize;
    // Hair hangs at the sides, so less is known there.
    let certainty = |column: usize| {
        let from_nose = WIDTH * (column as f64 / (columns - 1) as f64 - 0.5);
        1.0 / (1.0 + p.side_albedo_variance * (from_nose / SIDE).powi(4))
    };
    let mut information = DMatrix::zeros(NODES, NODES);
    for node in 0..NODES {
        let (row, column) = (node / columns, node % columns);
        information[(node, node)] += certainty(column) / p.albedo_spread.powi(2);
        let mut expect_equal = |other: usize, weight: f64| {
            for (at, sign) in [((node, node), 1.0), ((other, other), 1.0), ((node, other), -1.0), ((other, node), -1.0)]
            {
                information[at] += sign * weight;
            }
        };
        if column > 0 {
            expect_equal(node - 1, certainty(column).min(certainty(column - 1)) / p.albedo_spread_across.powi(2));
        }
        if row > 0 {
            expect_equal(node - columns, certainty(column) / p.albedo_spread_down.powi(2));
        }
        if column < columns / 2 {
            expect_equal((row + 1) * columns - 1 - column, p.albedo_asymmetry.powi(-2));
        }
    }
    information
}
