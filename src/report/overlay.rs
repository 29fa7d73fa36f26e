//! Draws a tracked face on its frame: the mesh, the head's axes, what is covered, and a sphere in the same light.

use glam::{DVec2, DVec3};
use image::RgbImage;
use tiny_skia::{FillRule, IntSize, LineCap, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Stroke, Transform};

use crate::face::Mesh;
use crate::photometry::srgb;
use crate::track::{Annotation, TrackedFace};
use crate::{Camera, Distortion, Light, Rect};

/// The length of the head's axes, in millimetres.
const AXIS_LENGTH: f64 = 55.0;
/// Right, down and out of the face, in red, green and blue.
const AXES: [(DVec3, [u8; 3]); 3] =
    [(DVec3::X, [255, 84, 74]), (DVec3::Y, [70, 220, 110]), (DVec3::NEG_Z, [80, 150, 255])];
const MESH_COLOUR: [u8; 3] = [0, 215, 245];
const COVERED_COLOUR: [u8; 3] = [255, 60, 160];
/// A light grey, brighter than skin but seldom clipped.
const SPHERE_ALBEDO: f64 = 0.7;

/// Draws on a frame, which may be a scaled copy of the one that was tracked. The sphere is in the first face's light.
pub fn draw_overlay(image: &mut RgbImage, annotations: &[Annotation]) {
    let Some(&Annotation { camera, distortion, face: first, .. }) = annotations.first() else { return };
    let opaque = |&[red, green, blue]: &[u8; 3]| [red, green, blue, 255];
    let rgba = image.as_chunks().0.iter().map(opaque).collect::<Vec<_>>().into_flattened();
    let Some(pixmap) = IntSize::from_wh(image.width(), image.height()).and_then(|size| Pixmap::from_vec(rgba, size))
    else {
        return;
    };
    let zoom = DVec2::new(image.width().into(), image.height().into()) / camera.size.as_dvec2();
    let mut painter = Painter { pixmap, camera, distortion, zoom };
    for Annotation { face, mesh, covered, .. } in annotations {
        painter.tint(covered);
        painter.mesh(mesh, face);
        painter.axes(face);
    }
    painter.sphere(&first.light);
    for (pixel, drawn) in image.as_chunks_mut().0.iter_mut().zip(painter.pixmap.pixels()) {
        *pixel = [drawn.red(), drawn.green(), drawn.blue()];
    }
}

struct Painter {
    pixmap: Pixmap,
    camera: Camera,
    distortion: Distortion,
    /// The pixmap's pixels for each of the camera's.
    zoom: DVec2,
}

impl Painter {
    /// The pixmap has its pixels' corners at integers, and the camera their centres.
    fn place(&self, pixel: DVec2) -> DVec2 {
        (self.distortion.apply(&self.camera, pixel) + 0.5) * self.zoom
    }

    /// `None` behind the camera.
    fn project(&self, point: DVec3) -> Option<DVec2> {
        (point.z > 1.0).then(|| self.place(self.camera.project(point)))
    }

    fn stroke(&mut self, path: Option<&Path>, colour: [u8; 3], opacity: f64, width: f64) {
        let stroke = Stroke { width: width as f32, line_cap: LineCap::Round, ..Stroke::default() };
        if let Some(path) = path {
            self.pixmap.stroke_path(path, &paint(colour, opacity), &stroke, Transform::identity(), None);
        }
    }

    fn tint(&mut self, cells: &[Rect]) {
        // One path, so that neighbouring cells leave no seam.
        let mut path = PathBuilder::new();
        for cell in cells {
            let [near, far] = [cell.corner, cell.corner + cell.size].map(|corner| self.place(corner).as_vec2());
            tiny_skia::Rect::from_ltrb(near.x, near.y, far.x, far.y).into_iter().for_each(|rect| path.push_rect(rect));
        }
        if let Some(path) = path.finish() {
            self.pixmap.fill_path(&path, &paint(COVERED_COLOUR, 0.4), FillRule::Winding, Transform::identity(), None);
        }
    }

