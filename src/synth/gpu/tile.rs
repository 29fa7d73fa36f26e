//! The part of one picture that holds one face, as the shaders read it: a row of texels. Counts are held as floats.

use std::array;
use std::f64::consts::FRAC_1_SQRT_2;

use bytemuck::{Pod, Zeroable};
use glam::{DMat3, DMat4, DVec3, UVec2, UVec4, Vec4};

use super::atlas::albedo_steps;
use super::prepared_face::PreparedFace;
use crate::render::mesh::Extent;
use crate::synth::Shot;
use crate::{Camera, Light, Pose};

/// The width of a block, in pixels.
pub const BLOCK: u32 = 4;

/// The pixels that one thread shades together.
pub fn block_size(samples: u32) -> UVec2 {
    UVec2::new(BLOCK, if samples == 1 { BLOCK } else { 1 })
}

/// `Tile` in `shaders/synth/blocks.wgsl`.
#[derive(Clone, Copy)]
pub struct Tile {
    pub samples_from_head: DMat4,
    pub blocks: UVec2,
    pub first_triangle: u32,
    pub triangle_count: u32,
    pub first_result: u32,
    pub culls_back_faces: bool,
}

impl Tile {
    /// The tile whose samples are the pixels of `camera`. The batch says where its data starts.
    pub fn new(face: &PreparedFace, camera: &Camera, pose: &Pose, samples: u32) -> Self {
        let Camera { size, focal, centre } = *camera;
        let lens = DMat3::from_cols(DVec3::X * focal.x, DVec3::Y * focal.y, centre.extend(1.0));
        let (block, Extent { centroid, radius, .. }) = (block_size(samples) * samples, face.extent);
        Self {
            samples_from_head: DMat4::from_mat3(lens)
                * DMat4::from_rotation_translation(pose.rotation, pose.translation),
            blocks: (size + block - 1) / block,
            first_triangle: 0,
            triangle_count: face.extent.triangle_count,
            first_result: 0,
            culls_back_faces: face.clip.rig.is_closed && pose.camera_from_head(centroid).length() > radius + 2.0,
        }
    }

    pub fn pixels(&self, samples: u32) -> u32 {
        (self.blocks * block_size(samples)).element_product()
    }

    pub fn row(&self, paint: Paint) -> TileRow {
        TileRow {
            samples_from_head: upper_rows(self.samples_from_head),
            counts: UVec4::from((self.blocks, self.first_triangle, self.triangle_count)).as_vec4(),
            first_result_and_culling: UVec4::new(self.first_result, self.culls_back_faces.into(), 0, 0).as_vec4(),
            paint,
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct TileRow {
    pub samples_from_head: [Vec4; 3],
    pub counts: Vec4,
    pub first_result_and_culling: Vec4,
    pub paint: Paint,
}

/// `Paint` in `shaders/synth/synthesise.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Paint {
    pub linear: [Vec4; 3],
    pub mixed: [Vec4; 3],
    pub squares: [Vec4; 3],
    pub albedo_from_uv: Vec4,
    pub albedo_last_and_row: Vec4,
    pub lamp_direction: Vec4,
    pub lamp_colour_and_spacing: Vec4,
    pub head_from_samples: [Vec4; 3],
}

impl Paint {
    /// With shadows, `shadow_spacing` is the millimetres between the samples of the lamp's view.
    pub fn new(
        face: &PreparedFace,
        albedo_row: u32,
        tile: &Tile,
        Shot { pose, lighting, .. }: &Shot,
        shadow_spacing: Option<f64>,
    ) -> Self {
        let (steps, size) = (albedo_steps(face), UVec2::from(face.albedo().dimensions()).as_vec2());
        let axes = DMat3::from_quat(pose.rotation);
        let factors =
            if shadow_spacing.is_some() { lighting.fill() } else { lighting.channels }.map(|l| polynomial(&l, axes));
        let [linear, mixed, squares] =
            array::from_fn(|term| array::from_fn(|c| (factors[c][term].as_vec3() * steps[c]).extend(0.0)));
        Self {
            linear,
            mixed,
            squares,
            albedo_from_uv: Vec4::from((size * face.uv_reach / f32::from(i16::MAX) / 65536.0, (size - 1.0) / 2.0)),
            albedo_last_and_row: Vec4::from((size - 1.0, albedo_row as f32, 0.0)),
            lamp_direction: (axes.transpose() * lighting.main.direction).as_vec3().extend(0.0),
            lamp_colour_and_spacing: (lighting.main.colour.as_vec3() * steps)
                .extend(shadow_spacing.unwrap_or_default() as f32),
            head_from_samples: upper_rows(tile.samples_from_head.inverse()),
        }
    }
}

/// The irradiance as the factors of (x, y, z), (xy, yz, zx) and (x², y², z²), for a unit normal in these `axes`.
/// Its values in nine directions fix them.
fn polynomial(light: &Light, axes: DMat3) -> [DVec3; 3] {
    let towards = |axes: DMat3| DVec3::from(array::from_fn(|axis| light.irradiance(axes.col(axis))));
    let next = |values: DVec3| DVec3::new(values.y, values.z, values.x);
    let diagonals = (axes + DMat3::from_cols(axes.y_axis, axes.z_axis, axes.x_axis)) * FRAC_1_SQRT_2;
    let (along, against, between) = (towards(axes), towards(-axes), towards(diagonals));
    let (linear, squares) = ((along - against) / 2.0, (along + against) / 2.0);
    [linear, 2.0 * (between - (linear + next(linear)) * FRAC_1_SQRT_2) - squares - next(squares), squares]
}

fn upper_rows(transform: DMat4) -> [Vec4; 3] {
    array::from_fn(|row| transform.row(row).as_vec4())
}
