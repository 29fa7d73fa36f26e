//! Paints what no view showed: the back of the head, the ears, the neck, eyes that were always shut and lips that were
//! always parted.

use glam::{Vec2, Vec3, Vec3Swizzles, Vec4};

use super::palette::hue_of;
use super::texels::{Texel, Texels};
use super::{SIDE, hair};
use crate::face::{MEAN_ALBEDO, head, luminance, skin};
use crate::gallery::texture_map::{TextureMap, colour};
use crate::geometry::ramp::smooth_ramp;

/// A texel with less weight than this borrows from its neighbours.
const ENOUGH: f32 = 0.08;
/// The luminance of the generic face's lips.
const GENERIC_LIPS: f32 = 0.3;

/// From 0 to 1, how well some view shows each.
#[derive(Clone, Copy)]
pub struct Shown {
    pub open_eyes: f32,
    pub shut_lips: f32,
}

/// The map with a colour at every texel. Skin spreads over the skin, and hair over the scalp.
pub fn completed(seen: &TextureMap, texels: &Texels, skin: Vec3, hair: Vec3, shown: Shown) -> TextureMap {
    let spread = |share: &dyn Fn(&Texel) -> f32, usual: Vec3, side: u32| {
        let own = |texel| {
            texels.at(texel).map_or(Vec4::ZERO, |at| {
                let own = seen.at(texel) * share(at);
                // Far from all that was seen, this is what is left.
                own + usual.extend(1.0) * share(at) * (1.0 - at.face) * 0.01
            })
        };
        TextureMap::from_fn(SIDE, own).shrunk(side).filled(ENOUGH)
    };
    let (skins, hairs) = (spread(&|at| 1.0 - at.scalp, skin, SIDE / 4), spread(&|at| at.scalp, hair, SIDE / 16));
    let lips = lip_colour(seen, texels).unwrap_or(0.6 * skin);
    let map = TextureMap::from_fn(SIDE, |texel| {
        let Some(at) = texels.at(texel) else { return Vec4::ZERO };
        if at.is_ear {
            return ear(at.point, skin).extend(1.0);
        }
        let bare = colour(skins.under(texel, SIDE)).lerp(0.85 * skin, at.neck);
        let scalp = colour(hairs.under(texel, SIDE)).lerp(hair, smooth_ramp(at.point.z.into(), 10.0, 70.0));
        let scalp = scalp * (1.0 + hair::hairiness(scalp, skin).powi(2) * hair::strands(texel));
        let unseen = bare.lerp(scalp, at.scalp * (0.3 + 0.7 * hair::hairiness(hair, skin)));
        // What was seen at a slant is smeared, and most of the flanks and the scalp were.
        let (least, enough) = (0.5 * ENOUGH * at.scalp, ENOUGH * (1.0 + 3.0 * at.flank.max(at.scalp)));
        let own = seen.at(texel);
        let albedo = unseen.lerp(colour(own), smooth_ramp(own.w.into(), least.into(), enough.into()));
        // Whites are a little dimmer in dark skin.
        let eye = at.generic * 0.7 * (luminance(skin.into()) / MEAN_ALBEDO).sqrt();
        let albedo = albedo.lerp(eye, (1.0 - shown.open_eyes) * at.eye * at.eye);
        albedo.lerp(lips * luminance(at.generic.into()) / GENERIC_LIPS, (1.0 - shown.shut_lips) * at.lips).extend(1.0)
    });
    // Filtering reads a little beyond the head's edge.
    map.filled(0.5)
}

/// The reddest texels count most, since others may be teeth.
fn lip_colour(seen: &TextureMap, texels: &Texels) -> Option<Vec3> {
    let on_lips = texels.sparse().filter(|(_, at)| at.lips > 0.9).map(|(texel, _)| seen.at(texel));
    skin::typical(on_lips.map(|own| (colour(own), own.w * hue_of(colour(own)).x.min(2.2).powi(6))))
}

/// Its hollows are darker and redder.
fn ear(point: Vec3, skin: Vec3) -> Vec3 {
    let place = point.zy() - head::EAR_CANAL;
    let within = |centre: [f32; 2], radii: [f32; 2]| ((place - Vec2::from(centre)) / Vec2::from(radii)).length();
    let bell = |distance: f32| (-distance * distance).exp();
    let groove =
        bell((within([10.0, -7.0], [11.0, 18.5]) - 1.0) / 0.17) * smooth_ramp((place.x - place.y).into(), 0.0, 14.0);
    let concha = bell(within([4.5, 2.0], [7.0, 10.0]).powi(2));
    let depth = 0.6 * groove
        + 0.7 * concha
        + 1.2 * bell(within([0.5, 3.0], [3.0, 4.5]))
        + 0.4 * bell(within([7.0, -16.0], [5.0, 3.5]));
    0.76 * skin * hue_of(skin).powf(0.2 + 0.3 * depth) * (-1.2 * depth).exp()
}
