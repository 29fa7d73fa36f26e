//! Reads glTF 2, as text or binary.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use glam::{Affine2, Mat4, Vec3};
use gltf::mesh::Mode;
use gltf::{Gltf, Primitive, buffer, image, texture};

use super::triangles::{Corner, TextureFile, Triangles, fan};
use super::{Fallible, read_file};

pub(super) fn read(path: &Path) -> Fallible<Triangles> {
    // The gltf crate panics on some malformed files, even while it validates them.
    std::panic::catch_unwind(|| read_scene(path)).unwrap_or_else(|_| Err("it is not valid glTF".into()))
}

fn read_scene(path: &Path) -> Fallible<Triangles> {
    let Gltf { document, mut blob } = Gltf::from_slice(&read_file(path)?)?;
    let buffers = document.buffers().map(|buffer| match buffer.source() {
        buffer::Source::Bin => Ok(blob.take().ok_or("its binary part is missing")?),
        buffer::Source::Uri(uri) => content(path, uri),
    });
    let buffers = buffers.collect::<Fallible<Vec<_>>>()?;
    let image_bytes = |image: &gltf::Image| match image.source() {
        image::Source::Uri { uri, .. } => content(path, uri),
        image::Source::View { view, .. } => {
            let bytes = buffers[view.buffer().index()].get(view.offset()..).and_then(|rest| rest.get(..view.length()));
            Ok(bytes.ok_or("its texture is cut short")?.into())
        }
    };

    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;
    let mut pending: Vec<_> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    let (mut triangles, mut visited, mut textures) = (Triangles::default(), HashSet::new(), HashMap::new());
    while let Some((node, parent)) = pending.pop() {
        if !visited.insert(node.index()) {
            return Err("its nodes do not form a tree".into());
        }
        let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        pending.extend(node.children().map(|child| (child, transform)));
        for primitive in node.mesh().into_iter().flat_map(|mesh| mesh.primitives()) {
            let image = colour_texture(&primitive).map(|info| info.texture().source());
            if let Some(image) = image.as_ref().filter(|image| !textures.contains_key(&image.index())) {
                textures.insert(image.index(), triangles.texture(TextureFile::Embedded(image_bytes(image)?.into())));
            }
            add(&mut triangles, &primitive, &buffers, transform, image.map(|image| textures[&image.index()]))?;
        }
    }
    Ok(triangles)
}

fn add(
    triangles: &mut Triangles,
    primitive: &Primitive,
    buffers: &[Vec<u8>],
    transform: Mat4,
    texture: Option<usize>,
) -> Fallible<()> {
    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
    let positions: Vec<_> = reader.read_positions().ok_or("its vertices are missing or compressed")?.collect();
    let (set, uv_transform) = colour_texture(primitive).map_or((0, Affine2::IDENTITY), |info| uv_mapping(&info));
    let uvs: Vec<_> = reader.read_tex_coords(set).into_iter().flat_map(|uvs| uvs.into_f32()).collect();
    let colours: Vec<_> = reader.read_colors(0).into_iter().flat_map(|colours| colours.into_rgb_f32()).collect();
    let in_order = || (0..positions.len() as u32).collect();
    let indices: Vec<_> = reader.read_indices().map_or_else(in_order, |indices| indices.into_u32().collect());
    let corner = |vertex: usize| {
        Some(Corner {
            position: transform.transform_point3(Vec3::from(*positions.get(vertex)?)),
            uv: uvs.get(vertex).map(|&uv| uv_transform.transform_point2(uv.into())),
            colour: colours.get(vertex).copied().map(Vec3::from),
        })
    };
    let places: Vec<_> = match primitive.mode() {
        Mode::Triangles => (2..indices.len()).step_by(3).map(|last| [last - 2, last - 1, last]).collect(),
        // Every other triangle of a strip runs the other way round.
        Mode::TriangleStrip => {
            (2..indices.len()).map(|last| [last - 2, last - 1 + last % 2, last - last % 2]).collect()
        }
        Mode::TriangleFan => fan(indices.len()).collect(),
        Mode::Points | Mode::Lines | Mode::LineLoop | Mode::LineStrip => Vec::new(),
    };
    // Strips are joined by triangles that repeat a vertex.
    let vertices = places.into_iter().map(|places| places.map(|place| indices[place] as usize));
    let mut proper = vertices.filter(|[a, b, c]| a != b && b != c && c != a);
    proper.try_for_each(|vertices| triangles.push(vertices.map(corner), texture))
}

/// Some exporters store a scan's colours as emission, so that viewers do not light it again.
fn colour_texture<'a>(primitive: &Primitive<'a>) -> Option<texture::Info<'a>> {
    let material = primitive.material();
    let diffuse = material.pbr_specular_glossiness().and_then(|older| older.diffuse_texture());
    material.pbr_metallic_roughness().base_color_texture().or(diffuse).or(material.emissive_texture())
}

/// The set of texture coordinates that a texture uses, and its `KHR_texture_transform`.
fn uv_mapping(info: &texture::Info) -> (u32, Affine2) {
    let Some(given) = info.texture_transform() else { return (info.tex_coord(), Affine2::IDENTITY) };
    // The rotation is anticlockwise with v down.
    let transform =
        Affine2::from_scale_angle_translation(given.scale().into(), -given.rotation(), given.offset().into());
    (given.tex_coord().unwrap_or(info.tex_coord()), transform)
}

/// The bytes in a data URI, or in a file near the scan. Nothing is fetched.
fn content(scan: &Path, uri: &str) -> Fallible<Vec<u8>> {
    match data_url::DataUrl::process(uri) {
        Ok(data) => Ok(data.decode_to_vec()?.0),
        Err(_) => read_file(&scan.with_file_name("").join(&*percent_encoding::percent_decode_str(uri).decode_utf8()?)),
    }
}
