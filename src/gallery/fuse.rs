//! Fuses views into one shape and one albedo with the light removed.

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3, Vec4};
use image::{Rgb, Rgb32FImage};

use super::mesh_point::{MeshPoint, mesh_points};
use super::texture_map::{TextureMap, bilinear, colour};
use super::{EnrollError, Model, View};
use crate::face::{Face, MEAN_ALBEDO, Mesh, anatomy, luminance};
use crate::geometry::ramp::smooth_ramp;
use crate::gpu::Gpu;
use crate::photometry::srgb;
use crate::render::uv_space::laid_flat;
use crate::render::{RenderError, Renderer, Scene};

/// The albedo's side. A texel is about 0.7 mm.
const SIDE: u32 = 256;
/// The side of the map that holds the tone which all views are matched to. Detail comes from the best view.
const TONE_SIDE: u32 = 32;
/// The side of the map on which the two halves of the face are made equally bright.
const BALANCE_SIDE: u32 = 16;
/// Millimetres behind the nearest surface at which a point is hidden.
const HIDDEN: f64 = 5.0;
/// Millimetres inside the silhouette within which a pixel may still show the background.
const SILHOUETTE: f64 = 5.0;
/// A texel with less weight than this borrows from the other side of the face, and then from its neighbours.
const ENOUGH: f32 = 0.08;
/// The power to which weights are raised for detail. Averaging views that differ by an expression would blur it.
const SHARPNESS: i32 = 4;

pub(super) fn model(gpu: &Gpu, views: &[View]) -> Result<Model, EnrollError> {
    let best = views.iter().map(|view| view.quality).reduce(f64::max).ok_or(EnrollError::NoEvidence)?;
    let weights: Vec<_> = views.iter().map(|view| (view.quality / best) as f32).collect();
    let mean =
        |vertex: usize| views.iter().zip(&weights).map(|(view, weight)| view.shape[vertex] * weight).sum::<Vec3>();
    let total: f32 = weights.iter().sum();
    let mesh = Mesh::of_landmarks((0..anatomy::LANDMARKS).map(|vertex| mean(vertex) / total).collect());

    let (flat, scene) = laid_flat(&mesh, SIDE);
    let flat = Face { mesh: flat, albedo: Rgb32FImage::new(1, 1) };
    let mut renderer = Renderer::new(gpu, &flat)?;
    let texels = mesh_points(&renderer, &flat.mesh, &scene)?;
    let mut maps = Vec::new();
    for (view, &weight) in views.iter().zip(&weights) {
        maps.push(unlit(&mut renderer, &texels, view, weight)?);
    }
    let map = mirrored_into_gaps(&balanced(&blended(&maps))).filled(ENOUGH);
    let mut albedo = Rgb32FImage::from_fn(SIDE, SIDE, |x, y| Rgb(colour(map.at(UVec2::new(x, y))).into()));
    if !albedo.iter().any(|&value| value > 0.0) {
        return Err(EnrollError::NoEvidence);
    }
    let gain = MEAN_ALBEDO / mean_luminance(&mesh, &albedo, |_| true);
    albedo.iter_mut().for_each(|value| *value *= gain);
    Ok(Model { landmarks: mesh.positions.clone(), face: Face { mesh, albedo } })
}

/// The mean luminance of the albedo, by area, over the triangles whose middles `counts` accepts.
pub(super) fn mean_luminance(mesh: &Mesh, albedo: &Rgb32FImage, counts: impl Fn(Vec3) -> bool) -> f32 {
    let (size, mut sums) = (UVec2::from(albedo.dimensions()), Vec2::ZERO);
    for &triangle in &mesh.triangles {
        for weights in [Vec3::new(4.0, 1.0, 1.0), Vec3::new(1.0, 4.0, 1.0), Vec3::new(1.0, 1.0, 4.0)] {
            let at = MeshPoint { triangle, weights: weights / 6.0 };
            if counts(at.of(&mesh.positions)) {
                let texel = (at.of(&mesh.uvs) * size.as_vec2()).as_uvec2().min(size - 1);
                let value = luminance(albedo.get_pixel(texel.x, texel.y).0);
                sums += mesh.area_normal(triangle).length() * Vec2::new(value, 1.0);
            }
        }
    }
    (sums.x / sums.y).max(1e-6)
}

