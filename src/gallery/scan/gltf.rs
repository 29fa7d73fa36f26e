//! Reads glTF 2, as text or binary.

use std::collections::HashSet;
use std::path::Path;

use glam::{Mat4, Vec2, Vec3};
use gltf::{Gltf, buffer, image};

use super::{Fallible, Part, Source, read_file};

pub(super) fn parts(path: &Path) -> Fallible<Vec<Part>> {
    // The gltf crate panics on some malformed files, even while it validates them.
    std::panic::catch_unwind(|| read_parts(path)).unwrap_or_else(|_| Err("it is not valid glTF".into()))
}

fn read_parts(path: &Path) -> Fallible<Vec<Part>> {
    let Gltf { document, mut blob } = Gltf::from_slice(&read_file(path)?)?;
    let buffers = document.buffers().map(|buffer| match buffer.source() {
        buffer::Source::Bin => Ok(blob.take().ok_or("its binary part is missing")?),
        buffer::Source::Uri(uri) => content(path, uri),
    });
    let buffers = buffers.collect::<Fallible<Vec<_>>>()?;
    let texture = |image: gltf::Image| -> Fallible<Source> {
        let bytes = match image.source() {
            image::Source::Uri { uri, .. } => content(path, uri)?,
            image::Source::View { view, .. } => {
                let bytes =
                    buffers[view.buffer().index()].get(view.offset()..).and_then(|rest| rest.get(..view.length()));
                bytes.ok_or("its texture is cut short")?.into()
            }
        };
        Ok(Source::Bytes(bytes.into()))
    };

    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;
    let mut pending: Vec<_> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    let (mut parts, mut visited) = (Vec::new(), HashSet::new());
    while let Some((node, parent)) = pending.pop() {
        if !visited.insert(node.index()) {
            return Err("its nodes do not form a tree".into());
        }
        let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        pending.extend(node.children().map(|child| (child, transform)));
        let primitives = node.mesh().into_iter().flat_map(|mesh| mesh.primitives());
        for primitive in primitives.filter(|primitive| primitive.mode() == gltf::mesh::Mode::Triangles) {
            let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
            let positions = reader.read_positions().ok_or("its vertices are missing or compressed")?;
            let positions: Vec<_> =
                positions.map(|position| transform.transform_point3(Vec3::from(position))).collect();
            let colour = primitive.material().pbr_metallic_roughness().base_color_texture();
            let uvs = reader.read_tex_coords(colour.as_ref().map_or(0, |colour| colour.tex_coord()));
            let in_order = || (0..positions.len() as u32).collect();
            parts.push(Part {
                uvs: uvs.map(|uvs| uvs.into_f32().map(Vec2::from).collect()).unwrap_or_default(),
                indices: reader.read_indices().map_or_else(in_order, |indices| indices.into_u32().collect()),
                texture: colour.map(|colour| texture(colour.texture().source())).transpose()?,
                positions,
            });
        }
    }
    Ok(parts)
}

/// The bytes in a data URI, or in a file near the scan. Nothing is fetched.
fn content(scan: &Path, uri: &str) -> Fallible<Vec<u8>> {
    match data_url::DataUrl::process(uri) {
        Ok(data) => Ok(data.decode_to_vec()?.0),
        Err(_) => read_file(&scan.with_file_name("").join(&*percent_encoding::percent_decode_str(uri).decode_utf8()?)),
    }
}
