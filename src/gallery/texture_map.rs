//! A square map of colours, each with the weight of the evidence for it.

use std::ops::{Add, Mul};

use glam::{UVec2, Vec2, Vec3, Vec4};

/// Each texel holds a colour times its weight, then the weight. So sums of texels are weighted sums.
#[derive(Clone)]
pub(super) struct TextureMap {
    pub side: u32,
    pub texels: Vec<Vec4>,
}

impl TextureMap {
    pub fn from_fn(side: u32, texel: impl Fn(UVec2) -> Vec4) -> Self {
        Self { side, texels: (0..side * side).map(|index| texel(UVec2::new(index % side, index / side))).collect() }
    }

    pub fn at(&self, texel: UVec2) -> Vec4 {
        self.texels[(texel.y * self.side + texel.x) as usize]
    }

    /// The texel at the same place on the other side of the face.
    pub fn opposite(&self, texel: UVec2) -> Vec4 {
        self.at(texel.with_x(self.side - 1 - texel.x))
    }

    /// The map at the centre of a texel of another with this `side`.
    pub fn under(&self, texel: UVec2, side: u32) -> Vec4 {
        let at = (texel.as_vec2() + 0.5) * (self.side as f32 / side as f32) - 0.5;
        bilinear(at, UVec2::splat(self.side), |texel| self.at(texel))
    }

    /// The map at a coarser `side`, blurred so that it can be enlarged smoothly.
    pub fn shrunk(&self, side: u32) -> Self {
        let half = Self::from_fn(self.side / 2, |texel| {
            let taps = [-0.25, 1.25].into_iter().flat_map(|x| [Vec2::new(x, -0.25), Vec2::new(x, 1.25)]);
            let tap = |offset| bilinear(2.0 * texel.as_vec2() + offset, UVec2::splat(self.side), |at| self.at(at));
            taps.map(tap).sum::<Vec4>() / 4.0
        });
        if half.side > side { half.shrunk(side) } else { half }
    }

    /// The map with all weights 1. Texels with less than `enough` weight take colour from around them.
    pub fn filled(&self, enough: f32) -> Self {
        if self.side == 1 {
            return Self { side: 1, texels: vec![colour(self.texels[0]).extend(1.0)] };
        }
        let around = self.shrunk(self.side / 2).filled(enough);
        Self::from_fn(self.side, |texel| {
            let own = self.at(texel);
            around.under(texel, self.side).lerp(colour(own).extend(1.0), (own.w / enough).min(1.0))
        })
    }
}

/// A texel's colour. With no weight it is black.
pub(super) fn colour(texel: Vec4) -> Vec3 {
    texel.truncate() / texel.w.max(1e-20)
}

/// Texel centres are at integers; the border repeats.
#[inline]
pub(crate) fn bilinear<T>(at: Vec2, size: UVec2, texel: impl Fn(UVec2) -> T) -> T
where
    T: Add<Output = T> + Mul<f32, Output = T>,
{
    let at = at.clamp(Vec2::ZERO, (size - 1).as_vec2());
    let low = at.as_uvec2();
    let (high, share) = ((low + 1).min(size - 1), at - low.as_vec2());
    let mix = |first: T, second: T, share: f32| first * (1.0 - share) + second * share;
    let row = |y| mix(texel(low.with_y(y)), texel(high.with_y(y)), share.x);
    mix(row(low.y), row(high.y), share.y)
}
