//! Registers a scan: looks at it from all sides until the networks see a face, and lifts the landmarks onto it.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use glam::{DQuat, DVec3, UVec2};
use image::{DynamicImage, RgbaImage};

use crate::face::{Face, Mesh, anatomy};
use crate::gallery::{EnrollError, Evidence, Model, View, model};
use crate::gpu::Gpu;
use crate::register::{FaceFinder, Landmarks, Similarity};
use crate::render::mesh::Extent;
use crate::render::{Renderer, Scene};
use crate::{Camera, Light, Picture, Pose};

/// The side of the pictures, in pixels.
const SIDE: u32 = 384;
/// The scan's radius while it is searched, and the camera's distance, in millimetres.
const RADIUS: f64 = 200.0;
const DISTANCE: f64 = 1000.0;
/// Half the height that a portrait shows, and the point at its centre, in millimetres and head axes.
const PORTRAIT_RADIUS: f64 = 140.0;
const PORTRAIT_CENTRE: DVec3 = DVec3::new(0.0, 25.0, 0.0);
/// Root mean square millimetres between the lifted landmarks and the generic face's, past which it is no face.
const GREATEST_MISFIT: f64 = 7.0;
/// Millimetres from its place on the generic face at which a landmark counts half in the fit.
const OUTLIER: f64 = 2.0;
/// How often the scan is aligned and looked at again.
const PORTRAITS: usize = 3;

/// How the landmarks in one picture of the scan fit the generic face.
struct ScanFit {
    head_from_scan: Similarity,
    misfit: f64,
    picture: RgbaImage,
    landmarks: Landmarks,
    /// The point of the scan under each landmark, in the scan's axes.
    lifted: Vec<Option<DVec3>>,
}

/// The version of the scan that is most like a face, registered.
pub(super) fn best(gpu: &Gpu, finder: &FaceFinder, mut faces: Vec<Face>) -> Result<Option<Evidence>, EnrollError> {
    // The networks see every scan equally bright.
    let mut renderers = Vec::new();
    for face in &mut faces {
        let Extent { centroid, radius, .. } = Extent::of(&face.mesh);
        let scale = RADIUS / radius.max(f64::MIN_POSITIVE);
        transform(&mut face.mesh, &Similarity { rotation: DQuat::IDENTITY, scale, shift: -scale * centroid });
        let gain = model::normalise_albedo(face, |_| true);
        renderers.push((Renderer::new(gpu, face)?, gain));
    }
    for rotation in sides() {
        let scene = scene(Pose { rotation, translation: DVec3::Z * DISTANCE }, RADIUS);
        let mut found = Vec::new();
        for (face, (renderer, gain)) in faces.iter().zip(&renderers) {
            // Even light shows the texture whichever way the normals point.
            if let Some(fit) = align(renderer, finder, &Scene { light: Light::ambient(0.7), ..scene })? {
                found.extend(refine(gpu, finder, face.clone(), *gain, fit)?);
            }
        }
        if let Some((_, evidence)) = found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            return Ok(Some(evidence));
        }
    }
    Ok(None)
}

/// Rotations that show each side with each axis up. The usual conventions, y up and z up, come first.
fn sides() -> impl Iterator<Item = DQuat> {
    let [x, z] = [DQuat::from_rotation_x, DQuat::from_rotation_z];
    let uprights = [x(PI), x(FRAC_PI_2), x(0.0), x(-FRAC_PI_2), z(FRAC_PI_2), z(-FRAC_PI_2)];
    let turns = [0.0, 4.0, 2.0, 6.0, 1.0, 3.0, 5.0, 7.0].map(|eighths| DQuat::from_rotation_y(eighths * FRAC_PI_4));
    turns.into_iter().flat_map(move |turn| uprights.map(|upright| turn * upright))
}

fn scene(pose: Pose, radius: f64) -> Scene {
    let camera = Camera::centred(UVec2::splat(SIDE), f64::from(SIDE) / 2.0 * DISTANCE / radius);
    Scene { camera, pose, light: Light::lamp(DVec3::NEG_Z, 0.45) + Light::ambient(0.3) }
}

