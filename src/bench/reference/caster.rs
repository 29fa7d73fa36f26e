//! A ray caster in f64.

use std::f64::consts::{FRAC_PI_8, PI};

use glam::{DQuat, DVec2, DVec3, UVec2, Vec3};
use image::Rgb32FImage;

use crate::face::Face;
use crate::render::Scene;
use crate::{Light, Rect};

/// Pixels across the tiles into which triangles are sorted.
const TILE: f64 = 8.0;

/// Where a ray meets a face.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// The triangle's index.
    pub triangle: usize,
    /// In camera axes and millimetres.
    pub position: DVec3,
    /// The unit normal, in camera axes.
    pub normal: DVec3,
    /// Linear red, green and blue.
    pub albedo: DVec3,
    /// The least barycentric coordinate: near 0 on an edge.
    pub inset: f64,
}

/// Casts rays at a face that is placed in a scene. It panics on a malformed mesh.
pub struct Caster<'a> {
    face: &'a Face,
    scene: Scene,
    points: Vec<DVec3>,
    /// For each tile of the picture, the triangles that may reach it. Border tiles also cover all beyond the picture.
    tiles: Vec<Vec<usize>>,
    last_tile: UVec2,
}

impl<'a> Caster<'a> {
    /// Places the face.
    pub fn new(face: &'a Face, scene: &Scene) -> Self {
        let place = |p: &Vec3| scene.pose.rotation * p.as_dvec3() + scene.pose.translation;
        let points = face.mesh.positions.iter().map(place).collect();
        let last_tile = (scene.camera.size.as_dvec2() / TILE).as_uvec2();
        let tiles = vec![Vec::new(); (last_tile + 1).element_product() as usize];
        let mut caster = Self { face, scene: *scene, points, tiles, last_tile };
        for (triangle, corners) in face.mesh.triangles.iter().enumerate() {
            let corners = corners.map(|i| caster.points[i as usize]);
            let reach = match corners.iter().all(|corner| corner.z > 0.0) {
                true => Rect::around(corners.map(|corner| scene.camera.project(corner))),
                false => scene.camera.bounds(),
            };
            let [low, high] = [reach.corner - 0.01, reach.corner + reach.size + 0.01].map(|at| caster.tile_at(at));
            for y in low.y..=high.y {
                (low.x..=high.x).for_each(|x| caster.tiles[(y * (last_tile.x + 1) + x) as usize].push(triangle));
            }
        }
        caster
    }

    fn tile_at(&self, pixel: DVec2) -> UVec2 {
        (pixel / TILE).as_uvec2().min(self.last_tile)
    }

    /// The nearest hit from 1 mm on, by the method of Möller and Trumbore.
    pub fn cast(&self, x: f64, y: f64) -> Option<Hit> {
        let (camera, mesh, tile) = (&self.scene.camera, &self.face.mesh, self.tile_at(DVec2::new(x, y)));
        let ray = ((DVec2::new(x, y) - camera.centre) / camera.focal).extend(1.0);
        let hits = self.tiles[(tile.y * (self.last_tile.x + 1) + tile.x) as usize].iter().filter_map(|&triangle| {
            let [a, b, c] = mesh.triangles[triangle].map(|i| self.points[i as usize]);
            let (across, up) = (ray.cross(c - a), (-a).cross(b - a));
            let [u, v, depth] = [-a.dot(across), ray.dot(up), (c - a).dot(up)].map(|n| n / (b - a).dot(across));
            let weights = DVec3::new(1.0 - u - v, u, v);
            (weights.cmpge(DVec3::ZERO).all() && depth >= 1.0).then_some((depth, triangle, weights))
        });
        let (depth, triangle, weights) = hits.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let corners = || (0..3).map(|k| (weights[k], mesh.triangles[triangle][k] as usize));
        let normal = corners().map(|(w, i)| w * mesh.normals[i].as_dvec3()).sum::<DVec3>().normalize();
        let uv = corners().map(|(w, i)| w * mesh.uvs[i].as_dvec2()).sum::<DVec2>();
        let (normal, albedo) = (self.scene.pose.rotation * normal, texture(&self.face.albedo, uv));
        Some(Hit { triangle, position: depth * ray, normal, albedo, inset: weights.min_element() })
    }

    /// Whether a triangle, or none, is the nearest at a pixel or a fiftieth of a pixel from it.
    pub fn may_show(&self, x: f64, y: f64, triangle: Option<usize>) -> bool {
        let shows = |offset: DVec2| self.cast(x + offset.x, y + offset.y).map(|hit| hit.triangle);
        let mut around = (0..16).map(|k| 0.02 * DVec2::from_angle(f64::from(k) * FRAC_PI_8));
        // A rasteriser may draw slightly beyond an edge, but must leave no hole.
        shows(DVec2::ZERO) == triangle || (triangle.is_some() && around.any(|offset| shows(offset) == triangle))
    }

