//! The overlay's sphere in the estimated light, and where it hides no face.

use glam::{DVec2, UVec2};
use tiny_skia::{ColorU8, Pixmap};

use crate::photometry::srgb;
use crate::{Light, Rect};

/// A light grey, brighter than skin but seldom clipped.
const ALBEDO: f64 = 0.7;
/// The picture's shorter side over the sphere's, from the size that is preferred.
const SIZES: [u32; 3] = [5, 8, 14];
/// The corners of the picture, from the one that is preferred.
const CORNERS: [DVec2; 4] = [DVec2::X, DVec2::ONE, DVec2::ZERO, DVec2::Y];
/// The gap to a face, as a share of its box, that the sphere needs to stay and to move in. They differ so that it
/// does not hop to and fro.
const GAPS: [f64; 2] = [0.05, 0.25];

/// The sphere's square in a picture of `size`, given the `last` one. `None` if the `faces` leave no room.
pub fn place(size: UVec2, faces: &[Rect], last: Option<Rect>) -> Option<Rect> {
    let squares = SIZES.into_iter().flat_map(|parts| {
        let side = size.min_element() / parts;
        let (inset, room) = (f64::from(side / 6), (size - side - side / 6 * 2).as_dvec2());
        CORNERS.map(|corner| Rect { corner: inset + corner * room, size: DVec2::splat(side.into()) })
    });
    let is_clear = |square: &Rect, gap: f64| {
        let grown = |face: &Rect| Rect { corner: face.corner - gap * face.size, size: (1.0 + 2.0 * gap) * face.size };
        faces.iter().all(|face| grown(face).shared_area(square) == 0.0)
    };
    let roomy = squares.clone().find(|square| is_clear(square, GAPS[usize::from(Some(*square) != last)]));
    roomy.or_else(|| squares.clone().find(|square| is_clear(square, GAPS[0])))
}

/// As the camera would see it from far away. `None` if `side` is 0.
pub fn shaded(light: &Light, side: u32) -> Option<Pixmap> {
    let (mut sphere, radius) = (Pixmap::new(side, side)?, f64::from(side) / 2.0);
    for (index, pixel) in (0..).zip(sphere.pixels_mut()) {
        let offset = (DVec2::new((index % side).into(), (index / side).into()) + 0.5) / radius - 1.0;
        let normal = offset.extend(-(1.0 - offset.length_squared()).max(0.0).sqrt()).normalize();
        let grey = srgb::to_byte(srgb::encode((ALBEDO * light.irradiance(normal)) as f32));
        let coverage = srgb::to_byte(((1.0 - offset.length()) * radius) as f32);
        *pixel = ColorU8::from_rgba(grey, grey, grey, coverage).premultiply();
    }
    Some(sphere)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: UVec2 = UVec2::new(400, 300);

    #[test]
    fn it_hides_no_face_wherever_they_are() {
        let (mut random, mut last, mut placed) = (fastrand::Rng::with_seed(1), None, 0);
        for count in (1..6).cycle().take(2000) {
            let mut face =
                |_| Rect::square(DVec2::new(random.f64(), random.f64()) * SIZE.as_dvec2(), 20.0 + 250.0 * random.f64());
            let faces: Vec<_> = (0..count).map(&mut face).collect();
            last = place(SIZE, &faces, last);
            assert!(last.iter().all(|square| faces.iter().all(|face| face.shared_area(square) == 0.0)));
            placed += usize::from(last.is_some());
        }
        assert!(placed > 1900, "{placed}");
        assert_eq!(place(SIZE, &[Rect::square(DVec2::new(200.0, 150.0), 400.0)], None), None);
    }

    #[test]
    fn it_moves_once_for_a_face_that_sways_at_its_edge() {
        let mut last = None;
        let places = [200.0, 270.0, 280.0, 270.0, 280.0, 270.0, 200.0].map(|x| {
            last = place(SIZE, &[Rect::square(DVec2::new(x, 60.0), 100.0)], last);
            last.unwrap().corner.y
        });
        assert_eq!(places, [10.0, 10.0, 230.0, 230.0, 230.0, 230.0, 10.0]);
    }
}
