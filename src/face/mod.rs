//! The face model as plain data: a mesh, its albedo and its expressions.

mod albedo;
pub mod anatomy;
pub mod expression;
mod generic;
pub mod head;
pub mod markup;
mod mesh;
mod rig;
pub(crate) mod skin;

pub use mesh::Mesh;
pub(crate) use rig::MorphTarget;
pub use rig::Rig;

/// The mean luminance that the tracker takes every face's albedo to have. Video fixes only the product of light and
/// albedo, so this sets the scale of a track's light. An enrolled face has its own.
pub const MEAN_ALBEDO: f32 = 0.5;

/// A face's shape and colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Face {
    /// The surface, in head axes.
    pub mesh: Mesh,
    /// Linear reflectance over the mesh's texture coordinates. Texel (x, y) is centred on `(x + ½, y + ½) / size`.
    pub albedo: image::Rgb32FImage,
}

/// The luminance of a linear colour with sRGB primaries.
pub fn luminance(colour: [f32; 3]) -> f32 {
    glam::Vec3::from(colour).dot(glam::Vec3::new(0.2126, 0.7152, 0.0722))
}
