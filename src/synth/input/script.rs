//! The pose, light and expression of every frame, and a camera that shows them.

use glam::{DVec2, DVec3, UVec2};

use super::Lighting;
use crate::face::expression::{NEUTRAL, Weights};
use crate::face::head;
use crate::video::Video;
use crate::{Camera, Pose, Rect};

/// The point that a sweep turns about, in head axes and in camera axes, in millimetres.
const PIVOT: [DVec3; 2] = [DVec3::new(0.0, 20.0, 40.0), DVec3::new(0.0, 0.0, 640.0)];
/// The picture's size over that of the generic head's path. It leaves room for larger heads.
const MARGIN: f64 = 1.1;

/// For each of `pose_Rx`, `pose_Ry` and `pose_Rz`, the two ends of a range in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Angles {
    /// Positive lowers the nose.
    pub pitch: [f64; 2],
    /// Positive turns it to the picture's left.
    pub yaw: [f64; 2],
    /// Positive is clockwise in the picture.
    pub roll: [f64; 2],
}

impl Angles {
    /// The frames of a sweep that takes at most a degree in each.
    pub fn frames_by_degree(&self) -> usize {
        (self.at(DVec3::ONE) - self.at(DVec3::ZERO)).abs().max_element().ceil() as usize + 1
    }

    /// The angles at these shares of their ranges.
    pub(super) fn at(&self, shares: DVec3) -> DVec3 {
        let [from, to] = [0, 1].map(|end| DVec3::new(self.pitch[end], self.yaw[end], self.roll[end]));
        from + (to - from) * shares
    }
}

/// The head turned about its neck, and then moved by `shift`.
pub(super) fn pose_about_pivot(degrees: DVec3, shift: DVec3) -> Pose {
    let rotation = Pose::from_angles(degrees.map(f64::to_radians), DVec3::ZERO).rotation;
    Pose { rotation, translation: PIVOT[1] + shift - rotation * PIVOT[0] }
}

/// One frame's pose, light and expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shot {
    /// Seconds from the first frame.
    pub timestamp: f64,
    /// False where the motion's track had lost the face, so that the pose is a neighbour's.
    pub tracked: bool,
    /// The head's pose.
    pub pose: Pose,
    /// The light, in camera axes.
    pub lighting: Lighting,
    /// The expression.
    pub expression: Weights,
}

impl Shot {
    /// A neutral face at the time 0.
    pub fn new(pose: Pose, lighting: Lighting) -> Self {
        Self { timestamp: 0.0, tracked: true, pose, lighting, expression: NEUTRAL }
    }

    /// The rays to the generic head's vertices, each with a z of 1.
    fn rays(&self) -> impl Iterator<Item = DVec3> {
        let points = head::generic().positions.iter().map(|point| self.pose.camera_from_head(point.as_dvec3()));
        points.map(|point| (point.truncate() / point.z.max(1.0)).extend(1.0))
    }
}

/// The sequence of poses and lights in which every face is drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    /// The frames.
    pub shots: Vec<Shot>,
}

impl Script {
    /// The most frames in a track or a sweep: over two hours at 30 frames a second.
    pub const MAX_FRAMES: usize = 250_000;

    /// A head that turns evenly through all three ranges at once, under the default light.
    pub fn sweep(angles: Angles, frames: usize) -> Self {
        let shot = |index: usize| {
            let degrees = angles.at(DVec3::splat(index as f64 / (frames.max(2) - 1) as f64));
            let still = Shot::new(pose_about_pivot(degrees, DVec3::ZERO), Lighting::default());
            Shot { timestamp: default_timestamp(index), ..still }
        };
        Self { shots: (0..frames).map(shot).collect() }
    }

    /// The same between two values of `pose_Ry` alone.
    pub fn yaw_sweep(from: f64, to: f64, frames: usize) -> Self {
        Self::sweep(Angles { yaw: [from, to], ..Angles::default() }, frames)
    }

    /// Whether any frame has an expression.
    pub fn has_expressions(&self) -> bool {
        self.shots.iter().any(|shot| shot.expression != NEUTRAL)
    }

    /// Lights each frame by the entry of its own index, or by the last if there are too few. A single pose is
    /// repeated under every entry.
    pub fn lit_by(mut self, lights: &[Lighting]) -> Self {
        if let [still] = self.shots[..] {
            self.shots.extend((1..lights.len()).map(|index| Shot { timestamp: default_timestamp(index), ..still }));
        }
        for (index, shot) in self.shots.iter_mut().enumerate() {
            shot.lighting = *lights.get(index).or(lights.last()).unwrap_or(&shot.lighting);
        }
        self
    }

    /// The mean number of frames a second.
    pub fn frame_rate(&self) -> f64 {
        match &self.shots[..] {
            [first, .., last] => (self.shots.len() - 1) as f64 / (last.timestamp - first.timestamp),
            _ => Video::DEFAULT_FRAME_RATE,
        }
    }

    /// A camera that keeps the face in a picture of `size` pixels throughout. It is the same for every person.
    pub fn framing(&self, size: UVec2) -> Camera {
        let path = Rect::around(self.shots.iter().flat_map(Shot::rays).map(|ray| ray.truncate()));
        let focal = (size.as_dvec2() / (MARGIN * path.size)).min_element();
        Camera { size, focal: DVec2::splat(focal), centre: (size.as_dvec2() - 1.0) / 2.0 - focal * path.centre() }
    }

    /// The number of frames in which `camera` shows no part of a typical face.
    pub fn frames_missed_by(&self, camera: &Camera) -> usize {
        let is_seen = |shot: &Shot| {
            let face = Rect::around(shot.rays().map(|ray| camera.project(ray)));
            shot.pose.translation.z > 0.0 && face.shared_area(&camera.bounds()) > 0.0
        };
        self.shots.iter().filter(|shot| !is_seen(shot)).count()
    }
}

pub(super) fn default_timestamp(index: usize) -> f64 {
    index as f64 / Video::DEFAULT_FRAME_RATE
}
