//! The face's shape: collects key frames, and has them adjusted on another thread.

use glam::{DVec3, Vec3};
use nalgebra::Matrix2;

use crate::track::Parameters;
use crate::track::align::gauss_newton::Solution;
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::lens_estimate::InverseFocal;
use crate::track::linearise::cell::{Cell, LASTING, detail_weight, zncc};
use crate::track::linearise::deformation::basis_at;
use crate::track::linearise::twist::apply;
use crate::track::model::bundle_adjustment::{Bundle, Displacement, KeyFrame, Observation};
use crate::track::model::shape_prior::nodes_at;
use crate::{Camera, Pose};

/// An adjustment is used a frame later for each so many key frames: it takes longer, and changes less.
const KEYFRAMES_PER_FRAME: u32 = 10;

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
    pub fn new(base: Vec<Vec3>, p: &Parameters) -> Self {
        let (displacement, viewpoints, waiting) = Default::default();
        Self { bundle: Some(Bundle::new(base.clone(), p)), base, displacement, viewpoints, waiting, task: None }
    }

    pub fn positions(&self) -> Vec<Vec3> {
        self.base.iter().map(|&point| point + self.displacement.at(&nodes_at(point.as_dvec3())).as_vec3()).collect()
    }

    /// Whether the face has not yet been seen from near this direction.
    pub fn is_new_view(&self, pose: &Pose, p: &Parameters) -> bool {
        let (viewpoint, nearest) = (pose.viewpoint(), p.keyframe_spacing.to_radians().cos());
        self.viewpoints.len() < p.most_keyframes as usize
            && self.viewpoints.iter().all(|seen| seen.dot(viewpoint) < nearest)
    }

    /// Adds a key frame, of cells that `camera` saw with the pose `tried`, and their `solution`.
    pub fn add_view(
        &mut self,
        cells: &[Cell],
        clear: &[f64],
        camera: &Camera,
        tried: &Pose,
        solution: &Solution,
        p: &Parameters,
    ) {
        let (Solution { motion, flows, .. }, focal) = (solution, camera.focal.y);
        // What looks unlike the lasting albedo is mostly shading, which does not stick to the skin.
        let quality = (zncc(cells, clear, LASTING).max(0.0) / 0.9).powi(3);
        let gain = quality * if self.viewpoints.is_empty() { p.first_keyframe_gain } else { p.keyframe_gain };
        let observations = cells.iter().zip(clear).zip(flows).filter_map(|((cell, clear), flow)| {
            let detail = cell.details[LASTING].as_ref()?;
            let point = tried.camera_from_head(cell.point);
            let trust =
                clear * cell.skin.rigidity.powf(p.keyframe_rigidity) * detail.likeness().powf(p.keyframe_likeness);
            let weight = gain * trust * detail_weight(detail, LASTING, flow, p);
            // From the picture's pixels to the cell's flow.
            let zoom = Matrix2::from_diagonal(&cell.per_slope.fixed_rows::<2>(0).diagonal()) * point.z / focal;
            let by_expression = flow - cell.flow(motion);
            let base = cell.point - self.displacement.at(&nodes_at(cell.point));
            Some(Observation {
                base,
                nodes: nodes_at(base),
                shapes: basis_at(cell.point),
                by_focal: Default::default(),
                tried: focal * point.truncate() / point.z,
                normal: weight * zoom * detail.normal * zoom,
                rhs: weight * zoom * (detail.rhs - detail.normal * by_expression),
            })
        });
        let key = KeyFrame {
            pose: apply(tried, motion),
            focal,
            expression: solution.weights,
            expression_change: Default::default(),
            observations: observations.collect(),
        };
        self.viewpoints.push(key.pose.viewpoint());
        self.waiting.push(key);
        self.start_adjusting();
    }

    fn start_adjusting(&mut self) {
        if let Some(mut bundle) = self.bundle.take_if(|_| self.viewpoints.len() > 1 && !self.waiting.is_empty()) {
            let added = std::mem::take(&mut self.waiting);
            self.task =
                Some(BackgroundTask::start(1 + self.viewpoints.len() as u32 / KEYFRAMES_PER_FRAME, move || {
                    let correction = bundle.adjust(added);
                    (bundle, correction)
                }));
        }
    }

    /// Counts one frame. If the shape changes in it, gives the correction that a pose on the old shape needs, and
    /// what the adjustment made of the focal length.
    pub fn poll(&mut self, pacing: Pacing) -> Option<(Pose, Option<InverseFocal>)> {
        let (bundle, correction) = BackgroundTask::poll(&mut self.task, pacing)?;
        self.waiting.iter_mut().for_each(|key| key.pose = corrected(&key.pose, &correction));
        let poses = bundle.poses().chain(self.waiting.iter().map(|key| &key.pose));
        self.viewpoints = poses.map(Pose::viewpoint).collect();
        self.displacement = bundle.displacement.clone();
        let lens = self.bundle.insert(bundle).lens;
        self.start_adjusting();
        Some((correction, lens))
    }
}

/// A pose after a `correction`, which is a motion in the head's own axes and so holds while the head moves on.
pub fn corrected(pose: &Pose, correction: &Pose) -> Pose {
    let rotation = (pose.rotation * correction.rotation).normalize();
    Pose { rotation, translation: pose.camera_from_head(correction.translation) }
}
