//! Writes a face as Wavefront OBJ.

use std::fmt::Write;
use std::fs;
use std::io::{self, Write as _};
use std::path::Path;

use glam::Vec3;

use super::GalleryError;
use crate::PendingFile;
use crate::face::Face;
use crate::io::png;

/// From head axes to those of OBJ: y up, and the face towards +z.
const FLIP: Vec3 = Vec3::new(1.0, -1.0, -1.0);

/// Writes `path`, and beside it a material and an sRGB texture of the same name with `_` for spaces, which OBJ cannot
/// quote. Lengths are in metres, y is up and the face looks along +z, as Blender's importer expects. Only the
/// files of an earlier export to `path` are replaced.
pub fn export_obj(face @ Face { mesh, .. }: &Face, path: &Path) -> Result<(), GalleryError> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String = stem.chars().map(|c| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect();
    let (material_name, texture_name) = (format!("{stem}.mtl"), format!("{stem}.png"));

    let header = format!("mtllib {material_name}\no face\n");
    let mut obj = header.clone();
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

    let (texture_path, material_path) = (path.with_file_name(texture_name), path.with_file_name(material_name));
    // The material and the texture are an earlier export's only if its OBJ is there too: two names may differ only in
    // characters that became `_`, and a picture alone may be the person's photograph.
    let is_own_obj = fs::read(path).is_ok_and(|earlier| earlier.starts_with(header.as_bytes()));
    let is_own_material = is_own_obj && fs::read(&material_path).is_ok_and(|earlier| earlier == material.as_bytes());
    let files = [
        (path, is_own_obj, obj.into_bytes()),
        (&material_path, is_own_material, material.into_bytes()),
        (&texture_path, is_own_material, png::encode(&face.srgb_albedo())),
    ];
    // All are written before any is put in place, so that a full disk leaves an earlier export whole.
    let mut written = Vec::new();
    for (path, is_own, content) in files {
        let write = || {
            if path.exists() && !is_own {
                return Err(io::Error::other("it exists and is not from an export of this name; choose another name"));
            }
            PendingFile::create(path).and_then(|mut file| file.write_all(&content).map(|()| file))
        };
        written.push((path, write().map_err(GalleryError::io("write", path))?));
    }
    written.into_iter().try_for_each(|(path, file)| file.commit().map_err(GalleryError::io("write", path)))
}
