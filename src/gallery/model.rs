//! A person's 3D face.

use glam::{Vec2, Vec3};
use image::imageops;

use super::MeshPoint;
use crate::face::{Face, MEAN_ALBEDO, Mesh, head, luminance};

/// A face, and where its landmarks are.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The shape, and the albedo with the light removed.
    pub face: Face,
    /// The 468 points of [`anatomy`](crate::face::anatomy), in head axes. Except in a scan, they are the first vertices.
    pub landmarks: Vec<Vec3>,
}

impl Model {
    /// The face as the tracker takes it: without the rest of an enrolled head, and with [`MEAN_ALBEDO`].
    pub fn mask(self) -> Face {
        let mut face = self.face;
        if face.mesh.triangles == head::generic().triangles && face.mesh.uvs == head::generic().uvs {
            let [width, height] = <[u32; 2]>::from(face.albedo.dimensions()).map(|side| side as f32);
            let [left, top] = [width, height].map(|side| (side * (1.0 - head::FACE_SHARE) / 2.0).round() as u32);
            let (width, height) = (face.albedo.width() - 2 * left, face.albedo.height() - 2 * top);
            let albedo = imageops::crop_imm(&face.albedo, left, top, width, height).to_image();
            face = Face { mesh: Mesh::of_landmarks(self.landmarks), albedo };
        }
        normalise_albedo(&mut face, is_on_face);
        face
    }
}

/// Whether a point in head axes lies in a ball that holds a face and little else.
pub(super) fn is_on_face(point: Vec3) -> bool {
    point.distance(Vec3::new(0.0, 30.0, -25.0)) < 115.0
}

/// Gives the part of the albedo that `counts` the standard mean luminance, by area. Returns the gain.
pub(super) fn normalise_albedo(face: &mut Face, counts: fn(Vec3) -> bool) -> f32 {
    let (mesh, mut sums) = (&face.mesh, Vec2::ZERO);
    for &triangle in &mesh.triangles {
        for weights in [Vec3::new(4.0, 1.0, 1.0), Vec3::new(1.0, 4.0, 1.0), Vec3::new(1.0, 1.0, 4.0)] {
            let at = MeshPoint { triangle, weights: weights / 6.0 };
            if counts(at.of(&mesh.positions)) {
                let value = luminance(face.albedo_at(at.of(&mesh.uvs)).into());
                sums += mesh.area_normal(triangle).length() * Vec2::new(value, 1.0);
            }
        }
    }
    let gain = if sums.x > 0.0 { MEAN_ALBEDO / (sums.x / sums.y).max(1e-6) } else { 1.0 };
    face.albedo.iter_mut().for_each(|value| *value *= gain);
    gain
}
