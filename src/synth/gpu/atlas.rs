//! The faces of a batch on the device, packed as `shaders/synth/blocks.wgsl` and `shaders/synth/synthesise.wgsl` read them.

use std::iter;
use std::rc::Rc;

use glam::{UVec3, Vec3};

use super::prepared_face::PreparedFace;
use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};

pub const TRIANGLES_PER_ROW: u32 = 256;
const ROW_TEXELS: u32 = 6 * TRIANGLES_PER_ROW;

/// The meshes in a row, and the albedos in a column.
pub struct FaceAtlas {
    indices: Vec<usize>,
    pub triangles: Texture,
    pub albedos: Texture,
}

impl FaceAtlas {
    pub fn new(gpu: &Gpu, faces: &[Rc<PreparedFace>]) -> Self {
        let mut triangles: Vec<_> = faces.iter().flat_map(|face| triangle_texels(&face.mesh)).collect();
        triangles.resize(triangles.len().next_multiple_of(ROW_TEXELS as usize), [0; 4]);
        let width = faces.iter().map(|face| face.albedo.width()).max().unwrap_or(1);
        let mut albedos = Vec::new();
        faces.iter().for_each(|face| append_albedo(&mut albedos, face, width as usize));
        Self {
            indices: faces.iter().map(|face| face.index).collect(),
            triangles: Texture::packed_from(gpu, ROW_TEXELS, &triangles),
            albedos: Texture::packed_from(gpu, width, &albedos),
        }
    }

    pub fn holds(&self, faces: &[Rc<PreparedFace>]) -> bool {
        self.indices.iter().eq(faces.iter().map(|face| &face.index))
    }
}

/// Each corner's position, then each corner's texture coordinates and normal. The normal's x and y share a word.
fn triangle_texels(mesh: &Mesh) -> impl Iterator<Item = [u32; 4]> {
    let position = |vertex: u32| bytemuck::cast(mesh.positions[vertex as usize].extend(0.0));
    let rest = |vertex: u32| {
        let (uv, normal) = (mesh.uvs[vertex as usize], mesh.normals[vertex as usize].normalize_or_zero());
        let [x, y, z] = (normal * f32::from(i16::MAX)).to_array().map(|part| u32::from(part as i16 as u16));
        [uv.x.to_bits(), uv.y.to_bits(), x | y << 16, z << 16]
    };
    mesh.triangles.iter().flat_map(move |corners| [corners.map(position), corners.map(rest)].into_iter().flatten())
}

/// Each texel holds its right neighbour too, and the last row is repeated, so two loads give all four taps.
fn append_albedo(texels: &mut Vec<[u32; 4]>, face: &PreparedFace, width: usize) {
    let (albedo, scale) = (&face.albedo, face.albedo_step.recip());
    let mut levels = Vec::new();
    for row in albedo.as_chunks::<3>().0.chunks(albedo.width() as usize) {
        levels.clear();
        levels.extend(row.iter().map(|&colour| (Vec3::from(colour) * scale + 0.5).as_uvec3()));
        levels.extend_from_within(row.len() - 1..);
        texels.extend(levels.windows(2).map(|pair: &[UVec3]| (pair[0] | pair[1] << 16_u32).extend(0).to_array()));
        texels.extend(iter::repeat_n([0; 4], width - row.len()));
    }
    texels.extend_from_within(texels.len() - width..);
}
