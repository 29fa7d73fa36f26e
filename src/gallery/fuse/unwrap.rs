//! Lays a view's pixels on the albedo's map, and divides them by their shading.

use glam::{DVec2, DVec3, FloatExt, UVec2, Vec3, Vec4};

use super::texels::{Texel, Texels};
use super::{SIDE, hair};
use crate::face::{Mesh, luminance};
use crate::gallery::View;
use crate::gallery::texture_map::{TextureMap, bilinear};
use crate::geometry::ramp::smooth_ramp;
use crate::photometry::srgb;
use crate::render::{RenderError, Renderer, Scene};

/// Millimetres behind the nearest surface at which a point is hidden.
const HIDDEN: f64 = 5.0;
/// Millimetres inside the silhouette within which a pixel may still show the background.
const SILHOUETTE: f64 = 5.0;
/// The linear luminance below which a pixel's hue is mostly noise.
const DARK: f32 = 0.012;
/// The least shading that is divided by on the face and off it, as shares of the most. Hair does not shade as a skull would.
const LEAST_SHADING: (f32, f32) = (0.2, 0.5);
/// The weight of hair at the silhouette: enough to tell its colour, and too little to be drawn.
const HAIR_AT_EDGE: f32 = 0.03;

/// Each texel is weighted by how squarely it is seen and lit. `mesh` is the head as it lies in the view.
pub fn unwrapped(
    renderer: &mut Renderer,
    texels: &Texels,
    view: &View,
    mesh: &Mesh,
) -> Result<TextureMap, RenderError> {
    renderer.reshape(mesh)?;
    let (surface, Scene { camera, pose, light }) = (renderer.surface(&view.scene)?, view.scene);
    let peak = light.peak_irradiance().max(1e-6);
    let linear = |at: UVec2| {
        let [red, green, blue, alpha] = view.picture.get_pixel(at.x, at.y).0;
        Vec3::from([red, green, blue].map(srgb::decode_byte)).extend(f32::from(alpha) / 255.0)
    };
    let backgrounds = [0, camera.size.x - 1].map(|x| linear(UVec2::new(x, 0)).truncate());
    let texel = |texel: &Texel| {
        let point = pose.camera_from_head(texel.at.of(&mesh.positions).as_dvec3());
        let normal = pose.rotation * texel.at.of(&mesh.normals).as_dvec3().normalize_or(DVec3::NEG_Z);
        let cosine = -point.normalize().dot(normal);
        let pixel =
            camera.project(point + normal * f64::from(hair::THICKNESS * texel.scalp * smooth_ramp(cosine, 0.6, 0.2)));
        let inset = pixel.min((camera.size - 1).as_dvec2() - pixel).min_element();
        // A real ear is seldom quite where this one is.
        let is_in_view = inset > 0.0 && cosine > 0.0 && !texel.is_ear;
        let nearest = is_in_view.then(|| surface.at(pixel.x.round() as u32, pixel.y.round() as u32))?;
        let is_hidden = nearest.triangle().is_some() && point.z > f64::from(nearest.position.z) + HIDDEN;
        let reach = camera.focal * SILHOUETTE / point.z;
        let is_inside = [DVec2::X, DVec2::NEG_X, DVec2::Y, DVec2::NEG_Y].iter().all(|side| {
            let near = (pixel + side * reach).round().as_uvec2().min(camera.size - 1);
            surface.at(near.x, near.y).triangle().is_some()
        });
        let seen = bilinear(pixel.as_vec2(), camera.size, linear);
        let brightness = luminance(seen.truncate().into());
        // From the front most of the hair is at the silhouette. It counts if it is dark, or else dim, not green or blue, and
        // unlike the background.
        let unlike =
            |other: &Vec3| other.distance(seen.truncate()) / other.length().max(seen.truncate().length()).max(1e-3);
        let unlike = backgrounds.iter().map(unlike).fold(1.0, f32::min);
        let darker_than = |share: f64| smooth_ramp(f64::from(brightness) / peak, share, share / 2.0);
        let is_warm = smooth_ramp((seen.x / (seen.y + 1e-4)).into(), 0.7, 0.9);
        let is_hair =
            texel.scalp * (darker_than(0.35) * smooth_ramp(unlike.into(), 0.3, 0.6) * is_warm).max(darker_than(0.1));

        let facing = smooth_ramp(cosine, 0.1, 0.9) * f32::from(is_inside);
        let lit = smooth_ramp(light.irradiance(normal) / peak, -0.05, 0.7).max(0.01);
        let trust = (facing * lit).max(HAIR_AT_EDGE * is_hair) * smooth_ramp(inset, 0.0, 4.0) * seen.w;
        let shading =
            light.shading(normal).max(peak * f64::from(LEAST_SHADING.1.lerp(LEAST_SHADING.0, texel.face))) as f32;
        let sure = Vec3::splat(brightness).lerp(seen.truncate(), (brightness / DARK).min(1.0));
        (!is_hidden).then(|| (sure / shading).extend(1.0) * trust)
    };
    Ok(TextureMap::from_fn(SIDE, |at| texels.at(at).and_then(texel).unwrap_or(Vec4::ZERO)))
}
