//! Lids, eyeballs and the mouth, as the reference's rays meet them.

use ninelight::face::anatomy::{EYES, LANDMARKS};
use ninelight::face::expression::{NEUTRAL, Weights, deformed, weight_names};
use ninelight::face::{Face, Mesh, Rig, markup};
use ninelight::glam::{DVec3, UVec2, Vec3};
use ninelight::render::Scene;
use ninelight::synth::{Script, Variation};
use ninelight::{Camera, Light, Pose};

use crate::reference::{Caster, Hit};

const SIDE: u32 = 160;

/// `value` for each weight whose name starts with `prefix`.
pub fn weights(prefix: &str, value: f32) -> Weights {
    let values = weight_names().map(|name| if name.starts_with(prefix) { value } else { 0.0 });
    values.collect::<Vec<_>>().try_into().unwrap()
}

fn rig_of(face: &Face) -> Rig {
    Rig::new(face.clone(), &face.mesh.positions)
}

/// What each pixel shows. From the front, one is about a millimetre.
fn hits(face: &Face, yaw: f64) -> Vec<Option<Hit>> {
    let pose = Pose::from_angles(DVec3::Y * yaw, DVec3::new(0.0, -50.0, 1000.0));
    let caster = Caster::new(
        face,
        &Scene { camera: Camera::centred(UVec2::splat(SIDE), 1000.0), pose, light: Light::default() },
    );
    (0..SIDE * SIDE).map(|pixel| caster.cast((pixel % SIDE).into(), (pixel / SIDE).into())).collect()
}

fn posed(rig: &Rig, weights: &Weights) -> Face {
    Face { mesh: rig.mesh(weights).into_owned(), albedo: rig.face().albedo.clone() }
}

fn is_of_eye(hit: &Hit) -> bool {
    let corners = Face::generic().mesh.triangles.get(hit.triangle);
    corners.is_some_and(|corners| corners.iter().all(|&vertex| EYES.as_flattened().contains(&(vertex as usize))))
}

#[test]
fn a_neutral_rig_looks_like_its_face() {
    for yaw in [0.0, 0.9] {
        let pairs = hits(Face::generic(), yaw).into_iter().zip(hits(rig_of(Face::generic()).face(), yaw));
        for (own, rigged) in pairs {
            assert_eq!(own.is_some(), rigged.is_some());
            let is_same = own
                .zip(rigged)
                .is_none_or(|(own, rigged)| is_of_eye(&own) || own.albedo.abs_diff_eq(rigged.albedo, 1e-3));
            assert!(is_same, "{own:?} {rigged:?}");
        }
    }
}

#[test]
fn lids_cover_narrow_and_wide_eyes_without_moving_them() {
    for opening in [0.6, 1.3] {
        let mut face = Face::generic().clone();
        EYES.as_flattened().iter().for_each(|&vertex| face.mesh.positions[vertex].y *= opening);
        let rig = rig_of(&face);
        let [open, half, shut] = [0.0, 0.5, 1.0].map(|blink| hits(&posed(&rig, &weights("eyeBlink", blink)), 0.0));
        let [all, some, none] =
            [&open, &half, &shut].map(|hits| hits.iter().flatten().filter(|hit| is_of_eye(hit)).count());
        assert!(all > 150 && (all / 4..all * 2 / 3).contains(&some) && none == 0, "{all} {some} {none}");
        let mut still_seen = open.iter().flatten().zip(half.iter().flatten()).filter(|(_, half)| is_of_eye(half));
        assert!(still_seen.all(|(open, half)| open.albedo == half.albedo));
        let points = rig.points(&weights("eyeBlink", 1.0));
        assert!((0.0..0.8).contains(&(points[41].y - points[37].y)));
    }
}

#[test]
fn a_look_moves_the_iris_its_own_way() {
    let iris = |weights: &Weights| {
        let eyes = hits(&posed(&rig_of(Face::generic()), weights), 0.0).into_iter().flatten().filter(is_of_eye);
        let pupil: Vec<_> = eyes.filter(|hit| hit.position.x > 0.0 && hit.albedo.x < 0.06).collect();
        pupil.iter().map(|hit| hit.position).sum::<DVec3>() / pupil.len() as f64
    };
    for (name, expected) in
        [("eyeLookOutLeft", DVec3::X), ("eyeLookInLeft", DVec3::NEG_X), ("eyeLookOutRight", DVec3::ZERO)]
    {
        let shift = iris(&weights(name, 0.5)) - iris(&NEUTRAL);
        assert!(shift.truncate().distance(3.0 * expected.truncate()) < 0.7, "{name}: {shift}");
    }
}

#[test]
fn an_open_mouth_shows_teeth_and_a_dark_inside_and_no_expression_a_hole() {
    let rig = rig_of(Face::generic());
    let added = |hit: &&Hit| hit.triangle >= Face::generic().mesh.triangles.len();
    let open = hits(&posed(&rig, &weights("jawOpen", 0.6)), 0.0);
    let count = |is: fn(f64) -> bool| open.iter().flatten().filter(added).filter(|hit| is(hit.albedo.y)).count();
    assert!(count(|green| green < 0.05) > 200 && count(|green| green > 0.2) > 30);

    let variation = Variation { expression: true, each_frame: true, ..Variation::default() };
    for frame in 0..12 {
        let face = posed(&rig, &variation.shot(&Script::yaw_sweep(0.0, 0.0, 12), "Ada", frame).expression);
        let hits = hits(&face, 0.1 * frame as f64 - 0.55);
        let rows = hits.chunks(SIDE as usize).skip(15).take(120);
        let holes =
            rows.map(|row| row.chunk_by(|a, b| a.is_some() == b.is_some()).filter(|run| run[0].is_some()).count() - 1);
        assert_eq!(holes.sum::<usize>(), 0, "frame {frame}");
        // A closed head is drawn without the triangles that face away.
        let turn = Pose::from_angles(DVec3::Y * (0.1 * frame as f64 - 0.55), DVec3::ZERO).rotation;
        let faces_away = |hit: &&Hit| {
            (turn * face.mesh.area_normal(face.mesh.triangles[hit.triangle]).as_dvec3()).dot(hit.position) > 0.0
        };
        assert!(hits.iter().flatten().filter(added).filter(faces_away).count() < 3, "frame {frame}");
    }
}

#[test]
fn a_scan_follows_its_landmarks_and_its_far_parts_stay() {
    // The generic face with its vertices in another order, a hair off the landmarks, and a shoulder.
    let Face { mesh, albedo } = Face::generic().clone();
    let mut positions: Vec<_> = mesh.positions.iter().rev().map(|point| point + 0.01).collect();
    positions.push(Vec3::new(150.0, 200.0, 80.0));
    let triangles = mesh.triangles.iter().map(|corners| corners.map(|vertex| LANDMARKS as u32 - 1 - vertex)).collect();
    let uvs = mesh.uvs.iter().rev().chain(&mesh.uvs[..1]).copied().collect();
    let rig = Rig::new(Face { mesh: Mesh::new(positions.clone(), uvs, triangles), albedo }, &mesh.positions);

    let weights = weights("jawOpen", 1.0);
    let (moved, expected) = (rig.mesh(&weights).positions.clone(), deformed(&mesh.positions, &weights));
    assert!(moved[..LANDMARKS].iter().rev().zip(&expected).all(|(found, expected)| found.distance(*expected) < 1.0));
    assert_eq!(moved[LANDMARKS], positions[LANDMARKS]);
    assert!(rig.points(&weights).iter().zip(markup::points(&expected)).all(|(a, b)| a.distance(b) < 1e-3));
}
