//! The face-sized window in which the mesh is drawn and compared with each frame.

use std::sync::Arc;

use glam::{UVec2, Vec2};

use super::appearance::{Appearance, map_size};
use super::cell::Cell;
use super::crop::{self, LinearPatch};
use super::kernels::{CellSums, Kernels, Lesson, Probe};
use super::motion::PIVOT;
use super::tune::tune;
use crate::face::Mesh;
use crate::gpu::{Dispatch, Gpu, GpuError, Output, Texture, Uniform};
use crate::render::Scene;
use crate::render::raster::Visibility;
use crate::render::view::matrix;
use crate::{Camera, Light, Picture, Pose, Rect};

/// Pixels across the window at its finest level.
pub(super) fn side() -> u32 {
    tune!(SIDE, 80.0) as u32
}
/// Pixels across a cell, at every level.
pub(super) fn cell_side() -> u32 {
    tune!(CELL, 4.0) as u32
}
pub(super) const LEVELS: usize = 2;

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
    /// The pixels in use at the finest level.
    size: UVec2,
    /// How many levels have been drawn.
    levels: usize,
    /// The camera of each level's crop, once uploaded.
    crops: [Option<Camera>; LEVELS],
}

pub(super) struct Window {
    kernels: Arc<Kernels>,
    appearance: Appearance,
    visibility: Visibility,
    levels: [Level; LEVELS],
    probe: Uniform<Probe>,
    lesson: Uniform<Lesson>,
    trust: Texture,
    /// One for each of the appearance's two textures.
    predict: [Dispatch; 2],
    learn: [Dispatch; 2],
    halve: [Dispatch; LEVELS - 1],
    drawn: Option<Drawn>,
    pub need: f32,
}

impl Window {
    pub fn new(kernels: &Arc<Kernels>, mesh: &Mesh) -> Self {
        let gpu = &kernels.gpu;
        let appearance = Appearance::new(kernels, mesh);
        let visibility = kernels.rasteriser.target(gpu, &appearance.mesh, UVec2::splat(side()));
        let (probe, lesson) = (Uniform::new(gpu), Uniform::new(gpu));
        let trust = Texture::scalar(gpu, UVec2::splat(side() / cell_side()));
        let levels: [Level; LEVELS] = std::array::from_fn(|level| {
            let side = side() >> level;
            let [geometry, prediction] = [(); 2].map(|()| Texture::vector(gpu, UVec2::splat(side.next_multiple_of(8))));
            let frame = Texture::scalar(gpu, UVec2::splat(crop::MAX_SIDE));
            let cells = Output::new(gpu, (side / cell_side()).pow(2).next_multiple_of(64) as usize);
            let resources =
                [probe.binding(), geometry.binding(), prediction.binding(), frame.binding(), cells.binding()];
            let measure = kernels.measure.bind(&resources);
            Level { geometry, prediction, frame, cells, measure }
        });
        let halve = std::array::from_fn(|level| {
            let (fine, coarse) = (&levels[level], &levels[level + 1]);
            let textures = [&fine.geometry, &fine.prediction, &coarse.geometry, &coarse.prediction];
            kernels.halve.bind(&textures.map(Texture::binding))
        });
        let predict = [0, 1].map(|current| {
            kernels.predict.bind(&[
                visibility.view.binding(),
                appearance.mesh.corners.binding(),
                visibility.words.as_entire_binding(),
                appearance.albedos[current].binding(),
                levels[0].geometry.binding(),
                levels[0].prediction.binding(),
            ])
        });
        let learn = [0, 1].map(|current| {
            kernels.learn.bind(&[
                lesson.binding(),
                appearance.positions.binding(),
                appearance.normals.binding(),
                levels[0].geometry.binding(),
                levels[0].frame.binding(),
                trust.binding(),
                appearance.albedos[current].binding(),
                appearance.albedos[1 - current].binding(),
            ])
        });
        let kernels = kernels.clone();
        Self {
            kernels,
            appearance,
            visibility,
            levels,
            probe,
            lesson,
            trust,
            predict,
            learn,
            halve,
            drawn: None,
            need: 1.0,
        }
    }

    fn gpu(&self) -> &Gpu {
        &self.kernels.gpu
    }

    pub fn reshape(&mut self, mesh: &Mesh) {
        self.appearance.reshape(&self.kernels.gpu, mesh);
    }

    /// Starts on a frame: the face will be drawn for `scene`, in a window around `bounds`.
    pub fn aim(&mut self, scene: Scene, bounds: Rect) {
        let pixel = (bounds.size.max_element() / f64::from(side())).max(tune!(MINPX, 0.8));
        let step = cell_side() << (LEVELS - 1);
        let size = ((bounds.size / pixel / f64::from(step) - 0.2).ceil().as_uvec2() * step)
            .clamp(UVec2::splat(step), UVec2::splat(side()));
        let extent = size.as_dvec2() * pixel;
        let region = Rect { corner: bounds.centre() - extent / 2.0, size: extent };
        self.drawn = Some(Drawn { scene, region, size, levels: 0, crops: [None; LEVELS] });
    }

