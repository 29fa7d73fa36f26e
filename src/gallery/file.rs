//! A person's file. `docs/gallery.md` gives the format, which every later release must still read.

use std::path::Path;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use glam::{DQuat, DVec2, DVec3, UVec2, Vec3};
use image::{DynamicImage, ImageFormat, Rgb32FImage};

use super::{GalleryError, Model, Person, View, tone};
use crate::face::anatomy::LANDMARKS;
use crate::face::{Face, Mesh};
use crate::io::png;
use crate::render::{Scene, check_face, check_scene};
use crate::{Camera, Light, Pose};

const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

const MAGIC: &[u8; 8] = b"9LIGHT\r\n";
const VERSION: u32 = 1;
/// In bytes.
const LARGEST_FILE: u64 = 1 << 30;
/// The stored value of an albedo of 1. Eyes and teeth may be brighter than that.
const ALBEDO_ONE: f32 = 16_384.0;

type Tag = [u8; 4];
const MESH: Tag = *b"MESH";
const ALBEDO: Tag = *b"ALBD";
const LANDMARK_POINTS: Tag = *b"LMRK";
/// Empty. It marks a model that came from a scan, and so cannot be built again from the views.
const SCAN: Tag = *b"SCAN";
const VIEW: Tag = *b"VIEW";
const CROP: Tag = *b"CROP";
const KNOWN: [Tag; 6] = [MESH, ALBEDO, LANDMARK_POINTS, SCAN, VIEW, CROP];

/// The file's bytes. A person who could not be read back is refused.
pub(super) fn encode(person: &Person) -> Result<Vec<u8>, String> {
    check_face(&person.model.face)?;
    check_evidence(person)?;
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
    let mut put = |tag: Tag, parts: &[&[u8]]| {
        bytes.extend(tag);
        bytes.extend((parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes());
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
    };
    let Model { face: Face { mesh, albedo }, landmarks } = &person.model;
    let counts = [mesh.positions.len() as u32, mesh.triangles.len() as u32];
    let vertices = [cast_slice(&mesh.positions), cast_slice(&mesh.normals), cast_slice(&mesh.uvs)].concat();
    put(MESH, &[cast_slice(&counts), &vertices, cast_slice(&mesh.triangles)]);
    let texels: Vec<_> = albedo.iter().map(|value| (value * ALBEDO_ONE).round() as u16).collect();
    put(ALBEDO, &[cast_slice(&[albedo.width(), albedo.height()]), cast_slice(&texels)]);
    put(LANDMARK_POINTS, &[cast_slice(landmarks)]);
    if person.is_scan {
        put(SCAN, &[]);
    }
    for View { picture, scene: Scene { camera, pose, light }, shape, quality } in &person.views {
        let lens = [camera.focal.to_array(), camera.centre.to_array()].concat();
        let numbers =
            [&lens[..], &pose.rotation.to_array(), &pose.translation.to_array(), &light.0, &[*quality]].concat();
        put(VIEW, &[cast_slice(&numbers), cast_slice(shape), &png::encode(picture)]);
    }
    person.crops.iter().for_each(|crop| put(CROP, &[&png::encode(crop)]));
    person.unknown_sections.iter().for_each(|(tag, content)| put(*tag, &[content]));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    if bytes.len() as u64 > LARGEST_FILE { Err("the person takes over 1 GB".into()) } else { Ok(bytes) }
}

fn is_shape(points: &[Vec3]) -> bool {
    points.len() == LANDMARKS && points.iter().all(|point| point.is_finite())
}

fn check_views(views: &[View]) -> Result<(), String> {
    let is_sound = |view: &View| {
        is_shape(&view.shape) && view.quality > 0.0 && view.scene.camera.size == view.picture.dimensions().into()
    };
    views.iter().try_for_each(|view| check_scene(&view.scene))?;
    if views.iter().all(is_sound) { Ok(()) } else { Err("a view is malformed".into()) }
}

/// Checks all but the face.
fn check_evidence(person: &Person) -> Result<(), String> {
    check_views(&person.views)?;
    let is_whole = is_shape(&person.model.landmarks) && person.crops.iter().all(|crop| !crop.is_empty());
    if is_whole { Ok(()) } else { Err("the landmarks or a crop is malformed".into()) }
}

/// Checks a file, and shows its sections to `take`.
pub(super) fn read<T>(path: &Path, take: impl FnOnce(&Sections) -> Result<T, String>) -> Result<T, GalleryError> {
    let (failed, damaged) =
        (GalleryError::io("read", path), |cause| GalleryError::Damaged { path: path.into(), cause });
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(damaged("it is not a file of up to 1 GB".into()));
    }
    let bytes = std::fs::read(path).map_err(failed)?;
    let mut start = Cursor(bytes.strip_prefix(MAGIC).ok_or_else(|| damaged("it is not a gallery file".into()))?);
    match start.array::<u32, 1>().map_err(damaged)? {
        [version] if version > VERSION => Err(GalleryError::Newer { path: path.into(), version }),
        _ => Sections::split(&bytes).and_then(|sections| take(&sections)).map_err(damaged),
    }
}

pub(super) struct Sections<'a> {
    pub checksum: u32,
    list: Vec<(Tag, &'a [u8])>,
}

