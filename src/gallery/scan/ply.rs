//! Reads Stanford PLY, as text or binary.

use std::path::Path;

use glam::{Vec2, Vec3};
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use super::triangles::{Corner, TextureFile, Triangles, check_count, colour_decoder, fan};
use super::{Fallible, beside, read_file};

#[derive(Default)]
struct VertexOrFace {
    position: Option<Vec3>,
    uv: Option<Vec2>,
    colour: Option<Vec3>,
    vertices: Vec<u32>,
    /// As MeshLab writes them: u and v for each corner, and the number of the header's `TextureFile` comment.
    corner_uvs: Vec<f32>,
    texture: usize,
}

impl PropertyAccess for VertexOrFace {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        let value = property.to_f32_lossy().unwrap_or_default();
        match (name, property) {
            ("x", _) => self.position.get_or_insert_default().x = value,
            ("y", _) => self.position.get_or_insert_default().y = value,
            ("z", _) => self.position.get_or_insert_default().z = value,
            ("s" | "u" | "texture_u" | "texture_s", _) => self.uv.get_or_insert_default().x = value,
            ("t" | "v" | "texture_v" | "texture_t", _) => self.uv.get_or_insert_default().y = value,
            ("red" | "r" | "diffuse_red", _) => self.colour.get_or_insert_default().x = value,
            ("green" | "g" | "diffuse_green", _) => self.colour.get_or_insert_default().y = value,
            ("blue" | "b" | "diffuse_blue", _) => self.colour.get_or_insert_default().z = value,
            ("vertex_indices" | "vertex_index", list) => match list.to_u32_list() {
                Some(vertices) => self.vertices = vertices,
                None => return PropertyAccessResult::UnsupportedType,
            },
            ("texcoord", Property::ListFloat(list)) => self.corner_uvs = list,
            ("texcoord", Property::ListDouble(list)) => self.corner_uvs = list.iter().map(|&x| x as f32).collect(),
            ("texnumber", _) => self.texture = value as usize,
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub(super) fn read(path: &Path) -> Fallible<Triangles> {
    let (bytes, parser, mut triangles) = (read_file(path)?, Parser::<VertexOrFace>::new(), Triangles::default());
    let mut reader = Reader::new(bytes.as_slice());
    let header = parser.read_header(&mut reader).map_err(|error| format!("its PLY header is not valid: {error}"))?;
    if header.elements.get("face").is_none_or(|faces| faces.count == 0) {
        return Err("it has no faces; make a mesh of the point cloud first".into());
    }
    // The counts bound the memory, so they are checked first. Each triangle may have its own vertices and edges.
    check_count(header.elements["face"].count)?;
    check_count(header.elements.values().map(|element| element.count).fold(0, usize::saturating_add) / 7)?;
    let mut elements = parser.read_payload(&mut reader, &header)?;
    let [vertices, faces] = ["vertex", "face"].map(|name| elements.swap_remove(name).unwrap_or_default());

    let comments = header.comments.iter().filter_map(|comment| comment.split_once(char::is_whitespace));
    let names = comments.filter(|(keyword, _)| keyword.eq_ignore_ascii_case("TextureFile"));
    let textures: Vec<_> = names.map(|(_, name)| triangles.texture(TextureFile::At(beside(path, name)))).collect();
    let linear = colour_decoder(vertices.iter().chain(&faces).filter_map(|each| Some(each.colour?.max_element())));
    for face in &faces {
        let corner = |index: usize| {
            let vertex = vertices.get(face.vertices[index] as usize)?;
            let uv = face.corner_uvs.as_chunks().0.get(index).copied().map(Vec2::from).or(vertex.uv);
            let colour = vertex.colour.or(face.colour).map(&linear);
            Some(Corner { position: vertex.position?, uv: uv.map(|uv| uv.with_y(1.0 - uv.y)), colour })
        };
        for corners in fan(face.vertices.len()) {
            triangles.push(corners.map(corner), textures.get(face.texture).copied())?;
        }
    }
    Ok(triangles)
}
