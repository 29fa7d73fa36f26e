//! How a face's model starts, and what an aligned frame adds to it.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::FaceModel;
use crate::face::anatomy::LANDMARKS;
use crate::face::{MEAN_ALBEDO, Mesh};
use crate::gpu::GpuError;
use crate::render::Scene;
use crate::track::Parameters;
use crate::track::align::alignment::Alignment;
use crate::track::align::gauss_newton::Solution;
use crate::track::align::motion_model::MotionModel;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::background_task::Pacing;
use crate::track::frame::CameraFrame;
use crate::track::gpu::batcher::Batcher;
use crate::track::gpu::kernels::Rates;
use crate::track::gpu::window::TrackingWindow;
use crate::track::lens_estimate::InverseFocal;
use crate::track::light::lamp_filter::LampFilter;
use crate::track::light::sh_fit::LightEstimate;
use crate::track::light::shading::Shading;
use crate::track::linearise::cell::{Cell, FINE, LASTING, RECENT};
use crate::track::linearise::twist;
use crate::track::model::head_mesh::head_mesh;
use crate::track::model::keyframes::{ShapeModel, corrected};
use crate::track::model::learning_rate::LearningSchedule;
use crate::track::occlusion::mask;
use crate::track::occlusion::other_heads::Occluders;
use crate::{Light, Pose, Rect};

/// A linear pixel value: code 22 of 255.
const NEAR_DARKNESS: f64 = 0.008;

impl FaceModel {
    /// Learns a new face from the frame in which it has this pose and shape.
    pub fn start(
        batcher: &Arc<Batcher>,
        frame: &CameraFrame,
        pose: Pose,
        shape: &[Vec3],
        p: &Parameters,
    ) -> Result<Self, GpuError> {
        Self::start_under(LampFilter::new(p), batcher, frame, pose, shape, p)
    }

    fn start_under(
        lamp: LampFilter,
        batcher: &Arc<Batcher>,
        frame: &CameraFrame,
        pose: Pose,
        shape: &[Vec3],
        p: &Parameters,
    ) -> Result<Self, GpuError> {
        let (head, bounds) = (head_mesh(shape, p), Rect::around(frame.camera.project_all(&pose, shape)));
        let mut model = Self {
            window: TrackingWindow::new(batcher, &head),
            shape: ShapeModel::new(head.positions.clone(), p),
            thumbnail: Some(Thumbnail::new(frame, bounds, None)),
            mesh: Mesh::of_landmarks(shape.to_vec()),
            head,
            schedule: LearningSchedule::default(),
            first_level: 0.0,
            motion: MotionModel::new(pose),
            expression: Default::default(),
            lamp,
            lighting: LightEstimate::default(),
            explained: Light::default(),
            usual_zncc: [0.9; 2],
            zncc: 0.9,
            occluders: Occluders::default(),
            cover_refuted: 0.0,
            covered: Vec::new(),
            occlusion: 0.0,
            peak_occlusion: 0.0,
        };
        let (cells, clear) = model.measure(frame, pose)?;
        model.update_light(frame, &cells, &clear, pose, false, p);
        (model.explained, model.first_level) = (model.lighting.light, model.level());
        model.window.learn(&pose, &model.lighting.light, Rates::FIRST_FRAME, &cells, &clear);
        let (cells, clear) = model.measure(frame, pose)?;
        model.shape.add_view(&cells, &clear, &frame.camera, &pose, &Solution::at_rest(model.explained, cells.len()), p);
        Ok(model)
    }

    /// Forgets the shape and the skin, and learns them from this frame. What is known of the lamp is kept.
    pub fn relearn(&mut self, frame: &CameraFrame, pose: Pose, shape: &[Vec3], p: &Parameters) -> Result<(), GpuError> {
        let new = Self::start_under(self.lamp.clone(), &self.window.batcher, frame, pose, shape, p)?;
        let old = std::mem::replace(self, new);
        (self.motion, self.usual_zncc[RECENT]) = (old.motion, old.usual_zncc[RECENT]);
        self.motion.pose = pose;
        Ok(())
    }

