//! Registration by hand: the pose that lays the generic face on seven points.

use std::io;
use std::path::{Path, PathBuf};

use glam::{DQuat, DVec2, DVec3, Vec3};
use nalgebra::{Matrix6, Vector6};

use super::points_file;
use crate::face::Face;
use crate::face::anatomy::{INNER_EYE_CORNERS, MOUTH_CORNERS, NOSE_TIP, OUTER_EYE_CORNERS};
use crate::{Camera, Pose};

/// The least distance in pixels between the outer eye corners, and from the eyes down to the mouth.
const LEAST_SPAN: f64 = 4.0;
/// The greatest distance from a point to its place on the fitted face, over the distance from eyes to mouth.
const GREATEST_MISS: f64 = 0.25;
const ITERATIONS: usize = 30;

/// Why seven points could not be read, or are not those of a face.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PointsError {
    /// The file could not be read.
    #[error("cannot read the points in {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },
    /// A line is not a named point.
    #[error("line {line} of the points: {cause}")]
    Line {
        /// Its number, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// Some points are not given.
    #[error("the points lack {}: give each a line of name,x,y", .0.join(", "))]
    Missing(Vec<&'static str>),
    /// A point is not in the picture.
    #[error("{name} at ({}, {}) is outside the picture of {}x{} pixels", at.x, at.y, size.x, size.y)]
    Outside {
        /// The point's name.
        name: &'static str,
        /// Where it is.
        at: DVec2,
        /// The picture's size.
        size: glam::UVec2,
    },
    /// The points have no width or no height.
    #[error("the points lie on a line or too close together to be a face: give them in pixels")]
    Flat,
    /// The points are those of a face's mirror image.
    #[error("left and right are swapped: left means the picture's left, not the person's, and y runs downward")]
    Mirrored,
    /// No pose lays a face near all the points.
    #[error("the points do not fit a face: {name} is {pixels:.0} pixels off. Check that each has the right name")]
    Misfit {
        /// The point that is farthest off.
        name: &'static str,
        /// By how much.
        pixels: f64,
    },
}

/// Seven points of a face in a picture, in pixels and in the order of [`Self::NAMES`].
///
/// Left is the picture's left when the face is upright, which is the person's own right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SevenPoints(pub [DVec2; 7]);

impl SevenPoints {
    /// The points' names in a file.
    pub const NAMES: [&str; 7] = [
        "left_eye_outer",
        "left_eye_inner",
        "right_eye_inner",
        "right_eye_outer",
        "nose_tip",
        "mouth_left",
        "mouth_right",
    ];

    /// The landmark that each point is.
    pub const VERTICES: [usize; 7] = [
        OUTER_EYE_CORNERS[0],
        INNER_EYE_CORNERS[0],
        INNER_EYE_CORNERS[1],
        OUTER_EYE_CORNERS[1],
        NOSE_TIP,
        MOUTH_CORNERS[0],
        MOUTH_CORNERS[1],
    ];

    /// Reads a CSV file with a row of `name,x,y` for each point. `str::parse` reads the same from memory.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, PointsError> {
        let path = path.as_ref();
        crate::io::text::read(path, points_file::LARGEST_FILE)
            .map_err(|cause| PointsError::File { path: path.into(), cause })?
            .parse()
    }

    /// Where the points of `shape`, 468 vertices in head axes, appear in the given pose.
    pub fn of(shape: &[Vec3], pose: &Pose, camera: &Camera) -> Self {
        Self(Self::VERTICES.map(|vertex| camera.project(pose.camera_from_head(shape[vertex].as_dvec3()))))
    }

    /// The pose in which the generic face's points appear nearest to these.
    pub fn fit(&self, camera: &Camera) -> Result<Pose, PointsError> {
        self.check(camera)?;
        let shape = &Face::generic().mesh.positions;
        let misses = |pose: &Pose| {
            let fitted = Self::of(shape, pose, camera);
            std::array::from_fn::<_, 7, _>(|point| fitted.0[point].distance(self.0[point]))
        };
        let error = |pose: &Pose| misses(pose).iter().map(|miss| miss * miss).sum::<f64>();
        let frontal = self.frontal_pose(shape, camera);
        // The points are nearly in a plane, so a turn to either side can be a local minimum.
        let turns = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y].map(|axis| 0.6 * axis);
        let poses = turns.map(|turn| self.refine(frontal.moved(DVec3::ZERO, turn, DVec3::ZERO), shape, camera));
        let best = poses.into_iter().fold(frontal, |best, pose| if error(&pose) < error(&best) { pose } else { best });

        let misses = Self::NAMES.into_iter().zip(misses(&best));
        let (name, pixels) = misses.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are seven");
        if pixels > GREATEST_MISS * self.down().length() {
            return Err(PointsError::Misfit { name, pixels });
        }
        Ok(best)
    }

    fn check(&self, camera: &Camera) -> Result<(), PointsError> {
        let bounds = camera.bounds();
        for (name, at) in Self::NAMES.into_iter().zip(self.0) {
            if !(at.cmpge(bounds.corner) & at.cmple(bounds.corner + bounds.size)).all() {
                return Err(PointsError::Outside { name, at, size: camera.size });
            }
        }
        let (width, height) = (self.across().length(), self.across().normalize_or_zero().perp_dot(self.down()));
        if width.min(height.abs()) < LEAST_SPAN.max(0.1 * width) {
            return Err(PointsError::Flat);
        }
        if height < 0.0 { Err(PointsError::Mirrored) } else { Ok(()) }
    }

    /// From the left eye's outer corner to the right's.
    fn across(&self) -> DVec2 {
        self.0[3] - self.0[0]
    }

    fn between_eyes(&self) -> DVec2 {
        self.0[0].midpoint(self.0[3])
    }

    /// From between the eyes to the middle of the mouth.
    fn down(&self) -> DVec2 {
        self.0[5].midpoint(self.0[6]) - self.between_eyes()
    }

    /// The pose that has the points' place, size and roll, and looks at the camera.
    fn frontal_pose(&self, shape: &[Vec3], camera: &Camera) -> Pose {
        let millimetres = Self(Self::VERTICES.map(|vertex| shape[vertex].truncate().as_dvec2()));
        let depth = camera.focal.y * millimetres.down().length() / self.down().length();
        let ray = camera.ray(self.between_eyes());
        let roll = DQuat::from_rotation_z(self.across().to_angle());
        Pose { rotation: DQuat::from_rotation_arc(DVec3::Z, ray.normalize()) * roll, translation: depth * ray }
    }

    /// Gauss-Newton on the distances in the picture.
    fn refine(&self, mut pose: Pose, shape: &[Vec3], camera: &Camera) -> Pose {
        for _ in 0..ITERATIONS {
            let (mut normal, mut gradient) = (Matrix6::zeros(), Vector6::zeros());
            for (vertex, target) in Self::VERTICES.into_iter().zip(self.0) {
                let point = pose.camera_from_head(shape[vertex].as_dvec3());
                let miss = target - camera.project(point);
                for axis in 0..2 {
                    let by_shift =
                        (DVec3::AXES[axis] - DVec3::Z * point[axis] / point.z) * camera.focal[axis] / point.z;
                    let by_turn = (point - pose.translation).cross(by_shift);
                    let row = Vector6::from_row_slice([by_shift.to_array(), by_turn.to_array()].as_flattened());
                    normal += row * row.transpose();
                    gradient += row * miss[axis];
                }
            }
            let Some(step) = normal.cholesky().map(|factor| factor.solve(&gradient)) else { break };
            let [shift, turn] = [0, 3].map(|first| DVec3::from_slice(&step.as_slice()[first..]));
            // Short steps stay where the linearisation holds, and in front of the camera.
            let reach = turn.length().max(shift.length() / pose.translation.z);
            let share = (0.3 / reach).min(1.0);
            pose = pose.moved(shift * share, turn * share, DVec3::ZERO);
        }
        pose
    }
}
