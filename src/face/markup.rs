//! The 68 points of the iBUG markup, which OpenFace and dlib use, on the 468 vertices.

use glam::{DVec2, DVec3, Vec3};

/// The number of points.
pub const POINTS: usize = 68;

/// Each point lies midway between two vertices. The markup spaces its points evenly along each feature.
#[rustfmt::skip]
const BETWEEN: [[usize; 2]; POINTS] = [
    // The jaw, from the picture's left.
    [127, 127], [234, 93], [93, 132], [132, 58], [58, 172], [136, 136], [150, 149], [176, 148], [152, 152],
    [400, 377], [379, 378], [365, 365], [288, 397], [361, 288], [323, 361], [454, 323], [356, 356],
    // The upper edges of the brows.
    [70, 70], [63, 63], [105, 105], [66, 66], [107, 107], [336, 336], [296, 296], [334, 334], [293, 293], [300, 300],
    // The ridge of the nose, and its base.
    [168, 6], [197, 197], [195, 5], [4, 4], [240, 98], [97, 97], [2, 2], [326, 326], [460, 327],
    // The eyes.
    [33, 7], [160, 160], [158, 158], [133, 155], [153, 153], [144, 144],
    [362, 382], [385, 385], [387, 387], [263, 249], [373, 373], [380, 380],
    // The outer edge of the lips, and their inner edge.
    [61, 61], [40, 39], [37, 37], [0, 0], [267, 267], [270, 269], [291, 291],
    [321, 405], [405, 314], [17, 17], [181, 84], [91, 181],
    [78, 78], [81, 82], [13, 13], [311, 312], [308, 308], [402, 317], [14, 14], [178, 87],
];

/// The points on a face of 468 vertices.
///
/// # Panics
/// With fewer vertices than that.
pub fn points(shape: &[Vec3]) -> [Vec3; POINTS] {
    BETWEEN.map(|[a, b]| shape[a].midpoint(shape[b]))
}

/// OpenFace's columns: `x_0..`, `y_0..` in pixels, then `X_0..`, `Y_0..`, `Z_0..` in camera axes.
pub(crate) fn column_names() -> Vec<String> {
    "xyXYZ".chars().flat_map(|axis| (0..POINTS).map(move |point| format!("{axis}_{point}"))).collect()
}

/// The values in those columns.
pub(crate) fn column_values(pixels: &[DVec2; POINTS], points: &[DVec3; POINTS]) -> Vec<f64> {
    let pixels = (0..2).flat_map(|axis| pixels.map(|pixel| pixel[axis]));
    pixels.chain((0..3).flat_map(|axis| points.map(|point| point[axis]))).collect()
}
