//! Places on any face, and what is known about them from the generic one.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3};

use crate::face::{self, Face};

/// The cylinder wraps the face around an upright axis this far behind the eyes, in millimetres.
const AXIS_DEPTH: f64 = 70.0;
/// Its extent: radians either side of the nose, and millimetres below the eyes.
const HALF_ANGLE: f64 = 1.85;
const TOP: f64 = -85.0;
const BOTTOM: f64 = 125.0;

/// Four nodes of a grid, by rows, with their bilinear weights.
pub type Nodes = [(usize, f64); 4];

/// A place on the face, from (0, 0) at the top left to (1, 1).
#[derive(Clone, Copy, Debug)]
pub struct GridPoint(pub DVec2);

impl GridPoint {
    pub fn of(point: DVec3) -> Self {
        let angle = angle_of(AXIS_DEPTH - point.z, point.x);
        let at = DVec2::new(0.5 + 0.5 * angle / HALF_ANGLE, (point.y - TOP) / (BOTTOM - TOP));
        Self(at.clamp(DVec2::ZERO, DVec2::ONE))
    }

    /// The four nearest nodes of a grid that spans the cylinder.
    pub fn nodes(self, grid: UVec2) -> Nodes {
        let at = self.0 * (grid - 1).as_dvec2();
        let low = at.as_uvec2().min(grid - 2);
        let DVec2 { x, y } = at - low.as_dvec2();
        let (first, row) = ((low.y * grid.x + low.x) as usize, grid.x as usize);
        [
            (first, (1.0 - x) * (1.0 - y)),
            (first + 1, x * (1.0 - y)),
            (first + row, (1.0 - x) * y),
            (first + row + 1, x * y),
        ]
    }
}

/// `y.atan2(x)` within 0.0001 radians, at a fifth of the cost: it is needed for every cell of every frame.
fn angle_of(x: f64, y: f64) -> f64 {
    // The tangent of a quarter of the angle is small enough for a short series.
    let length = (x * x + y * y).sqrt();
    let tangent = y / (length + x + (2.0 * length * (length + x)).sqrt() + 1e-12);
    let square = tangent * tangent;
    tangent * (4.0 - square * (4.0 / 3.0 - square * (0.7927 - 0.4628 * square)))
}

/// What the generic face is like at one place.
pub struct SkinPrior {
    /// From 0 where speech and blinks move the skin most, to 1.
    pub rigidity: f64,
    pub albedo: f64,
    /// 1 on the face, and 0 on the rim around it.
    pub on_face: f64,
}

impl SkinPrior {
    /// `nodes` are those of [`GRID`].
    pub fn at(nodes: &Nodes) -> Self {
        let [rigidity, albedo, on_face] = nodes.iter().map(|&(node, w)| SKIN[node] * w).sum::<DVec3>().into();
        Self { rigidity, albedo, on_face }
    }
}

/// Nodes about 8 mm apart.
pub const GRID: UVec2 = UVec2::new(33, 27);

static SKIN: LazyLock<Vec<DVec3>> = LazyLock::new(|| {
    let Face { mesh, albedo } = Face::generic();
    let last_texel = UVec2::from(albedo.dimensions()) - 1;
    let unseen = DVec3::new(1.0, face::MEAN_ALBEDO.into(), 1.0) * 1e-3;
    let mut sums = vec![unseen; GRID.element_product() as usize];
    for triangle in &mesh.triangles {
        let corners = triangle.map(|index| index as usize);
        let [a, b, c] = corners.map(|i| mesh.positions[i]);
        let area = f64::from((b - a).cross(c - a).length());
        // The middles of the triangle's four quarters.
        for weights in Vec3::AXES.map(|corner| corner / 2.0 + 1.0 / 6.0).into_iter().chain([Vec3::splat(1.0 / 3.0)]) {
            let uv = (0..3).map(|k| weights[k] * mesh.uvs[corners[k]]).sum::<Vec2>();
            let texel = (uv * last_texel.as_vec2()).round().as_uvec2().min(last_texel);
            let luminance = face::luminance(albedo.get_pixel(texel.x, texel.y).0);
            let rigidity = weights.dot(corners.map(|i| face::anatomy::rigidity()[i]).into());
            for (node, weight) in GridPoint::of((weights.x * a + weights.y * b + weights.z * c).as_dvec3()).nodes(GRID)
            {
                sums[node] += area * weight * Vec3::new(rigidity, luminance, 1.0).as_dvec3();
            }
        }
    }
    // A node on the face gathers about 500 of these units of area.
    sums.iter().map(|sum| (sum.truncate() / sum.z).extend((sum.z / 200.0).min(1.0))).collect()
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_are_true_over_the_whole_cylinder() {
        for angle in (-100..=100).map(|step| f64::from(step) * 0.01 * HALF_ANGLE) {
            assert!((angle_of(80.0 * angle.cos(), 80.0 * angle.sin()) - angle).abs() < 1e-4, "{angle}");
        }
        assert!(angle_of(-80.0, 1.0) > HALF_ANGLE && angle_of(0.0, 0.0) == 0.0);
    }
}
