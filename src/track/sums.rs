//! The sums for the normal equations on their own, so that they can be timed and checked.

use std::sync::Arc;

use glam::{DMat2, DVec2, DVec3};

use crate::Picture;
use crate::face::Mesh;
use crate::gpu::{Gpu, GpuError};
use crate::render::Scene;
use crate::track::gpu::batcher::Batcher;
use crate::track::gpu::kernels::Rates;
use crate::track::gpu::window::TrackingWindow;
use crate::track::linearise::cell::{CELL_SIDE, Cell, FINE, LASTING};
use crate::track::linearise::twist::{PIVOT, Twist};

/// A window that has learned a surface from one picture, and compares others with it.
pub(crate) struct Sums {
    window: TrackingWindow,
    scene: Scene,
}

/// The cells of one comparison.
#[derive(Default)]
pub(crate) struct Cells(pub Vec<Cell>);

/// A [`Cell`] in plain numbers. Lengths in the picture are in the window's pixels.
#[derive(Clone, Copy)]
pub(crate) struct CellMeans {
    /// Its corner in the window.
    pub corner: DVec2,
    /// Its middle in head axes.
    pub point: DVec3,
    pub albedo: f64,
    pub basis: [f64; 9],
    pub intensity: f64,
    /// Where a pixel finds its new value, for each millimetre along an axis, then each radian about one.
    pub flows: [DVec2; 6],
    /// The normal equations of the flow that the picture shows.
    pub normal: DMat2,
    pub rhs: DVec2,
}

impl Sums {
    /// The point that [`CellMeans::flows`] turns about, in head axes.
    pub const PIVOT: DVec3 = PIVOT;

    /// Learns `mesh` from a picture of it in `scene`.
    pub fn new(gpu: &Gpu, mesh: &Mesh, scene: Scene, picture: &Picture) -> Result<Self, GpuError> {
        let mut sums = Self { window: TrackingWindow::new(&Arc::new(Batcher::new(gpu)), mesh), scene };
        let Cells(cells) = sums.measure(picture)?;
        sums.window.learn(&scene.pose, &scene.light, Rates::FIRST_FRAME, &cells, &vec![1.0; cells.len()]);
        Ok(sums)
    }

    /// Draws the window and compares a picture with it, in one round trip.
    pub fn measure(&mut self, picture: &Picture) -> Result<Cells, GpuError> {
        self.measure_at(picture, FINE)
    }

    pub fn measure_at(&mut self, picture: &Picture, level: usize) -> Result<Cells, GpuError> {
        self.window.aim(self.scene);
        self.window.measure(picture, level, &self.scene.pose).map(Cells)
    }
}

impl Cells {
    pub fn means(&self) -> Vec<CellMeans> {
        let plain = |cell: &Cell| {
            let detail = cell.details[LASTING].as_ref();
            CellMeans {
                corner: (cell.place * CELL_SIDE).as_dvec2(),
                point: cell.point,
                albedo: cell.albedo(),
                basis: cell.basis.into(),
                intensity: cell.intensity,
                flows: std::array::from_fn(|axis| DVec2::from_slice(cell.flow(&Twist::ith(axis, 1.0)).as_slice())),
                normal: detail.map_or(DMat2::ZERO, |detail| DMat2::from_cols_slice(detail.normal.as_slice())),
                rhs: detail.map_or(DVec2::ZERO, |detail| DVec2::from_slice(detail.rhs.as_slice())),
            }
        };
        self.0.iter().map(plain).collect()
    }
}
