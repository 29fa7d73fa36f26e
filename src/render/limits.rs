//! Refuses faces and scenes that cannot be drawn.

use glam::UVec2;

use super::Scene;
use crate::face::{Face, Mesh};

pub(super) const MAX_TRIANGLES: usize = 500_000;
pub(super) const MAX_ALBEDO_SIDE: u32 = 4096;
pub(super) const MAX_PIXELS: u64 = 1 << 25;

pub(crate) fn check_face(Face { mesh, albedo }: &Face) -> Result<(), String> {
    let (width, height) = albedo.dimensions();
    if width.min(height) == 0 || width.max(height) > MAX_ALBEDO_SIDE {
        Err(format!("its albedo is {width}x{height}, outside the limit of 1 to {MAX_ALBEDO_SIDE} a side"))
    } else if albedo.iter().filter(|value| !value.is_finite()).count() > 0 {
        Err("a texel is not a finite number".into())
    } else {
        check_mesh(mesh)
    }
}

pub(super) fn check_mesh(mesh: &Mesh) -> Result<(), String> {
    let (vertices, triangles) = (mesh.positions.len(), mesh.triangles.len());
    if !(1..=MAX_TRIANGLES).contains(&triangles) {
        Err(format!("it has {triangles} triangles, outside the limit of 1 to {MAX_TRIANGLES}"))
    } else if mesh.normals.len() != vertices || mesh.uvs.len() != vertices {
        Err("each vertex needs one position, one normal and one uv".into())
    } else if let Some(index) = mesh.triangles.as_flattened().iter().find(|&&index| index as usize >= vertices) {
        Err(format!("a triangle uses vertex {index}, but there are only {vertices}"))
    } else if !(mesh.positions.iter().chain(&mesh.normals).all(|v| v.is_finite())
        && mesh.uvs.iter().all(|uv| uv.is_finite()))
    {
        Err("a vertex is not a finite number".into())
    } else {
        Ok(())
    }
}

pub(crate) fn check_scene(Scene { camera, pose, light }: &Scene) -> Result<(), String> {
    let UVec2 { x: width, y: height } = camera.size;
    let (side, pixels) = (crate::Picture::MAX_SIDE, MAX_PIXELS);
    if width.min(height) == 0 || width.max(height) > side || camera.size.as_dvec2().element_product() > pixels as f64 {
        Err(format!("{width}x{height} is outside the limits of 1 to {side} a side and {pixels} pixels"))
    } else if !(camera.focal.is_finite() && camera.focal.min_element() > 0.0 && camera.centre.is_finite()) {
        Err("the focal length must be above zero, and the principal point finite".into())
    } else if !(pose.rotation.is_normalized() && pose.translation.is_finite() && light.0.iter().all(|l| l.is_finite()))
    {
        Err("the rotation must be a unit quaternion, and the translation and light finite".into())
    } else {
        Ok(())
    }
}
