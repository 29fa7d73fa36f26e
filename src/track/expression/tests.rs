//! The estimator on made-up faces, with landmarks as a perfect or a noisy network would give them.

use glam::{DVec2, DVec3, UVec2, Vec3};

use super::estimator::{Estimator, Head};
use super::observation::FaceObservation;
use super::*;
use crate::face::Face;
use crate::face::anatomy::{EYES, centre_of};
use crate::face::expression::BlendShape::{self, *};
use crate::face::expression::{BROAD_SHAPES, SHAPES, deformed};
use crate::register::{EyeCrop, EyeLandmarks, Landmarks, Region};
use crate::track::linearise::deformation::BroadWeights;
use crate::{Camera, Picture, Pose};

const SIDE: u32 = 200;
const INTERVAL: f64 = 1.0 / 30.0;

/// A person in front of the camera, and the estimator that watches them.
struct Sitting {
    estimator: Estimator,
    neutral: Vec<Vec3>,
    pose: Pose,
    /// The sines of the eyes' turn.
    look: DVec2,
    /// The greatest error of a landmark, in pixels.
    noise: f64,
    presence: f64,
    pixel_weights: Option<BroadWeights>,
    random: fastrand::Rng,
}

impl Sitting {
    fn new() -> Self {
        Self {
            estimator: Estimator::new(),
            neutral: Face::generic().mesh.positions.clone(),
            pose: Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -25.0, 600.0)),
            look: DVec2::ZERO,
            noise: 0.0,
            presence: 1.0 - 1e-9,
            pixel_weights: None,
            random: fastrand::Rng::with_seed(1),
        }
    }

    /// The last of several frames of one expression.
    fn hold(&mut self, frames: usize, weights: &[(BlendShape, f32)]) -> Expression {
        (0..frames).map(|_| self.frame(weights)).fold(None, |_, last| Some(last)).unwrap()
    }

    fn frame(&mut self, weights: &[(BlendShape, f32)]) -> Expression {
        let (camera, pose) = (Camera::centred(UVec2::splat(SIDE), 600.0), self.pose);
        let shape = expressive(&self.neutral, weights);
        let seen = |point: Vec3| {
            let point = pose.camera_from_head(point.as_dvec3());
            camera.project(point).extend(point.z * camera.focal.x / pose.translation.z)
        };
        let mut error = || self.noise * (2.0 * DVec3::from([(); 3].map(|()| self.random.f64())) - 1.0);
        let points: Vec<_> = shape.iter().map(|&point| seen(point) + error()).collect();
        let rims = EYES.map(|eye| eye.map(|vertex| seen(shape[vertex]).truncate()));
        let irises = [0, 1].map(|side| {
            let corners = centre_of(&shape, &[EYES[side][0], EYES[side][8]]);
            let rest = Vec3::new(corners.x + 1.2 * corners.x.signum(), corners.y - 1.2, -1.3);
            seen(rest + (12.0 * self.look).as_vec2().extend(0.0)).truncate()
        });
        let shade = |index: u32| {
            let pixel = UVec2::new(index % SIDE, index / SIDE).as_dvec2();
            let eye = rims.iter().position(|rim| is_between_lids(rim, pixel));
            eye.map_or(150, |side| if pixel.distance(irises[side]) < 5.8 { 40 } else { 200 })
        };
        let grey: Vec<u8> = (0..SIDE * SIDE).map(shade).collect();
        let frame = CameraFrame { picture: &Picture::grey(SIDE, SIDE, &grey).unwrap(), camera, interval: INTERVAL };

        let eyes = [0, 1].map(|side| {
            let region =
                Region { centre: rims[side][0].midpoint(rims[side][8]), side: EyeCrop::MILLIMETRES, roll: 0.0 };
            (EyeLandmarks { side, rim: rims[side], iris: irises[side] }, EyeCrop::new(frame.picture, region, side))
        });
        let observation = FaceObservation { face: Landmarks { points, presence: self.presence }, eyes };
        let neutral = &Face::generic().mesh.positions;
        let head = Head { id: 0, pose, neutral, occlusion: 0.0, pixel_weights: self.pixel_weights };
        self.estimator.update(&frame, &head, &observation, &Distortion::None, &Parameters::default())
    }
}

fn expressive(neutral: &[Vec3], weights: &[(BlendShape, f32)]) -> Vec<Vec3> {
    let mut all = [0.0; SHAPES];
    weights.iter().for_each(|&(shape, weight)| all[shape as usize] = weight);
    deformed(neutral, &all)
}

fn is_between_lids(rim: &[DVec2; 16], pixel: DVec2) -> bool {
    (pixel.x - rim[4].x).abs() < 12.0 && (rim[4].y..rim[12].y).contains(&pixel.y)
}

fn strongest_other(expression: &Expression, expected: &[BlendShape]) -> f32 {
    let others = BlendShape::ALL.into_iter().filter(|shape| !expected.contains(shape));
    others.map(|shape| expression.weight(shape)).fold(0.0, f32::max)
}

#[test]
fn each_broad_shape_is_told_from_all_others_on_a_turned_head() {
    let mut sitting = Sitting::new();
    sitting.pose = Pose::from_angles(DVec3::new(0.1, 0.3, 0.0), sitting.pose.translation);
    sitting.hold(15, &[]);
    for &shape in &BlendShape::ALL[..BROAD_SHAPES] {
        let shown = sitting.hold(8, &[(shape, 0.7)]);
        assert!((0.5..0.85).contains(&shown.weight(shape)), "{shape:?} {:?}", shown.weights);
        assert!(strongest_other(&shown, &[shape]) < 0.2, "{shape:?} {:?}", shown.weights);
        sitting.hold(8, &[]);
    }
}

