//! Poses and shapes from landmarks that are made by projecting a known face.

use ninelight::face::Face;
use ninelight::face::anatomy::{self, EYES, MOUTH, centre_of};
use ninelight::glam::{DVec3, UVec2, Vec3};
use ninelight::register::Landmarks;
use ninelight::{Camera, Pose};

pub fn camera() -> Camera {
    Camera::centred(UVec2::new(640, 480), 550.0)
}

/// Poses all over the picture, turned by up to 0.5 rad about each axis.
pub fn poses(count: usize) -> impl Iterator<Item = Pose> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut spread = move || DVec3::new(random.f64(), random.f64(), random.f64()) - 0.5;
    (0..count).map(move |_| Pose::from_angles(spread(), spread() * DVec3::new(400.0, 200.0, 300.0) + 750.0 * DVec3::Z))
}

/// What a perfect network would give: depth along the line of sight, in the pixels that a millimetre spans there.
fn seen(shape: &[Vec3], pose: &Pose) -> Landmarks {
    let cloud: Vec<_> = shape.iter().map(|point| pose.camera_from_head(point.as_dvec3())).collect();
    let middle = cloud.iter().sum::<DVec3>() / cloud.len() as f64;
    let (sight, centre) = (middle.normalize(), camera().project(middle));
    let (first, second) = sight.any_orthonormal_pair();
    let scale = (camera().project(middle + first) - centre).perp_dot(camera().project(middle + second) - centre);
    let point = |&point: &DVec3| camera().project(point).extend((point - middle).dot(sight) * scale.abs().sqrt());
    Landmarks { points: cloud.iter().map(point).collect(), presence: 1.0 }
}

fn talking_with_shut_eyes() -> Vec<Vec3> {
    let mut shape = Face::generic().mesh.positions.clone();
    let mouth = centre_of(&shape, &MOUTH).y;
    for point in shape.iter_mut().filter(|point| point.y > mouth) {
        point.y += 15.0 * (-(point.x / 30.0).powi(2)).exp();
    }
    for (eye, step) in EYES.iter().flat_map(|eye| (1..8).map(move |step| (eye, step))) {
        shape[eye[step]].y = shape[eye[16 - step]].y + 0.5;
    }
    shape
}

#[test]
fn the_pose_is_recovered_anywhere_in_the_picture() {
    let shape = &Face::generic().mesh.positions;
    for truth in poses(50) {
        let pose = seen(shape, &truth).fit(&camera(), shape);
        assert!(pose.rotation.angle_between(truth.rotation) < 0.003, "{truth:?}");
        assert!(pose.translation.distance(truth.translation) < 1.5, "{truth:?}");
    }
}

#[test]
fn speech_and_blinks_barely_turn_the_pose() {
    for truth in poses(10) {
        let pose = seen(&talking_with_shut_eyes(), &truth).fit(&camera(), &Face::generic().mesh.positions);
        assert!(pose.rotation.angle_between(truth.rotation) < 1_f64.to_radians());
    }
}

#[test]
fn a_personal_shape_lies_on_the_landmarks_without_folds() {
    let generic = &Face::generic().mesh;
    let narrow: Vec<_> = talking_with_shut_eyes().iter().map(|point| point * Vec3::new(0.88, 1.0, 1.1)).collect();
    for truth in poses(10) {
        let landmarks = seen(&narrow, &truth);
        let (pose, shape) = landmarks.personal_shape(&camera());
        let miss = |shape: &[Vec3]| {
            let pixels = shape.iter().map(|point| camera().project(pose.camera_from_head(point.as_dvec3())));
            pixels.zip(landmarks.pixels()).map(|(a, b)| a.distance(b)).sum::<f64>()
        };
        assert!(miss(&shape) < 0.3 * miss(&generic.positions));
        let mut mesh = generic.clone();
        mesh.set_positions(shape);
        assert!(mesh.triangles.iter().all(|&t| mesh.area_normal(t).dot(generic.area_normal(t)) > 0.0));
    }
}

#[test]
fn the_hidden_side_follows_the_visible_one() {
    let generic = &Face::generic().mesh.positions;
    // Turned to the picture's left, the face hides its left edge, where the landmarks are then wrong.
    let (truth, hidden) = (Pose::from_angles(0.7 * DVec3::Y, 600.0 * DVec3::Z), anatomy::OUTLINE[28]);
    let mut guessed = generic.clone();
    guessed[hidden].z += 10.0;
    let (_, shape) = seen(&guessed, &truth).personal_shape(&camera());
    assert!(shape[hidden].distance(generic[hidden]) < 1.5);
}
