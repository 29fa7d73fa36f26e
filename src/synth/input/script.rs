//! The pose and light of every frame, and a camera that shows them.

use glam::{DVec2, DVec3, UVec2};

use super::Lighting;
use crate::face::Face;
use crate::video::Video;
use crate::{Camera, Pose, Rect};

/// The point that a sweep turns about, in head axes and in camera axes, in millimetres.
const PIVOT: [DVec3; 2] = [DVec3::new(0.0, 20.0, 40.0), DVec3::new(0.0, 0.0, 640.0)];
/// The picture's size over that of the generic face's path. It leaves room for larger faces.
const MARGIN: f64 = 1.3;

/// One frame's pose and light.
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
}

impl Shot {
    /// The rays to the generic face's vertices, each with a z of 1.
    fn rays(&self) -> impl Iterator<Item = DVec3> {
        let points = Face::generic().mesh.positions.iter().map(|point| self.pose.camera_from_head(point.as_dvec3()));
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

    /// A head that turns evenly between two values of `pose_Ry`, in degrees, under the default light.
    pub fn yaw_sweep(from: f64, to: f64, frames: usize) -> Self {
        let shot = |index: usize| {
            let yaw = from + (to - from) * index as f64 / (frames.max(2) - 1) as f64;
            let mut pose = Pose::from_angles(DVec3::Y * yaw.to_radians(), DVec3::ZERO);
            pose.translation = PIVOT[1] - pose.rotation * PIVOT[0];
            Shot { timestamp: default_timestamp(index), tracked: true, pose, lighting: Lighting::default() }
        };
        Self { shots: (0..frames).map(shot).collect() }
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
