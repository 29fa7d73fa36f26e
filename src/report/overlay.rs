//! Draws tracked faces on their frame: mesh, axes, gaze, cover and number, and a sphere in the same light.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, UVec2};
use image::RgbImage;
use tiny_skia::{Color, Path, PathBuilder};

use super::sketch::Sketch;
use super::{draw_caption, moving_mesh, sphere};
use crate::face::Mesh;
use crate::face::anatomy::{BROWS, EYES, MOUTH};
use crate::face::expression::BlendShape;
use crate::photometry::srgb;
use crate::track::{Annotation, Expression, TrackedFace};
use crate::{Camera, Distortion, Light, Rect};

/// The length of the head's axes, in millimetres.
const AXIS_LENGTH: f64 = 55.0;
/// Right, down and out of the face, in red, green and blue.
const AXES: [(DVec3, [u8; 3]); 3] =
    [(DVec3::X, [255, 84, 74]), (DVec3::Y, [70, 220, 110]), (DVec3::NEG_Z, [80, 150, 255])];
const MESH_COLOUR: [u8; 3] = [0, 215, 245];
const COVERED_COLOUR: [u8; 3] = [255, 60, 160];
const GAZE_COLOUR: [u8; 3] = [255, 225, 60];
/// The length of the gaze's lines, in millimetres.
const GAZE_LENGTH: f64 = 70.0;
/// The weight of a blink from which that eye has no line.
const SHUT: f32 = 0.7;
/// Labels grow by one step for each so many pixels of the picture's shorter side.
const LABEL_STEP: u32 = 500;

/// Draws on the frames of one video. It remembers where the sphere is, which moves only to keep clear of the faces.
#[derive(Clone, Debug, Default)]
pub struct Overlay {
    /// What to write after each `face_id`.
    pub names: BTreeMap<u32, String>,
    sphere: Option<Rect>,
}

/// [`Overlay::draw`] for a single picture, with rigid faces.
pub fn draw_overlay(image: &mut RgbImage, annotations: &[Annotation]) {
    Overlay::default().draw(image, annotations, &[]);
}

impl Overlay {
    /// Draws on a frame, which may be a scaled copy of the one that was tracked. With `expressions`, one for each
    /// face, the mesh moves and the gaze shows. The sphere is in the first face's light.
    pub fn draw(&mut self, image: &mut RgbImage, annotations: &[Annotation], expressions: &[Expression]) {
        let Some(&Annotation { camera, distortion, face: first, .. }) = annotations.first() else { return };
        let size = UVec2::from(image.dimensions());
        let mut painter =
            Painter { sketch: Sketch::default(), camera, distortion, zoom: size.as_dvec2() / camera.size.as_dvec2() };
        let mut boxes = Vec::new();
        for (index, annotation @ Annotation { face, covered, .. }) in annotations.iter().enumerate() {
            let mesh = moving_mesh(annotation, expressions.get(index));
            painter.tint(covered);
            painter.mesh(&mesh, face);
            painter.axes(face);
            expressions.get(index).into_iter().for_each(|expression| painter.gaze(expression, face));
            painter.sketch.draw_on(image);
            // An open jaw reaches below the face's box.
            let vertices = mesh.positions.iter().chain(&annotation.mesh.positions);
            let places = vertices.filter_map(|point| painter.project(face.pose.camera_from_head(point.as_dvec3())));
            boxes.push(Rect::around(places));
        }
        self.sphere = sphere::place(size, &boxes, self.sphere);
        self.sphere.into_iter().for_each(|square| painter.sphere(&first.light, square));
        painter.sketch.draw_on(image);
        for (Annotation { face, .. }, Rect { corner, size: extent }) in annotations.iter().zip(boxes) {
            let name = self.names.get(&face.id).map_or(String::new(), |name| format!(" {name}"));
            let (below, scale) = (corner + extent.with_x(0.0), (size.min_element() / LABEL_STEP).max(1));
            draw_caption(image, below.as_uvec2(), scale, &format!("{}{name}", face.id));
        }
    }
}