/// One view's estimate of the albedo: its colours over its shading, trusted where it sees the face well and well lit.
fn unlit(
    renderer: &mut Renderer,
    texels: &[Option<MeshPoint>],
    view: &View,
    weight: f32,
) -> Result<TextureMap, RenderError> {
    let (mesh, Scene { camera, pose, light }) = (Mesh::of_landmarks(view.shape.clone()), view.scene);
    renderer.reshape(&mesh)?;
    let surface = renderer.surface(&view.scene)?;
    let peak = light.peak_irradiance().max(1e-6);
    let linear = |at: UVec2| {
        let [red, green, blue, alpha] = view.picture.get_pixel(at.x, at.y).0;
        Vec3::from([red, green, blue].map(srgb::decode_byte)).extend(f32::from(alpha) / 255.0)
    };
    let texel = |at: MeshPoint| {
        let point = pose.camera_from_head(at.of(&mesh.positions).as_dvec3());
        let normal = pose.rotation * at.of(&mesh.normals).as_dvec3().normalize_or(DVec3::NEG_Z);
        let pixel = camera.project(point);
        let inset = pixel.min((camera.size - 1).as_dvec2() - pixel).min_element();
        let nearest = (inset > 0.0).then(|| surface.at(pixel.x.round() as u32, pixel.y.round() as u32))?;
        let is_hidden = nearest.triangle().is_some() && point.z > f64::from(nearest.position.z) + HIDDEN;
        let seen = bilinear(pixel.as_vec2(), camera.size, linear);
        let lit = light.irradiance(normal) / peak;
        let facing = smooth_ramp(-point.normalize().dot(normal), -0.1, 0.8);
        let trust = facing * smooth_ramp(lit, -0.05, 0.7).max(0.01) * smooth_ramp(inset, 0.0, 4.0) * seen.w * weight;
        let reach = camera.focal * SILHOUETTE / point.z;
        let is_inside = [DVec2::X, DVec2::NEG_X, DVec2::Y, DVec2::NEG_Y].iter().all(|side| {
            let near = (pixel + side * reach).round().as_uvec2().min(camera.size - 1);
            surface.at(near.x, near.y).triangle().is_some()
        });
        (is_inside && !is_hidden).then(|| (seen.truncate() / light.shading(normal) as f32).extend(1.0) * trust)
    };
    Ok(TextureMap { side: SIDE, texels: texels.iter().map(|at| at.and_then(texel).unwrap_or(Vec4::ZERO)).collect() })
}

/// The tone of all the maps, with the detail of the best at each texel.
fn blended(maps: &[TextureMap]) -> TextureMap {
    let tones: Vec<_> = maps.iter().map(|map| map.shrunk(TONE_SIDE)).collect();
    let shared = TextureMap::from_fn(TONE_SIDE, |texel| tones.iter().map(|tone| tone.at(texel)).sum());
    TextureMap::from_fn(SIDE, |texel| {
        let (mut detail, mut most) = (Vec4::ZERO, 0.0_f32);
        for (map, tone) in maps.iter().zip(&tones).filter(|(map, _)| map.at(texel).w > 1e-4) {
            let own = map.at(texel);
            detail += (colour(own) / (colour(tone.under(texel, SIDE)) + 1e-4)).extend(1.0) * own.w.powi(SHARPNESS);
            most = most.max(own.w);
        }
        (colour(detail) * colour(shared.under(texel, SIDE))).extend(1.0) * most
    })
}

/// Skin is about as bright on both sides of a face, so a broad difference is light that was not removed.
fn balanced(map: &TextureMap) -> TextureMap {
    let broad = map.shrunk(BALANCE_SIDE);
    let both = TextureMap::from_fn(BALANCE_SIDE, |texel| broad.at(texel) + broad.opposite(texel));
    TextureMap::from_fn(SIDE, |texel| {
        let [own, wanted] = [&broad, &both].map(|tone| luminance(colour(tone.under(texel, SIDE)).into()) + 1e-4);
        map.at(texel) * Vec3::splat((wanted / own).clamp(0.25, 4.0)).extend(1.0)
    })
}

fn mirrored_into_gaps(map: &TextureMap) -> TextureMap {
    TextureMap::from_fn(SIDE, |texel| {
        let (own, opposite) = (map.at(texel), map.opposite(texel));
        // Marks that are on one side only stay there, unless the other side was seen far less well.
        own + colour(opposite).extend(1.0) * (0.5 * opposite.w - 1.5 * own.w).max(0.0)
    })
}
