//! Blend shapes from anatomy: each is given at a few vertices, and the skin between them follows smoothly.
//!
//! Displacements are millimetres at full strength (x to the person's left, y down, z into the head), on the person's
//! left half and the midline. The right half is their mirror image.

use glam::{Quat, Vec2, Vec3, Vec4};
use nalgebra::DMatrix;
use ninelight::face::anatomy::{EYES, MOUTH, centre_of};
use ninelight::face::expression::BlendShape::{self, *};

type Handle = (usize, [f32; 3]);

/// Where the skin stays unless a handle moves it: the ridge of the nose, and in front of the ear. So do the lids' rims.
const BOUND: [usize; 8] = [6, 197, 195, 5, 389, 356, 454, 323];
/// The distance over which a pull on the skin dies away, and the same for the much thinner skin of the lids.
const REACH: f32 = 65.0;
const LID_REACH: f32 = 14.0;
/// The jaw's joint slides forward as it turns, so the jaw swings about a point below the joint and behind it.
const JAW_PIVOT: Vec3 = Vec3::new(0.0, 32.0, 82.0);
/// The turn of a wide open jaw, in radians.
const JAW_TURN: f32 = 0.38;
/// How much of the gap between the lids each one closes in a blink. What is left keeps the triangles from vanishing.
const UPPER_LID_SHARE: f32 = 0.82;
const LOWER_LID_SHARE: f32 = 0.13;