    fn mesh(&mut self, mesh: &Mesh, face: &TrackedFace) {
        let facing_the_camera = |(position, normal): (&glam::Vec3, &glam::Vec3)| {
            let point = face.pose.camera_from_head(position.as_dvec3());
            self.project(point).filter(|_| (face.pose.rotation * normal.as_dvec3()).dot(point) < 0.0)
        };
        let vertices: Vec<_> = mesh.positions.iter().zip(&mesh.normals).map(facing_the_camera).collect();
        let vertex = |index: usize| *vertices.get(index)?;
        let visible: Vec<_> = mesh.edges().into_iter().filter_map(|[a, b]| Some([vertex(a)?, vertex(b)?])).collect();
        // Where the lines crowd they are fainter, so that the face shows through at any size.
        let mean_length = visible.iter().map(|[a, b]| a.distance(*b)).sum::<f64>() / visible.len() as f64;
        self.stroke(lines(&visible).as_ref(), MESH_COLOUR, (mean_length / 18.0).clamp(0.15, 0.6), 0.0);
    }

    fn axes(&mut self, face: &TrackedFace) {
        let mut tips = AXES.map(|(axis, colour)| (face.pose.camera_from_head(AXIS_LENGTH * axis), colour));
        tips.sort_by(|a, b| b.0.z.total_cmp(&a.0.z));
        let width = (face.bounds.size.y * self.zoom.y / 90.0).max(1.5);
        for (tip, colour) in tips {
            let ends = self.project(face.pose.translation).zip(self.project(tip));
            let line = ends.and_then(|ends| lines(&[ends.into()]));
            self.stroke(line.as_ref(), [0; 3], 0.35, 1.6 * width);
            self.stroke(line.as_ref(), colour, 1.0, width);
        }
    }

    /// In the top right corner, as the camera would see it from far away.
    fn sphere(&mut self, light: &Light) {
        let side = self.pixmap.width().min(self.pixmap.height()) / 5;
        let Some(mut sphere) = Pixmap::new(side, side) else { return };
        let radius = f64::from(side) / 2.0;
        for (index, pixel) in (0..).zip(sphere.pixels_mut()) {
            let offset = (DVec2::new((index % side).into(), (index / side).into()) + 0.5) / radius - 1.0;
            let normal = offset.extend(-(1.0 - offset.length_squared()).max(0.0).sqrt()).normalize();
            let grey = srgb::to_byte(srgb::encode((SPHERE_ALBEDO * light.irradiance(normal)) as f32));
            let coverage = srgb::to_byte(((1.0 - offset.length()) * radius) as f32);
            *pixel = tiny_skia::ColorU8::from_rgba(grey, grey, grey, coverage).premultiply();
        }
        let (x, y) = (self.pixmap.width() - side - side / 6, side / 6);
        self.pixmap.draw_pixmap(
            x as i32,
            y as i32,
            sphere.as_ref(),
            &PixmapPaint::default(),
            Transform::identity(),
            None,
        );
        // The rim keeps the dark side visible on a dark background.
        let radius = radius as f32;
        let rim = PathBuilder::from_circle(x as f32 + radius, y as f32 + radius, radius);
        self.stroke(rim.as_ref(), [255; 3], 0.55, (f64::from(side) / 80.0).max(1.0));
    }
}

fn paint([red, green, blue]: [u8; 3], opacity: f64) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, srgb::to_byte(opacity as f32));
    paint
}

/// `None` if there are no lines, or a point is not finite.
fn lines(lines: &[[DVec2; 2]]) -> Option<Path> {
    let mut path = PathBuilder::new();
    for [from, to] in lines {
        path.move_to(from.x as f32, from.y as f32);
        path.line_to(to.x as f32, to.y as f32);
    }
    path.finish()
}
