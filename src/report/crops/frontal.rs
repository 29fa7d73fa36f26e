//! A face's pixels over their shading, laid on its mesh and seen from the front.

use glam::{DVec3, UVec2, Vec3, Vec4};
use image::{Rgb, RgbImage};

use super::{SPAN, TEMPLATE, is_within, mean};
use crate::geometry::ramp::smooth_ramp;
use crate::photometry::srgb;
use crate::register::{Crop, Region};
use crate::render::{RenderError, Renderer, Scene, SurfacePoint};
use crate::track::Annotation;
use crate::{Camera, Picture, Pose, Rect};

/// Millimetres. From so far there is next to no perspective.
const DISTANCE: f64 = 5000.0;
/// Millimetres behind the nearest surface at which a point is hidden.
const HIDDEN: f64 = 8.0;
/// Pixels across the depth map that tells so.
const DEPTH_SIDE: u32 = 128;
/// The cosines of the angle of view between which skin starts to count, and counts in full.
const FACING: [f64; 2] = [0.05, 0.35];
/// The even light that the face is shown in. Under more, the red of skin would clip.
const IRRADIANCE: f32 = 0.6;

pub fn draw(
    renderer: &mut Renderer,
    picture: &Picture,
    &Annotation { camera, distortion, face, mesh, .. }: &Annotation,
    side: u32,
) -> Result<RgbImage, RenderError> {
    renderer.reshape(mesh)?;
    let (pose, light) = (face.pose, face.light);
    let ahead = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -mean(&*TEMPLATE).y, DISTANCE));
    let lens = Camera::centred(UVec2::splat(side), f64::from(side) * DISTANCE / SPAN);
    let front = renderer.surface(&Scene { camera: lens, pose: ahead, light })?;
    let close = camera.cropped(Rect::around(camera.project_all(&pose, &mesh.positions)), UVec2::splat(DEPTH_SIDE));
    let depths = renderer.surface(&Scene { camera: close, pose, light })?;
    let in_frame = Rect::around(camera.project_all(&pose, &mesh.positions).map(|at| distortion.apply(&camera, at)));
    let region = Region { centre: in_frame.centre(), side: in_frame.size.max_element(), roll: 0.0 };
    let source = Crop::new(picture, region, side as usize);

    // The albedo, times how well it was seen, and that weight.
    let unlit = |surface: &SurfacePoint| {
        let point = pose.camera_from_head(surface.position.as_dvec3() - ahead.translation);
        let normal = pose.rotation * surface.normal.as_dvec3();
        let (pixel, cell) = (distortion.apply(&camera, camera.project(point)), close.project(point));
        let cell = cell.round().as_uvec2().min(UVec2::splat(DEPTH_SIDE - 1));
        let nearest = depths.at(cell.x, cell.y);
        let is_hidden = nearest.triangle().is_some() && point.z > f64::from(nearest.position.z) + HIDDEN;
        if surface.triangle().is_none() || is_hidden || !is_within(picture, pixel) {
            return Vec4::ZERO;
        }
        let albedo = Vec3::from(source.colour(pixel)).map(srgb::decode) / light.shading(normal) as f32;
        albedo.extend(1.0) * smooth_ramp(-point.normalize().dot(normal), FACING[0], FACING[1]).max(1e-3)
    };
    let seen: Vec<_> = front.pixels.iter().map(unlit).collect();
    Ok(RgbImage::from_fn(side, side, |x, y| {
        // What the camera saw poorly or not at all comes from the other side of the face.
        let [own, opposite] = [x, side - 1 - x].map(|x| seen[(y * side + x) as usize]);
        let sum = own + opposite * (opposite.w - own.w).max(0.0) * (1.0 - own.w);
        let is_shown = front.at(x, y).triangle().is_some() && sum.w > 0.0;
        let linear = if is_shown { IRRADIANCE * sum.truncate() / sum.w } else { Vec3::ZERO };
        Rgb(linear.to_array().map(|value| srgb::to_byte(srgb::encode(value))))
    }))
}