/// The share of the jaw's motion that the skin takes, and how far the stretch draws it towards the midline.
#[rustfmt::skip]
const ON_JAW: &[(usize, f32, f32)] = &[
    (152, 1.0, 0.0), (199, 1.0, 0.0), (18, 0.98, 0.0), (400, 0.98, 0.0), (379, 0.88, 0.5), (397, 0.7, 1.0),
    (361, 0.25, 0.5), (424, 0.85, 1.0), (14, 0.95, 0.0), (402, 0.88, 0.5), (324, 0.68, 1.5), (308, 0.42, 2.5),
    (291, 0.42, 2.5), (415, 0.2, 1.5), (311, 0.1, 0.5), (13, 0.07, 0.0), (0, 0.07, 0.0), (2, 0.03, 0.0), (4, 0.0, 0.0),
    (327, 0.07, 0.1), (434, 0.52, 2.5), (427, 0.2, 2.0), (433, 0.28, 1.8), (280, 0.05, 0.5), (347, 0.0, 0.0),
];
/// Zygomaticus major pulls the corner up, out and back, and the cheek bunches in front of it and lifts the lower lid.
#[rustfmt::skip]
const SMILE: &[Handle] = &[
    (291, [8.0, -10.0, 8.5]), (308, [7.8, -9.3, 8.2]), (269, [5.6, -5.2, 5.5]), (311, [5.2, -4.6, 4.8]),
    (0, [1.5, -1.8, 1.9]), (13, [1.6, -1.9, 1.6]), (14, [1.6, -1.6, 1.0]), (17, [1.4, -1.7, 1.2]),
    (402, [4.6, -4.4, 3.8]), (405, [4.2, -4.8, 4.0]), (424, [3.8, -4.4, 3.0]), (199, [0.5, -0.6, 0.5]),
    (152, [0.0; 3]), (365, [1.2, -1.8, 0.0]), (434, [5.5, -6.8, 3.4]), (433, [3.0, -3.8, -0.3]),
    (427, [5.8, -7.8, 0.0]), (425, [4.0, -6.6, -2.6]), (280, [2.7, -5.2, -2.8]), (347, [0.6, -3.6, -1.8]),
    (374, [-0.2, -2.2, -0.8]), (327, [2.9, -2.9, 1.8]), (2, [0.4, -0.5, 0.8]), (4, [0.0; 3]), (61, [0.3, 0.0, 0.0]),
];
/// Orbicularis oris draws the corners together and pushes the lips out.
#[rustfmt::skip]
const PUCKER: &[Handle] = &[
    (291, [-5.5, -1.6, -9.0]), (308, [-5.8, -1.5, -9.5]), (269, [-2.2, -2.4, -8.5]), (0, [0.0, -3.0, -7.8]),
    (13, [0.0, -0.2, -7.2]), (14, [0.0, -0.2, -8.5]), (17, [0.0, 1.6, -6.5]), (405, [-2.7, 0.3, -7.8]),
    (2, [0.0, 0.5, -0.8]), (4, [0.0, 0.8, 0.5]), (327, [-0.8, 0.0, -1.8]), (425, [-1.6, 0.5, -0.5]),
    (434, [-3.5, -0.8, -3.6]), (433, [-1.5, 0.0, -1.0]), (424, [-2.6, -1.0, -3.6]), (199, [0.0, -1.0, -1.0]),
    (152, [0.0, -0.4, 0.0]), (365, [-0.8, -0.3, -0.5]), (347, [0.0; 3]),
];
/// The middle of frontalis. The skin slides on the bone and draws that of the nose after it.
#[rustfmt::skip]
const BROW_INNER_UP: &[Handle] = &[
    (336, [0.7, -8.0, 0.5]), (285, [0.4, -7.0, -0.6]), (9, [0.0, -6.8, 0.5]), (168, [0.0, -4.0, 0.2]),
    (6, [0.0, -2.4, 0.5]), (197, [0.0, -1.6, 0.6]), (195, [0.0, -1.2, 0.4]), (5, [0.0, -1.1, 0.3]), (4, [0.0, -1.0, 0.2]),
    (2, [0.0, -0.3, 0.0]), (0, [0.0; 3]), (296, [1.4, -8.5, 0.8]), (295, [1.2, -7.8, -0.4]), (334, [1.5, -6.8, 1.3]),
    (300, [0.5, -3.5, 1.2]), (151, [0.0, -4.6, 0.8]), (299, [0.6, -5.0, 1.0]), (10, [0.0, -1.4, 0.3]),
    (332, [0.2, -1.2, 0.3]), (425, [0.0; 3]),
];
/// Corrugator and procerus draw the brow down and towards the nose.
#[rustfmt::skip]
const BROW_DOWN: &[Handle] = &[
    (336, [-2.3, 2.9, -1.2]), (285, [-2.0, 2.6, -1.1]), (296, [-3.5, 3.7, -1.8]), (295, [-3.2, 3.4, -1.5]),
    (334, [-4.0, 3.6, -2.4]), (300, [-1.9, 1.0, -2.4]), (9, [-0.5, 1.0, -0.6]), (168, [-0.1, 0.2, -0.3]),
    (299, [-1.9, 2.2, -1.0]), (151, [-0.3, 0.8, -0.2]), (338, [-0.3, 0.7, -0.2]), (107, [0.0, 0.1, 0.0]),
    (66, [0.0; 3]), (386, [0.0, 0.2, 0.0]),
];
/// The side of frontalis.
#[rustfmt::skip]
const BROW_OUTER_UP: &[Handle] = &[
    (334, [0.3, -6.2, 0.3]), (282, [0.3, -5.8, -0.8]), (293, [0.2, -6.2, 0.2]), (300, [0.0, -4.6, 0.0]),
    (296, [0.2, -3.6, 0.0]), (336, [0.0, -1.0, 0.0]), (9, [0.0, -0.2, 0.0]), (333, [0.0, -4.0, 1.0]),
    (332, [0.0, -1.6, 0.6]), (338, [0.0, -0.5, 0.1]), (251, [0.0, -0.8, 0.2]), (372, [0.0, -0.4, 0.0]),
    (107, [0.0; 3]), (386, [0.0, -0.3, 0.0]),
];
/// Levator labii superioris bares the upper teeth.
#[rustfmt::skip]
const UPPER_UP: &[Handle] = &[
    (311, [0.4, -5.0, -0.5]), (269, [0.5, -4.6, -0.8]), (13, [0.0, -2.6, -0.3]), (0, [0.0, -2.3, -0.5]),
    (81, [0.0, -0.5, 0.0]), (291, [0.3, -0.8, 0.0]), (308, [0.3, -0.8, 0.0]), (327, [0.6, -2.2, -0.3]),
    (266, [0.4, -2.2, -1.2]), (2, [0.0, -0.5, 0.0]), (4, [0.0; 3]), (61, [0.0; 3]), (14, [0.0; 3]), (402, [0.0; 3]),
    (318, [0.0; 3]), (178, [0.0; 3]), (17, [0.0; 3]), (424, [0.0; 3]), (433, [0.0; 3]),
];
/// Depressor labii inferioris bares the lower teeth.
#[rustfmt::skip]
const LOWER_DOWN: &[Handle] = &[
    (402, [0.8, 5.2, -0.5]), (405, [1.0, 4.8, -1.0]), (14, [0.3, 3.0, -0.3]), (17, [0.3, 2.8, -0.6]),
    (178, [0.0, 0.7, 0.0]), (291, [0.5, 0.9, 0.2]), (308, [0.5, 0.9, 0.2]), (421, [0.6, 2.0, -0.6]), (152, [0.0; 3]),
    (379, [0.0; 3]), (61, [0.0; 3]), (13, [0.0; 3]), (311, [0.0; 3]), (310, [0.0; 3]), (81, [0.0; 3]), (0, [0.0; 3]),
    (427, [0.0; 3]),
];

/// The neutral face, and each vertex's mirror partner.
pub struct Skin<'a> {
    pub positions: &'a [Vec3],
    pub mirror: &'a [usize],
}