#[test]
fn a_start_in_mid_laugh_is_not_taken_for_the_neutral_face() {
    let laugh = [(JawOpen, 0.5), (MouthSmileLeft, 0.9), (MouthSmileRight, 0.9)];
    let mut sitting = Sitting::new();
    assert!(sitting.hold(30, &laugh).weight(MouthSmileLeft) > 0.5);
    let calm = sitting.hold(30, &[]);
    assert!(strongest_other(&calm, &[]) < 0.12, "{:?}", calm.weights);
    assert!(sitting.hold(8, &laugh).weight(MouthSmileLeft) > 0.6);
}

#[test]
fn low_brows_and_a_narrow_mouth_are_learned_as_the_neutral_face() {
    let mut sitting = Sitting::new();
    let features = [BrowDownLeft, BrowDownRight, MouthPucker].map(|shape| (shape, 0.35));
    sitting.neutral = expressive(&sitting.neutral, &features);
    assert!(strongest_other(&sitting.hold(1, &[]), &[]) > 0.28);
    let later = sitting.hold(300, &[]);
    assert!(strongest_other(&later, &[]) < 0.16, "{:?}", later.weights);
    assert!(later.mesh.iter().zip(&sitting.neutral).all(|(own, truth)| (own - truth).truncate().length() < 0.7));
}

#[test]
fn a_blink_of_three_frames_and_a_long_wink_both_show() {
    let mut sitting = Sitting::new();
    sitting.hold(20, &[]);
    let blink = [0.5, 1.0, 0.5, 0.0].map(|weight| sitting.frame(&[(EyeBlinkLeft, weight), (EyeBlinkRight, weight)]));
    for shape in [EyeBlinkLeft, EyeBlinkRight] {
        assert!(blink[1].weight(shape) > 0.9 && blink[3].weight(shape) < 0.2, "{:?}", blink.map(|b| b.weight(shape)));
    }
    assert!((0.0..1.5).contains(&(blink[1].pixels[41].y - blink[1].pixels[37].y)));

    let wink = sitting.hold(45, &[(EyeBlinkLeft, 1.0)]);
    assert!(wink.weight(EyeBlinkLeft) > 0.9 && wink.weight(EyeBlinkRight) < 0.1, "{:?}", wink.weights);
    // The person's left eye is on the picture's right.
    assert!(wink.pixels[47].y - wink.pixels[43].y < 1.5 && wink.pixels[41].y - wink.pixels[37].y > 5.0);
}

#[test]
fn at_rest_the_points_shake_far_less_than_the_landmarks() {
    let mut sitting = Sitting { noise: 0.5, ..Sitting::new() };
    let (before, after) = (sitting.hold(60, &[]), sitting.frame(&[]));
    let step = before.pixels.iter().zip(after.pixels).map(|(a, b)| a.distance(b)).sum::<f64>() / 68.0;
    assert!(step < 0.1, "{step}");
}

#[test]
fn the_gaze_is_the_turn_of_the_head_and_of_the_eyes_and_outlasts_a_blink() {
    let mut sitting = Sitting::new();
    // The head turns to the picture's left, and the eyes further left and down.
    sitting.pose = Pose::from_angles(DVec3::Y * 0.2, sitting.pose.translation);
    sitting.hold(10, &[]);
    sitting.look = DVec2::new(-0.25, 0.15);
    let looking = sitting.hold(6, &[]);
    assert!(looking.gaze_angles().distance(DVec2::new(-0.45, 0.16)) < 0.05, "{}", looking.gaze_angles());
    let named: Vec<_> = Expression::arkit_names().zip(looking.arkit_weights()).filter(|look| look.1 > 0.2).collect();
    let expected = ["eyeLookDownLeft", "eyeLookDownRight", "eyeLookInLeft", "eyeLookOutRight"];
    assert!(named.iter().map(|look| look.0).eq(expected), "{named:?}");

    sitting.look = DVec2::new(0.0, 0.3);
    let shut = sitting.hold(2, &[(EyeBlinkLeft, 1.0), (EyeBlinkRight, 1.0)]);
    assert!(shut.gaze_angles().distance(looking.gaze_angles()) < 0.05);
}

#[test]
fn without_a_face_in_the_landmarks_the_expression_fades_and_nothing_is_learned() {
    let mut sitting = Sitting::new();
    let calm = sitting.hold(20, &[]);
    sitting.hold(5, &[(JawOpen, 0.6)]);
    (sitting.presence, sitting.noise) = (0.1, f64::NAN);
    let hidden = sitting.hold(30, &[]);
    assert!(strongest_other(&hidden, &[]) < 0.01);
    assert!(hidden.pixels.iter().zip(calm.pixels).all(|(a, b)| a.distance(b) < 0.5));
}

#[test]
fn the_pixels_show_what_the_landmarks_miss_whatever_their_zero() {
    let pucker =
        |weight| Some(BroadWeights::from_fn(|shape, _| if shape == MouthPucker as usize { weight } else { -0.3 }));
    let mut sitting = Sitting { pixel_weights: pucker(0.4), ..Sitting::new() };
    assert!(strongest_other(&sitting.hold(40, &[]), &[]) < 0.05);
    sitting.pixel_weights = pucker(1.0);
    assert!(sitting.hold(5, &[]).weight(MouthPucker) > 0.12);
}
