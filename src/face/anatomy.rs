//! What the 468 landmarks, and so the generic face's vertices, stand for.
//!
//! Pairs are in the picture's order: first the one on the left of an upright face as the camera sees it.

use std::sync::LazyLock;

use glam::Vec3;

use super::Face;

/// The number of landmarks.
pub const LANDMARKS: usize = 468;

/// The distance between the generic face's pupils, in millimetres.
pub const PUPIL_DISTANCE: f32 = 63.0;

/// The mesh's border, clockwise in the picture from the top of the forehead.
pub const OUTLINE: [usize; 36] = [
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377, 152, 148, 176, 149, 150,
    136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
];

/// The rims of the eyelids, from the outer corner along the upper lid and back along the lower.
pub const EYES: [[usize; 16]; 2] = [
    [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
    [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249],
];

/// The outlines of the eyebrows, from the outer end along the top and back along the bottom.
pub const BROWS: [[usize; 10]; 2] =
    [[70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]];

/// The rims of the nostrils.
pub const NOSTRILS: [[usize; 8]; 2] = [[60, 75, 59, 166, 79, 239, 238, 20], [290, 305, 289, 392, 309, 459, 458, 250]];

/// The outer edge of the lips, from the left corner along the upper lip and back along the lower.
pub const LIPS: [usize; 20] =
    [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146];

/// The opening between the lips, in the same order as [`LIPS`].
pub const MOUTH: [usize; 20] =
    [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95];

/// The corners of the eyes next to the temples.
pub const OUTER_EYE_CORNERS: [usize; 2] = [EYES[0][0], EYES[1][0]];

/// The corners of the eyes next to the nose.
pub const INNER_EYE_CORNERS: [usize; 2] = [EYES[0][8], EYES[1][8]];

/// The corners of the mouth.
pub const MOUTH_CORNERS: [usize; 2] = [LIPS[0], LIPS[10]];

/// The point of the nose that stands out most.
pub const NOSE_TIP: usize = 4;

/// The bottom of the chin.
pub const CHIN: usize = OUTLINE[18];

/// The mean position of some of a shape's vertices.
pub fn centre_of(shape: &[Vec3], vertices: &[usize]) -> Vec3 {
    vertices.iter().map(|&vertex| shape[vertex]).sum::<Vec3>() / vertices.len() as f32
}

/// Each vertex's partner on the other side of the face. A vertex on the midline is its own.
pub fn mirror() -> &'static [usize] {
    static MIRROR: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let shape = &Face::generic().mesh.positions;
        let partner = |p: &Vec3| shape.iter().position(|&q| q == p.with_x(-p.x));
        shape.iter().map(|p| partner(p).expect("the generic face is exactly symmetric")).collect()
    });
    &MIRROR
}

/// How little speech, blinks and expressions move each vertex: 1 on the bridge of the nose, near 0 on lips and lids.
pub fn rigidity() -> &'static [f32] {
    static RIGIDITY: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let shape = &Face::generic().mesh.positions;
        let lids = EYES.map(|eye| [eye[3], eye[4], eye[5], eye[12]]);
        // The part that moves, the rigidity on it, and how far the skin follows it in millimetres.
        let movers: [(&[usize], f32, f32); 3] =
            [(&LIPS, 0.02, 20.0), (lids.as_flattened(), 0.1, 7.0), (BROWS.as_flattened(), 0.5, 14.0)];
        let (nose, mouth) = (shape[NOSE_TIP].y, centre_of(shape, &MOUTH).y);
        let at = |point: &Vec3| {
            let skin = movers.iter().map(|&(part, least, reach)| {
                let distance = part.iter().map(|&vertex| shape[vertex].distance(*point)).fold(f32::MAX, f32::min);
                1.0 - (1.0 - least) * (-(distance / reach).powi(2)).exp()
            });
            let jaw = 1.0 - 0.9 * ((point.y - nose) / (mouth - nose) - 0.4).clamp(0.0, 1.0);
            skin.product::<f32>() * jaw
        };
        shape.iter().map(at).collect()
    });
    &RIGIDITY
}
