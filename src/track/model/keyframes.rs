//! The face's shape: collects key frames, and has them adjusted on another thread.

use glam::{DVec3, Vec3};
use nalgebra::Matrix2;

use crate::Pose;
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::linearise::cell::{Cell, LASTING, detail_weight, zncc};
use crate::track::linearise::twist::{Twist, apply};
use crate::track::model::bundle_adjustment::{Bundle, Displacement, KeyFrame, Observation};
use crate::track::model::shape_prior::nodes_at;

/// Frames from starting an adjustment to using it. Two would cost 0.05° of accuracy.
const LATENCY: u32 = 1;
const MOST_KEY_FRAMES: usize = 40;
/// Degrees of viewpoint between key frames.
const KEY_FRAME_SPACING: f64 = 5.0;
/// How many independent samples a cell is worth. The first frame defines the albedo, so it has no error.
const GAIN: f64 = 5.0;
const FIRST_GAIN: f64 = 40.0;

pub struct ShapeModel {
    base: Vec<Vec3>,
    displacement: Displacement,
    /// The direction from which each key frame saw the face.
    viewpoints: Vec<DVec3>,
    /// The key frames that wait for an adjustment.
    waiting: Vec<KeyFrame>,
    /// The others are here between adjustments, and with the task during one.
    bundle: Option<Bundle>,
    task: Option<BackgroundTask<(Bundle, Pose)>>,
}

impl ShapeModel {
    pub fn new(base: Vec<Vec3>) -> Self {
        let (displacement, viewpoints, waiting) = Default::default();
        Self { bundle: Some(Bundle::new(base.clone())), base, displacement, viewpoints, waiting, task: None }
    }

    /// The shape before any refinement.
    pub fn base(&self) -> &[Vec3] {
        &self.base
    }

    pub fn positions(&self) -> Vec<Vec3> {
        self.base.iter().map(|&point| point + self.displacement.at(&nodes_at(point.as_dvec3())).as_vec3()).collect()
    }

    /// Whether the face has not yet been seen from near this direction.
    pub fn is_new_view(&self, pose: &Pose) -> bool {
        let (viewpoint, nearest) = (pose.viewpoint(), KEY_FRAME_SPACING.to_radians().cos());
        self.viewpoints.len() < MOST_KEY_FRAMES && self.viewpoints.iter().all(|seen| seen.dot(viewpoint) < nearest)
    }

    /// Adds a key frame, of cells measured at `tried` from which the head is `motion` away.
    pub fn add_view(&mut self, cells: &[Cell], clear: &[f64], tried: &Pose, motion: &Twist) {
        // What looks unlike the lasting albedo is mostly shading, which does not stick to the skin.
        let quality = (zncc(cells, clear, LASTING).max(0.0) / 0.9).powi(3);
        let gain = quality * if self.viewpoints.is_empty() { FIRST_GAIN } else { GAIN };
        let observations = cells.iter().zip(clear).filter_map(|(cell, clear)| {
            let detail = cell.details[LASTING].as_ref()?;
            let point = tried.camera_from_head(cell.point);
            let trust = clear * cell.skin.rigidity.powf(0.7) * detail.likeness().powf(1.5);
            let weight = gain * trust * detail_weight(detail, LASTING, &cell.flow(motion));
            // From the plane at depth 1 to the cell's flow.
            let zoom = Matrix2::from_diagonal(&cell.per_slope.fixed_rows::<2>(0).diagonal()) * point.z;
            let base = cell.point - self.displacement.at(&nodes_at(cell.point));
            Some(Observation {
                base,
                nodes: nodes_at(base),
                tried: point.truncate() / point.z,
                normal: weight * zoom * detail.normal * zoom,
                rhs: weight * zoom * detail.rhs,
            })
        });
        let key = KeyFrame { pose: apply(tried, motion), observations: observations.collect() };
        self.viewpoints.push(key.pose.viewpoint());
        self.waiting.push(key);
        self.start_adjusting();
    }

    fn start_adjusting(&mut self) {
        if let Some(mut bundle) = self.bundle.take_if(|_| self.viewpoints.len() > 1 && !self.waiting.is_empty()) {
            let added = std::mem::take(&mut self.waiting);
            self.task = Some(BackgroundTask::start(LATENCY, move || {
                let correction = bundle.adjust(added);
                (bundle, correction)
            }));
        }
    }

    /// Counts one frame. If the shape changes in it, gives the correction that a pose on the old shape needs.
    pub fn poll(&mut self, pacing: Pacing) -> Option<Pose> {
        let (bundle, correction) = BackgroundTask::poll(&mut self.task, pacing)?;
        self.waiting.iter_mut().for_each(|key| key.pose = corrected(&key.pose, &correction));
        let poses = bundle.poses().chain(self.waiting.iter().map(|key| &key.pose));
        self.viewpoints = poses.map(Pose::viewpoint).collect();
        self.displacement = bundle.displacement.clone();
        self.bundle = Some(bundle);
        self.start_adjusting();
        Some(correction)
    }
}

/// A pose after a `correction`, which is a motion in the head's own axes and so holds while the head moves on.
pub fn corrected(pose: &Pose, correction: &Pose) -> Pose {
    let rotation = (pose.rotation * correction.rotation).normalize();
    Pose { rotation, translation: pose.camera_from_head(correction.translation) }
}
