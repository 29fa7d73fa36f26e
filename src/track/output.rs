//! What the tracker gives for each frame.

use glam::DVec3;

use crate::face::Mesh;
use crate::{Camera, Distortion, Light, Pose, Rect};

/// A face in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackedFace {
    /// Counts people from 0. A person who leaves and returns keeps their number.
    pub id: u32,
    /// From 0 to 1. It falls as the error of the pose rises.
    pub confidence: f64,
    /// The head's pose.
    pub pose: Pose,
    /// The face from forehead to chin, in pixels.
    pub bounds: Rect,
    /// The share of the face judged covered.
    pub occlusion: f64,
    /// The light on the face.
    pub light: Light,
    /// The unit vector from the face towards the main light.
    pub light_direction: DVec3,
}

/// All that can be drawn of a face in a frame.
#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    /// The camera that the face was tracked with.
    pub camera: Camera,
    /// What takes that camera's pixels to the frame's.
    pub distortion: Distortion,
    /// Its pose and light.
    pub face: &'a TrackedFace,
    /// Its shape.
    pub mesh: &'a Mesh,
    /// Where it is covered, in the camera's pixels.
    pub covered: &'a [Rect],
}
