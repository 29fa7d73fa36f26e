//! The coarsest step: finds how far the face has moved across the picture since the last frame.
//!
//! A jolt of the camera or the head outruns any prediction, but is nearly a pure shift, which an exhaustive
//! search of a thumbnail finds at a fraction of the cost of a dispatch.

use glam::{DVec2, IVec2, UVec2};

use crate::Rect;
use crate::track::frame::CameraFrame;
use crate::track::linearise::patch::LinearPatch;

/// Texels across the square that is sought.
const SIDE: usize = 24;
/// Texels that it may have moved from where it is expected: a third of a face.
const REACH: i32 = 8;

/// The surroundings of a face in one frame, as local contrast, which a change of light leaves much alike.
pub struct Thumbnail {
    /// Its texels across and down, the picture's pixel at the first, and the pixels across each.
    size: UVec2,
    origin: DVec2,
    factor: u32,
    contrast: Vec<f32>,
}

/// Where a face has gone.
pub struct NccPeak {
    pub centre: DVec2,
    /// The correlation there.
    pub likeness: f64,
    /// Whether it is further from where it was expected than the search can err.
    pub unexpected: bool,
}

impl Thumbnail {
    /// Keeps to the scale of the `last` one while that suits the face, so that the two can be compared.
    pub fn new(frame: &CameraFrame, face: Rect, last: Option<&Self>) -> Self {
        let ideal = (face.size.max_element() / SIDE as f64).max(1.0);
        let kept = last.map(|last| last.factor).filter(|&factor| (0.7..1.4).contains(&(f64::from(factor) / ideal)));
        let factor = kept.unwrap_or(ideal.round() as u32);
        let region = Rect::square(face.centre(), f64::from(factor) * (SIDE as f64 + 2.0 * f64::from(REACH) + 2.0));
        let LinearPatch { camera, texels } = LinearPatch::new(frame.picture, &frame.camera, region, factor);
        let (width, dark) = (camera.size.x as usize, 0.1 * texels.iter().sum::<f32>() / texels.len() as f32 + 1e-3);
        let mut contrast = vec![0.0; texels.len()];
        for at in width..texels.len().saturating_sub(width) {
            let around = 0.25 * (texels[at - 1] + texels[at + 1] + texels[at - width] + texels[at + width]);
            contrast[at] = (texels[at] - around) / (texels[at] + around + dark);
        }
        Self { size: camera.size, origin: frame.camera.project(camera.ray(DVec2::ZERO)), factor, contrast }
    }

    /// The top left texel of the square that is centred nearest to a pixel of the picture, inside the thumbnail.
    fn corner(&self, pixel: DVec2) -> IVec2 {
        ((pixel - self.origin) / f64::from(self.factor) - (SIDE - 1) as f64 / 2.0).round().as_ivec2()
    }

    fn last_corner(&self) -> IVec2 {
        self.size.as_ivec2() - SIDE as i32
    }

    fn square(&self, corner: IVec2) -> impl Iterator<Item = &[f32; SIDE]> {
        let (UVec2 { x, y }, width) = (corner.as_uvec2(), self.size.x as usize);
        let rows = self.contrast[y as usize * width..].chunks(width).take(SIDE);
        rows.map(move |row| row[x as usize..].first_chunk().expect("the square is inside"))
    }

    /// Seeks what lay around the pixel `from` in the `last` thumbnail, near the pixel `expected` in this one.
    pub fn seek(&self, last: &Self, from: DVec2, expected: DVec2) -> Option<NccPeak> {
        if last.factor != self.factor || self.last_corner().min(last.last_corner()).min_element() < 0 {
            return None;
        }
        let wanted = last.corner(from);
        let source = wanted.clamp(IVec2::ZERO, last.last_corner());
        let template: Vec<_> = last.square(source).copied().collect();
        let energy = template.as_flattened().iter().map(|value| value * value).sum::<f32>();
        let likeness = |corner: IVec2| {
            let (mut shared, mut own) = ([0.0_f32; SIDE], [0.0_f32; SIDE]);
            for (row, sought) in self.square(corner.clamp(IVec2::ZERO, self.last_corner())).zip(&template) {
                for x in 0..SIDE {
                    shared[x] += row[x] * sought[x];
                    own[x] += row[x] * row[x];
                }
            }
            f64::from(shared.iter().sum::<f32>() / (energy * own.iter().sum::<f32>() + 1e-9).sqrt())
        };
        let start = self.corner(expected) + source - wanted;
        let best_within = |reach: i32| {
            let (low, high) = ((start - reach).max(IVec2::ZERO), (start + reach).min(self.last_corner()));
            let corners = (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| IVec2::new(x, y)));
            corners.map(|corner| (likeness(corner), corner)).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        // The whole reach is searched only when the face is not plainly where it was expected.
        let near = best_within(1)?;
        let (best, corner) =
            best_within(if near.0 > 0.75 { 1 } else { REACH }).filter(|far| far.0 > near.0 + 0.1).unwrap_or(near);
        // The top of a parabola through three neighbours.
        let peak = |axis: IVec2| {
            let (before, after) = (likeness(corner - axis), likeness(corner + axis));
            (0.5 * (after - before) / (2.0 * best - before - after).max(1e-6)).clamp(-0.5, 0.5)
        };
        let found = corner.as_dvec2() + DVec2::new(peak(IVec2::X), peak(IVec2::Y));
        let centre = from + self.origin - last.origin + (found - source.as_dvec2()) * f64::from(self.factor);
        let strayed = centre.distance(expected) / f64::from(self.factor);
        let unexpected = best > 0.55 && strayed > 0.2 + 1.5 * (1.0 - best);
        Some(NccPeak { centre, likeness: best, unexpected })
    }
}
