//! Which of the faces in a picture is meant.

use glam::UVec2;

use crate::Rect;

/// A face under this share of another's height is in the background.
const BACKGROUND: f64 = 0.6;
/// A portrait's face spans at least this share of the longer side.
const PORTRAIT_SIZE: f64 = 0.3;
/// In heights of that face: it lies within the first of the middle, and everyone else beyond the second.
const PORTRAIT_PLACES: [f64; 2] = [0.27, 0.5];

/// Higher for a face that is larger, and nearer to the middle of the picture.
pub(crate) fn prominence(face: &Rect, size: UVec2) -> f64 {
    face.size.y.ln() - 2.0 * off_centre(face, size) / f64::from(size.max_element())
}

/// The index of the face that the picture is plainly of: the others are far smaller, or it is framed as a portrait.
pub(super) fn subject(faces: &[Rect], size: UVec2) -> Option<usize> {
    let index =
        (0..faces.len()).max_by(|&a, &b| prominence(&faces[a], size).total_cmp(&prominence(&faces[b], size)))?;
    let (face, height) = (&faces[index], faces[index].size.y);
    let is_portrait =
        height > PORTRAIT_SIZE * f64::from(size.max_element()) && off_centre(face, size) < PORTRAIT_PLACES[0] * height;
    let is_minor = |other: &Rect| {
        other.size.y < BACKGROUND * height || (is_portrait && off_centre(other, size) > PORTRAIT_PLACES[1] * height)
    };
    faces.iter().all(|other| other == face || is_minor(other)).then_some(index)
}

fn off_centre(face: &Rect, size: UVec2) -> f64 {
    face.centre().distance(size.as_dvec2() / 2.0)
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;

    #[test]
    fn only_a_portrait_or_a_far_larger_face_is_the_subject() {
        let chosen = |width: u32, faces: &[(f64, f64)]| {
            let boxes: Vec<_> = faces.iter().map(|&(x, side)| Rect::square(DVec2::new(x, 150.0), side)).collect();
            subject(&boxes, UVec2::new(width, 300))
        };
        assert_eq!(chosen(600, &[(100.0, 40.0)]), Some(0));
        assert_eq!(chosen(600, &[(300.0, 50.0), (120.0, 110.0)]), Some(1));
        assert_eq!(chosen(300, &[(20.0, 130.0), (155.0, 120.0)]), Some(1));
        assert_eq!(chosen(300, &[(90.0, 120.0), (210.0, 110.0)]), None);
        assert_eq!(chosen(600, &[(150.0, 100.0), (300.0, 100.0), (450.0, 100.0)]), None);
    }
}