fn align(renderer: &Renderer, finder: &FaceFinder, scene: &Scene) -> Result<Option<ScanFit>, EnrollError> {
    let picture = renderer.picture(scene)?;
    let rgb = DynamicImage::from(picture.clone()).into_rgb8();
    let Some(landmarks) = finder.find(&Picture::rgb(SIDE, SIDE, &rgb).expect("it was drawn at this size"))? else {
        return Ok(None);
    };
    let surface = renderer.surface(scene)?;
    let lift = |pixel: glam::DVec2| {
        let at = pixel.round().as_uvec2().min(UVec2::splat(SIDE - 1));
        let depth = f64::from(surface.at(at.x, at.y).position.z);
        (depth > 0.0).then(|| scene.pose.head_from_camera(scene.camera.ray(pixel) * depth))
    };
    let mut lifted: Vec<_> = landmarks.pixels().map(lift).collect();
    // The outline may miss the face and land on an ear or the neck.
    anatomy::OUTLINE.iter().for_each(|&vertex| lifted[vertex] = None);
    let generic = Face::generic().mesh.positions.iter().zip(anatomy::rigidity());
    let pairs =
        lifted.iter().zip(generic).filter_map(|(from, (to, &weight))| Some(((*from)?, to.as_dvec3(), weight.into())));
    let head_from_scan = Similarity::between(pairs.clone());
    let squares: f64 =
        pairs.clone().map(|(from, to, weight)| weight * head_from_scan.apply(from).distance_squared(to)).sum();
    let misfit = (squares / pairs.clone().map(|(_, _, weight)| weight).sum::<f64>()).sqrt();
    let is_plausible = pairs.clone().count() > anatomy::LANDMARKS / 2 && misfit < 2.0 * GREATEST_MISFIT;
    let head_from_scan = without_outliers(head_from_scan, pairs);
    Ok(is_plausible.then_some(ScanFit { head_from_scan, misfit, picture, landmarks, lifted }))
}

/// Fits again with little weight on points that lie far off. On the steep sides of a head, a pixel's error in a
/// landmark moves the lifted point by centimetres.
fn without_outliers(first: Similarity, pairs: impl Iterator<Item = (DVec3, DVec3, f64)> + Clone) -> Similarity {
    (0..4).fold(first, |fit, _| {
        let trust = |from, to| (1.0 + fit.apply(from).distance_squared(to) / OUTLIER.powi(2)).recip();
        Similarity::between(pairs.clone().map(|(from, to, weight)| (from, to, weight * trust(from, to))))
    })
}

/// Looks again from the front, where landmarks are best. Gives the misfit and the registered scan, whose
/// albedo is freed of the `gain` that it has had so far.
fn refine(
    gpu: &Gpu,
    finder: &FaceFinder,
    mut face: Face,
    mut gain: f32,
    mut fit: ScanFit,
) -> Result<Option<(f64, Evidence)>, EnrollError> {
    let front =
        scene(Pose { rotation: DQuat::IDENTITY, translation: DVec3::Z * DISTANCE - PORTRAIT_CENTRE }, PORTRAIT_RADIUS);
    for _ in 0..PORTRAITS {
        transform(&mut face.mesh, &fit.head_from_scan);
        turn_outward(&mut face.mesh);
        gain *= model::normalise_albedo(&mut face, model::is_on_face);
        match align(&Renderer::new(gpu, &face)?, finder, &front)? {
            Some(closer) if closer.misfit < GREATEST_MISFIT => fit = closer,
            _ => return Ok(None),
        }
    }
    let (pose, shape) = fit.landmarks.personal_shape(&front.camera);
    let landmarks = fit.lifted.iter().zip(&shape).map(|(lifted, seen)| lifted.map_or(*seen, |p| p.as_vec3()));
    face.albedo.iter_mut().for_each(|value| *value /= gain);
    let scan = Some(Model { face, landmarks: landmarks.collect() });
    let view = View { picture: fit.picture, scene: Scene { pose, ..front }, shape, quality: 1.0 };
    Ok(Some((fit.misfit, Evidence { views: vec![view], scan, ..Evidence::default() })))
}

fn transform(mesh: &mut Mesh, map: &Similarity) {
    mesh.positions.iter_mut().for_each(|position| *position = map.apply(position.as_dvec3()).as_vec3());
    mesh.normals.iter_mut().for_each(|normal| *normal = map.rotation.as_quat() * *normal);
}

/// Turns a mesh in head axes right side out, if the normals around its nose point into the head.
fn turn_outward(mesh: &mut Mesh) {
    let nose = Face::generic().mesh.positions[anatomy::NOSE_TIP];
    let near_nose = mesh.positions.iter().zip(&mesh.normals).filter(|(position, _)| position.distance(nose) < 30.0);
    if near_nose.map(|(_, normal)| normal.z).sum::<f32>() > 0.0 {
        mesh.normals.iter_mut().for_each(|normal| *normal = -*normal);
        mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
}
