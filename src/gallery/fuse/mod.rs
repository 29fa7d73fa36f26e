//! Fuses views into one head at rest, and one albedo with the light removed.

mod complete;
mod consensus;
mod hair;
mod palette;
mod texels;
mod unlit;
mod unwrap;

use glam::{UVec2, Vec3, Vec4};
use image::{Rgb, Rgb32FImage};

use self::complete::Shown;
use self::texels::{Texel, Texels};
use super::neutral::Repose;
use super::texture_map::{TextureMap, colour};
use super::{EnrollError, Model, View, tone};
use crate::face::anatomy::LANDMARKS;
use crate::face::{Face, head, luminance};
use crate::gpu::Gpu;
use crate::render::Renderer;

/// The albedo's side. A texel of the face is about 0.7 mm.
const SIDE: u32 = 384;
/// The side of the map that holds the tone which all views are matched to. Detail comes from the best view.
const TONE_SIDE: u32 = 48;
/// The side of the map on which the two halves of the face are made equally bright.
const BALANCE_SIDE: u32 = 24;
/// The power to which weights are raised for detail. Averaging views that differ by an expression would blur it.
const SHARPNESS: i32 = 4;

/// `skin` is the albedo of plain skin.
pub(super) fn model(gpu: &Gpu, views: &[View], skin: Vec3) -> Result<Model, EnrollError> {
    let reposes: Vec<_> = views.iter().map(|view| tone::sighted(view, Repose::of)).collect();
    let mut renderer = Renderer::new(gpu, &Face { mesh: head::generic().clone(), albedo: Rgb32FImage::new(1, 1) })?;
    let texels = Texels::shared(&mut renderer)?;
    let mut maps = Vec::new();
    for (view, repose) in views.iter().zip(&reposes) {
        maps.push(unlit::unlit(&mut renderer, texels, view, repose, skin)?);
    }
    let agreements = consensus::agreements(&maps, texels);
    let worths = views.iter().zip(&reposes).zip(agreements);
    let worths = worths.map(|((view, repose), agreement)| view.quality * repose.merit * agreement);
    let best = worths.clone().reduce(f64::max).ok_or(EnrollError::NoEvidence)?;
    let weights: Vec<_> = worths.map(|worth| (worth / best) as f32).collect();
    let landmarks = resting_shape(views, &reposes, &weights);
    for (map, &weight) in maps.iter_mut().zip(&weights) {
        // Eyes and lips come from the best view, since two gazes or two mouths would garble each other.
        let share = |at: &Texel| if weight == 1.0 { 1.0 } else { weight * (1.0 - 0.9 * at.mobile) };
        *map = TextureMap::from_fn(SIDE, |texel| map.at(texel) * texels.at(texel).map_or(0.0, share));
    }
    let seen = mirrored_into_gaps(&balanced(&blended(&maps, skin), texels, skin));
    if !seen.texels.iter().any(|texel| texel.truncate().max_element() > 0.0) {
        return Err(EnrollError::NoEvidence);
    }
    let most = |measure: fn(&Repose) -> f32| {
        reposes
            .iter()
            .zip(&weights)
            .map(|(repose, weight)| measure(repose) * (3.0 * weight).min(1.0))
            .fold(0.0, f32::max)
    };
    let shown =
        Shown { open_eyes: most(|repose| repose.eyes_open), shut_lips: most(|repose| 1.0 - repose.lips_parted) };
    let hair = hair::typical_colour(&seen, texels, skin);
    let map = complete::completed(&seen, texels, skin, hair, shown);
    let albedo = Rgb32FImage::from_fn(SIDE, SIDE, |x, y| Rgb(colour(map.at(UVec2::new(x, y))).into()));
    let mut face = Face { mesh: head::around(&landmarks), albedo };
    hair::grow(&mut face.mesh, hair, skin);
    let gains = tone::gains(face.skin_colour(), skin);
    face.albedo.pixels_mut().for_each(|texel| texel.0 = (gains * Vec3::from(texel.0)).into());
    Ok(Model { face, landmarks })
}

fn resting_shape(views: &[View], reposes: &[Repose], weights: &[f32]) -> Vec<Vec3> {
    let mut sums = vec![Vec4::ZERO; LANDMARKS];
    for ((view, repose), weight) in views.iter().zip(reposes).zip(weights) {
        let shape = repose.undone(&view.shape);
        sums.iter_mut().zip(shape).for_each(|(sum, point)| *sum += point.extend(1.0) * weight * weight);
    }
    sums.into_iter().map(|sum| sum.truncate() / sum.w).collect()
}

/// The tone of all the maps, with the detail of the best at each texel.
fn blended(maps: &[TextureMap], skin: Vec3) -> TextureMap {
    if let [only] = maps {
        return only.clone();
    }
    let tones: Vec<_> = maps.iter().map(|map| map.shrunk(TONE_SIDE)).collect();
    let shared = TextureMap::from_fn(TONE_SIDE, |texel| tones.iter().map(|tone| tone.at(texel)).sum());
    // Without it, the ratio of two dark colours would be noise of any hue.
    let lift = 0.15 * skin;
    TextureMap::from_fn(SIDE, |texel| {
        let (mut detail, mut most) = (Vec4::ZERO, 0.0_f32);
        for (map, tone) in maps.iter().zip(&tones).filter(|(map, _)| map.at(texel).w > 1e-4) {
            let own = map.at(texel);
            detail += (colour(own) / (colour(tone.under(texel, SIDE)) + lift)).extend(1.0) * own.w.powi(SHARPNESS);
            most = most.max(own.w);
        }
        (colour(detail) * (colour(shared.under(texel, SIDE)) + lift)).extend(1.0) * most
    })
}

/// Skin is about as bright on both sides of a face, so a broad difference is light that was not removed.
fn balanced(map: &TextureMap, texels: &Texels, skin: Vec3) -> TextureMap {
    let skin = luminance(skin.into());
    let broad = TextureMap::from_fn(SIDE, |texel| {
        let own = map.at(texel);
        // What is far darker than skin is hair, which need not be symmetric.
        let likeness = (luminance(colour(own).into()) / (0.3 * skin)).min(1.0).powi(4);
        own * likeness * texels.at(texel).map_or(0.0, |at| 1.0 - at.scalp)
    });
    let broad = broad.shrunk(BALANCE_SIDE);
    let both = TextureMap::from_fn(BALANCE_SIDE, |texel| broad.at(texel) + broad.opposite(texel));
    TextureMap::from_fn(SIDE, |texel| {
        let level = |tone: &TextureMap| {
            let sum = tone.under(texel, SIDE) + Vec3::splat(skin).extend(1.0) * 0.01;
            luminance(colour(sum).into())
        };
        map.at(texel) * Vec3::splat((level(&both) / level(&broad)).clamp(0.4, 2.5)).extend(1.0)
    })
}

fn mirrored_into_gaps(map: &TextureMap) -> TextureMap {
    TextureMap::from_fn(SIDE, |texel| {
        let (own, opposite) = (map.at(texel), map.opposite(texel));
        // Marks that are on one side only stay there, unless the other side was seen far less well.
        own + colour(opposite).extend(1.0) * (opposite.w - 1.5 * own.w).max(0.0)
    })
}
