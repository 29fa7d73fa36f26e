//! The moving mesh: the person's neutral face, the blend shapes, and part of what the landmarks show beyond those.

use glam::{DMat3, DVec3, Mat3, Vec3};

use super::adaptive_share;
use super::projection::blink_travel;
use crate::face::Face;
use crate::face::anatomy::{EYES, LANDMARKS, centre_of};
use crate::face::expression::{BlendShape, SHAPES, deformed};
use crate::register::Landmarks;
use crate::track::Parameters;
use crate::{Camera, Pose};

/// Seconds of evidence that the tracker's shape is worth along each axis. It may hold the first frame's smile, but
/// its depths come from many views.
const TRACKER_EVIDENCE: DVec3 = DVec3::new(3e-4, 3e-4, 0.4);

pub struct Surface {
    /// The normal equations for the neutral vertices, from the generic ones. All share the matrix.
    matrix: DMat3,
    right_sides: Vec<Vec3>,
    /// What the model leaves unexplained, in head axes, held still in noise.
    residuals: Vec<Vec3>,
}

impl Surface {
    pub fn new() -> Self {
        Self { matrix: DMat3::ZERO, right_sides: vec![Vec3::ZERO; LANDMARKS], residuals: vec![Vec3::ZERO; LANDMARKS] }
    }

    /// The next frame does not follow the last.
    pub fn interrupt(&mut self) {
        self.residuals.fill(Vec3::ZERO);
    }

    /// The neutral face that best explains the landmarks so far, with the tracker's as the prior.
    fn neutral(&self, tracked: &[Vec3]) -> Vec<Vec3> {
        let inverse = (self.matrix + DMat3::from_diagonal(TRACKER_EVIDENCE)).inverse().as_mat3();
        let vertices = Face::generic().mesh.positions.iter().zip(tracked).zip(&self.right_sides);
        let prior = TRACKER_EVIDENCE.as_vec3();
        vertices.map(|((generic, tracked), right)| generic + inverse * (right + prior * (tracked - generic))).collect()
    }

    /// Learns from a frame's landmarks, which count for `quality`, and gives its mesh.
    pub fn update(
        &mut self,
        tracked: &[Vec3],
        weights: &[f32; SHAPES],
        (landmarks, quality): (&Landmarks, f64),
        (pose, camera): (&Pose, &Camera),
        interval: f64,
        p: &Parameters,
    ) -> Vec<Vec3> {
        let (sight, to_head) = (pose.viewpoint(), DMat3::from_quat(pose.rotation.inverse()));
        // One view tells nothing of depth along its line of sight.
        let across = DMat3::IDENTITY - DMat3::from_cols(sight * sight.x, sight * sight.y, sight * sight.z);
        let (lens, across_f32): (_, Mat3) = (pose.head_from_camera(DVec3::ZERO), across.as_mat3());
        // The face's network lags behind a blink.
        let blink = weights[BlendShape::EyeBlinkLeft as usize].max(weights[BlendShape::EyeBlinkRight as usize]);
        let trust = |vertex: usize| (1.0 - blink * blink_travel(vertex)).max(0.0);
        let misses = |mesh: &[Vec3]| -> Vec<Vec3> {
            let miss = |(vertex, (point, pixel)): (usize, (&Vec3, _))| {
                let (ray, point) = (to_head * camera.ray(pixel), point.as_dvec3() - lens);
                (ray * point.dot(sight) / ray.dot(sight) - point).as_vec3() * trust(vertex)
            };
            mesh.iter().zip(landmarks.pixels()).enumerate().map(miss).collect()
        };

        let seconds = interval * quality;
        if seconds > 0.0 {
            let (neutral, kept) = (self.neutral(tracked), (-seconds / p.surface_memory).exp());
            let seen = neutral.iter().zip(misses(&with_expression(&neutral, weights))).map(|(own, miss)| own + miss);
            for ((right, seen), generic) in self.right_sides.iter_mut().zip(seen).zip(&Face::generic().mesh.positions) {
                *right = *right * kept as f32 + across_f32 * (seen - generic) * seconds as f32;
            }
            self.matrix = self.matrix * kept + across * seconds;
        }

        let mut mesh = with_expression(&self.neutral(tracked), weights);
        let misses = if quality > 0.0 { misses(&mesh) } else { vec![Vec3::ZERO; LANDMARKS] };
        for ((point, residual), miss) in mesh.iter_mut().zip(&mut self.residuals).zip(misses) {
            let step = miss * (p.residual_share * quality.powf(p.residual_fade)) as f32 - *residual;
            *residual +=
                step * adaptive_share(f64::from(step.length()) / p.residual_noise, interval, p.rest_memory) as f32;
            *point += *residual;
        }
        mesh
    }
}

/// A blink of 1 just shuts this person's eye, however wide it is.
fn with_expression(neutral: &[Vec3], weights: &[f32; SHAPES]) -> Vec<Vec3> {
    let mut weights = *weights;
    for (eye, blink) in EYES.iter().zip([BlendShape::EyeBlinkRight, BlendShape::EyeBlinkLeft]) {
        let gap = |shape: &[Vec3]| centre_of(shape, &eye[11..14]).y - centre_of(shape, &eye[3..6]).y;
        weights[blink as usize] *= (gap(neutral) / gap(&Face::generic().mesh.positions)).max(0.0);
    }
    deformed(neutral, &weights)
}
