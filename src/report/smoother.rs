//! Steadies each face's pose, and moves with it all that rides on the head.

use std::collections::BTreeMap;

use glam::DVec3;

use super::OneEuro;
use crate::track::{Annotation, Expression, TrackedFace};
use crate::{Pose, Rect};

/// A [`OneEuro`] filter for each face. It starts anew after a frame without that face.
#[derive(Clone, Debug)]
pub struct Smoother {
    rest_cutoff: f64,
    filters: BTreeMap<u32, OneEuro>,
}

impl Smoother {
    /// As [`OneEuro::new`].
    pub fn new(rest_cutoff: f64) -> Self {
        Self { rest_cutoff, filters: BTreeMap::new() }
    }

    /// The faces and the expressions of the frame at `timestamp` seconds, with steadied poses.
    pub fn smooth(
        &mut self,
        timestamp: f64,
        annotations: &[Annotation],
        expressions: &[Expression],
    ) -> (Vec<TrackedFace>, Vec<Expression>) {
        self.filters.retain(|id, _| annotations.iter().any(|seen| seen.face.id == *id));
        let (mut faces, mut expressions) = (Vec::new(), expressions.to_vec());
        for (index, Annotation { camera, distortion, face, mesh, .. }) in annotations.iter().enumerate() {
            let filter = self.filters.entry(face.id).or_insert_with(|| OneEuro::new(self.rest_cutoff));
            let pose = filter.smooth(timestamp, face.pose);
            let project = |point: DVec3| distortion.apply(camera, camera.project(point));
            let bounds = |pose: &Pose| {
                Rect::around(camera.project_all(pose, &mesh.positions).map(|pixel| distortion.apply(camera, pixel)))
            };
            faces.push(TrackedFace { pose, bounds: bounds(&pose), ..**face });
            if let Some(expression) = expressions.get_mut(index) {
                let moved = |point| pose.camera_from_head(face.pose.head_from_camera(point));
                (expression.points, expression.eyes) = (expression.points.map(moved), expression.eyes.map(moved));
                expression.pixels = expression.points.map(project);
                expression.gaze = pose.rotation * expression.gaze_in_head;
            }
        }
        (faces, expressions)
    }
}
