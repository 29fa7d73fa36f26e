//! One view's estimate of the albedo, without the lamp's colour and highlights.

use glam::{DVec3, UVec2, Vec3, Vec4};

use super::SIDE;
use super::palette::Palette;
use super::texels::Texels;
use super::unwrap::unwrapped;
use crate::face::{head, luminance, skin};
use crate::gallery::neutral::Repose;
use crate::gallery::texture_map::{TextureMap, colour};
use crate::gallery::{View, tone};
use crate::geometry::ramp::smooth_ramp;
use crate::render::{RenderError, Renderer, Scene};

/// The share of a highlight that is taken away. The rest keeps the skin's detail.
const MATTING: f32 = 0.7;
/// Beside the eyes, nothing on a head has more than this times the albedo of its skin.
const PALEST: f32 = 1.8;
/// The side of the map on which the edges of what was seen are softened.
const FEATHER_SIDE: u32 = 48;
/// Vertices on the chin and beside it, where a beard would be.
const CHIN: [usize; 7] = [199, 200, 208, 428, 211, 431, 175];

/// The skin is brought to the colour `skin`. What does not belong on a bare face at rest loses its weight.
pub fn unlit(
    renderer: &mut Renderer,
    texels: &Texels,
    view: &View,
    &Repose { eyes_open, lips_parted, .. }: &Repose,
    skin: Vec3,
) -> Result<TextureMap, RenderError> {
    let mesh = head::around(&view.shape);
    let seen = unwrapped(renderer, texels, view, &mesh)?;
    let own_skin = tone::sighted(view, |sighting| sighting.albedo(&sighting.skin())).unwrap_or(skin);
    let palette = Palette::new(own_skin, skin);

    let Scene { pose, light, .. } = view.scene;
    let lamp = DVec3::new(light.0[3], light.0[1], light.0[2]).normalize_or(DVec3::NEG_Z);
    let halfway = (pose.rotation.inverse() * lamp + pose.viewpoint()).normalize_or(DVec3::NEG_Z).as_vec3();
    let on_chin = CHIN.map(|vertex| seen.at((mesh.uvs[vertex] * SIDE as f32).as_uvec2()));
    let chin = skin::typical(on_chin.into_iter().map(|texel| (colour(texel), texel.w))).unwrap_or(own_skin);
    let beard = smooth_ramp(palette.lightness(chin).into(), 0.55, 0.35);
    let coverage = TextureMap::from_fn(SIDE, |at| Vec4::splat(f32::from(seen.at(at).w > 0.0)));
    let [broad, coverage] = [&seen, &coverage].map(|map| map.shrunk(FEATHER_SIDE));

    let texel = |at: UVec2| {
        let own = Some(seen.at(at)).filter(|own| own.w > 0.0)?;
        let (texel, lightness) = (texels.at(at)?, palette.lightness(colour(own)));
        let albedo = palette.hue(colour(own), texel) * lightness.min(PALEST + 3.0 * texel.eye) * luminance(skin.into());
        let mirrored = texel.at.of(&mesh.normals).normalize_or_zero().dot(halfway);
        // Beyond the face the normals are only a guess.
        let may_shine = smooth_ramp(mirrored.into(), 0.6, 0.85).max(1.0 - texel.face);
        let highlight = texel.plain * may_shine * smooth_ramp(lightness.into(), 1.0, 1.6);

        // Judged over an area, so that spectacles stay.
        let around = palette.lightness(colour(broad.under(at, SIDE))).into();
        let is_skin = smooth_ramp(around, 0.55, 0.85) * smooth_ramp(around, 2.0, 1.3);
        let under_hair = texel.flank * (1.0 - texel.scalp) * (1.0 - is_skin.powi(3)) * (1.0 - beard);
        // A smile's dark corners reach past the lips.
        let in_corner = texel.mobile * f32::from(texel.point.y > 40.0) * smooth_ramp(lightness.into(), 0.4, 0.2);
        let on_teeth = lips_parted * (3.0 * texel.mouth + 0.8 * texel.lips + in_corner).min(1.0);
        let belongs = [under_hair, on_teeth, (1.0 - eyes_open) * texel.eye, texel.neck].map(|doubt| 1.0 - doubt);
        let feather = smooth_ramp(coverage.under(at, SIDE).w.into(), 0.4, 1.0).max(texel.scalp).max(texel.lips);
        Some(albedo.lerp(skin, MATTING * highlight).extend(1.0) * own.w * feather * belongs.iter().product::<f32>())
    };
    Ok(TextureMap::from_fn(SIDE, |at| texel(at).unwrap_or(Vec4::ZERO)))
}