    /// Compares the picture with the face at `pose`, in one round trip. Level 0 is the finest.
    pub fn measure(&mut self, picture: &Picture, level: usize, pose: &Pose) -> Result<Vec<Cell>, GpuError> {
        let gpu = &self.kernels.gpu;
        let drawn = self.drawn.as_mut().expect("the window is aimed first");
        let mut encoder = gpu.encoder();
        for missing in drawn.levels..=level {
            if missing == 0 {
                let scene = Scene { camera: drawn.window(0), ..drawn.scene };
                self.visibility.draw(gpu, &mut encoder, &self.appearance.mesh, &scene);
                self.predict[self.appearance.current].record(&mut encoder, drawn.size);
            } else {
                self.halve[missing - 1].record(&mut encoder, drawn.size >> missing as u32);
            }
            drawn.levels += 1;
        }
        let (target, window) = (&self.levels[level], drawn.window(level));
        let crop = *drawn.crops[level].get_or_insert_with(|| {
            let pixel = drawn.region.size.x / f64::from(window.size.x);
            let reach = Rect { corner: drawn.region.corner - 6.0 * pixel, size: drawn.region.size + 12.0 * pixel };
            let patch = LinearPatch::new(picture, &drawn.scene.camera, reach, (pixel + tune!(ROUND, 0.4)) as u32);
            target.frame.write(gpu, patch.camera.size.x, &patch.texels);
            patch.camera
        });
        let cells = window.size / cell_side();
        let rotation = pose.rotation * drawn.scene.pose.rotation.inverse();
        let translation = pose.translation - rotation * drawn.scene.pose.translation;
        let probe = Probe {
            tried_from_drawn: matrix(&Pose { rotation, translation }),
            window: (&window).into(),
            light: (&drawn.scene.light).into(),
            crop: (&crop).into(),
            pivot: pose.camera_from_head(PIVOT).as_vec3().extend(0.0).into(),
            cells,
            padding: [0; 2],
        };
        self.probe.write(gpu, &probe);
        let count = cells.element_product();
        target.measure.record(&mut encoder, UVec2::new(count.div_ceil(8), 8));
        target.cells.finish(gpu, encoder, |sums| {
            let mut found = Vec::with_capacity(count as usize);
            found.extend(
                (0..count)
                    .zip(sums)
                    .filter_map(|(i, sums)| Cell::new(UVec2::new(i % cells.x, i / cells.x), sums, pose)),
            );
            found
        })
    }

    /// Learns from the frame that was last measured at the finest level, without waiting for the device.
    /// `clear` is the chance that each of its cells is not covered.
    pub fn learn(&mut self, pose: &Pose, light: &Light, rates: Vec2, cells: &[Cell], clear: &[f64]) {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let grid = drawn.size / cell_side();
        let mut trust = vec![tune!(EDGE_TRUST, 0.75) as f32; grid.element_product() as usize];
        for (cell, &clear) in cells.iter().zip(clear) {
            trust[(cell.place.y * grid.x + cell.place.x) as usize] = clear as f32;
        }
        self.trust.write(self.gpu(), grid.x, &trust);
        let lesson = Lesson {
            camera_from_head: matrix(pose),
            drawn_from_head: matrix(&drawn.scene.pose),
            window: (&drawn.window(0)).into(),
            crop: (&drawn.crops[0].expect("the finest level is measured first")).into(),
            light: light.into(),
            rates,
            last_pixel: (drawn.size - 1).as_vec2(),
            memory: [tune!(MEMORY, 8.0) as f32, self.need, tune!(KNOWN, 3.0) as f32, 0.0],
            knobs: [tune!(K0, 1.2), tune!(K1, 0.08), tune!(K2, 1.0), tune!(K3, 4.0)].map(|k| k as f32),
        };
        self.lesson.write(self.gpu(), &lesson);
        let mut encoder = self.gpu().encoder();
        self.learn[self.appearance.current].record(&mut encoder, map_size());
        self.gpu().submit(encoder);
        self.appearance.current ^= 1;
    }

    /// The part of the picture that a cell of the finest level covers.
    pub fn cell_bounds(&self, cell: &Cell) -> Rect {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let size = drawn.region.size / (drawn.size / cell_side()).as_dvec2();
        Rect { corner: drawn.region.corner + cell.place.as_dvec2() * size, size }
    }
}

impl Drawn {
    fn window(&self, level: usize) -> Camera {
        self.scene.camera.cropped(self.region, self.size >> level as u32)
    }
}
