//! Textured scans in OBJ or glTF, as faces.

mod gltf;
mod obj;
mod place;

use std::collections::HashMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use glam::{UVec2, Vec2, Vec3};
use image::{DynamicImage, Rgb, Rgb32FImage, RgbImage, imageops};

use super::{EnrollError, Evidence};
use crate::face::{Face, Mesh};
use crate::gpu::Gpu;
use crate::photometry::srgb;
use crate::register::FaceFinder;
use crate::render::check_face;
use crate::video::{Video, read_upright};

/// In bytes.
const LARGEST_FILE: u64 = 512 << 20;
/// The most texels along a side of the albedo. Larger textures are scaled down.
const LARGEST_SIDE: u32 = 2048;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The triangles of one material.
struct Part {
    positions: Vec<Vec3>,
    /// With v down. Empty if the file has none.
    uvs: Vec<Vec2>,
    indices: Vec<u32>,
    texture: Option<Source>,
}

#[derive(Clone, PartialEq)]
enum Source {
    File(PathBuf),
    Bytes(std::rc::Rc<[u8]>),
}

/// A textured mesh of a head, in any units and any orientation.
#[derive(Clone, Debug)]
pub struct Scan {
    path: PathBuf,
    face: Face,
    /// A texture that the file does not name may be either way up.
    has_loose_texture: bool,
}

impl Scan {
    /// Whether a file is named as a scan: `.obj`, `.gltf` or `.glb`.
    pub fn is_scan(path: &Path) -> bool {
        ["obj", "gltf", "glb"].iter().any(|kind| has_extension(path, kind))
    }

    /// Reads a scan. `texture` replaces its own; if it has none, the only image in its folder is taken.
    pub fn read(path: &Path, texture: Option<&Path>) -> Result<Self, EnrollError> {
        Self::load(path, texture).map_err(|cause| EnrollError::input(path, cause))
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
        let mut parts = if has_extension(path, "obj") { obj::parts(path)? } else { gltf::parts(path)? };
        if parts.iter().all(|part| part.indices.is_empty()) {
            return Err("it has no triangles".into());
        }
        parts.retain(|part| !part.indices.is_empty() && part.uvs.len() == part.positions.len());
        if parts.is_empty() {
            return Err("it has no texture coordinates; bake its colours into a texture".into());
        }
        let has_loose_texture = texture.is_some() || parts.iter().all(|part| part.texture.is_none());
        if has_loose_texture {
            let texture = texture.map_or_else(|| only_image_beside(path), |texture| Ok(texture.into()))?;
            parts.iter_mut().for_each(|part| part.texture = Some(Source::File(PathBuf::clone(&texture))));
        }
        Ok(Self { path: path.into(), face: assembled(parts)?, has_loose_texture })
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

/// The textured parts as one mesh, with their textures side by side in one albedo.
fn assembled(parts: Vec<Part>) -> Fallible<Face> {
    let mut sources: Vec<&Source> = Vec::new();
    for source in parts.iter().filter_map(|part| part.texture.as_ref()) {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    let across = (sources.len() as f64).sqrt().ceil() as u32;
    let images = sources.iter().map(|source| source.decode(LARGEST_SIDE / across)).collect::<Fallible<Vec<_>>>()?;
    let cell = images.iter().map(|image| UVec2::from(image.dimensions())).fold(UVec2::ONE, UVec2::max);
    let corner = |index: usize| UVec2::new(index as u32 % across, index as u32 / across) * cell;
    let mut albedo = Rgb32FImage::new(across * cell.x, across * cell.y);
    for (index, image) in images.iter().enumerate() {
        for (x, y, colour) in image.enumerate_pixels() {
            albedo.put_pixel(corner(index).x + x, corner(index).y + y, Rgb(colour.0.map(srgb::decode_byte)));
        }
    }

    let mut mesh = Mesh { positions: Vec::new(), normals: Vec::new(), uvs: Vec::new(), triangles: Vec::new() };
    for part in &parts {
        let Some(index) = sources.iter().position(|&source| Some(source) == part.texture.as_ref()) else { continue };
        if part.indices.iter().any(|&vertex| vertex as usize >= part.positions.len()) {
            return Err("a triangle uses a vertex that is not there".into());
        }
        let (first, size) = (mesh.positions.len() as u32, UVec2::from(images[index].dimensions()).as_vec2());
        // Textures repeat, so a part may use any whole square of the plane.
        let square = (part.uvs.iter().sum::<Vec2>() / part.uvs.len() as f32).floor();
        let in_albedo = |uv: &Vec2| {
            let texel = ((uv - square) * size).clamp(Vec2::splat(0.5), size - 0.5);
            (corner(index).as_vec2() + texel) / (across * cell).as_vec2()
        };
        mesh.uvs.extend(part.uvs.iter().map(in_albedo));
        mesh.positions.extend(&part.positions);
        mesh.triangles.extend(part.indices.as_chunks().0.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
    }
    mesh.normals = welded_normals(&mesh);
    let face = Face { mesh, albedo };
    check_face(&face)?;
    Ok(face)
}

/// Smooth normals that agree across the texture's seams, where a scan has several vertices at one place.
fn welded_normals(mesh: &Mesh) -> Vec<Vec3> {
    let place = |position: &Vec3| position.to_array().map(f32::to_bits);
    let mut sums: HashMap<_, glam::DVec3> = HashMap::new();
    for triangle in &mesh.triangles {
        let corners = triangle.map(|vertex| mesh.positions[vertex as usize]);
        // In f64, since the square of an area overflows f32 in some units.
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        corners.iter().for_each(|corner| *sums.entry(place(corner)).or_default() += (b - a).cross(c - a));
    }
    let normal = |position| sums.get(&place(position)).and_then(|sum| sum.try_normalize());
    mesh.positions.iter().map(|position| normal(position).map_or(Vec3::NEG_Z, |normal| normal.as_vec3())).collect()
}

impl Source {
    fn decode(&self, largest_side: u32) -> Fallible<RgbImage> {
        let image: DynamicImage = match self {
            Self::File(path) => {
                read_upright(path).map_err(|fault| format!("its texture {}: {fault}", path.display()))?
            }
            Self::Bytes(bytes) => image::load_from_memory(bytes).map_err(|error| format!("its texture: {error}"))?,
        };
        let is_large = image.width().max(image.height()) > largest_side;
        Ok(if is_large { image.thumbnail(largest_side, largest_side) } else { image }.into_rgb8())
    }
}
