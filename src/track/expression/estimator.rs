//! One person's expression from frame to frame.

use glam::{DVec3, Vec3};

use super::eye_patch::EyePatch;
use super::gaze::{EyePlace, GazeFilter};
use super::lids::{self, LidEvidence, LidFilter};
use super::observation::{FaceObservation, Views};
use super::projection::{Projection, Weights};
use super::surface::Surface;
use super::weights::{WeightEvidence, WeightFilter};
use super::{Expression, adaptive_share};
use crate::face::anatomy::EYES;
use crate::face::expression::{BlendShape, SHAPES, deformed};
use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::frame::CameraFrame;
use crate::track::linearise::deformation::BroadWeights;
use crate::{Camera, Distortion, Pose};

/// The shapes of the lids, in the order of [`EYES`].
const LID_SHAPES: [[BlendShape; 2]; 2] =
    [[BlendShape::EyeBlinkRight, BlendShape::EyeWideRight], [BlendShape::EyeBlinkLeft, BlendShape::EyeWideLeft]];
/// Mean distances from the mesh, in millimetres, between which landmarks go from this face's to something else's.
const OFF_MESH: (f64, f64) = (10.0, 25.0);
/// The covered shares between which the neutral face ceases to be learned.
const COVERED: (f64, f64) = (0.15, 0.5);
/// The lumas of the brighter eye between which the lids come out of the noise.
const TOO_DARK: (f64, f64) = (0.02, 0.1);
/// The blink from which the network only guesses the iris.
const IRIS_HIDDEN: f64 = 0.7;
/// The sines of the turn between which the far eye ceases to count.
const FAR_EYE_HIDDEN: (f64, f64) = (0.35, 0.75);
/// The cosine of the turn from which the eyes cannot be seen.
const EYES_HIDDEN: f64 = 0.2;

/// What the tracker knows of a head in one frame.
pub struct Head<'a> {
    pub id: u32,
    pub pose: Pose,
    /// Its 468 vertices without expression, as far as the tracker has learned them.
    pub neutral: &'a [Vec3],
    /// The share that is covered.
    pub occlusion: f64,
    pub pixel_weights: Option<BroadWeights>,
}

/// A head in the last frame.
struct Previous {
    pose: Pose,
    neutral: Vec<Vec3>,
    /// Of translation and of rotation, in a second.
    velocity: [DVec3; 2],
}

pub struct Estimator {
    weights: WeightFilter,
    lids: [LidFilter; 2],
    openness: [f64; 2],
    gaze: GazeFilter,
    surface: Surface,
    previous: Option<Previous>,
}

impl Estimator {
    pub fn new() -> Self {
        Self {
            weights: WeightFilter::new(),
            lids: [LidFilter::new(); 2],
            openness: [1.0; 2],
            gaze: GazeFilter::new(),
            surface: Surface::new(),
            previous: None,
        }
    }

    /// The face is out of view. Only what it is like at rest is kept.
    pub fn interrupt(&mut self) {
        if self.previous.take().is_some() {
            self.weights.interrupt();
            self.lids.iter_mut().for_each(LidFilter::interrupt);
            self.openness = [1.0; 2];
            self.gaze.interrupt();
            self.surface.interrupt();
        }
    }

    /// Where the networks should look for a head in this pose.
    pub fn views(&self, pose: &Pose, neutral: &[Vec3], camera: &Camera) -> Views {
        let jaw = self.weights.steady[BlendShape::JawOpen as usize] as f32;
        Views::new(pose, &deformed(neutral, &[jaw]), camera)
    }

    /// The same before the frame's pose is known, if the face was in the last one.
    pub fn expected_views(&self, frame: &CameraFrame) -> Option<Views> {
        let Previous { pose, neutral, velocity } = self.previous.as_ref()?;
        let [shift, turn] = velocity.map(|velocity| velocity * frame.interval.min(0.1));
        Some(self.views(&pose.moved(shift, turn, DVec3::ZERO), neutral, &frame.camera))
    }

