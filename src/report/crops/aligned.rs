//! A face under the 2D similarity that lays its landmarks on the generic face's.

use glam::{DVec2, UVec2};
use image::{Rgb, RgbImage};
use tiny_skia::{FillRule, Mask, PathBuilder, Transform};

use super::{SPAN, TEMPLATE, is_within, mean};
use crate::Picture;
use crate::face::markup::{self, POINTS};
use crate::photometry::srgb;
use crate::register::{Crop, Region};
use crate::track::Annotation;

/// The points that OpenFace aligns by, since expressions hardly move them: cheeks, nose and lower lids.
const STEADY: [usize; 24] =
    [1, 2, 3, 4, 12, 13, 14, 15, 27, 28, 29, 31, 32, 33, 34, 35, 36, 39, 40, 41, 42, 45, 46, 47];

pub fn draw(picture: &Picture, annotation: &Annotation, side: u32, is_masked: bool) -> RgbImage {
    let Annotation { camera, distortion, face, mesh, .. } = annotation;
    let project =
        |point: &glam::Vec3| distortion.apply(camera, camera.project(face.pose.camera_from_head(point.as_dvec3())));
    let region = region_of(&markup::points(&mesh.positions).each_ref().map(project));
    let mask = is_masked.then(|| {
        let place = |point| DVec2::from_angle(-region.roll).rotate(project(point) - region.centre) / region.side + 0.5;
        let places: Vec<_> = mesh.positions.iter().map(|point| place(point) * f64::from(side)).collect();
        silhouette(&places, &mesh.triangles, side)
    });
    let source = Crop::new(picture, region, side as usize);
    RgbImage::from_fn(side, side, |x, y| {
        let pixel = region.pixel((UVec2::new(x, y).as_dvec2() + 0.5) / f64::from(side));
        let is_shown = mask.as_ref().is_none_or(|mask| mask.data()[(y * side + x) as usize] > 0);
        let colour = (is_shown && is_within(picture, pixel)).then(|| source.colour(pixel));
        Rgb(colour.unwrap_or_default().to_array().map(srgb::to_byte))
    })
}

/// Its middle is the mean of all the points. The steady ones give the turn, and their spread gives the scale.
fn region_of(pixels: &[DVec2; POINTS]) -> Region {
    let [model, seen] = [&*TEMPLATE, pixels].map(|points| {
        let steady = STEADY.map(|point| points[point]);
        let middle = mean(&steady);
        steady.map(|point| point - middle)
    });
    let turn: DVec2 = model.iter().zip(seen).map(|(a, b)| DVec2::new(a.dot(b), a.perp_dot(b))).sum();
    let spread = |points: &[DVec2]| points.iter().map(|point| point.length_squared()).sum::<f64>().sqrt();
    Region { centre: mean(pixels), side: SPAN * spread(&seen) / spread(&model), roll: turn.to_angle() }
}

fn silhouette(places: &[DVec2], triangles: &[[u32; 3]], side: u32) -> Mask {
    let mut path = PathBuilder::new();
    for triangle in triangles {
        // All are wound alike, or those that face away would cancel those before them.
        let [a, b, c] = triangle.map(|vertex| places[vertex as usize].as_vec2());
        path.move_to(a.x, a.y);
        let others = if (b - a).perp_dot(c - a) > 0.0 { [b, c] } else { [c, b] };
        others.into_iter().for_each(|corner| path.line_to(corner.x, corner.y));
        path.close();
    }
    let mut mask = Mask::new(side, side).expect("the side is not 0");
    path.finish().iter().for_each(|path| mask.fill_path(path, FillRule::Winding, false, Transform::identity()));
    mask
}
