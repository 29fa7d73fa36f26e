//! The mean shape: symmetric, in head axes, with the standard distance between the pupils.

use std::path::Path;

use anyhow::{Result, ensure};
use glam::{DQuat, DVec3, Vec3};
use ninelight::Lens;
use ninelight::face::Mesh;
use ninelight::face::anatomy::{EYES, LANDMARKS, MOUTH, OUTLINE, PUPIL_DISTANCE, centre_of};
use ninelight::register::{FaceFinder, Landmarks};
use ninelight::video::Video;

/// Portraits, studio recordings and broadcasts are taken with long lenses. A wider one here would widen the cheeks.
const LENS: Lens = Lens::FieldOfView(25.0);
const FRAME_STEP: usize = 4;
const FRAMES_TRIED: usize = 20;
/// The greatest turn to the side in a frontal view, in radians.
const GREATEST_YAW: f32 = 0.25;
/// The widest gap between closed lips and the narrowest between open lids, in millimetres.
const GREATEST_LIP_GAP: f32 = 4.0;
const LEAST_LID_GAP: f32 = 6.0;
/// The gap left between the lips, in millimetres, so that the triangles over the mouth have some area.
const LIP_GAP: f32 = 2.0;
const SMOOTHING_ROUNDS: usize = 2;
/// A triangle is creased when the cosine between its normal and that of one of its corners is less than this.
const CREASE: f32 = 0.6;
const IRONING_ROUNDS: usize = 200;

/// One person's shapes in head axes, from the frames in which they face the camera with a neutral expression.
pub fn neutral_views(finder: &FaceFinder, path: &Path) -> Result<Vec<Vec<Vec3>>> {
    let mut views = Vec::new();
    for frame in Video::open(path)?.step_by(FRAME_STEP).take(FRAMES_TRIED) {
        let frame = frame?;
        let Some(landmarks) = finder.find(&frame.picture())? else { continue };
        let seen = along_sight(&landmarks, frame.picture().size());
        let shape = levelled(&seen);
        let gap = |upper: usize, lower: usize| shape[lower].y - shape[upper].y;
        let eyes_open = EYES.iter().all(|eye| gap(eye[4], eye[12]) > LEAST_LID_GAP);
        let frontal = between_pupils(&seen).normalize().z.abs() < GREATEST_YAW.sin();
        views.extend((frontal && eyes_open && gap(MOUTH[5], MOUTH[15]) < GREATEST_LIP_GAP).then_some(shape));
    }
    Ok(views)
}

/// The landmarks as a camera aimed at the face would see them.
fn along_sight(landmarks: &Landmarks, size: glam::UVec2) -> Vec<Vec3> {
    let cloud = landmarks.cloud(&LENS.camera(size));
    let aim = DQuat::from_rotation_arc(cloud.iter().sum::<DVec3>().normalize(), DVec3::Z);
    cloud.into_iter().map(|point| (aim * point).as_vec3()).collect()
}

fn between_pupils(shape: &[Vec3]) -> Vec3 {
    centre_of(shape, &EYES[1]) - centre_of(shape, &EYES[0])
}

/// The shape with its pupils in their standard places. Its pitch stays, so zero pitch is how people face a camera.
fn levelled(shape: &[Vec3]) -> Vec<Vec3> {
    let (across, origin) = (between_pupils(shape), centre_of(shape, EYES.as_flattened()));
    let turn = glam::Quat::from_rotation_arc(across.normalize(), Vec3::X);
    shape.iter().map(|point| turn * (point - origin) * PUPIL_DISTANCE / across.length()).collect()
}

pub fn mean(shapes: &[Vec<Vec3>]) -> Vec<Vec3> {
    (0..LANDMARKS).map(|vertex| shapes.iter().map(|shape| shape[vertex]).sum::<Vec3>() / shapes.len() as f32).collect()
}

