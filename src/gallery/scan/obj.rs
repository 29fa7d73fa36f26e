//! Reads Wavefront OBJ.

use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};

use super::{Fallible, LARGEST_FILE, Part, Source};
use crate::io::text;

pub(super) fn parts(path: &Path) -> Fallible<Vec<Part>> {
    let options = tobj::LoadOptions { single_index: true, triangulate: true, ignore_points: true, ignore_lines: true };
    let read_materials = |name: &Path| {
        let text = read(&beside(path, &name.to_string_lossy()));
        tobj::load_mtl_buf(&mut text.map_err(|_| tobj::LoadError::OpenFileFailed)?.as_bytes())
    };
    let (models, materials) = tobj::load_obj_buf(&mut read(path)?.as_bytes(), &options, read_materials)?;
    // Without its materials, a scan can still take a texture from elsewhere.
    let materials = materials.unwrap_or_default();
    let part = |tobj::Model { mesh, .. }| {
        let texture = mesh.material_id.and_then(|index| materials.get(index)?.diffuse_texture.as_ref());
        Part {
            positions: mesh.positions.as_chunks().0.iter().copied().map(Vec3::from).collect(),
            uvs: mesh.texcoords.as_chunks().0.iter().map(|&[u, v]| Vec2::new(u, 1.0 - v)).collect(),
            indices: mesh.indices,
            texture: texture.map(|name| Source::File(beside(path, name))),
        }
    };
    Ok(models.into_iter().map(part).collect())
}

/// The text, with the line ends that the parser knows.
fn read(path: &Path) -> std::io::Result<String> {
    Ok(text::read(path, LARGEST_FILE)?.replace('\r', "\n"))
}

/// The file that an OBJ file means. Exporters often write the path on their own machine.
fn beside(obj: &Path, name: &str) -> PathBuf {
    let name = name.trim_matches('"').replace('\\', "/");
    let as_written = obj.with_file_name("").join(&name);
    if as_written.exists() { as_written } else { obj.with_file_name(name.rsplit('/').next().unwrap_or_default()) }
}