    pub fn update(
        &mut self,
        frame: &CameraFrame,
        head: &Head,
        seen: &FaceObservation,
        distortion: &Distortion,
        p: &Parameters,
    ) -> Expression {
        let (camera, interval, pose) = (&frame.camera, frame.interval, &head.pose);
        let trust = trust_in(seen, head, camera);
        let frontality = (-pose.viewpoint().z).max(0.1);
        let quality = trust * frontality.powf(p.frontal_preference);
        let learning_quality = quality * (1.0 - ramp(head.occlusion, COVERED.0, COVERED.1));
        let landmarks = match trust > 0.0 {
            true => Projection::shared().right_hand_side(&seen.face.in_head_axes(camera).1),
            false => Weights::zeros(),
        };
        let pixels = head.pixel_weights.as_ref();
        self.weights.update(&WeightEvidence { landmarks, quality, learning_quality, frontality, pixels }, interval, p);
        self.update_eyes(frame, head, seen, learning_quality, trust, p);

        let mut weights: [f32; SHAPES] = std::array::from_fn(|shape| self.weights.steady[shape] as f32);
        for (shapes, openness) in LID_SHAPES.iter().zip(self.openness) {
            shapes.iter().zip(lids::weights(openness, p)).for_each(|(&shape, w)| weights[shape as usize] = w as f32);
        }
        let mesh = self.surface.update(head.neutral, &weights, (&seen.face, quality), (pose, camera), interval, p);

        let steps = self.previous.as_ref().map(|previous| previous.pose.motion_to(pose, DVec3::ZERO).into());
        let velocity = steps.unwrap_or([DVec3::ZERO; 2]).map(|step| step / interval);
        self.previous = Some(Previous { pose: *pose, neutral: head.neutral.to_vec(), velocity });
        Expression::new(weights, self.gaze.direction(interval, p), mesh, pose, |point| {
            distortion.apply(camera, camera.project(point))
        })
    }

    fn update_eyes(
        &mut self,
        frame: &CameraFrame,
        head: &Head,
        seen: &FaceObservation,
        quality: f64,
        trust: f64,
        p: &Parameters,
    ) {
        let (camera, interval, pose, viewpoint) = (&frame.camera, frame.interval, &head.pose, head.pose.viewpoint());
        self.gaze.predict(interval, p);
        if trust == 0.0 || -viewpoint.z < EYES_HIDDEN {
            self.openness = self.openness.map(|last| 1.0 + (last - 1.0) * (-interval / p.rest_memory).exp());
            return;
        }
        // Of a gap between the lids, which looks narrower from above and below.
        let millimetres = pose.translation.z / camera.focal.y / (1.0 - viewpoint.y.powi(2)).sqrt().max(0.6);
        let patches = [0, 1].map(|side| EyePatch::new(&seen.eyes[side].1, side, head.neutral, pose, camera));
        let measured = [0, 1].map(|side| {
            let evidence = LidEvidence {
                face_gap: millimetres * lids::gap(EYES[side].map(|vertex| seen.face.points[vertex].truncate())),
                eye_gap: millimetres * lids::gap(seen.eyes[side].0.rim),
                contrast: patches[side].contrast,
            };
            self.lids[side].update(&evidence, interval, quality, p)
        });
        let lit = ramp(patches[0].luma.max(patches[1].luma), TOO_DARK.0, TOO_DARK.1);
        let measured = measured.map(|openness| 1.0 + lit * (openness - 1.0));
        let is_fresh = self.previous.is_none();
        for (openness, measured) in self.openness.iter_mut().zip(lids::coupled(measured, viewpoint, p)) {
            let step = measured - *openness;
            *openness +=
                step * if is_fresh { 1.0 } else { adaptive_share(step / p.lid_noise, interval, p.rest_memory) };
        }

        let irises = [0, 1].map(|side| {
            let [blink, _] = lids::weights(self.openness[side], p);
            // The far eye goes behind the nose.
            let nearness = 1.0 - ramp([viewpoint.x, -viewpoint.x][side], FAR_EYE_HIDDEN.0, FAR_EYE_HIDDEN.1);
            let openness = f64::from(blink < IRIS_HIDDEN) / (1.0 + (blink / p.iris_halved_at).powi(2));
            let quality = trust * viewpoint.z.powi(2) * nearness * openness;
            (&seen.eyes[side].0, EyePlace::new(side, head.neutral, pose, camera), quality)
        });
        self.gaze.update(irises, interval, p);
    }
}

/// From 0 to 1: how sure the network is of its landmarks, and whether they are on this head.
fn trust_in(FaceObservation { face, .. }: &FaceObservation, head: &Head, camera: &Camera) -> f64 {
    let distances = camera.project_all(&head.pose, head.neutral).zip(face.pixels()).map(|(a, b)| a.distance(b));
    let apart = distances.sum::<f64>() / head.neutral.len() as f64 * head.pose.translation.z / camera.focal.x;
    let trust = ramp(face.log_odds(), 0.0, 5.0) * (1.0 - ramp(apart, OFF_MESH.0, OFF_MESH.1));
    if trust.is_finite() { trust } else { 0.0 }
}
