//! Short hair of the person's colour, where no view shows their own.

use glam::{UVec2, Vec3};

use super::SIDE;
use super::palette::hue_of;
use super::texels::{self, Texels};
use crate::face::anatomy::{BROWS, LANDMARKS};
use crate::face::{Mesh, head, skin};
use crate::gallery::texture_map::{TextureMap, colour};
use crate::geometry::ramp::smooth_ramp;

/// In millimetres.
pub const THICKNESS: f32 = 8.0;

/// The typical colour of the scalp. If little of it was seen, it is that of the brows.
pub fn typical_colour(seen: &TextureMap, texels: &Texels, skin: Vec3) -> Vec3 {
    let on_scalp = texels.sparse().filter(|(_, at)| at.scalp > 0.9).map(|(texel, _)| seen.at(texel));
    // Many foreheads reach above the usual hairline, so what is least like skin counts most.
    let hair = on_scalp.map(|own| {
        let unlike = smooth_ramp((colour(own).y / skin.y).into(), 0.7, 0.15) + 0.3 * other_hue(colour(own), skin);
        (colour(own), own.w.min(0.08) * (0.02 + unlike))
    });
    let brows = BROWS.iter().flat_map(|brow| [1, 2, 3].map(|k| [brow[k], brow[9 - k]])).map(|[top, bottom]| {
        let uvs = &head::generic().uvs;
        let own = seen.at((uvs[top].midpoint(uvs[bottom]) * SIDE as f32).as_uvec2());
        (0.6 * colour(own), 0.01 * own.w)
    });
    // Hair shines, so the darker half of it is the truer.
    let inverse = |(colour, weight): (Vec3, f32)| (-colour, weight);
    let hair = skin::typical(hair.chain(brows).map(inverse)).map_or(0.2 * skin, |hair| -hair);
    skin.lerp(hair, hairiness(hair, skin).sqrt())
}

/// From 0 to 1: whether a colour is greyer or yellower than skin.
fn other_hue(colour: Vec3, skin: Vec3) -> f32 {
    let redness = |colour: Vec3| hue_of(colour).x - hue_of(colour).y;
    smooth_ramp(((redness(colour) + 0.01) / (redness(skin) + 0.01)).into(), 0.8, 0.5)
}

/// 0 for a scalp that is bald: as light as skin or lighter, and of its hue.
pub fn hairiness(hair: Vec3, skin: Vec3) -> f32 {
    smooth_ramp((hair.y / skin.y).into(), 0.85, 0.5).max(other_hue(hair, skin))
}

/// Lifts the scalp by the thickness of short hair.
pub fn grow(mesh: &mut Mesh, hair: Vec3, skin: Vec3) {
    let (generic, mut positions) = (head::generic(), mesh.positions.clone());
    for (vertex, position) in positions.iter_mut().enumerate().take(head::first_of_ears()).skip(LANDMARKS) {
        let point = generic.positions[vertex];
        // The mean over some distance, so that it thickens gradually from the hairline.
        let share = [0.0, 12.0, 24.0].map(|down| texels::scalp(point + down * Vec3::Y)).iter().sum::<f32>() / 3.0;
        *position += THICKNESS * hairiness(hair, skin) * share * generic.normals[vertex];
    }
    mesh.set_positions(positions);
}

/// Streaks that run back from the face, about 0.
pub fn strands(texel: UVec2) -> f32 {
    let from_middle = texel.as_vec2() + 0.5 - SIDE as f32 / 2.0;
    let (angle, radius) = (from_middle.to_angle(), from_middle.length());
    let wave =
        |turns: f32, phase: f32| (turns * angle + 2.5 * (0.31 * turns * angle + 0.05 * radius + phase).sin()).sin();
    0.1 * (wave(71.0, 0.0) + wave(157.0, 2.0) + wave(263.0, 4.0))
}
