//! What the tracker gives for each frame.

use glam::{DVec3, Vec3};

use crate::face::Mesh;
use crate::{Camera, Distortion, Light, Pose, Rect};

/// A face in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackedFace {
    /// Counts people from 0. A person who leaves and returns keeps their number if they look much the same.
    pub id: u32,
    /// `1 / (1 + (e / 10°)²)`, for an expected error of rotation e: 0.99 at 1°, 0.8 at 5° and 0.5 at 10°.
    pub confidence: f64,
    /// The head's pose.
    pub pose: Pose,
    /// The face from forehead to chin, in pixels.
    pub bounds: Rect,
    /// The share of the face judged covered.
    pub occlusion: f64,
    /// The light on the face, on the scale at which its mean albedo is [`MEAN_ALBEDO`](crate::face::MEAN_ALBEDO).
    pub light: Light,
    /// The unit vector from the face towards the main light.
    pub light_direction: DVec3,
    /// The focal length in pixels that the pose goes with: as given, as the file states it, or as estimated so far.
    pub focal: f64,
    /// The face's true mean albedo, as estimated from the frames so far.
    pub albedo: f64,
    /// The same estimate for its plain skin, in linear red, green and blue.
    pub skin: Vec3,
    /// The red, green and blue light whose luminance is `light`, [if it was asked for](super::Tracker::with_colour).
    pub colours: Option<[Light; 3]>,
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
