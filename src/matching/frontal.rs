//! Turns any registered view to face the camera, on one grid for all people.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3, Vec3A};

use super::grid::Grid;
use crate::face::{Face, Mesh, luminance};
use crate::gallery::{MeshPoint, bilinear};
use crate::geometry::ramp::smooth_ramp;
use crate::photometry::srgb;
use crate::register::{Crop, Landmarks};
use crate::render::Scene;
use crate::synth::Lighting;
use crate::{Camera, Light, Picture, Pose};

/// The grid reaches from above the brows to below the lips, and from cheek to cheek.
pub const SIZE: UVec2 = UVec2::new(96, 108);
/// Millimetres a pixel.
pub const PITCH: f64 = 4.0 / 3.0;
/// Millimetres from the eyes down to the middle of the grid.
const MIDDLE: f64 = 24.0;
/// Millimetres. From so far there is next to no perspective.
const DISTANCE: f64 = 5000.0;
/// The cosines of the angle of view between which skin starts to count, and counts in full.
const FACING: [f64; 2] = [0.2, 0.8];
/// The samples across a face's region at which one is about a pixel of the grid.
const SAMPLES: usize = 192;

/// The scene whose picture is the grid, `zoom` times as fine.
pub fn scene(zoom: u32, light: Light) -> Scene {
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -MIDDLE, DISTANCE));
    Scene { camera: Camera::centred(SIZE * zoom, f64::from(zoom) * DISTANCE / PITCH), pose, light }
}

/// A view as if from the front, with its features where the generic face has them.
#[derive(Clone, Debug)]
pub struct Frontal {
    /// Gamma-encoded, from 0 to 255.
    pub grey: Grid,
    /// From 0 where the skin was hidden, covered or outside the picture, to 1 where it was seen head-on.
    pub weight: Grid,
}

impl Frontal {
    /// The logarithm of how much brighter the right half is than the left, and the lower than the upper.
    pub fn shading(&self) -> DVec2 {
        let mut quarters = [Vec2::splat(1e-3); 4];
        let width = SIZE.x as usize;
        let halves = self.grey.values.chunks(width / 2).zip(self.weight.values.chunks(width / 2));
        for (index, (greys, weights)) in halves.enumerate() {
            let sum: Vec2 = greys.iter().zip(weights).map(|(grey, weight)| Vec2::new(grey + 10.0, 1.0) * weight).sum();
            quarters[index % 2 + 2 * (index / SIZE.y as usize)] += sum;
        }
        let level =
            |a: usize, b: usize| f64::from((quarters[a].x + quarters[b].x) / (quarters[a].y + quarters[b].y)).ln();
        DVec2::new(level(1, 3) - level(0, 2), level(2, 3) - level(0, 1))
    }

    /// `vertices` has each landmark's place in a picture, and as z the cosine of the angle at which the skin is seen
    /// there. `shown` gives the grey and the share that is not covered, at a place within the picture.
    pub fn new(vertices: &[Vec3A], shown: impl Fn(Vec2) -> Option<(f32, f32)>) -> Self {
        let sample = |at: &Option<MeshPoint>| {
            let place = at.as_ref()?.of(vertices);
            let (grey, clear) = shown(place.truncate())?;
            Some((grey, clear * smooth_ramp(place.z.into(), FACING[0], FACING[1])))
        };
        let (grey, weight) = MESH_POINTS.iter().map(|at| sample(at).unwrap_or_default()).unzip();
        Self { grey: Grid { size: SIZE, values: grey }, weight: Grid { size: SIZE, values: weight } }
    }

    /// The face that the network found in a picture.
    pub fn of_landmarks(picture: &Picture, landmarks: &Landmarks) -> Self {
        let mesh = Mesh::of_landmarks(landmarks.points.iter().map(|point| point.as_vec3()).collect());
        let pairs = mesh.positions.iter().zip(&mesh.normals);
        let vertices: Vec<_> = pairs.map(|(point, normal)| point.with_z(-normal.z).into()).collect();
        let (crop, last) = (Crop::new(picture, landmarks.region(), SAMPLES), picture.size().as_vec2() - 1.0);
        Self::new(&vertices, |place| {
            let is_within = place.cmpge(Vec2::ZERO).all() && place.cmple(last).all();
            is_within.then(|| (255.0 * crop.luma(place.as_dvec2()), 1.0))
        })
    }

    /// Across and down: the mean change from one pixel to the next, over that to the fourth. Blur lowers it to a quarter.
    pub fn sharpness(&self) -> [f64; 2] {
        let pixels = || self.grey.values.iter().zip(&self.weight.values);
        let change = |step: u32| {
            let pairs = pixels().zip(pixels().skip(step as usize));
            pairs.map(|((a, first), (b, second))| (a - b).abs() * first * second).sum::<f32>()
        };
        [1, SIZE.x].map(|step| f64::from((change(step) + 1e-3) / (change(4 * step) + 4e-3)))
    }

    /// The generic face under a plain light.
    pub fn generic() -> Self {
        let (Face { mesh, albedo }, light) = (Face::generic(), Lighting::default().grey());
        let size = UVec2::from(albedo.dimensions());
        let shade = |at: MeshPoint| {
            let normal = at.of(&mesh.normals).normalize().as_dvec3();
            let texel = at.of(&mesh.uvs) * size.as_vec2() - 0.5;
            let albedo = bilinear(texel, size, |texel| luminance(albedo.get_pixel(texel.x, texel.y).0));
            let grey = 255.0 * srgb::encode(albedo * light.irradiance(normal) as f32);
            (grey, smooth_ramp(-normal.z, FACING[0], FACING[1]))
        };
        let (grey, weight) = MESH_POINTS.iter().map(|at| at.map(shade).unwrap_or_default()).unzip();
        Self { grey: Grid { size: SIZE, values: grey }, weight: Grid { size: SIZE, values: weight } }
    }
}

/// The nearest point of the generic mesh at each pixel of the grid. It is found on the CPU, so that the tracker need
/// not wait for a renderer's shaders.
static MESH_POINTS: LazyLock<Vec<Option<MeshPoint>>> = LazyLock::new(|| {
    let (mesh, Scene { camera, pose, .. }) = (&Face::generic().mesh, scene(1, Light::default()));
    let pixels: Vec<_> = camera.project_all(&pose, &mesh.positions).map(|pixel| pixel.as_vec2()).collect();
    let mut points = vec![None::<MeshPoint>; SIZE.element_product() as usize];
    for &triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| pixels[vertex as usize]);
        let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).as_uvec2().min(SIZE - 1));
        for pixel in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| UVec2::new(x, y))) {
            let [a, b, c] = [a, b, c].map(|corner| corner - pixel.as_vec2());
            let areas = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            let point = MeshPoint { triangle, weights: areas / areas.element_sum() };
            let nearest = &mut points[(pixel.y * SIZE.x + pixel.x) as usize];
            let is_nearer = |other: MeshPoint| point.of(&mesh.positions).z < other.of(&mesh.positions).z;
            if point.weights.cmpge(Vec3::splat(-1e-5)).all() && nearest.is_none_or(is_nearer) {
                *nearest = Some(point);
            }
        }
    }
    points
});
