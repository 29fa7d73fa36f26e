//! Surfaces and made-up people to draw.

use glam::{DVec3, Vec2, Vec3};
use image::{GrayImage, Rgb, Rgb32FImage, imageops};

use crate::face::{Face, Mesh};

/// A surface of `2·steps²` triangles, from a function of (u, v), with a smooth coloured albedo.
pub fn sheet(steps: u32, place: impl Fn(Vec2) -> Vec3) -> Face {
    let row = steps + 1;
    let uvs: Vec<_> = (0..row * row).map(|i| Vec2::new((i % row) as f32, (i / row) as f32) / steps as f32).collect();
    let corners = (0..steps * steps).map(|i| i / steps * row + i % steps);
    let triangles = corners.flat_map(|i| [[i, i + row, i + 1], [i + 1, i + row, i + row + 1]]).collect();
    let albedo = Rgb32FImage::from_fn(256, 256, |x, y| {
        let (x, y) = (x as f32 / 14.0, y as f32 / 17.0);
        Rgb([0.5 + 0.3 * x.sin(), 0.5 + 0.3 * (x + y).cos(), 0.4 + 0.3 * y.sin()])
    });
    Face { mesh: Mesh::new(uvs.iter().map(|&uv| place(uv)).collect(), uvs, triangles), albedo }
}

/// A smooth hill 160 mm wide, which faces the camera.
pub fn hill(steps: u32) -> Face {
    sheet(steps, |uv| ((uv - 0.5) * 160.0).extend(-50.0 * (-8.0 * (uv - 0.5).length_squared()).exp()))
}

/// The generic face with blotches of its own.
pub fn somebody(seed: u64) -> Face {
    let (mut face, mut random) =
        (Face::generic().clone(), fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let blotches = GrayImage::from_fn(48, 48, |_, _| [random.u8(..)].into());
    let blotches = imageops::resize(&blotches, face.albedo.width(), face.albedo.height(), imageops::Triangle);
    for (texel, blotch) in face.albedo.pixels_mut().zip(blotches.iter()) {
        texel.0 = texel.0.map(|value| value * (0.7 + f32::from(*blotch) / 425.0));
    }
    face
}

/// The same surface, with each triangle cut into `cuts`² of its own shape.
pub(crate) fn subdivided(mesh: &Mesh, cuts: u32) -> Mesh {
    if cuts <= 1 {
        return mesh.clone();
    }
    let mut fine = Mesh::new(Vec::new(), Vec::new(), Vec::new());
    for corners in mesh.triangles.iter().map(|triangle| triangle.map(|index| index as usize)) {
        let first = fine.positions.len() as u32;
        // Row 0 is the first corner, and each row has one more vertex than the last.
        let vertex = |row: u32, column: u32| first + row * (row + 1) / 2 + column;
        for (row, column) in (0..=cuts).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let weights = [cuts - row, row - column, column].map(|weight| f64::from(weight) / f64::from(cuts));
            let mix = |of: &dyn Fn(usize) -> Vec3| {
                (0..3).map(|k| weights[k] * of(corners[k]).as_dvec3()).sum::<DVec3>().as_vec3()
            };
            fine.positions.push(mix(&|index| mesh.positions[index]));
            fine.normals.push(mix(&|index| mesh.normals[index]).normalize());
            fine.uvs.push(mix(&|index| mesh.uvs[index].extend(0.0)).truncate());
            if row < cuts {
                fine.triangles.push([vertex(row, column), vertex(row + 1, column), vertex(row + 1, column + 1)]);
                if column < row {
                    fine.triangles.push([vertex(row, column), vertex(row + 1, column + 1), vertex(row, column + 1)]);
                }
            }
        }
    }
    fine
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subdivision_keeps_the_surface() {
        let (coarse, fine) = (&Face::generic().mesh, subdivided(&Face::generic().mesh, 3));
        assert_eq!(fine.triangles.len(), 9 * coarse.triangles.len());
        for (&whole, parts) in coarse.triangles.iter().zip(fine.triangles.chunks(9)) {
            assert!(
                parts.iter().all(|&part| (9.0 * fine.area_normal(part)).distance(coarse.area_normal(whole)) < 0.01)
            );
        }
    }
}