    /// The nine basis images at a pixel.
    pub fn basis(&self, x: f64, y: f64) -> [f64; 9] {
        self.cast(x, y).map_or([0.0; 9], |hit| hit.basis())
    }

    /// A and B of each basis image at a pixel, for turns about `pivot` in head axes. The image's slope is taken
    /// between the neighbouring pixels. The rest comes from moving the point, and not from equation 4.
    pub fn jacobians(&self, x: f64, y: f64, pivot: DVec3) -> [[DVec3; 2]; 9] {
        const STEP: f64 = 1e-7;
        let (Scene { camera, pose, .. }, pixel) = (self.scene, DVec2::new(x, y));
        let mut rows = [[DVec3::ZERO; 2]; 9];
        let Some(hit) = self.cast(x, y) else { return rows };
        let here = hit.basis();
        let [across, down] = DVec2::AXES.map(|axis| {
            let in_picture = |at: &DVec2| at.min_element() >= 0.0 && at.cmplt(camera.size.as_dvec2()).all();
            let ends =
                [pixel - axis, pixel + axis].map(|at| Some(at).filter(in_picture).and_then(|at| self.cast(at.x, at.y)));
            let span = ends.iter().flatten().count().max(1) as f64;
            let [before, after] = ends.map(|end| end.map_or(here, |hit| hit.basis()));
            std::array::from_fn::<_, 9, _>(|k| (after[k] - before[k]) / span)
        });
        for (index, axis) in DVec3::AXES.into_iter().enumerate() {
            for (part, (shift, turn)) in
                [(STEP * axis, DVec3::ZERO), (DVec3::ZERO, STEP * axis)].into_iter().enumerate()
            {
                let moved = pose.moved(shift, turn, pivot).camera_from_head(pose.head_from_camera(hit.position));
                let flow = camera.project(moved) - camera.project(hit.position);
                let turned = Hit { normal: DQuat::from_scaled_axis(turn) * hit.normal, ..hit }.basis();
                for (k, row) in rows.iter_mut().enumerate() {
                    row[part][index] = (turned[k] - here[k] - flow.dot(DVec2::new(across[k], down[k]))) / STEP;
                }
            }
        }
        rows
    }

    /// A pixel's sRGB values, from 0 to 255, under red, green and blue light before a linear `background`. It is the
    /// mean of `side`² rays in linear light. `None` if no ray meets the face.
    pub fn colour(&self, pixel: UVec2, side: u32, lights: &[Light; 3], background: DVec3) -> Option<DVec3> {
        let hits: Vec<_> = samples(pixel, side).map(|at| self.cast(at.x, at.y)).collect();
        let lit = |hit: Hit| hit.albedo * DVec3::from(lights.map(|light| light.irradiance(hit.normal)));
        let sum: DVec3 = hits.iter().map(|hit| hit.map_or(background, lit).clamp(DVec3::ZERO, DVec3::ONE)).sum();
        hits.iter().any(Option::is_some).then(|| 255.0 * (sum / hits.len() as f64).map(encoded))
    }
}

/// `side`² places spread evenly over a pixel.
pub(super) fn samples(pixel: UVec2, side: u32) -> impl Iterator<Item = DVec2> {
    let within = move |k| (UVec2::new(k % side, k / side).as_dvec2() + 0.5) / f64::from(side) - 0.5;
    (0..side * side).map(move |k| pixel.as_dvec2() + within(k))
}

/// The sRGB signal for linear light. Both run from 0 to 1.
pub fn encoded(linear: f64) -> f64 {
    let linear = linear.clamp(0.0, 1.0);
    if linear < 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

fn texture(map: &Rgb32FImage, uv: DVec2) -> DVec3 {
    let size = DVec2::new(map.width().into(), map.height().into());
    let at = uv * size - 0.5;
    [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE]
        .map(|offset| {
            let texel = at.floor() + offset;
            let inside = texel.clamp(DVec2::ZERO, size - 1.0).as_uvec2();
            (1.0 - (at - texel).abs()).element_product() * Vec3::from(map.get_pixel(inside.x, inside.y).0).as_dvec3()
        })
        .iter()
        .sum()
}

impl Hit {
    /// Equation 2, from the closed forms of the harmonics.
    pub fn basis(&self) -> [f64; 9] {
        let DVec3 { x, y, z } = self.normal;
        let luminance = self.albedo.dot(DVec3::new(0.2126, 0.7152, 0.0722));
        let (first, second) = (2.0 * PI / 3.0 * (3.0 / (4.0 * PI)).sqrt(), PI / 4.0 * (15.0 / (4.0 * PI)).sqrt());
        let zonal = PI / 4.0 * (5.0 / (16.0 * PI)).sqrt() * (3.0 * z * z - 1.0);
        let constant = PI * (4.0 * PI).recip().sqrt();
        let (xy, yz, xz, squares) = (second * x * y, second * y * z, second * x * z, second / 2.0 * (x * x - y * y));
        [constant, first * y, first * z, first * x, xy, yz, zonal, xz, squares].map(|b| luminance * b)
    }
}
