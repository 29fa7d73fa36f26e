//! What is measured of a face beyond its pose.

use glam::{DVec2, DVec3, Vec3};

use crate::Pose;
use crate::face::anatomy::{EYES, centre_of};
use crate::face::expression::{BlendShape, FULL_LOOK, LOOKS, SHAPES, weight_names};
use crate::face::markup::{self, POINTS};

/// A face's expression, gaze and landmarks in one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expression {
    /// The weight of each [`BlendShape`], from 0 at this person's neutral face to 1.
    pub weights: [f32; SHAPES],
    /// The unit vector along which both eyes look, in camera axes. How far they converge is not measured.
    pub gaze: DVec3,
    /// The same in head axes: (0, 0, −1) straight ahead.
    pub gaze_in_head: DVec3,
    /// Where the gaze starts in the person's right eye and in their left, in camera axes and millimetres.
    pub eyes: [DVec3; 2],
    /// The 468 vertices with this expression, in head axes. The triangles are those of the generic face.
    pub mesh: Vec<Vec3>,
    /// OpenFace's 68 points in camera axes and millimetres.
    pub points: [DVec3; POINTS],
    /// The same in the frame's pixels.
    pub pixels: [DVec2; POINTS],
}

impl Expression {
    pub(super) fn new(
        weights: [f32; SHAPES],
        gaze_in_head: DVec3,
        mesh: Vec<Vec3>,
        pose: &Pose,
        project: impl Fn(DVec3) -> DVec2,
    ) -> Self {
        let points = markup::points(&mesh).map(|point| pose.camera_from_head(point.as_dvec3()));
        let eyes = EYES.map(|eye| pose.camera_from_head(centre_of(&mesh, &eye).as_dvec3()));
        let (weights, gaze) = (weights.map(|weight| weight.min(1.0)), pose.rotation * gaze_in_head);
        Self { weights, gaze, gaze_in_head, eyes, mesh, points, pixels: points.map(project) }
    }

    /// One shape's weight.
    pub fn weight(&self, shape: BlendShape) -> f32 {
        self.weights[shape as usize]
    }

    /// OpenFace's `gaze_angle_x` and `gaze_angle_y` in radians, positive to the picture's right and down.
    pub fn gaze_angles(&self) -> DVec2 {
        self.gaze.truncate().map(|part| part.atan2(-self.gaze.z))
    }

    /// Those of ARKit's 52 names that are measured: the blend shapes, then the turn of the eyes.
    pub fn arkit_names() -> impl Iterator<Item = &'static str> {
        weight_names()
    }

    /// The weights from 0 to 1 that go with [`Self::arkit_names`].
    pub fn arkit_weights(&self) -> impl Iterator<Item = f32> + use<> {
        let looks = LOOKS.map(|(_, direction)| (self.gaze_in_head.dot(direction) / FULL_LOOK).clamp(0.0, 1.0) as f32);
        // Adding 0 turns −0 into 0.
        self.weights.into_iter().chain(looks.map(|look| look + 0.0))
    }
}
