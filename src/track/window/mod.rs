//! The face-sized window in which the mesh is drawn and compared with each frame.

use std::sync::Arc;

use glam::UVec2;

use super::appearance::{Appearance, MAP_SIZE};
use super::cell::Cell;
use super::crop::{self, LinearPatch};
use super::kernels::{CellSums, Kernels, Lesson, Probe};
use super::motion::PIVOT;
use super::pace::Rates;
use crate::face::Mesh;
use crate::gpu::{Dispatch, Gpu, GpuError, Output, Readback, Texture, Uniform};
use crate::render::Scene;
use crate::render::raster::Visibility;
use crate::render::view::matrix;
use crate::{Camera, Light, Picture, Pose, Rect};

/// Pixels across the window at the fine level.
const SIDE: u32 = 80;
/// Pixels across a cell, at either level.
pub(super) const CELL_SIDE: u32 = 4;
pub(super) const CELL_PIXELS: f64 = (CELL_SIDE * CELL_SIDE) as f64;
pub(super) const CELLS_ACROSS: u32 = SIDE / CELL_SIDE;
/// The levels. The coarse one has half the resolution.
pub(super) const FINE: usize = 0;
pub(super) const COARSE: usize = 1;
/// The least size of a window's pixel, in the picture's: a small face gets a small window.
const LEAST_PIXEL: f64 = 0.8;
/// Pixels around the window that the face may move into before it is drawn again.
const MARGIN: f64 = 6.0;

/// The window at one resolution.
struct Level {
    geometry: Texture,
    prediction: Texture,
    frame: Texture,
    cells: Output<CellSums>,
    measure: Dispatch,
}

/// What the window was last drawn for.
struct Drawn {
    scene: Scene,
    region: Rect,
    /// The pixels in use at the fine level.
    size: UVec2,
    /// How many levels have been drawn.
    levels: usize,
    /// The camera of each level's crop, once uploaded.
    crops: [Option<Camera>; 2],
}

/// A comparison that has been recorded, and not yet read.
pub(super) struct Pending {
    level: usize,
    pose: Pose,
    cells: UVec2,
    readback: Readback,
}

pub(super) struct Window {
    kernels: Arc<Kernels>,
    appearance: Appearance,
    visibility: Visibility,
    levels: [Level; 2],
    probe: Uniform<Probe>,
    lesson: Uniform<Lesson>,
    trust: Texture,
    /// One for each of the appearance's two textures.
    predict: [Dispatch; 2],
    learn: [Dispatch; 2],
    halve: Dispatch,
    drawn: Option<Drawn>,
}

impl Window {
    pub fn new(kernels: &Arc<Kernels>, mesh: &Mesh) -> Self {
        let gpu = &kernels.gpu;
        let appearance = Appearance::new(kernels, mesh);
        let visibility = kernels.rasteriser.target(gpu, &appearance.mesh, UVec2::splat(SIDE));
        let (probe, lesson) = (Uniform::new(gpu), Uniform::new(gpu));
        let trust = Texture::scalar(gpu, UVec2::splat(CELLS_ACROSS));
        let levels: [Level; 2] = [FINE, COARSE].map(|level| {
            let side = SIDE >> level;
            let [geometry, prediction] = [(); 2].map(|()| Texture::vector(gpu, UVec2::splat(side)));
            let frame = Texture::scalar(gpu, UVec2::splat(crop::MAX_SIDE));
            let cells = Output::new(gpu, (side / CELL_SIDE).pow(2).next_multiple_of(64) as usize);
            let resources =
                [probe.binding(), geometry.binding(), prediction.binding(), frame.binding(), cells.binding()];
            let measure = kernels.measure.bind(&resources);
            Level { geometry, prediction, frame, cells, measure }
        });
        let [fine, coarse] = &levels;
        let halved = [&fine.geometry, &fine.prediction, &coarse.geometry, &coarse.prediction];
        let halve = kernels.halve.bind(&halved.map(Texture::binding));
        let predict = [0, 1].map(|current| {
            kernels.predict.bind(&[
                visibility.view.binding(),
                appearance.mesh.corners.binding(),
                visibility.words.as_entire_binding(),
                appearance.albedos[current].binding(),
                fine.geometry.binding(),
                fine.prediction.binding(),
            ])
        });
        let learn = [0, 1].map(|current| {
            kernels.learn.bind(&[
                lesson.binding(),
                appearance.positions.binding(),
                appearance.normals.binding(),
                fine.geometry.binding(),
                fine.frame.binding(),
                trust.binding(),
                appearance.albedos[current].binding(),
                appearance.albedos[1 - current].binding(),
            ])
        });
        let kernels = kernels.clone();
        Self { kernels, appearance, visibility, levels, probe, lesson, trust, predict, learn, halve, drawn: None }
    }

    pub fn gpu(&self) -> &Gpu {
        &self.kernels.gpu
    }

    pub fn reshape(&mut self, mesh: &Mesh) {
        self.appearance.reshape(&self.kernels.gpu, mesh);
    }

    /// Starts on a frame: the face will be drawn for `scene`, in a window around `bounds`.
    pub fn aim(&mut self, scene: Scene, bounds: Rect) {
        let pixel = (bounds.size.max_element() / f64::from(SIDE)).max(LEAST_PIXEL);
        let step = CELL_SIDE << COARSE;
        let size = ((bounds.size / pixel / f64::from(step) - 0.2).ceil().as_uvec2() * step)
            .clamp(UVec2::splat(step), UVec2::splat(SIDE));
        let extent = size.as_dvec2() * pixel;
        let region = Rect { corner: bounds.centre() - extent / 2.0, size: extent };
        self.drawn = Some(Drawn { scene, region, size, levels: 0, crops: [None; 2] });
    }

