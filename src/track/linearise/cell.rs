//! One cell of the window, as the solvers see it.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, UVec2};
use nalgebra::{Matrix2, Matrix6x2, SVector, Vector2};

use crate::track::Parameters;
use crate::track::linearise::cylindrical_grid::{GRID, GridPoint, Nodes, SkinPrior};
use crate::track::linearise::normal_equations::{NormalSums, Row};
use crate::track::linearise::twist::Twist;
use crate::{Light, Pose};

/// Pixels across the window at the fine level.
pub const SIDE: u32 = 80;
/// Pixels across a cell, at either level.
pub const CELL_SIDE: u32 = 4;
pub const CELL_PIXELS: f64 = (CELL_SIDE * CELL_SIDE) as f64;
pub const CELLS_ACROSS: u32 = SIDE / CELL_SIDE;
/// The levels. The coarse one has half the resolution.
pub const FINE: usize = 0;
pub const COARSE: usize = 1;

pub type Vector9 = SVector<f64, 9>;

/// Cells with less weight than this many pixels say too little.
const LEAST_WEIGHT: f64 = 3.0;

/// The two albedos, in the order of [`Cell::details`].
pub const LASTING: usize = 0;
pub const RECENT: usize = 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct DetailSums {
    pub squares: [f32; 4],
    pub next: [f32; 4],
    pub across: [f32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct CellSums {
    pub point: [f32; 4],
    pub means: [f32; 12],
    pub motion: [f32; 20],
    pub details: [DetailSums; 2],
}

pub struct Cell {
    /// Its column and row in the window.
    pub place: UVec2,
    /// How many pixels' worth of the face it holds.
    pub weight: f64,
    /// Its middle in head axes.
    pub point: DVec3,
    pub site: GridPoint,
    /// Its nodes in the cylindrical [`GRID`].
    pub nodes: Nodes,
    /// Means of the basis images, of A and B under the light tried, and of the frame.
    pub basis: Vector9,
    pub motion: Twist,
    pub intensity: f64,
    /// The share of its pixels at the sensor's limit.
    pub clipped: f64,
    /// A and B for a slope of 1 along x, and along y.
    pub per_slope: Matrix6x2<f64>,
    pub skin: SkinPrior,
    pub details: [Option<DetailMatch>; 2],
}

impl Cell {
    pub fn new(place: UVec2, sums: &CellSums, pose: &Pose) -> Option<Self> {
        let [x, y, z, weight] = sums.point.map(f64::from);
        (weight >= LEAST_WEIGHT && (x + y + z).is_finite()).then(|| {
            let point = pose.head_from_camera(DVec3::new(x, y, z));
            let site = GridPoint::of(point);
            let nodes = site.nodes(GRID);
            let [basis @ .., intensity, clipped, _] = sums.means.map(f64::from);
            let motion = sums.motion.map(f64::from);
            Self {
                place,
                weight,
                point,
                site,
                nodes,
                skin: SkinPrior::at(&nodes),
                basis: basis.into(),
                intensity,
                clipped,
                per_slope: Matrix6x2::from_column_slice(&motion[..12]),
                motion: Twist::from_column_slice(&motion[12..18]),
                details: sums.details.each_ref().map(DetailMatch::new),
            }
        })
    }

    /// Where in the window, relative to itself, a pixel finds its new value after `motion`.
    pub fn flow(&self, motion: &Twist) -> Vector2<f64> {
        self.per_slope.tr_mul(motion)
    }

    /// The rows that give that flow from a motion.
    #[inline]
    pub fn flow_rows(&self) -> [Row; 2] {
        let (x, y) = self.per_slope.as_slice().split_at(6);
        [Row::new(x), Row::new(y)]
    }

    /// The mean intensity that the lasting albedo would have under a light.
    pub fn lit_by(&self, light: &Light) -> f64 {
        self.basis.dot(&Vector9::from(light.0))
    }

    /// The mean of the lasting albedo.
    pub fn albedo(&self) -> f64 {
        self.basis[0] / Light::basis(DVec3::Z)[0]
    }

    /// The mean normal, in camera axes: a little shorter than 1 where the surface bends.
    pub fn normal(&self) -> DVec3 {
        DVec3::new(self.basis[3], self.basis[1], self.basis[2]) / (self.albedo() * Light::basis(DVec3::Z)[2])
    }
}

/// How the detail inside a cell matches one albedo. All are means over its pixels, in logarithms of intensity.
pub struct DetailMatch {
    pub weight: f64,
    /// gᵀg, gᵀr and rᵀr, with g the prediction's slope and r the residual, once the prediction has the frame's
    /// brightness and contrast. So exposure, black level and blur do not read as motion.
    pub normal: Matrix2<f64>,
    pub rhs: Vector2<f64>,
    pub error: f64,
    /// The variances of the prediction and of the frame, and their covariance.
    pub predicted: f64,
    pub observed: f64,
    pub shared: f64,
}

impl DetailMatch {
    fn new(detail: &DetailSums) -> Option<Self> {
        let weight = f64::from(detail.across[2]);
        if weight < 0.1 * LEAST_WEIGHT {
            return None;
        }
        // x and y are the slopes, p the prediction and r the residual.
        let [[xx, yy, pp, rr], [xy, yp, pr, xr], [xp, yr, ..]] =
            [detail.squares, detail.next, detail.across].map(|sums| sums.map(|sum| f64::from(sum) * weight.recip()));
        let (pp, with_prediction) = (pp.max(0.0), Vector2::new(xp, yp));
        // The constants keep flat cells from fitting their noise.
        let fitted = 1.0 / (pp + 1e-4);
        let gain = (1.0 + pr / (pp + 3e-4)).clamp(0.6, 2.0);
        Some(Self {
            weight,
            normal: gain
                * gain
                * (Matrix2::new(xx, xy, xy, yy) - fitted * with_prediction * with_prediction.transpose()),
            rhs: gain * (Vector2::new(xr, yr) - fitted * pr * with_prediction),
            error: rr - fitted * pr * pr,
            predicted: pp,
            observed: (pp + 2.0 * pr + rr).max(0.0),
            shared: pp + pr,
        })
    }

    /// The mean squared residual that would remain after a [`Cell::flow`].
    pub fn error_after(&self, flow: &Vector2<f64>) -> f64 {
        (self.error + flow.dot(&(self.normal * flow - 2.0 * self.rhs))).max(0.0)
    }

    /// The correlation of frame and prediction. Variances below `flat` count as no detail, which matches itself.
    pub fn correlation(&self, flat: f64) -> f64 {
        (self.shared + flat) / ((self.predicted + flat) * (self.observed + flat)).sqrt()
    }

    /// The correlation as a weight, from 0 to 1.
    pub fn likeness(&self) -> f64 {
        self.correlation(0.001).clamp(0.0, 1.0)
    }
}

/// How well the frame shows the detail of one albedo: the mean correlation of the cells that have some.
pub fn zncc(cells: &[Cell], clear: &[f64], layer: usize) -> f64 {
    let (mut sum, mut total) = (0.0, 1e-9);
    for (cell, clear) in cells.iter().zip(clear) {
        if let Some(detail) = &cell.details[layer] {
            let weight = clear * detail.weight * detail.predicted / (detail.predicted + 0.003);
            sum += weight * detail.shared / ((detail.predicted + 1e-5) * (detail.observed + 1e-4)).sqrt();
            total += weight;
        }
    }
    sum / total
}

/// Adds the cost `fᵀ·normal·f − 2·rhsᵀ·f` in a cell's flow f, which the two rows give from the unknowns.
#[inline]
pub fn add_flow<const N: usize>(
    sums: &mut NormalSums<N>,
    [x, y]: &[Row; 2],
    normal: &Matrix2<f64>,
    rhs: &Vector2<f64>,
) {
    let weighted = |axis| Row::combination(normal[(0, axis)] as f32, x, normal[(1, axis)] as f32, y);
    sums.add_products([(x, weighted(0), rhs.x), (y, weighted(1), rhs.y)]);
}

/// The weight of a cell's detail: the inverse of the error left in it after `flow`.
#[inline]
pub fn detail_weight(detail: &DetailMatch, layer: usize, flow: &Vector2<f64>, p: &Parameters) -> f64 {
    let noise = [p.lasting_noise, p.recent_noise][layer];
    let variance =
        detail.error_after(flow) + noise.powi(2) + p.least_flow_error.powi(2) * detail.normal.trace().max(0.0);
    detail.weight / (CELL_PIXELS * variance)
}
