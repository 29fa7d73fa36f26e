//! Ties any point of the skin to the landmarks around it.

use glam::{Vec3, Vec4};

use crate::face::Face;
use crate::face::anatomy::{LANDMARKS, MOUTH};
use crate::geometry::ramp::smooth_ramp;

const NEIGHBOURS: usize = 4;
/// Millimetres from the nearest landmark: the skin follows it fully up to the second, and not at all beyond the first.
const REACH: [f64; 2] = [60.0, 10.0];
/// Millimetres by which each lip is moved away from the other, along a fourth axis.
const LIP_SEPARATION: f32 = 20.0;
/// Millimetres from the line between the lips, beyond which that has died away.
const LIP_REACH: f64 = 25.0;

/// The handles that a vertex follows, each with its share.
pub(super) type Binding = [(usize, f32); NEIGHBOURS];

pub(super) fn only(handle: usize) -> Binding {
    std::array::from_fn(|place| (handle, f32::from(place == 0)))
}

/// The landmarks, in a space in which one lip is far from the other.
pub(super) struct Binder {
    places: Vec<Vec4>,
    lip_line: LipLine,
}

impl Binder {
    pub fn new(landmarks: &[Vec3]) -> Self {
        // A person's shut lips may touch or cross, so the generic face says which lip a landmark is on.
        let generic = &Face::generic().mesh.positions;
        let line = LipLine::of(generic);
        let places = landmarks.iter().zip(generic).map(|(own, &generic)| own.extend(line.side(generic))).collect();
        Self { places, lip_line: LipLine::of(landmarks) }
    }

    /// A vertex in that space. Its w is negative on the upper lip, positive on the lower, and 0 away from both.
    pub fn place(&self, vertex: usize, position: Vec3) -> Vec4 {
        let landmark = self.places.get(vertex).filter(|place| place.truncate() == position);
        landmark.copied().unwrap_or_else(|| position.extend(self.lip_line.side(position)))
    }

    /// Inverse-distance weights that fall to 0 at the first landmark left out, as Franke and Little's do.
    pub fn bind(&self, vertex: usize, place: Vec4) -> Binding {
        if self.places.get(vertex) == Some(&place) {
            return only(vertex);
        }
        // As integers, positive floats keep their order.
        let mut all: [_; LANDMARKS] = std::array::from_fn(|k| (self.places[k].distance_squared(place).to_bits(), k));
        let (nearest, &mut (beyond, _), _) = all.select_nth_unstable(NEIGHBOURS);
        nearest.sort_unstable();
        let distance = |bits: u32| f32::from_bits(bits).sqrt().max(1e-3);
        let weight = |bits: u32| (distance(bits).recip() - distance(beyond).recip()).powi(2) + 1e-12;
        let total: f32 = nearest.iter().map(|&(bits, _)| weight(bits)).sum();
        let follows = smooth_ramp(distance(nearest[0].0).into(), REACH[0], REACH[1]);
        std::array::from_fn(|k| (nearest[k].1, follows * weight(nearest[k].0) / total))
    }
}

/// The line between the lips, from left to right.
struct LipLine([Vec3; MOUTH.len() / 2 + 1]);

impl LipLine {
    fn of(landmarks: &[Vec3]) -> Self {
        Self(std::array::from_fn(|k| landmarks[MOUTH[k]].midpoint(landmarks[MOUTH[(MOUTH.len() - k) % MOUTH.len()]])))
    }

    /// A coordinate that jumps across the line, and is smooth everywhere else.
    fn side(&self, point: Vec3) -> f32 {
        let Some(&[a, b]) = self.0.array_windows().find(|[a, b]| a.x < point.x && point.x <= b.x) else { return 0.0 };
        let (left, right) = (self.0[0].x, self.0[self.0.len() - 1].x);
        let middleness = 2.0 * ((point.x - left) * (right - point.x)).max(0.0).sqrt() / (right - left).max(1.0);
        let offset = point - a.lerp(b, (point.x - a.x) / (b.x - a.x));
        LIP_SEPARATION.copysign(offset.y) * middleness * smooth_ramp(offset.length().into(), LIP_REACH, 0.0)
    }
}