impl Skin<'_> {
    /// How far `shape` moves each vertex.
    pub fn displacements(&self, shape: BlendShape) -> Vec<Vec3> {
        let (handles, reach) = match shape {
            JawOpen => return self.jaw(),
            MouthPucker => return self.on_both_sides(PUCKER),
            BrowInnerUp => return self.on_both_sides(BROW_INNER_UP),
            MouthSmileLeft | MouthSmileRight => (SMILE, REACH),
            BrowDownLeft | BrowDownRight => (BROW_DOWN, REACH),
            BrowOuterUpLeft | BrowOuterUpRight => (BROW_OUTER_UP, REACH),
            EyeBlinkLeft | EyeBlinkRight => (&self.lids(UPPER_LID_SHARE, LOWER_LID_SHARE)[..], LID_REACH),
            EyeWideLeft | EyeWideRight => (&self.lids(-0.26, -0.05)[..], LID_REACH),
            MouthUpperUpLeft | MouthUpperUpRight => (UPPER_UP, REACH),
            MouthLowerDownLeft | MouthLowerDownRight => (LOWER_DOWN, REACH),
        };
        let left = self.interpolated(handles, reach);
        if shape.name().ends_with("Right") { self.mirrored(&left) } else { left }
    }

    fn jaw(&self) -> Vec<Vec3> {
        let handles: Vec<_> = ON_JAW.iter().map(|&(vertex, share, inward)| (vertex, [-inward, share, 0.0])).collect();
        let swing = |point: &Vec3| Quat::from_rotation_x(JAW_TURN) * (point - JAW_PIVOT) + JAW_PIVOT - point;
        let fields = self.on_both_sides(&handles).into_iter().zip(self.positions);
        fields.map(|(field, point)| (field.y.clamp(0.0, 1.0) * swing(point)).with_x(field.x)).collect()
    }

    /// The rims of the left lids, each moved by a share of the gap between them.
    fn lids(&self, upper_share: f32, lower_share: f32) -> Vec<Handle> {
        let rims = (1..8).flat_map(|step| {
            let (upper, lower) = (EYES[1][step], EYES[1][16 - step]);
            let gap = self.positions[lower] - self.positions[upper];
            // The upper lid slides over the cornea, so it does not sink as it closes.
            [(upper, (upper_share * gap).with_z(0.0).to_array()), (lower, (-lower_share * gap).to_array())]
        });
        rims.collect()
    }

    fn on_both_sides(&self, left: &[Handle]) -> Vec<Vec3> {
        let right = left.iter().map(|&(vertex, [x, y, z])| (self.mirror[vertex], [-x, y, z]));
        let field = self.interpolated(&right.chain(left.iter().copied()).collect::<Vec<_>>(), REACH);
        field.iter().zip(self.mirrored(&field)).map(|(a, b)| a.midpoint(b)).collect()
    }

    fn mirrored(&self, field: &[Vec3]) -> Vec<Vec3> {
        self.mirror.iter().map(|&partner| field[partner] * Vec3::new(-1.0, 1.0, 1.0)).collect()
    }

    /// The smooth field through the handles that is 0 where the skin is bound, by Wendland's radial basis functions.
    fn interpolated(&self, handles: &[Handle], reach: f32) -> Vec<Vec3> {
        let lid_is_free = |eye: &[usize; 16]| handles.iter().any(|(vertex, _)| eye.contains(vertex));
        let rims = EYES.iter().flat_map(|eye| eye.iter().step_by(if lid_is_free(eye) { 4 } else { 2 }));
        let bound = BOUND.iter().flat_map(|&vertex| [vertex, self.mirror[vertex]]).chain(rims.copied());
        let mut handles: Vec<_> = handles.iter().copied().chain(bound.map(|vertex| (vertex, [0.0; 3]))).collect();
        handles.sort_by_key(|handle| handle.0);
        handles.dedup_by_key(|handle| handle.0);

        let places: Vec<_> = self.positions.iter().map(|&point| self.with_mouth_slit(point)).collect();
        let kernel = |vertex: usize, handle: usize| {
            let r = f64::from(places[vertex].distance(places[handles[handle].0]) / reach).min(1.0);
            (1.0 - r).powi(5) * (5.0 * r + 1.0)
        };
        let among_handles = DMatrix::from_fn(handles.len(), handles.len(), |a, b| kernel(handles[a].0, b));
        let given = DMatrix::from_fn(handles.len(), 3, |handle, axis| f64::from(handles[handle].1[axis]));
        let field = DMatrix::from_fn(places.len(), handles.len(), kernel)
            * among_handles.cholesky().expect("the kernel is positive definite").solve(&given);
        field.row_iter().map(|row| Vec3::new(row[0] as f32, row[1] as f32, row[2] as f32)).collect()
    }

    /// Adds a fourth coordinate that jumps between the lips and nowhere else, so that one lip does not drag the other.
    /// It is the opening of a straight crack: `Re √(a² − (x + iy)²) − |y|`, with the sign of y.
    fn with_mouth_slit(&self, point: Vec3) -> Vec4 {
        let between_lips = (0..=10).map(|step| centre_of(self.positions, &[MOUTH[step], MOUTH[(20 - step) % 20]]));
        let nearest = between_lips.min_by_key(|line| (line.x - point.x).abs().to_bits()).expect("the lips have points");
        let (x, y, half_width) = (point.x, point.y - nearest.y, self.positions[MOUTH[10]].x);
        let square = Vec2::new(half_width * half_width - x * x + y * y, 2.0 * x * y);
        point.extend(y.signum() * (((square.length() + square.x) / 2.0).sqrt() - y.abs()))
    }
}
