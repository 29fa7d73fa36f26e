//! A face's landmarks in a picture, and the pose that they imply.

use glam::{DVec2, DVec3, Vec3};

use super::{Region, Similarity, personal};
use crate::face::{Face, anatomy};
use crate::{Camera, Pose, Rect};

/// The 468 points that [`anatomy`] names, as seen in one picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Landmarks {
    /// x and y are pixels. z is depth along the line of sight, on the same scale, from an arbitrary zero.
    pub points: Vec<DVec3>,
    /// How sure the network is that this is a face, from 0 to 1.
    pub presence: f64,
}

impl Landmarks {
    /// Whether a face is more likely than not.
    pub fn is_face(&self) -> bool {
        self.presence >= 0.5
    }

    /// The logarithm of the odds that this is a face. It also tells how precise the points are.
    pub(crate) fn log_odds(&self) -> f64 {
        (self.presence / (1.0 - self.presence)).ln().clamp(-40.0, 40.0)
    }

    /// Those log odds, allowing for how much lower they are for a true face that is turned away.
    pub(crate) fn face_evidence(&self) -> f64 {
        let [left, right] = anatomy::OUTER_EYE_CORNERS.map(|corner| self.points[corner]);
        self.log_odds() + 14.0 * (right - left).normalize_or_zero().z.powi(2)
    }

    /// Whether the network is surer than it is of things that only resemble a face. It always sees those from the
    /// front, so a turned face gets twice the allowance.
    pub(crate) fn is_certain(&self) -> bool {
        2.0 * self.face_evidence() - self.log_odds() > 13.0
    }

    /// The points in the picture, without their depth.
    pub fn pixels(&self) -> impl Iterator<Item = DVec2> + Clone {
        self.points.iter().map(|point| point.truncate())
    }

    /// The box around the points.
    pub fn bounds(&self) -> Rect {
        Rect::around(self.pixels())
    }

    /// Where to look for this face in the next frame.
    pub fn region(&self) -> Region {
        Region::around(self.pixels())
    }

    /// The points in camera axes, in units of the face's distance, which one picture does not tell.
    pub fn cloud(&self, camera: &Camera) -> Vec<DVec3> {
        let middle = self.points.iter().sum::<DVec3>() / self.points.len() as f64;
        // The network sees only a crop, so its depth runs along the line of sight and not the optical axis.
        let sight = camera.ray(middle.truncate()).normalize();
        // A pixel at θ off axis subtends cos²θ / f radially and cos θ / f across. This is their geometric mean.
        let pixel_angle = sight.z.powf(1.5) / camera.focal.element_product().sqrt();
        let place = |point: &DVec3| {
            let ray = camera.ray(point.truncate());
            ray * (1.0 + (point.z - middle.z) * pixel_angle) / ray.dot(sight)
        };
        self.points.iter().map(place).collect()
    }

    /// The pose that best lays `shape`, 468 points in head axes, on the landmarks. Rigid parts count most.
    pub fn fit(&self, camera: &Camera, shape: &[Vec3]) -> Pose {
        self.placed(camera, shape).0
    }

    /// This face's own shape in head axes, at the generic face's size, and the pose in which it lies on the landmarks.
    pub fn personal_shape(&self, camera: &Camera) -> (Pose, Vec<Vec3>) {
        let (pose, seen) = self.in_head_axes(camera);
        (pose, personal::shape(&seen, pose.head_from_camera(DVec3::ZERO).as_vec3()))
    }

    /// The shape that lies on the landmarks in `pose`. It takes `depth_share` of their own relief, and the rest from
    /// the generic face.
    pub(crate) fn shape_in(&self, pose: &Pose, camera: &Camera, depth_share: f64) -> Vec<Vec3> {
        let ((own_pose, own), sight) = (self.in_head_axes(camera), pose.translation.normalize());
        let points =
            Face::generic().mesh.positions.iter().zip(own).zip(self.pixels()).map(|((generic, own), pixel)| {
                let relief = -(own - generic).as_dvec3().dot(own_pose.viewpoint());
                let (depth, ray) = (pose.camera_from_head(generic.as_dvec3()).dot(sight), camera.ray(pixel));
                pose.head_from_camera(ray * (depth + depth_share * relief) / ray.dot(sight)).as_vec3()
            });
        personal::shape(&points.collect::<Vec<_>>(), pose.head_from_camera(DVec3::ZERO).as_vec3())
    }

    /// The generic face's pose on the landmarks, and the landmarks in its axes and at its size.
    pub(crate) fn in_head_axes(&self, camera: &Camera) -> (Pose, Vec<Vec3>) {
        let (pose, cloud) = self.placed(camera, &Face::generic().mesh.positions);
        (pose, cloud.iter().map(|&point| pose.head_from_camera(point).as_vec3()).collect())
    }

    /// The pose of `shape`, and the cloud in millimetres at the distance where it is as large as `shape`.
    fn placed(&self, camera: &Camera, shape: &[Vec3]) -> (Pose, Vec<DVec3>) {
        let cloud = self.cloud(camera);
        let pairs = shape.iter().zip(&cloud).zip(anatomy::rigidity());
        let fit = Similarity::between(pairs.map(|((from, &to), &weight)| (from.as_dvec3(), to, weight.into())));
        let pose = Pose { rotation: fit.rotation, translation: fit.shift / fit.scale };
        (pose, cloud.into_iter().map(|point| point / fit.scale).collect())
    }
}