impl<'a> Sections<'a> {
    fn split(bytes: &'a [u8]) -> Result<Self, String> {
        let (body, stored) = bytes.split_last_chunk().ok_or("it is cut short")?;
        let checksum = crc32fast::hash(body);
        if checksum != u32::from_le_bytes(*stored) {
            return Err("its checksum is wrong".into());
        }
        let (mut rest, mut list) = (Cursor(body), Vec::new());
        rest.bytes(MAGIC.len() + size_of_val(&VERSION))?;
        while !rest.0.is_empty() {
            let (tag, [length]) = (rest.array()?, rest.array::<u32, 1>()?);
            list.push((tag, rest.bytes(length as usize)?));
        }
        Ok(Self { checksum, list })
    }

    fn all(&self, wanted: Tag) -> impl Iterator<Item = Cursor<'a>> {
        self.list.iter().filter(move |(tag, _)| *tag == wanted).map(|&(_, content)| Cursor(content))
    }

    fn one(&self, tag: Tag) -> Result<Cursor<'a>, String> {
        self.all(tag).next().ok_or_else(|| format!("it has no {} section", tag.escape_ascii()))
    }

    pub fn face(&self) -> Result<Face, String> {
        let face = self.stored_face()?;
        Ok(if self.lacks_tone(&face) { toned(face, &self.views()?) } else { face })
    }

    /// A fused face without the rest of its head is from a release that gave everyone the same mean albedo.
    fn lacks_tone(&self, face: &Face) -> bool {
        face.mesh.positions.len() == LANDMARKS && self.all(SCAN).next().is_none()
    }

    fn views(&self) -> Result<Vec<View>, String> {
        let views: Vec<_> = self.all(VIEW).map(view).collect::<Result<_, _>>()?;
        check_views(&views).map(|()| views)
    }

    fn stored_face(&self) -> Result<Face, String> {
        let mut section = self.one(MESH)?;
        let [vertices, triangles] = section.array::<u32, 2>()?.map(|count| count as usize);
        let (positions, normals, uvs) = (section.many(vertices)?, section.many(vertices)?, section.many(vertices)?);
        let mesh = Mesh { positions, normals, uvs, triangles: section.many(triangles)? };
        let mut section = self.one(ALBEDO)?;
        let [width, height] = section.array::<u32, 2>()?;
        let texels =
            section.bytes((width as usize).saturating_mul(height as usize).saturating_mul(size_of::<[u16; 3]>()))?;
        let values =
            texels.as_chunks().0.iter().map(|&bytes| f32::from(u16::from_le_bytes(bytes)) / ALBEDO_ONE).collect();
        let face =
            Face { mesh, albedo: Rgb32FImage::from_raw(width, height, values).ok_or("its albedo is malformed")? };
        check_face(&face).map(|()| face)
    }

    pub fn model(&self) -> Result<Model, String> {
        Ok(Model { face: self.face()?, landmarks: self.landmarks()? })
    }

    fn landmarks(&self) -> Result<Vec<Vec3>, String> {
        self.one(LANDMARK_POINTS)?.many(LANDMARKS)
    }

    pub fn person(&self) -> Result<Person, String> {
        let unknown = self.list.iter().filter(|(tag, _)| !KNOWN.contains(tag));
        let (face, views) = (self.stored_face()?, self.views()?);
        let face = if self.lacks_tone(&face) { toned(face, &views) } else { face };
        let person = Person {
            model: Model { face, landmarks: self.landmarks()? },
            is_scan: self.all(SCAN).next().is_some(),
            views,
            crops: self.all(CROP).map(|section| Ok(section.picture()?.into_rgb8())).collect::<Result<_, String>>()?,
            unknown_sections: unknown.map(|&(tag, content)| (tag, content.into())).collect(),
        };
        check_evidence(&person).map(|()| person)
    }
}

/// The face with the skin that its views tell of. It is rounded as in a file, and left alone if it is near enough, so that
/// writing and reading it again changes nothing.
fn toned(mut face: Face, views: &[View]) -> Face {
    let gains = tone::skin_colour(views).map(|skin| tone::gains(face.skin_colour(), skin));
    if let Some(gains) = gains.filter(|gains| !gains.abs_diff_eq(Vec3::ONE, 0.02)) {
        let stored = |value: f32| f32::from((value * ALBEDO_ONE + 0.5) as u16) / ALBEDO_ONE;
        face.albedo.pixels_mut().for_each(|texel| texel.0 = (gains * Vec3::from(texel.0)).to_array().map(stored));
    }
    face
}

fn view(mut section: Cursor) -> Result<View, String> {
    let (focal, centre) = (DVec2::from(section.array()?), DVec2::from(section.array()?));
    let pose = Pose { rotation: DQuat::from_array(section.array()?), translation: DVec3::from(section.array()?) };
    let (light, [quality], shape) = (Light(section.array()?), section.array()?, section.many(LANDMARKS)?);
    let picture = section.picture()?.into_rgba8();
    let camera = Camera { size: UVec2::from(picture.dimensions()), focal, centre };
    Ok(View { picture, scene: Scene { camera, pose, light }, shape, quality })
}

/// The bytes not yet read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, length: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..length).ok_or_else(|| "a section is cut short".into())
    }

    fn many<T: Pod>(&mut self, count: usize) -> Result<Vec<T>, String> {
        self.bytes(count.saturating_mul(size_of::<T>())).map(pod_collect_to_vec)
    }

    fn array<T: Pod, const N: usize>(&mut self) -> Result<[T; N], String> {
        self.many(N).map(|values| std::array::from_fn(|index| values[index]))
    }

    fn picture(self) -> Result<DynamicImage, String> {
        image::load_from_memory_with_format(self.0, ImageFormat::Png).map_err(|error| error.to_string())
    }
}
