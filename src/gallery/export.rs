//! Writes a face as Wavefront OBJ.

use std::fmt::Write;
use std::path::Path;

use glam::Vec3;
use image::{Rgb, RgbImage};

use super::GalleryError;
use crate::PendingFile;
use crate::face::Face;
use crate::io::png;
use crate::photometry::srgb;

/// From head axes to those of OBJ: y up, and the face towards +z.
const FLIP: Vec3 = Vec3::new(1.0, -1.0, -1.0);

/// Writes `path`, and beside it a material and an sRGB texture of the same name with `_` for spaces, which OBJ cannot
/// quote. Lengths are in metres, y is up and the face looks along +z, as Blender's importer expects.
pub fn export_obj(Face { mesh, albedo }: &Face, path: &Path) -> Result<(), GalleryError> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String = stem.chars().map(|c| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect();
    let (material_name, texture_name) = (format!("{stem}.mtl"), format!("{stem}.png"));

    let mut obj = format!("mtllib {material_name}\no face\n");
    // Writing to a string cannot fail.
    for Vec3 { x, y, z } in mesh.positions.iter().map(|position| position * FLIP / 1000.0) {
        _ = writeln!(obj, "v {x:.6} {y:.6} {z:.6}");
    }
    for uv in &mesh.uvs {
        _ = writeln!(obj, "vt {:.6} {:.6}", uv.x, 1.0 - uv.y);
    }
    for Vec3 { x, y, z } in mesh.normals.iter().map(|normal| normal * FLIP) {
        _ = writeln!(obj, "vn {x:.5} {y:.5} {z:.5}");
    }
    obj += "usemtl skin\ns 1\n";
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 1)) {
        _ = writeln!(obj, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}");
    }
    let material = format!("newmtl skin\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd {texture_name}\n");
    let texture = RgbImage::from_fn(albedo.width(), albedo.height(), |x, y| {
        Rgb(albedo.get_pixel(x, y).0.map(|value| srgb::to_byte(srgb::encode(value))))
    });

    let (texture_path, material_path) = (path.with_file_name(texture_name), path.with_file_name(material_name));
    // Without the material beside it, a picture of that name is no earlier export: it may be the person's photograph.
    if texture_path.exists() && !material_path.exists() {
        let cause = std::io::Error::other("it exists and is not from an export; choose another name");
        return Err(GalleryError::io("write", &texture_path)(cause));
    }
    // Two names may differ only in characters that became `_`.
    if material_path.exists() && !path.exists() {
        let cause = std::io::Error::other("it exists and may belong to another export; choose another name");
        return Err(GalleryError::io("write", &material_path)(cause));
    }
    let files = [(material_path, material.into()), (texture_path, png::encode(&texture)), (path.into(), obj.into())];
    files.iter().try_for_each(|(path, content): &(_, Vec<u8>)| {
        PendingFile::write_whole(path, content).map_err(GalleryError::io("write", path))
    })
}
