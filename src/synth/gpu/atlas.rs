//! The faces of a batch on the device, with albedos packed as `shaders/synth/synthesise.wgsl` reads them.

use std::iter;
use std::rc::Rc;

use glam::{UVec3, Vec3};

use super::prepared_face::PreparedFace;
use crate::gpu::{Gpu, Texture};
use crate::render::mesh::corners_texture;

/// The meshes one after another, and the albedos one below another.
pub struct FaceAtlas {
    indices: Vec<usize>,
    pub triangles: Texture,
    pub albedos: Texture,
}

impl FaceAtlas {
    pub fn new(gpu: &Gpu, faces: &[Rc<PreparedFace>]) -> Self {
        let width = faces.iter().map(|face| face.albedo.width()).max().unwrap_or(1);
        let mut albedos = Vec::new();
        faces.iter().for_each(|face| append_albedo(&mut albedos, face, width as usize));
        Self {
            indices: faces.iter().map(|face| face.index).collect(),
            triangles: corners_texture(gpu, faces.iter().map(|face| &face.mesh)),
            albedos: Texture::packed_from(gpu, width, &albedos),
        }
    }

    pub fn holds(&self, faces: &[Rc<PreparedFace>]) -> bool {
        self.indices.iter().eq(faces.iter().map(|face| &face.index))
    }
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
