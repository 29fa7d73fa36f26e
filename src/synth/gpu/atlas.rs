//! The faces of a batch on the device, packed so that shading a sample takes three loads.

use std::iter;
use std::rc::Rc;

use glam::{UVec2, UVec3, Vec2, Vec3, Vec3A};

use super::batch::Batch;
use super::prepared_face::PreparedFace;
use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};
use crate::render::mesh::TRIANGLES_PER_ROW;

pub const TRIANGLE_TEXELS: u32 = 5;
/// The largest root in a channel of an albedo's word. What is read of each has the lower channels below it.
const MOST_ROOT: f32 = 1023.0;
const CHANNEL_SHIFTS: UVec3 = UVec3::new(20, 10, 0);

type Texel = [u32; 4];

/// A texture, which is written again when the things that it holds are others.
struct Upload<T> {
    held: Vec<Rc<T>>,
    texels: Vec<Texel>,
    texture: Option<Texture>,
}

impl<T> Upload<T> {
    fn new() -> Self {
        Self { held: Vec::new(), texels: Vec::new(), texture: None }
    }

    fn of(&mut self, gpu: &Gpu, sources: &[Rc<T>], width: u32, append: impl Fn(&mut Vec<Texel>, &T)) -> &Texture {
        if !self.held.iter().map(Rc::as_ptr).eq(sources.iter().map(Rc::as_ptr)) {
            self.held = sources.into();
            self.texels.clear();
            sources.iter().for_each(|source| append(&mut self.texels, source));
            let size = UVec2::new(width, (self.texels.len() as u32).div_ceil(width));
            self.texels.resize(size.element_product() as usize, [0; 4]);
            self.texture.take_if(|texture| texture.size().cmplt(size).any());
            self.texture.get_or_insert_with(|| Texture::packed(gpu, size)).write(gpu, width, &self.texels);
        }
        self.texture.as_ref().expect("no batch is empty")
    }
}

/// The meshes one after another, and the albedos one below another.
pub struct FaceAtlas(Upload<Mesh>, Upload<PreparedFace>);

impl FaceAtlas {
    pub fn new() -> Self {
        Self(Upload::new(), Upload::new())
    }

    /// The triangles and the albedos of a batch.
    pub fn textures(&mut self, gpu: &Gpu, Batch { meshes, faces, .. }: &Batch) -> [&Texture; 2] {
        let width = faces.iter().map(|face| face.albedo().width()).max().unwrap_or(1);
        [
            self.0.of(gpu, meshes, TRIANGLES_PER_ROW * TRIANGLE_TEXELS, append_triangles),
            self.1.of(gpu, faces, width, |texels, face| append_albedo(texels, face, width as usize)),
        ]
    }
}

/// How far a mesh's texture coordinates lie from the albedo's centre, at most.
pub fn uv_reach(mesh: &Mesh) -> f32 {
    mesh.uvs.iter().map(|uv| (uv - 0.5).abs()).fold(Vec2::splat(0.5), Vec2::max).max_element()
}

/// As `shaders/synth/triangles.wgsl` reads them: each corner's position, then the corners' texture coordinates and
/// normals in 16 bits.
fn append_triangles(texels: &mut Vec<Texel>, mesh: &Mesh) {
    let (half, scale) = (|value: f32| (value * f32::from(i16::MAX)) as i32 as u32 & 0xffff, uv_reach(mesh).recip());
    let pack = |(uv, normal): (&Vec2, &Vec3)| {
        let ([u, v], [x, y, z]) =
            (((uv - 0.5) * scale).to_array().map(half), normal.normalize_or_zero().to_array().map(half));
        [u << 16 | v, x << 16 | y, z]
    };
    let vertices: Vec<_> = mesh.uvs.iter().zip(&mesh.normals).map(pack).collect();
    for corners in &mesh.triangles {
        let [p, q, r] = corners.map(|vertex| bytemuck::cast(mesh.positions[vertex as usize].extend(0.0)));
        let [a, b, c] = corners.map(|vertex| vertices[vertex as usize]);
        texels.extend_from_slice(&[p, q, r, [a[0], b[0], c[0], a[2] << 16 | b[2]], [a[1], b[1], c[1], c[2] << 16]]);
    }
}

/// What the square of each channel, as `synthesise.wgsl` reads it, is multiplied by.
pub fn albedo_steps(face: &PreparedFace) -> Vec3 {
    face.brightest / (MOST_ROOT * (UVec3::ONE << CHANNEL_SHIFTS).as_vec3()).powf(2.0)
}

/// A word holds the square roots of a colour in 10 bits each, and a texel the four words of a bilinear sample.
fn append_albedo(texels: &mut Vec<Texel>, face: &PreparedFace, width: usize) {
    let (albedo, scale) = (face.albedo(), MOST_ROOT * MOST_ROOT / face.brightest);
    let word = |&colour: &[f32; 3]| {
        let roots = (Vec3A::from(colour) * scale).max(Vec3A::ZERO).sqrt();
        // Each channel is rounded with the next one already under it.
        let levels = roots - Vec3A::new(roots.y, roots.z, 0.0) / (MOST_ROOT + 1.0) + 0.5;
        (levels.as_ivec3() << CHANNEL_SHIFTS).element_sum() as u32
    };
    let words: Vec<_> = albedo.as_chunks::<3>().0.iter().map(word).collect();
    let rows = words.chunks(albedo.width() as usize);
    for (above, below) in rows.clone().zip(rows.clone().skip(1).chain(rows.last())) {
        texels.extend(above.array_windows().zip(below.array_windows()).map(|(&[a, b], &[c, d])| [a, b, c, d]));
        let [above, below] = [above, below].map(|row| row[row.len() - 1]);
        texels.extend(iter::repeat_n([above, above, below, below], width + 1 - albedo.width() as usize));
    }
}
