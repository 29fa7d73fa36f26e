//! Ties any point of the skin to the landmarks around it.

use glam::{Vec3, Vec4};

use crate::face::Face;
use crate::face::anatomy::MOUTH;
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
        let mut nearest = [(f32::MAX, 0); NEIGHBOURS + 1];
        for (landmark, square) in self.places.iter().map(|other| other.distance_squared(place)).enumerate() {
            if square < nearest[NEIGHBOURS].0 {
                nearest[NEIGHBOURS] = (square, landmark);
                nearest.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        let distances = nearest.map(|(square, _)| square.sqrt().max(1e-3));
        let weight = |k: usize| (distances[k].recip() - distances[NEIGHBOURS].recip()).powi(2) + 1e-12;
        let total: f32 = (0..NEIGHBOURS).map(weight).sum();
        let follows = smooth_ramp(distances[0].into(), REACH[0], REACH[1]);
        std::array::from_fn(|k| (nearest[k].1, follows * weight(k) / total))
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
