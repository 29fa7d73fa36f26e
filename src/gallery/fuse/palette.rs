//! Takes colours under one lamp and camera to those under white light. A hue is a colour over its luminance.

use glam::{FloatExt, Vec3};

use super::texels::Texel;
use crate::face::luminance;
use crate::gallery::tone;
use crate::geometry::ramp::smooth_ramp;

pub struct Palette {
    /// The skin's luminance and hue in the view.
    tone: f32,
    from: Vec3,
    /// Its true hue.
    to: Vec3,
    gains: Vec3,
}

impl Palette {
    /// From the colours of the skin in the view and in truth.
    pub fn new(from: Vec3, to: Vec3) -> Self {
        let (tone, from, to) = (luminance(from.into()).max(1e-6), hue_of(from), hue_of(to));
        // A channel that the lamp or the camera left nearly black has little but noise to amplify.
        Self { tone, from, to, gains: tone::gains(from, to).min(Vec3::splat(1.3)) }
    }

    /// 1 for skin.
    pub fn lightness(&self, colour: Vec3) -> f32 {
        luminance(colour.into()) / self.tone
    }

    /// The hues of a head differ mostly in saturation. Other differences come more from the lamps, the surroundings and the
    /// codec, so less of them is kept.
    pub fn hue(&self, colour: Vec3, texel: &Texel) -> Vec3 {
        let balanced = hue_of((self.to + self.gains * (hue_of(colour) - self.from)).max(Vec3::splat(0.02)));
        let towards_skin = self.to - 1.0;
        // 0 for grey, and 1 for skin.
        let saturation = ((balanced - 1.0).dot(towards_skin) + 1e-4) / (towards_skin.length_squared() + 1e-4);
        let aside = balanced - 1.0 - saturation * towards_skin;
        let feature = texel.eye.max(texel.lips);
        // Skin in shadow or in a highlight changes its saturation, and hair may have any.
        let freedom = 0.6 + 0.4 * feature.max(texel.scalp).max(smooth_ramp(self.lightness(colour).into(), 0.5, 0.2));
        let saturation = (1.0 + freedom * (saturation - 1.0)).clamp(-0.5 * texel.eye, 1.35 + 2.0 * texel.lips);
        // Fair hair is yellower than skin. A hat's colour is not kept.
        let kept = 0.35 + texel.scalp * if aside.y > 0.0 { 0.35 } else { -0.25 };
        let aside = (kept * aside).clamp_length_max(0.15).lerp(0.9 * aside, feature);
        let hue = (1.0 + saturation * towards_skin + aside).max(Vec3::splat(0.02));
        // No head is olive.
        hue_of(hue.with_y(hue.y.min(hue.x.lerp(hue.z, 0.35)).lerp(hue.y, texel.eye)))
    }
}

pub fn hue_of(colour: Vec3) -> Vec3 {
    (colour + 1e-6) / (luminance(colour.into()) + 1e-6)
}
