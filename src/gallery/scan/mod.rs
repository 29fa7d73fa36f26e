//! Coloured scans in OBJ, PLY or glTF, as faces.

mod atlas;
mod gltf;
mod obj;
mod place;
mod ply;
mod triangles;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use image::imageops;

use self::triangles::{TextureFile, Triangles};
use super::{EnrollError, Evidence};
use crate::face::Face;
use crate::gpu::Gpu;
use crate::register::FaceFinder;
use crate::render::check_face;
use crate::video::Video;

/// In bytes.
const LARGEST_FILE: u64 = 512 << 20;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// A coloured mesh of a head, in any units and any orientation.
#[derive(Clone, Debug)]
pub struct Scan {
    path: PathBuf,
    face: Face,
    /// A texture that the file does not name may be either way up.
    has_loose_texture: bool,
}

impl Scan {
    /// Whether a file is named as a scan: `.obj`, `.ply`, `.gltf` or `.glb`.
    pub fn is_scan(path: &Path) -> bool {
        ["obj", "ply", "gltf", "glb"].iter().any(|kind| has_extension(path, kind))
    }

    /// Reads a scan. Its colours come from `texture`, else its own textures, else its vertex colours, else the only
    /// image in its folder.
    pub fn read(path: &Path, texture: Option<&Path>) -> Result<Self, EnrollError> {
        Self::load(path, texture).map_err(|cause| EnrollError::input(path, cause))
    }

    /// The mesh and its colours, in the file's own axes and units.
    pub fn face(&self) -> &Face {
        &self.face
    }

    /// Finds the face, and brings the scan into head axes at the generic face's size.
    pub fn register(self, gpu: &Gpu, finder: &FaceFinder) -> Result<Evidence, EnrollError> {
        let mut faces = vec![self.face];
        if self.has_loose_texture {
            faces.push(Face { albedo: imageops::flip_vertical(&faces[0].albedo), mesh: faces[0].mesh.clone() });
        }
        place::best(gpu, finder, faces)?.ok_or(EnrollError::NoFace(self.path))
    }

    fn load(path: &Path, texture: Option<&Path>) -> Fallible<Self> {
        let mut triangles = match path {
            _ if has_extension(path, "obj") => obj::read(path)?,
            _ if has_extension(path, "ply") => ply::read(path)?,
            _ => gltf::read(path)?,
        };
        let Triangles { list, textures } = &mut triangles;
        let first_colour = list.first().ok_or("it has no triangles")?.corners[0].colour;
        // Some programs give every vertex of an uncoloured mesh one colour.
        let has_colours = list.iter().flat_map(|each| &each.corners).any(|corner| corner.colour != first_colour);
        let mapped = || list.iter().filter(|each| each.corners[0].uv.is_some());
        let (has_uvs, has_texture) = (mapped().next().is_some(), mapped().any(|each| each.texture.is_some()));
        let loose = match texture {
            None if has_texture || has_colours => None,
            Some(texture) if has_uvs => Some(texture.into()),
            None if has_uvs => Some(only_image_beside(path)?),
            Some(_) => return Err("it has no texture coordinates for --texture".into()),
            None => return Err("it has no texture coordinates and no vertex colours".into()),
        };
        let has_loose_texture = loose.is_some();
        if let Some(loose) = loose {
            *textures = vec![TextureFile::At(loose)];
            list.iter_mut().for_each(|triangle| triangle.texture = Some(0));
        }
        let is_textured = has_texture || has_loose_texture;
        let face = if is_textured { atlas::from_textures(&triangles)? } else { atlas::from_vertex_colours(list) };
        check_face(&face)?;
        Ok(Self { path: path.into(), face, has_loose_texture })
    }
}

fn has_extension(path: &Path, kind: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(kind))
}

fn read_file(path: &Path) -> Fallible<Vec<u8>> {
    let read = || match path.metadata()? {
        found if found.is_file() && found.len() <= LARGEST_FILE => fs::read(path),
        _ => Err(std::io::Error::other(format!("it is not a file of up to {} MB", LARGEST_FILE >> 20))),
    };
    Ok(read().map_err(|cause| format!("{}: {cause}", path.display()))?)
}

fn only_image_beside(path: &Path) -> Fallible<PathBuf> {
    let folder = fs::read_dir(std::path::absolute(path)?.with_file_name(""))?;
    let mut images = folder.flatten().map(|item| item.path()).filter(|path| Video::is_folder_frame(path));
    match (images.next(), images.next()) {
        (Some(image), None) => Ok(image),
        _ => Err("it names no texture; give one with --texture".into()),
    }
}

/// The file that a scan names. Exporters often write the path on their own machine.
fn beside(scan: &Path, name: &str) -> PathBuf {
    let name = name.trim().trim_matches('"').replace('\\', "/");
    let as_written = scan.with_file_name("").join(&name);
    if as_written.exists() { as_written } else { scan.with_file_name(name.rsplit('/').next().unwrap_or_default()) }
}