    fn measure(&mut self, frame: &CameraFrame, pose: Pose) -> Result<(Vec<Cell>, Vec<f64>), GpuError> {
        self.window.aim(Scene { camera: frame.camera, pose, light: self.lighting.light });
        let cells = self.window.measure(frame.picture, FINE, &pose)?;
        let clear = self.occluders.clear(&cells);
        Ok((cells, clear))
    }

    fn update_light(
        &mut self,
        frame: &CameraFrame,
        cells: &[Cell],
        clear: &[f64],
        pose: Pose,
        is_switched: bool,
        p: &Parameters,
    ) {
        let lamp = self.lamp.update(&Shading::of_cells(cells, clear, pose, p), is_switched, frame.interval, p);
        self.lighting = LightEstimate::near(lamp, cells, clear, p);
    }

    /// The linear value of plain skin that faces the camera.
    fn level(&self) -> f64 {
        f64::from(MEAN_ALBEDO) * self.lighting.light.irradiance(DVec3::NEG_Z)
    }

    /// Whether the face was learned in near darkness, as in a fade-in, and can now be seen far better.
    pub fn was_learned_in_the_dark(&self) -> bool {
        self.first_level < NEAR_DARKNESS && self.level() > 5.0 * self.first_level.max(0.1 * NEAR_DARKNESS)
    }

    /// Takes an alignment as the truth about its frame, and learns from it. If the
    /// face `is_in_doubt`, or partly behind another, only the recent albedo learns.
    pub fn accept(&mut self, frame: &CameraFrame, alignment: Alignment, is_in_doubt: bool, p: &Parameters) {
        let Alignment { pose, cells, tried, solution, thumbnail, zncc, relit, .. } = alignment;
        let is_continuous = self.thumbnail.replace(thumbnail).is_some();
        if is_continuous {
            let moved = twist::extent(&twist::between(&self.motion.pose, &pose));
            self.occluders.mask.update(&cells, &solution.light, relit, moved, p);
        }
        self.occluders.mask.fade(std::mem::take(&mut self.cover_refuted));
        let clear = self.occluders.clear(&cells);
        self.covered = mask::covered(&cells, &clear).map(|cell| self.window.cell_bounds(cell)).collect();
        self.occlusion = mask::covered_share(&cells, &clear);
        self.peak_occlusion = self.occlusion.max((-1.5 * frame.interval).exp() * self.peak_occlusion);
        (self.explained, self.expression) = (solution.light, self.window.expression);
        self.update_light(frame, &cells, &clear, pose, !is_continuous || relit >= 0.5, p);

        let stale =
            if is_continuous { (self.usual_zncc[RECENT] - zncc[RECENT]).clamp(relit * relit, 1.0) } else { 1.0 };
        let is_in_doubt = is_in_doubt || self.hidden_share(&cells) > 0.0;
        if let Some(rates) = self.schedule.next(self.usual_zncc[LASTING], stale, frame.interval, p) {
            let rates = if is_in_doubt { rates.recent_only() } else { rates };
            self.window.learn(&pose, &self.lighting.light, rates, &cells, &clear);
        }
        self.zncc = zncc[LASTING];
        if is_continuous {
            self.motion.advance(pose, p);
            self.usual_zncc = [LASTING, RECENT].map(|layer| 0.9 * self.usual_zncc[layer] + 0.1 * zncc[layer]);
        } else {
            (self.motion.pose, self.usual_zncc[LASTING]) = (pose, self.zncc);
        }
        if !is_in_doubt && self.zncc > 0.4 && self.occlusion < 0.3 && self.shape.is_new_view(&pose, p) {
            self.shape.add_view(&cells, &clear, &frame.camera, &tried, &solution, p);
        }
    }

    /// Counts one frame, and takes on the shape that is due in it. The pose is moved to suit. Gives what the new shape
    /// says of the lens.
    pub fn refine_shape(&mut self, pacing: Pacing) -> Option<InverseFocal> {
        let (correction, lens) = self.shape.poll(pacing)?;
        self.motion.pose = corrected(&self.motion.pose, &correction);
        self.head.set_positions(self.shape.positions());
        self.mesh.set_positions(self.head.positions[..LANDMARKS].to_vec());
        self.window.reshape(&self.head);
        lens
    }
}
