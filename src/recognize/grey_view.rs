//! A view in grey, ready to be sampled.

use glam::{UVec2, Vec2, Vec3};

use crate::face::Mesh;
use crate::gallery::{View, bilinear};
use crate::matching::frontal::{Frontal, PITCH};
use crate::matching::grid::Grid;
use crate::render::Scene;

pub(super) struct GreyView<'a> {
    grey: Grid,
    pixels: &'a [[u8; 4]],
}

impl<'a> GreyView<'a> {
    /// The view, blurred enough to be sampled every `step` pixels.
    pub fn sampled_every(view: &'a View, step: f64) -> Self {
        let pixels = view.picture.as_chunks().0;
        let luma = |&[r, g, b, _]: &[u8; 4]| 0.299 * f32::from(r) + 0.587 * f32::from(g) + 0.114 * f32::from(b);
        let grey = Grid { size: view.picture.dimensions().into(), values: pixels.iter().map(luma).collect() };
        Self { grey: if step > 1.0 { grey.blurred(0.4 * step.min(32.0) as f32) } else { grey }, pixels }
    }

    /// The grey from 0 to 255 and the alpha from 0 to 1, at a place within the picture.
    #[inline]
    pub fn at(&self, place: Vec2) -> Option<(f32, f32)> {
        let size = self.grey.size;
        let both = |pixel: UVec2| {
            let index = (pixel.y * size.x + pixel.x) as usize;
            Vec2::new(self.grey.values[index], self.pixels[index][3].into())
        };
        let is_within = place.cmpge(Vec2::ZERO).all() && place.cmple(size.as_vec2() - 1.0).all();
        is_within.then(|| bilinear(place, size, both)).map(|both| (both.x, both.y / 255.0))
    }
}

/// A view as if from the front.
pub(super) fn frontal(view: &View) -> Frontal {
    let (mesh, Scene { camera, pose, .. }) = (Mesh::of_landmarks(view.shape.clone()), view.scene);
    let shown = GreyView::sampled_every(view, PITCH * camera.focal.x / pose.translation.z);
    let vertex = |(point, normal): (&Vec3, &Vec3)| {
        let point = pose.camera_from_head(point.as_dvec3());
        let cosine = -point.normalize_or_zero().dot(pose.rotation * normal.as_dvec3());
        camera.project(point).extend(cosine).as_vec3a()
    };
    let vertices: Vec<_> = mesh.positions.iter().zip(&mesh.normals).map(vertex).collect();
    Frontal::new(&vertices, |place| shown.at(place))
}
