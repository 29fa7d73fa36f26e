//! The faces of a batch on the device, with albedos packed as `shaders/synth/synthesise.wgsl` reads them.

use std::iter;
use std::rc::Rc;

use glam::{UVec3, Vec3};

use super::batch::Batch;
use super::prepared_face::PreparedFace;
use crate::face::Mesh;
use crate::gpu::{Gpu, Texture};
use crate::render::mesh::corners_texture;

/// A texture, which is made again when the things that it was made from are others.
struct Upload<T>(Option<(Vec<Rc<T>>, Texture)>);

impl<T> Upload<T> {
    fn of(&mut self, sources: &[Rc<T>], make: impl FnOnce() -> Texture) -> &Texture {
        self.0.take_if(|(held, _)| !held.iter().map(Rc::as_ptr).eq(sources.iter().map(Rc::as_ptr)));
        &self.0.get_or_insert_with(|| (sources.into(), make())).1
    }
}

/// The meshes one after another, and the albedos one below another.
pub struct FaceAtlas(Upload<Mesh>, Upload<PreparedFace>);

impl FaceAtlas {
    pub fn new() -> Self {
        Self(Upload(None), Upload(None))
    }

    /// The triangles and the albedos of a batch.
    pub fn textures(&mut self, gpu: &Gpu, Batch { meshes, faces, .. }: &Batch) -> [&Texture; 2] {
        let albedos = || {
            let width = faces.iter().map(|face| face.albedo().width()).max().unwrap_or(1);
            let mut texels = Vec::new();
            faces.iter().for_each(|face| append_albedo(&mut texels, face, width as usize));
            Texture::packed_from(gpu, width, &texels)
        };
        [self.0.of(meshes, || corners_texture(gpu, meshes.iter().map(Rc::as_ref))), self.1.of(faces, albedos)]
    }
}

/// Each texel holds its right neighbour too, and the last row is repeated, so two loads give all four taps.
fn append_albedo(texels: &mut Vec<[u32; 4]>, face: &PreparedFace, width: usize) {
    let (albedo, scale) = (face.albedo(), face.albedo_step.recip());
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