struct Painter {
    sketch: Sketch,
    camera: Camera,
    distortion: Distortion,
    /// The picture's pixels for each of the camera's.
    zoom: DVec2,
}

impl Painter {
    /// The sketch has its pixels' corners at integers, and the camera their centres.
    fn place(&self, pixel: DVec2) -> DVec2 {
        (self.distortion.apply(&self.camera, pixel) + 0.5) * self.zoom
    }

    /// `None` behind the camera.
    fn project(&self, point: DVec3) -> Option<DVec2> {
        (point.z > 1.0).then(|| self.place(self.camera.project(point)))
    }

    fn stroke(&mut self, path: Option<Path>, colour: [u8; 3], opacity: f64, width: f64) {
        path.into_iter().for_each(|path| self.sketch.stroke(path, paint(colour, opacity), width as f32));
    }

    fn tint(&mut self, cells: &[Rect]) {
        // One path, so that neighbouring cells leave no seam.
        let mut path = PathBuilder::new();
        for cell in cells {
            let [near, far] = [cell.corner, cell.corner + cell.size].map(|corner| self.place(corner).as_vec2());
            tiny_skia::Rect::from_ltrb(near.x, near.y, far.x, far.y).into_iter().for_each(|rect| path.push_rect(rect));
        }
        if let Some(path) = path.finish() {
            self.sketch.fill(path, paint(COVERED_COLOUR, 0.4));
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
        self.stroke(lines(&visible), MESH_COLOUR, (mean_length / 18.0).clamp(0.15, 0.6), 0.0);
        // The rims that expressions move stand out.
        let rims = [&EYES[0][..], &EYES[1], &BROWS[0], &BROWS[1], &MOUTH].into_iter().flat_map(|rim| {
            (0..rim.len()).filter_map(move |at| Some([vertex(rim[at])?, vertex(rim[(at + 1) % rim.len()])?]))
        });
        let rims = lines(&rims.collect::<Vec<_>>());
        self.stroke(rims, MESH_COLOUR, (mean_length / 8.0).min(0.9), self.line_width(face) / 2.5);
    }

    fn axes(&mut self, face: &TrackedFace) {
        let mut tips = AXES.map(|(axis, colour)| (face.pose.camera_from_head(AXIS_LENGTH * axis), colour));
        tips.sort_by(|a, b| b.0.z.total_cmp(&a.0.z));
        for (tip, colour) in tips {
            self.ray([face.pose.translation, tip], colour, self.line_width(face));
        }
    }

    fn gaze(&mut self, expression: &Expression, face: &TrackedFace) {
        for (eye, blink) in expression.eyes.into_iter().zip([BlendShape::EyeBlinkRight, BlendShape::EyeBlinkLeft]) {
            if expression.weight(blink) < SHUT {
                self.ray([eye, eye + GAZE_LENGTH * expression.gaze], GAZE_COLOUR, 0.8 * self.line_width(face));
            }
        }
    }

    fn line_width(&self, face: &TrackedFace) -> f64 {
        (face.bounds.size.y * self.zoom.y / 90.0).max(1.5)
    }

    /// A line in camera axes, with a dark edge.
    fn ray(&mut self, [from, to]: [DVec3; 2], colour: [u8; 3], width: f64) {
        let line = self.project(from).zip(self.project(to)).and_then(|ends| lines(&[ends.into()]));
        self.stroke(line.clone(), [0; 3], 0.35, 1.6 * width);
        self.stroke(line, colour, 1.0, width);
    }

    fn sphere(&mut self, light: &Light, square: Rect) {
        let Some(sphere) = sphere::shaded(light, square.size.x as u32) else { return };
        let middle = square.centre().as_vec2();
        self.sketch.paste(sphere, square.corner.as_ivec2());
        // The rim keeps the dark side visible on a dark background.
        let rim = PathBuilder::from_circle(middle.x, middle.y, square.size.x as f32 / 2.0);
        self.stroke(rim, [255; 3], 0.55, (square.size.x / 80.0).max(1.0));
    }
}

fn paint([red, green, blue]: [u8; 3], opacity: f64) -> Color {
    Color::from_rgba8(red, green, blue, srgb::to_byte(opacity as f32))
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
