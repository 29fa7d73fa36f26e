//! The face-sized window in which the mesh is drawn and compared with each frame.

use std::sync::Arc;

use glam::{DVec3, UVec2, Vec3};

use crate::face::Mesh;
use crate::gpu::GpuError;
use crate::render::Scene;
use crate::render::view::matrix;
use crate::track::gpu::albedo_maps::AlbedoMaps;
use crate::track::gpu::atlas::{AccumulateJob, Jobs, UpdateJob};
use crate::track::gpu::batcher::{Batcher, Request};
use crate::track::gpu::kernels::{AccumulateParams, Rates, UpdateParams};
use crate::track::linearise::cell::{CELL_SIDE, COARSE, Cell, CellSums, FINE, SIDE};
use crate::track::linearise::deformation::BroadWeights;
use crate::track::linearise::patch::{LinearPatch, PatchParams};
use crate::track::linearise::twist::PIVOT;
use crate::{Camera, Light, Picture, Pose, Rect};

/// The least size of a window's pixel, in the picture's: a small face gets a small window.
const LEAST_PIXEL: f64 = 0.8;
/// Pixels around the window that the face may move into before it is drawn again.
const MARGIN: f64 = 6.0;

/// A frame's share of the recent albedo below which the next frame is compared without it.
const SLIGHT_UPDATE: f32 = 0.32;

/// What a G-buffer is drawn for.
struct Target {
    gbuffer: u32,
    scene: Scene,
    region: Rect,
    /// The pixels in use at the fine level.
    size: UVec2,
    /// How many levels have been drawn.
    levels: usize,
    /// The camera of each level's patch, once uploaded.
    crops: [Option<Camera>; 2],
}

pub struct TrackingWindow {
    pub batcher: Arc<Batcher>,
    maps: AlbedoMaps,
    positions: Vec<Vec3>,
    /// The expression that frames are measured and learned with.
    pub expression: BroadWeights,
    drawn: Option<Target>,
    /// The next frame's, on the other G-buffer.
    ahead: Option<Target>,
    /// The update of the albedos from the last frame. It goes to the device with the next accumulation.
    learning: Option<UpdateJob>,
}

impl TrackingWindow {
    pub fn new(batcher: &Arc<Batcher>, mesh: &Mesh) -> Self {
        let (maps, positions) = (AlbedoMaps::new(batcher, mesh), mesh.positions.clone());
        Self {
            batcher: batcher.clone(),
            maps,
            positions,
            expression: BroadWeights::zeros(),
            drawn: None,
            ahead: None,
            learning: None,
        }
    }

    pub fn reshape(&mut self, mesh: &Mesh) {
        if let Some(learning) = self.take_learning() {
            let (atlas, now) = (self.maps.slot.atlas.clone(), Jobs { learning: Some(learning), ..Jobs::default() });
            // A device that has failed says so again at the next accumulation.
            _ = self.batcher.run(vec![Request { atlas, now, after: Jobs::default() }]);
        }
        self.maps.reshape(&self.batcher.gpu, mesh);
        (self.positions, self.ahead) = (mesh.positions.clone(), None);
    }

    /// Starts on a frame: the face will be drawn for `scene`.
    pub fn aim(&mut self, scene: Scene) {
        (self.drawn, self.ahead) = (Some(self.on_other_gbuffer(scene)), None);
    }

    /// Has the face drawn for the next frame too, while the CPU solves for this one.
    pub fn aim_ahead(&mut self, scene: Scene) {
        self.ahead = Some(self.on_other_gbuffer(scene));
    }

    /// Starts on a frame with what was drawn ahead, and gives its pose, if that `suits` the frame.
    pub fn use_ahead(&mut self, suits: impl FnOnce(&Scene) -> bool) -> Option<Pose> {
        let ahead =
            self.ahead.take().filter(|ahead| ahead.levels > 0 && self.may_learn_later() && suits(&ahead.scene))?;
        Some(self.drawn.insert(ahead).scene.pose)
    }

    /// Whether this frame can do without the update from the last, which then runs while the CPU solves.
    fn may_learn_later(&self) -> bool {
        self.learning.as_ref().is_none_or(|learning| learning.params.rates.recent < SLIGHT_UPDATE)
    }

    fn on_other_gbuffer(&self, scene: Scene) -> Target {
        let bounds = Rect::around(scene.camera.project_all(&scene.pose, &self.positions));
        let gbuffer = self.drawn.as_ref().map_or(2 * self.maps.slot.index, |drawn| drawn.gbuffer ^ 1);
        let pixel = (bounds.size.max_element() / f64::from(SIDE)).max(LEAST_PIXEL);
        let step = CELL_SIDE << COARSE;
        let size = ((bounds.size / pixel / f64::from(step) - 0.2).ceil().as_uvec2().min(UVec2::splat(SIDE)) * step)
            .clamp(UVec2::splat(step), UVec2::splat(SIDE));
        let extent = size.as_dvec2() * pixel;
        let region = Rect { corner: bounds.centre() - extent / 2.0, size: extent };
        Target { gbuffer, scene, region, size, levels: 0, crops: [None; 2] }
    }

    /// Compares the picture with the face at `pose`, in one round trip.
    pub fn measure(&mut self, picture: &Picture, level: usize, pose: &Pose) -> Result<Vec<Cell>, GpuError> {
        let request = self.request(picture, level, pose);
        Ok(self.cells(level, pose, &self.batcher.run(vec![request])?[0]))
    }

