//! How far the eyes are turned in the head. Both turn together, so both feed one Kalman filter.

use glam::{DVec2, DVec3, Vec3};

use super::{adaptive_share, running_share};
use crate::face::anatomy::{EYES, centre_of};
use crate::register::EyeLandmarks;
use crate::track::Parameters;
use crate::{Camera, Pose};

/// The spread of the eyes' turn to the side and up or down, and its limit, in radians.
const TURN_SPREAD: DVec2 = DVec2::new(0.21, 0.12);
const GREATEST_TURN: f64 = 0.65;
/// Where an iris that looks ahead lies from the middle of the eye's corners: this far towards the temple, and up.
const RESTING_IRIS: DVec2 = DVec2::new(1.2, -1.2);
/// The depths of the iris and of the corners behind the middle of the lids' rims, in millimetres.
const IRIS_DEPTH: f64 = -1.3;
const CORNER_DEPTH: f64 = 1.0;

/// Seconds of evidence that the mesh is worth for the place of an eye.
const MESH_EVIDENCE: f64 = 0.3;

#[derive(Clone, Copy)]
struct Eye {
    /// Where the network's corners usually are from the mesh's eye, in millimetres, and the age of that mean.
    corners: DVec2,
    age: f64,
}

pub struct GazeFilter {
    /// The sines of the turn, towards the head's x and y.
    turn: DVec2,
    variance: DVec2,
    eyes: [Eye; 2],
    /// Half of the angle by which the two eyes seem to diverge, and the age of that mean. Left in, it would move the
    /// gaze whenever one eye counts more.
    divergence: (DVec2, f64),
    /// The turn, held still in noise.
    steady: DVec2,
}

impl GazeFilter {
    pub fn new() -> Self {
        Self {
            turn: DVec2::ZERO,
            variance: TURN_SPREAD * TURN_SPREAD,
            eyes: [Eye { corners: DVec2::ZERO, age: MESH_EVIDENCE }; 2],
            divergence: (DVec2::ZERO, 0.0),
            steady: DVec2::ZERO,
        }
    }

    /// The next frame does not follow the last.
    pub fn interrupt(&mut self) {
        *self = Self { eyes: self.eyes, divergence: self.divergence, ..Self::new() };
    }

    pub fn predict(&mut self, interval: f64, p: &Parameters) {
        let usual = TURN_SPREAD * TURN_SPREAD;
        self.turn *= (-interval / p.gaze_memory).exp();
        self.variance = (self.variance + usual * interval / p.gaze_walk_time).min(usual);
    }

    /// Takes in both eyes, each with its quality: 1 for an open eye that faces the camera.
    pub fn update(&mut self, irises: [(&EyeLandmarks, EyePlace, f64); 2], interval: f64, p: &Parameters) {
        let [(right, right_quality), (left, left_quality)] = irises.map(|(seen, place, quality)| {
            let (eye, outward) = (&mut self.eyes[seen.side], if seen.side == 0 { -1.0 } else { 1.0 });
            let corners = place.on_plane(seen.rim[0].midpoint(seen.rim[8]), CORNER_DEPTH);
            eye.corners +=
                running_share(&mut eye.age, interval * quality, p.eye_place_memory) * (corners - eye.corners);
            // The mesh is the steadier, but the corners do not slip.
            let rest = eye.corners.lerp(corners, p.corner_share) + RESTING_IRIS * DVec2::new(outward, 1.0);
            ((place.on_plane(seen.iris, IRIS_DEPTH) - rest) / p.eyeball_radius - outward * self.divergence.0, quality)
        });
        let quality = left_quality + right_quality;
        if quality == 0.0 {
            return;
        }
        let turn = right.lerp(left, left_quality / quality);
        let share =
            running_share(&mut self.divergence.1, interval * left_quality.min(right_quality), p.divergence_memory);
        self.divergence.0 += share * (left - right) / 2.0;

        let (miss, noise) = (turn - self.turn, p.gaze_noise.to_radians().powi(2) / quality);
        // A miss beyond what the two variances explain is a saccade.
        let unexplained = (miss * miss - p.saccade_gate.powi(2) * (self.variance + noise)).max(DVec2::ZERO);
        let variance = (self.variance + unexplained).min(2.0 * TURN_SPREAD * TURN_SPREAD);
        let gain = variance / (variance + noise);
        self.turn = (self.turn + gain * miss).clamp_length_max(GREATEST_TURN);
        self.variance = variance * (1.0 - gain);
    }

    /// Ends a frame with the unit vector along which the eyes look, in head axes.
    pub fn direction(&mut self, interval: f64, p: &Parameters) -> DVec3 {
        let size = self.steady.distance(self.turn) / p.gaze_tremor.to_radians();
        self.steady = self.steady.lerp(self.turn, adaptive_share(size, interval, p.rest_memory));
        self.steady.extend(-(1.0 - self.steady.length_squared()).sqrt())
    }
}

/// One eye of a posed mesh.
pub struct EyePlace<'a> {
    centre: DVec3,
    pose: &'a Pose,
    camera: &'a Camera,
}

impl<'a> EyePlace<'a> {
    pub fn new(side: usize, shape: &[Vec3], pose: &'a Pose, camera: &'a Camera) -> Self {
        Self { centre: centre_of(shape, &EYES[side]).as_dvec3(), pose, camera }
    }

    /// Where a pixel's ray meets the plane at `depth` behind the eye's centre, in millimetres from that centre.
    fn on_plane(&self, pixel: DVec2, depth: f64) -> DVec2 {
        let origin = self.pose.head_from_camera(DVec3::ZERO) - self.centre;
        let ray = self.pose.rotation.inverse() * self.camera.ray(pixel);
        (origin + ray * (depth - origin.z) / ray.z).truncate()
    }
}
