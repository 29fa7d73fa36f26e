//! Reads Wavefront OBJ.

use std::path::Path;

use glam::{Vec2, Vec3};

use super::triangles::{Corner, TextureFile, Triangles, colour_decoder};
use super::{Fallible, LARGEST_FILE, beside};
use crate::io::text;

pub(super) fn read(path: &Path) -> Fallible<Triangles> {
    let options = tobj::LoadOptions { single_index: true, triangulate: true, ignore_points: true, ignore_lines: true };
    let read_materials = |name: &Path| {
        let text = read_text(&beside(path, &name.to_string_lossy()));
        tobj::load_mtl_buf(&mut text.map_err(|_| tobj::LoadError::OpenFileFailed)?.as_bytes())
    };
    let (models, materials) = tobj::load_obj_buf(&mut read_text(path)?.as_bytes(), &options, read_materials)?;
    // Without its materials, a scan can still take a texture from elsewhere.
    let (materials, mut triangles) = (materials.unwrap_or_default(), Triangles::default());
    let linear = colour_decoder(models.iter().flat_map(|model| &model.mesh.vertex_color).copied());
    for tobj::Model { mesh, .. } in &models {
        let name = mesh.material_id.and_then(|index| materials.get(index)?.diffuse_texture.as_ref());
        let texture = name.map(|name| triangles.texture(TextureFile::At(beside(path, name))));
        // If only some corners have texture coordinates, the list does not say which.
        let uvs = if 3 * mesh.texcoords.len() == 2 * mesh.positions.len() { mesh.texcoords.as_chunks().0 } else { &[] };
        let corner = |vertex: u32| {
            let triple = |values: &[f32]| values.as_chunks().0.get(vertex as usize).copied().map(Vec3::from);
            let uv = uvs.get(vertex as usize).map(|&[u, v]| Vec2::new(u, 1.0 - v));
            Some(Corner { position: triple(&mesh.positions)?, uv, colour: triple(&mesh.vertex_color).map(&linear) })
        };
        mesh.indices.as_chunks().0.iter().try_for_each(|vertices| triangles.push(vertices.map(corner), texture))?;
    }
    Ok(triangles)
}

/// The text, with the line ends that the parser knows.
fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(text::read(path, LARGEST_FILE)?.replace('\r', "\n"))
}