    /// The work of that accumulation, so that several faces can share the dispatches.
    pub fn request(&mut self, picture: &Picture, level: usize, pose: &Pose) -> Request {
        let (mut now, mut after) = (Jobs::default(), Jobs::default());
        if !self.may_learn_later() {
            now.learning = self.take_learning();
        }
        let undrawn = self.drawn.as_ref().filter(|drawn| drawn.levels == 0);
        now.drawing = undrawn.map(|drawn| self.maps.drawing(&drawn.in_window(), drawn.gbuffer));
        after.learning = self.take_learning();
        let drawn = self.drawn.as_mut().expect("the window is aimed first");
        now.downsampling = (level == COARSE && drawn.levels <= COARSE).then_some((drawn.gbuffer, drawn.size / 2));
        drawn.levels = drawn.levels.max(level + 1);
        now.accumulation = Some(drawn.accumulation(picture, level, pose, self.expression));
        if let Some(ahead) = self.ahead.as_mut().filter(|ahead| ahead.levels == 0) {
            (after.drawing, ahead.levels) = (Some(self.maps.drawing(&ahead.in_window(), ahead.gbuffer)), 1);
        }
        Request { atlas: self.maps.slot.atlas.clone(), now, after }
    }

    /// The cells in the answer to a request.
    pub fn cells(&self, level: usize, pose: &Pose, sums: &[CellSums]) -> Vec<Cell> {
        let columns = (self.drawn.as_ref().expect("the window is aimed first").size.x >> level) / CELL_SIDE;
        let mut cells = Vec::with_capacity(sums.len());
        cells.extend(
            (0..).zip(sums).filter_map(|(i, sums)| Cell::new(UVec2::new(i % columns, i / columns), sums, pose)),
        );
        cells
    }

    /// Learns from the frame that was last measured at the fine level. `clear` is the chance that each of its cells is
    /// not covered.
    pub fn learn(&mut self, pose: &Pose, light: &Light, rates: Rates, cells: &[Cell], clear: &[f64]) {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let grid = drawn.size / CELL_SIDE;
        // Slivers at the outline are in no cell, and are learned at half the rate.
        let mut trust = vec![0.75_f32; grid.element_product() as usize];
        for (cell, &clear) in cells.iter().zip(clear) {
            trust[(cell.place.y * grid.x + cell.place.x) as usize] = clear as f32;
        }
        let params = UpdateParams {
            camera_from_head: matrix(pose),
            drawn_from_head: matrix(&drawn.scene.pose),
            window: (&drawn.window(FINE)).into(),
            frame_patch: PatchParams::new(&drawn.crops[FINE].expect("the fine level is measured first"), drawn.gbuffer),
            light: light.into(),
            rates,
            last_pixel: (drawn.size - 1).as_vec2(),
            padding: 0,
            end_padding: [0; 2],
        };
        self.learning =
            Some(UpdateJob { params, albedo: self.maps.current, trust, columns: grid.x, expression: self.expression });
    }

    fn take_learning(&mut self) -> Option<UpdateJob> {
        self.learning.take().inspect(|_| self.maps.current ^= 1)
    }

    /// The lasting albedo, read back from the device.
    pub fn albedo(&self) -> Result<image::Rgb32FImage, GpuError> {
        self.maps.albedo(&self.batcher.gpu)
    }

    /// The part of the picture that a cell of the fine level covers.
    pub fn cell_bounds(&self, cell: &Cell) -> Rect {
        let drawn = self.drawn.as_ref().expect("the window is aimed first");
        let size = drawn.region.size / (drawn.size / CELL_SIDE).as_dvec2();
        Rect { corner: drawn.region.corner + cell.place.as_dvec2() * size, size }
    }
}

impl Target {
    fn window(&self, level: usize) -> Camera {
        self.scene.camera.cropped(self.region, self.size >> level as u32)
    }

    fn in_window(&self) -> Scene {
        Scene { camera: self.window(FINE), ..self.scene }
    }

    fn accumulation(
        &mut self,
        picture: &Picture,
        level: usize,
        pose: &Pose,
        expression: BroadWeights,
    ) -> AccumulateJob {
        let (window, mut patch) = (self.window(level), None);
        let crop = self.crops[level].get_or_insert_with(|| {
            let pixel = self.region.size.x / f64::from(window.size.x);
            let reach =
                Rect { corner: self.region.corner - MARGIN * pixel, size: self.region.size + 2.0 * MARGIN * pixel };
            patch.insert(LinearPatch::new(picture, &self.scene.camera, reach, (pixel + 0.4) as u32)).camera
        });
        let rotation = self.scene.pose.rotation.inverse();
        let translation = self.scene.pose.head_from_camera(DVec3::ZERO);
        let params = AccumulateParams {
            head_from_drawn: matrix(&Pose { rotation, translation }),
            tried_from_head: matrix(pose),
            window: (&window).into(),
            light: (&self.scene.light).into(),
            frame_patch: PatchParams::new(crop, self.gbuffer),
            pivot: pose.camera_from_head(PIVOT).as_vec3(),
            side: SIDE >> level,
            cells: window.size / CELL_SIDE,
            first_cell: 0,
            padding: 0,
        };
        AccumulateJob { level, params, patch, expression }
    }
}
