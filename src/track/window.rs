//! The face-sized window in which the mesh is drawn and compared with each frame.

use std::sync::Arc;

use glam::{DVec3, UVec2, Vec2};

use super::appearance::{Appearance, map_size};
use super::cell::Cell;
use super::crop::{self, LinearPatch};
use super::kernels::{CellSums, Kernels, Lesson, Probe};
use super::tune::tune;
use crate::face::Mesh;
use crate::gpu::{Dispatch, Gpu, GpuError, Output, Texture, Uniform};
use crate::render::Scene;
use crate::render::raster::Visibility;
use crate::render::view::matrix;
use crate::{Camera, Light, Picture, Pose, Rect};

/// Pixels across the window at its finest level.
pub(super) fn side() -> u32 {
    tune!(SIDE, 96.0) as u32
}
/// Pixels across a cell, at every level.
pub(super) fn cell_side() -> u32 {
    tune!(CELL, 4.0) as u32
}
pub(super) const LEVELS: usize = 3;

/// The window at one resolution.
struct Level {
    side: u32,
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
    /// Whether the drawing itself is still to be recorded.
    pending: bool,
    /// How many levels have been made from it.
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
}

impl Window {
    pub fn new(kernels: &Arc<Kernels>, mesh: &Mesh) -> Self {
        let gpu = &kernels.gpu;
        let appearance = Appearance::new(kernels, mesh);
        let visibility = kernels.rasteriser.target(gpu, &appearance.mesh, UVec2::splat(side()));
        let (probe, lesson) = (Uniform::new(gpu), Uniform::new(gpu));
        let trust = Texture::vector(gpu, UVec2::splat(side() / cell_side()));
        let levels: [Level; LEVELS] = std::array::from_fn(|level| {
            let side = side() >> level;
            let [geometry, prediction] = [(); 2].map(|()| Texture::vector(gpu, UVec2::splat(side)));
            let frame = Texture::scalar(gpu, UVec2::splat(crop::MAX_SIDE));
            let cells = Output::new(gpu, (side / cell_side()).pow(2) as usize);
            let resources =
                [probe.binding(), geometry.binding(), prediction.binding(), frame.binding(), cells.binding()];
            let measure = kernels.measure.bind(&resources);
            Level { side, geometry, prediction, frame, cells, measure }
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
        Self { kernels, appearance, visibility, levels, probe, lesson, trust, predict, learn, halve, drawn: None }
    }

    fn gpu(&self) -> &Gpu {
        &self.kernels.gpu
    }

    pub fn reshape(&mut self, mesh: &Mesh) {
        self.appearance.reshape(&self.kernels.gpu, mesh);
    }

    /// Starts on a frame: the face will be drawn for `scene`, in a window around `bounds`.
    pub fn aim(&mut self, scene: Scene, bounds: Rect) {
        let region = Rect::square(bounds.centre(), bounds.size.max_element());
        self.drawn = Some(Drawn { scene, region, pending: true, levels: 1, crops: [None; LEVELS] });
    }

    /// Compares the picture with the face at `pose` under `light`, in one round trip. Level 0 is the finest.
    pub fn measure(
        &mut self,
        picture: &Picture,
        level: usize,
        pose: &Pose,
        pivot: DVec3,
    ) -> Result<Vec<Cell>, GpuError> {
        let gpu = &self.kernels.gpu;
        let drawn = self.drawn.as_mut().expect("the window is aimed first");
        let target = &self.levels[level];
        let mut encoder = gpu.encoder();
        if std::mem::take(&mut drawn.pending) {
            let scene = Scene { camera: drawn.window(side()), ..drawn.scene };
            self.visibility.draw(gpu, &mut encoder, &self.appearance.mesh, &scene);
            self.predict[self.appearance.current].record(&mut encoder, UVec2::splat(side()));
        }
        while drawn.levels <= level {
            self.halve[drawn.levels - 1].record(&mut encoder, UVec2::splat(self.levels[drawn.levels].side));
            drawn.levels += 1;
        }
        let crop_camera = *drawn.crops[level].get_or_insert_with(|| {
            let side = drawn.region.size.x;
            let factor = (side / f64::from(target.side) + tune!(ROUND, 0.4)) as u32;
            let reach = Rect::square(drawn.region.centre(), side * (1.2 + 0.2 * level as f64));
            let patch = LinearPatch::new(picture, &drawn.scene.camera, reach, factor);
            target.frame.write(gpu, patch.camera.size.x, &patch.texels);
            patch.camera
        });
        let cells_across = target.side / cell_side();
        let rotation = pose.rotation * drawn.scene.pose.rotation.inverse();
        let tried_from_drawn =
            Pose { rotation, translation: pose.translation - rotation * drawn.scene.pose.translation };
        let probe = Probe {
            tried_from_drawn: matrix(&tried_from_drawn),
            window: (&drawn.window(target.side)).into(),
            crop: (&crop_camera).into(),
            light: (&drawn.scene.light).into(),
            pivot: pose.camera_from_head(pivot).as_vec3(),
            cells_across,
        };
        self.probe.write(gpu, &probe);
        target.measure.record(&mut encoder, UVec2::splat(cells_across));
        target.cells.finish(gpu, encoder, |sums| {
            sums.iter().enumerate().filter_map(|(index, sums)| Cell::new(index, sums, pose)).collect()
        })
    }

    /// Learns from the frame that was last measured at the finest level, without waiting for the device.
    /// `trust` holds each cell's index and how far the lasting and the recent albedo may learn from it.
    pub fn learn(&mut self, pose: &Pose, light: &Light, rates: Vec2, trust: impl Iterator<Item = (usize, Vec2)>) {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let across = side() / cell_side();
        let mut texels = vec![[tune!(EDGE_TRUST, 0.5) as f32; 4]; (across * across) as usize];
        for (index, trust) in trust {
            texels[index] = [trust.x, trust.y, 0.0, 0.0];
        }
        self.trust.write(self.gpu(), across, &texels);
        let lesson = Lesson {
            camera_from_head: matrix(pose),
            drawn_from_head: matrix(&drawn.scene.pose),
            window: (&drawn.window(side())).into(),
            crop: (&drawn.crops[0].expect("the finest level is measured first")).into(),
            light: light.into(),
            rates,
            memory: tune!(MEMORY, 4.0) as f32,
            padding: 0.0,
            knobs: [tune!(K0, 1.5), tune!(K1, 0.0), tune!(K2, 1.0), tune!(K3, 0.0)].map(|k| k as f32),
        };
        self.lesson.write(self.gpu(), &lesson);
        let mut encoder = self.gpu().encoder();
        self.learn[self.appearance.current].record(&mut encoder, map_size());
        self.gpu().submit(encoder);
        self.appearance.current ^= 1;
        static N: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        if tune!(DUMP, 0.0) > 0.0
            && N.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % tune!(DUMP, 0.0) as usize == 1
        {
            use super::tune::dump;
            dump(self.gpu(), &self.appearance.albedos[self.appearance.current], map_size().x, "map");
            dump(self.gpu(), &self.levels[0].geometry, side(), "geo");
            dump(self.gpu(), &self.levels[0].prediction, side(), "pre");
            dump(self.gpu(), &self.levels[0].frame, 160, "frm");
            dump(self.gpu(), &self.trust, across, "tru");
        }
    }

    /// The part of the picture that a cell of the finest level covers.
    pub fn cell_bounds(&self, index: usize) -> Rect {
        let region = self.drawn.as_ref().expect("the window is aimed first").region;
        let across = side() / cell_side();
        let size = region.size / f64::from(across);
        Rect {
            corner: region.corner + UVec2::new(index as u32 % across, index as u32 / across).as_dvec2() * size,
            size,
        }
    }
}

impl Drawn {
    fn window(&self, side: u32) -> Camera {
        self.scene.camera.cropped(self.region, UVec2::splat(side))
    }
}