    /// Compares the picture with the face at `pose`, in one round trip.
    pub fn measure(&mut self, picture: &Picture, level: usize, pose: &Pose) -> Result<Vec<Cell>, GpuError> {
        let mut encoder = self.gpu().encoder();
        let pending = self.record(&mut encoder, picture, level, pose);
        self.gpu().submit(encoder);
        self.collect(pending)
    }

    /// Records that comparison, so that several faces can share a submission.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        picture: &Picture,
        level: usize,
        pose: &Pose,
    ) -> Pending {
        let gpu = &self.kernels.gpu;
        let drawn = self.drawn.as_mut().expect("the window is aimed first");
        for missing in drawn.levels..=level {
            if missing == FINE {
                let scene = Scene { camera: drawn.window(FINE), ..drawn.scene };
                self.visibility.draw(gpu, encoder, &self.appearance.mesh, &scene);
                self.predict[self.appearance.current].record(encoder, drawn.size);
            } else {
                self.halve.record(encoder, drawn.size / 2);
            }
            drawn.levels += 1;
        }
        let (target, window) = (&self.levels[level], drawn.window(level));
        let crop = *drawn.crops[level].get_or_insert_with(|| {
            let pixel = drawn.region.size.x / f64::from(window.size.x);
            let reach =
                Rect { corner: drawn.region.corner - MARGIN * pixel, size: drawn.region.size + 2.0 * MARGIN * pixel };
            let patch = LinearPatch::new(picture, &drawn.scene.camera, reach, (pixel + 0.4) as u32);
            target.frame.write(gpu, patch.camera.size.x, &patch.texels);
            patch.camera
        });
        let cells = window.size / CELL_SIDE;
        let rotation = pose.rotation * drawn.scene.pose.rotation.inverse();
        let translation = pose.translation - rotation * drawn.scene.pose.translation;
        let probe = Probe {
            tried_from_drawn: matrix(&Pose { rotation, translation }),
            window: (&window).into(),
            light: (&drawn.scene.light).into(),
            crop: (&crop).into(),
            pivot: pose.camera_from_head(PIVOT).as_vec3(),
            cells,
            padding: 0,
            end_padding: [0; 2],
        };
        self.probe.write(gpu, &probe);
        let count = cells.element_product();
        target.measure.record_row(encoder, count);
        Pending { level, pose: *pose, cells, readback: target.cells.request(encoder, count as usize) }
    }

    /// Waits for a comparison that has been submitted.
    pub fn collect(&self, Pending { level, pose, cells, readback }: Pending) -> Result<Vec<Cell>, GpuError> {
        let count = cells.element_product();
        self.levels[level].cells.collect(self.gpu(), readback, |sums| {
            let mut found = Vec::with_capacity(count as usize);
            found.extend(
                (0..count)
                    .zip(sums)
                    .filter_map(|(i, sums)| Cell::new(UVec2::new(i % cells.x, i / cells.x), sums, &pose)),
            );
            found
        })
    }

    /// Learns from the frame that was last measured at the fine level, without waiting for the device.
    /// `clear` is the chance that each of its cells is not covered.
    pub fn learn(&mut self, pose: &Pose, light: &Light, rates: Rates, cells: &[Cell], clear: &[f64]) {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let grid = drawn.size / CELL_SIDE;
        // Slivers at the outline are in no cell, and are learned at half the rate.
        let mut trust = vec![0.75_f32; grid.element_product() as usize];
        for (cell, &clear) in cells.iter().zip(clear) {
            trust[(cell.place.y * grid.x + cell.place.x) as usize] = clear as f32;
        }
        self.trust.write(self.gpu(), grid.x, &trust);
        let lesson = Lesson {
            camera_from_head: matrix(pose),
            drawn_from_head: matrix(&drawn.scene.pose),
            window: (&drawn.window(FINE)).into(),
            crop: (&drawn.crops[FINE].expect("the fine level is measured first")).into(),
            light: light.into(),
            rates,
            last_pixel: (drawn.size - 1).as_vec2(),
            padding: 0,
            end_padding: [0; 2],
        };
        self.lesson.write(self.gpu(), &lesson);
        let mut encoder = self.gpu().encoder();
        self.learn[self.appearance.current].record(&mut encoder, MAP_SIZE);
        self.gpu().submit(encoder);
        self.appearance.current ^= 1;
    }

    /// The lasting albedo, read back from the device.
    pub fn albedo(&self) -> Result<image::Rgb32FImage, GpuError> {
        let output = Output::<f32>::new(self.gpu(), MAP_SIZE.element_product() as usize);
        let mut encoder = self.gpu().encoder();
        let map = &self.appearance.albedos[self.appearance.current];
        self.kernels.read_map().bind(&[map.binding(), output.binding()]).record(&mut encoder, MAP_SIZE);
        output.finish(self.gpu(), encoder, |texels| {
            image::Rgb32FImage::from_fn(MAP_SIZE.x, MAP_SIZE.y, |x, y| {
                [texels[(y * MAP_SIZE.x + x) as usize]; 3].into()
            })
        })
    }

    /// The part of the picture that a cell of the fine level covers.
    pub fn cell_bounds(&self, cell: &Cell) -> Rect {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let size = drawn.region.size / (drawn.size / CELL_SIDE).as_dvec2();
        Rect { corner: drawn.region.corner + cell.place.as_dvec2() * size, size }
    }
}

impl Drawn {
    fn window(&self, level: usize) -> Camera {
        self.scene.camera.cropped(self.region, self.size >> level as u32)
    }
}

#[cfg(test)]
mod tests;
