//! Where a face has plain skin, and the typical colour of samples of it.

use std::sync::LazyLock;

use glam::{UVec2, Vec3};

use super::anatomy::LANDMARKS;
use super::{Face, luminance};

/// The quantiles of luminance between which skin is typical. Below lie hair and shadow, and above lie highlights.
const TYPICAL: [f32; 2] = [0.3, 0.85];

/// The landmarks between the hair and the beard that are not on a brow, a lid or a nostril, each with a weight: its area,
/// and more on the cheeks, which hats and fringes spare.
pub fn sites() -> &'static [(usize, f32)] {
    static SITES: LazyLock<Vec<(usize, f32)>> = LazyLock::new(|| {
        let (face, mut areas) = (Face::generic(), [0.0; LANDMARKS]);
        for &triangle in &face.mesh.triangles {
            triangle.iter().for_each(|&vertex| areas[vertex as usize] += face.mesh.area_normal(triangle).length());
        }
        let site = |vertex: usize| {
            let (Vec3 { x, y, .. }, normal) = (face.mesh.positions[vertex], face.mesh.normals[vertex]);
            let is_plain = luminance(face.albedo_at(face.mesh.uvs[vertex]).into()) > 0.47 && normal.y < 0.6;
            let share = if y > 10.0 && x.abs() > 15.0 { 1.0 } else { 0.3 };
            (is_plain && (-45.0..50.0).contains(&y) && x.abs() < 62.0)
                .then_some((vertex, share * areas[vertex] / 300.0))
        };
        (0..LANDMARKS).filter_map(site).collect()
    });
    &SITES
}

/// The mean of the weighted colours of middling luminance. `None` if they have no weight.
pub fn typical(samples: impl Iterator<Item = (Vec3, f32)>) -> Option<Vec3> {
    let mut samples: Vec<_> = samples.map(|(colour, weight)| (luminance(colour.into()), colour, weight)).collect();
    samples.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f32 = samples.iter().map(|sample| sample.2).sum();
    let ([low, high], mut below, mut sum) = (TYPICAL.map(|share| share * total), 0.0_f32, Vec3::ZERO);
    for (_, colour, weight) in samples {
        sum += colour * ((below + weight).clamp(low, high) - below.clamp(low, high));
        below += weight;
    }
    (total > 0.0).then(|| sum / (high - low))
}

impl Face {
    /// The albedo of the texel at texture coordinates `uv`.
    pub(crate) fn albedo_at(&self, uv: glam::Vec2) -> Vec3 {
        let size = UVec2::from(self.albedo.dimensions());
        let texel = (uv * size.as_vec2()).as_uvec2().min(size - 1);
        self.albedo.get_pixel(texel.x, texel.y).0.into()
    }

    /// The typical albedo of plain skin, on a face whose first vertices are the landmarks.
    pub(crate) fn skin_colour(&self) -> Vec3 {
        typical(sites().iter().map(|&(vertex, weight)| (self.albedo_at(self.mesh.uvs[vertex]), weight)))
            .expect("the sites have weight")
    }
}
