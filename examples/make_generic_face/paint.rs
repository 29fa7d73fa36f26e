//! Paints an albedo from the shape alone. Colours are linear reflectances, and lengths are millimetres.

use glam::{Mat2, Vec2, Vec3};
use image::{Rgb, RgbImage};
use ninelight::face::anatomy::{BROWS, EYES, LIPS, MOUTH, NOSE_TIP, NOSTRILS, centre_of};
use ninelight::face::{MEAN_ALBEDO, Mesh, luminance};

const SIDE: u32 = 256;
const SKIN: Vec3 = Vec3::new(0.60, 0.39, 0.29);
const FLUSH: Vec3 = Vec3::new(0.58, 0.31, 0.24);
const LID: Vec3 = Vec3::new(0.42, 0.25, 0.20);
const HAIR: Vec3 = Vec3::new(0.09, 0.06, 0.04);
const SCLERA: Vec3 = Vec3::new(0.55, 0.50, 0.47);
const IRIS: Vec3 = Vec3::new(0.09, 0.06, 0.04);
const LIP: Vec3 = Vec3::new(0.46, 0.19, 0.17);
const HOLLOW: Vec3 = Vec3::new(0.10, 0.04, 0.035);
const PUPIL: Vec3 = Vec3::splat(0.015);
const IRIS_RADIUS: f32 = 5.9;
const PUPIL_RADIUS: f32 = 2.2;

/// The albedo over the mesh's texture coordinates, in linear bytes, with the standard mean.
pub fn albedo(mesh: &Mesh) -> RgbImage {
    let centres =
        (0..SIDE * SIDE).map(|texel| (Vec2::new((texel % SIDE) as f32, (texel / SIDE) as f32) + 0.5) / SIDE as f32);
    let colours: Vec<_> =
        centres.map(|uv| surface_point(mesh, uv).map(|point| colour(&mesh.positions, point))).collect();
    let on_face = || colours.iter().flatten();
    let mean = on_face().map(|colour| luminance(colour.to_array())).sum::<f32>() / on_face().count() as f32;
    RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let colour = colours[(y * SIDE + x) as usize].unwrap_or(SKIN) * MEAN_ALBEDO / mean;
        Rgb(colour.to_array().map(|value| (255.0 * value).round() as u8))
    })
}

fn surface_point(mesh: &Mesh, uv: Vec2) -> Option<Vec3> {
    mesh.triangles.iter().find_map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| mesh.uvs[vertex as usize]);
        let shares = Mat2::from_cols(b - a, c - a).inverse() * (uv - a);
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        (shares.min_element() > -1e-5 && shares.element_sum() < 1.0 + 1e-5)
            .then(|| a + shares.x * (b - a) + shares.y * (c - a))
    })
}

fn colour(shape: &[Vec3], point: Vec3) -> Vec3 {
    // Both halves are painted as the one on the picture's right.
    let point = point.with_x(point.x.abs());
    let outside = |rim: &[usize]| signed_distance(rim, point.truncate(), |vertex| shape[vertex].truncate());
    let near = |centre: Vec3, reach: f32| (-(point.distance(centre) / reach).powi(2)).exp();
    let (eye, pupil) = (outside(&EYES[1]), centre_of(shape, &EYES[1]));
    let from_pupil = point.truncate().distance(pupil.truncate() - 0.8 * Vec2::Y);
    let upper_lid = inside(point.y - pupil.y, 3.0);
    // Nostrils face down, so they are drawn as seen from below and in front.
    let from_below = |point: Vec3| Vec2::new(point.x, point.y + point.z);
    let nostril = signed_distance(&NOSTRILS[1], from_below(point), |vertex| from_below(shape[vertex]));
    let under_nose = inside(point.distance(centre_of(shape, &NOSTRILS[1])) - 9.0, 2.0);

    let layers = [
        (FLUSH, 0.5 * near(pupil + Vec3::new(10.0, 32.0, -3.0), 20.0) + 0.4 * near(shape[NOSE_TIP], 14.0)),
        (LID, 0.7 * inside(eye - 3.0, 7.0)),
        (HAIR, 0.75 * inside(outside(&BROWS[1]), 3.0)),
        (HAIR, (0.35 + 0.55 * upper_lid) * inside(eye - 1.2, 1.0)),
        (SCLERA, inside(eye + 0.3, 0.8)),
        (IRIS, inside(eye, 0.8) * inside(from_pupil - IRIS_RADIUS, 0.7)),
        (PUPIL, inside(from_pupil - PUPIL_RADIUS, 0.7)),
        (HOLLOW, 0.8 * under_nose * inside(nostril, 1.8)),
        (LIP, inside(outside(&LIPS), 1.6)),
        (HOLLOW, 0.85 * inside(outside(&MOUTH) - 0.2, 1.0)),
    ];
    layers.into_iter().fold(SKIN, |under, (paint, cover)| under.lerp(paint, cover))
}

/// 1 well inside a shape and 0 well outside, changing smoothly within `blur` of its edge.
fn inside(signed_distance: f32, blur: f32) -> f32 {
    let share = (0.5 - signed_distance / (2.0 * blur)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// The distance to the polygon through the `rim`'s vertices, negative within it.
fn signed_distance(rim: &[usize], point: Vec2, place: impl Fn(usize) -> Vec2) -> f32 {
    let (mut distance, mut sign) = (f32::MAX, 1.0);
    for (&from, &to) in rim.iter().zip(rim.iter().cycle().skip(1)) {
        let (from, to) = (place(from) - point, place(to) - point);
        let side = to - from;
        distance = distance.min((from + side * (-from.dot(side) / side.length_squared()).clamp(0.0, 1.0)).length());
        if (from.y > 0.0) != (to.y > 0.0) && from.x - from.y * side.x / side.y > 0.0 {
            sign = -sign;
        }
    }
    sign * distance
}
