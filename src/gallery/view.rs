//! A registered picture of a face, and the choice of a few from many.

use glam::{DVec2, DVec3, UVec2, Vec3};
use image::{Rgba, RgbaImage};

use crate::face::anatomy::LANDMARKS;
use crate::face::head;
use crate::photometry::srgb;
use crate::render::Scene;
use crate::track::{Annotation, TrackedFace, Tracker};
use crate::{Camera, Light, Picture, Pose, Rect};

/// The longest side of a face's box with its margin, in a view's pixels.
const LARGEST_SIDE: f64 = 384.0;
/// The share of the face's box that is kept around it on each side.
const MARGIN: f64 = 0.15;
/// Millimetres below the eyes down to which an enrolled view shows the whole head.
const WHOLE_HEAD: f32 = 60.0;
/// The height of a face, in pixels, from which more pixels add nothing to the albedo.
const SHARP: f64 = 256.0;
/// Views whose directions to the camera or to the light differ by these many radians show something new.
const NEW_POSE: f64 = 0.25;
const NEW_LIGHT: f64 = 0.6;

/// The face's part of a photograph or a frame, with what was estimated from it.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// sRGB. Alpha is 0 where the face was covered.
    pub picture: RgbaImage,
    /// The camera of `picture`, the pose and the light.
    pub scene: Scene,
    /// The 468 landmarks in head axes, as they lie in this picture.
    pub shape: Vec<Vec3>,
    /// Above 0. It is larger for sharper, surer and less covered views.
    pub quality: f64,
}

impl View {
    /// The `face` that `tracker` has just found in `picture`.
    pub fn tracked(tracker: &Tracker, face: &TrackedFace, picture: &Picture) -> Option<Self> {
        let annotation = tracker.annotations().into_iter().find(|annotation| annotation.face.id == face.id)?;
        Some(Self::annotated(&annotation, picture))
    }

    /// One of the faces in `picture`. A lens's distortion is taken as a shift of the whole face.
    pub fn annotated(seen: &Annotation, picture: &Picture) -> Self {
        let (camera, face) = (camera_of(seen), seen.face);
        let (region, size) = framing(&camera, face.bounds);
        Self {
            picture: cut_out(picture, region, size, seen.covered),
            scene: Scene { camera: camera.cropped(region, size), pose: face.pose, light: face.light },
            shape: seen.mesh.positions[..LANDMARKS].into(),
            quality: quality(face),
        }
    }

    /// A view that also holds the hair. `scene` is that of the whole picture.
    pub(super) fn of_head(picture: &Picture, scene: Scene, shape: Vec<Vec3>, quality: f64, covered: &[Rect]) -> Self {
        let Scene { camera, pose, .. } = scene;
        let (face, size) = framing(&camera, Rect::around(camera.project_all(&pose, &shape)));
        let skull: Vec<_> = head::generic().positions.iter().copied().filter(|point| point.y < WHOLE_HEAD).collect();
        let corners = [face.corner + 0.5, face.corner + face.size - 0.5];
        let region = whole_pixels(&camera, Rect::around(camera.project_all(&pose, &skull).chain(corners)));
        let size = (region.size * size.as_dvec2() / face.size).round().max(DVec2::ONE).as_uvec2();
        let scene = Scene { camera: camera.cropped(region, size), ..scene };
        Self { picture: cut_out(picture, region, size, covered), scene, shape, quality }
    }
}

/// The tracker's camera, shifted as far as the lens's distortion shifts the face.
pub(super) fn camera_of(&Annotation { camera, distortion, face, .. }: &Annotation) -> Camera {
    let middle = camera.project(face.pose.translation);
    Camera { centre: camera.centre + distortion.apply(&camera, middle) - middle, ..camera }
}

pub(super) fn quality(face: &TrackedFace) -> f64 {
    let sharp = (face.bounds.size.y / SHARP).min(1.0);
    let exposed = exposure(&face.light);
    (face.confidence.powi(2) * (1.0 - face.occlusion).powi(4) * frontality(&face.pose) * sharp * exposed).max(1e-6)
}

/// Below 1 for a dark frame, which is mostly noise.
pub(crate) fn exposure(light: &Light) -> f64 {
    (light.peak_irradiance() / 0.2).min(1.0)
}

/// 1 for a face that looks at the camera, and 0 for a profile.
pub(crate) fn frontality(pose: &Pose) -> f64 {
    (-pose.viewpoint().z).max(0.0).powi(2)
}

/// The region of a picture to keep around a face, in whole pixels, and the size to keep it at.
pub(crate) fn framing(camera: &Camera, face: Rect) -> (Rect, UVec2) {
    let region =
        whole_pixels(camera, Rect { corner: face.corner - MARGIN * face.size, size: (1.0 + 2.0 * MARGIN) * face.size });
    (region, (region.size * (LARGEST_SIDE / region.size.max_element()).min(1.0)).round().max(DVec2::ONE).as_uvec2())
}

/// The pixels of the picture whose centres lie in about this region: at least one.
fn whole_pixels(camera: &Camera, region: Rect) -> Rect {
    let last = (camera.size - 1).as_dvec2();
    let low = region.corner.round().clamp(DVec2::ZERO, last);
    let high = (region.corner + region.size).round().clamp(low, last);
    Rect { corner: low - 0.5, size: high - low + 1.0 }
}

/// The region of `picture` at `size`, clear where it is `covered`.
pub(crate) fn cut_out(picture: &Picture, region: Rect, size: UVec2, covered: &[Rect]) -> RgbaImage {
    let (corner, whole) = ((region.corner + 0.5).as_uvec2(), region.size.as_uvec2());
    let mut cut = RgbaImage::from_fn(whole.x, whole.y, |x, y| {
        let [r, g, b] = picture.colour(corner.x + x, corner.y + y).map(|value| srgb::to_byte(value / 255.0));
        Rgba([r, g, b, 255])
    });
    if size != whole {
        cut = image::imageops::resize(&cut, size.x, size.y, image::imageops::FilterType::CatmullRom);
    }
    for part in covered {
        let place =
            |point: DVec2| ((point - region.corner) * size.as_dvec2() / region.size).round().as_uvec2().min(size);
        let (low, high) = (place(part.corner), place(part.corner + part.size));
        (low.y..high.y).for_each(|y| (low.x..high.x).for_each(|x| cut.get_pixel_mut(x, y)[3] = 0));
    }
    cut
}

/// How much two scenes differ. From 1 on, each shows something that the other does not.
pub(super) fn novelty(a: &Scene, b: &Scene) -> f64 {
    let towards_light = |Scene { pose, light: Light(terms), .. }: &Scene| {
        pose.rotation.inverse() * DVec3::new(terms[3], terms[1], terms[2]).normalize_or(DVec3::NEG_Z)
    };
    let turn = a.pose.viewpoint().distance(b.pose.viewpoint());
    (turn / NEW_POSE).hypot(towards_light(a).distance(towards_light(b)) / NEW_LIGHT)
}

/// Drops the views that add least until `most` are left: each time, the poorer of the two that are most alike.
pub(super) fn keep_varied<T>(views: &mut Vec<T>, most: usize, scene_and_worth: fn(&T) -> (&Scene, f64)) {
    while views.len() > most {
        let pairs = (0..views.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let of = |index: usize| scene_and_worth(&views[index]);
        let apart = |&(a, b): &(usize, usize)| novelty(of(a).0, of(b).0);
        let Some((a, b)) = pairs.min_by(|p, q| apart(p).total_cmp(&apart(q))) else { return };
        let poorer = if of(a).1 <= of(b).1 { a } else { b };
        views.remove(poorer);
    }
}