/// The shape with its lips parted and made symmetric, and each vertex's mirror partner.
pub fn finish(mut shape: Vec<Vec3>) -> Result<(Vec<Vec3>, Vec<usize>)> {
    for step in 1..MOUTH.len() / 2 {
        let (upper, lower) = (MOUTH[step], MOUTH[MOUTH.len() - step]);
        let middle = shape[upper].midpoint(shape[lower]);
        let half_gap = LIP_GAP / 2.0 * (std::f32::consts::TAU * step as f32 / MOUTH.len() as f32).sin().sqrt();
        (shape[upper], shape[lower]) = (middle - half_gap * Vec3::Y, middle + half_gap * Vec3::Y);
    }
    let mirror = partners(&shape);
    let pairs_up = |a: &[usize], b: &[usize]| a.iter().zip(b).all(|(&a, &b)| mirror[a] == b);
    let reversed: Vec<_> = OUTLINE[1..].iter().rev().copied().collect();
    ensure!(pairs_up(&EYES[0], &EYES[1]) && pairs_up(&OUTLINE[1..], &reversed), "the mean is lopsided: add people");
    Ok((symmetric(&levelled(&symmetric(&shape, &mirror)), &mirror), mirror))
}

fn reflected(point: Vec3) -> Vec3 {
    point.with_x(-point.x)
}

/// Pairs vertices with their nearest reflections, the closest pairs first.
fn partners(shape: &[Vec3]) -> Vec<usize> {
    // People and the network lean a little to one side, smoothly. Each round takes out what the last one found.
    let (mut shape, mut mirror) = (shape.to_vec(), Vec::new());
    for _ in 0..4 {
        let mut pairs: Vec<_> = (0..LANDMARKS).flat_map(|a| (a..LANDMARKS).map(move |b| (a, b))).collect();
        pairs.sort_by_key(|&(a, b)| shape[a].distance(reflected(shape[b])).to_bits());
        mirror = vec![usize::MAX; LANDMARKS];
        for (a, b) in pairs {
            if mirror[a] == usize::MAX && mirror[b] == usize::MAX {
                (mirror[a], mirror[b]) = (b, a);
            }
        }
        let target = symmetric(&shape, &mirror);
        let lean = |point: &Vec3| {
            let weights = shape.iter().map(|other| (-(other.distance(*point) / 20.0).powi(2)).exp());
            let leans = shape.iter().zip(&target).map(|(from, to)| (from - to).clamp_length_max(2.0));
            leans.zip(weights.clone()).map(|(lean, weight)| lean * weight).sum::<Vec3>() / weights.sum::<f32>()
        };
        shape = shape.iter().map(|point| point - lean(point)).collect();
    }
    mirror
}

fn symmetric(shape: &[Vec3], mirror: &[usize]) -> Vec<Vec3> {
    shape.iter().zip(mirror).map(|(point, &partner)| (point + reflected(shape[partner])) / 2.0).collect()
}

/// Evens out small dents in depth without shrinking the face (Taubin's two steps). The outline stays.
pub fn smoothed(mut mesh: Mesh, mirror: &[usize]) -> Mesh {
    let edges = mesh.edges();
    for share in [0.5, -0.53].repeat(SMOOTHING_ROUNDS) {
        let mut sums = vec![(0.0, 0.0); LANDMARKS];
        for (from, to) in edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            let edge = mesh.positions[to] - mesh.positions[from];
            sums[from].0 += edge.dot(mesh.normals[from]) / edge.length_squared();
            sums[from].1 += 1.0 / edge.length_squared();
        }
        let moved = (0..LANDMARKS).map(|vertex| {
            let dent = if OUTLINE.contains(&vertex) { 0.0 } else { sums[vertex].0 / sums[vertex].1 };
            mesh.positions[vertex] + share * dent * mesh.normals[vertex]
        });
        mesh.set_positions(moved.collect());
    }
    iron(&mut mesh, &edges);
    mesh.set_positions(symmetric(&levelled(&mesh.positions), mirror));
    mesh
}

/// Eases the corners of creased or overhanging triangles, as where the lips roll inward, towards their neighbours.
fn iron(mesh: &mut Mesh, edges: &[[usize; 2]]) {
    for _ in 0..IRONING_ROUNDS {
        let creased = mesh.triangles.iter().filter(|&&triangle| {
            let normal = mesh.area_normal(triangle).normalize();
            normal.z > -0.05 || triangle.iter().any(|&vertex| normal.dot(mesh.normals[vertex as usize]) < CREASE)
        });
        let mut positions = mesh.positions.clone();
        for vertex in creased.flatten().map(|&vertex| vertex as usize).filter(|vertex| !OUTLINE.contains(vertex)) {
            let neighbours: Vec<_> =
                edges.iter().filter(|e| e.contains(&vertex)).map(|[a, b]| a + b - vertex).collect();
            positions[vertex] = mesh.positions[vertex].lerp(centre_of(&mesh.positions, &neighbours), 0.1);
        }
        mesh.set_positions(positions);
    }
}
