//! The turned squares that the networks look at.

use glam::DVec2;

use crate::Rect;
use crate::face::anatomy::OUTER_EYE_CORNERS;

/// A square in a picture, which may be turned and may reach outside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// The middle, in pixels.
    pub centre: DVec2,
    /// The side, in pixels.
    pub side: f64,
    /// The angle from the picture's x axis to the square's, in radians, clockwise as displayed.
    pub roll: f64,
}

impl Region {
    /// Whether a network that looks here sees about what it would in `wanted`.
    pub(crate) fn serves_for(&self, wanted: &Self) -> bool {
        let moved = self.centre.distance(wanted.centre).max((self.side - wanted.side).abs()) / wanted.side;
        moved.max((self.roll - wanted.roll).sin().abs() / 2.0) < 0.12
    }

    /// The side of a face's region over the longer side of the face's box, as the landmark network was trained.
    pub const MARGIN: f64 = 1.5;

    /// The region in which to look for a face whose 468 landmarks are at about `points`.
    ///
    /// # Panics
    /// May panic with fewer points than that.
    pub fn around(points: impl IntoIterator<Item = DVec2>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        Self::of_face(Rect::around(points.iter().copied()), OUTER_EYE_CORNERS.map(|corner| points[corner]))
    }

    pub(super) fn of_face(bounds: Rect, [left_eye, right_eye]: [DVec2; 2]) -> Self {
        let side = Self::MARGIN * bounds.size.max_element();
        Self { centre: bounds.centre(), side, roll: (right_eye - left_eye).to_angle() }
    }

    /// The upright square that the face itself fills, without the margin.
    pub fn face_box(&self) -> Rect {
        Rect::square(self.centre, self.side / Self::MARGIN)
    }

    /// The pixel at a place in the region, which runs from 0 to 1 across and down it.
    pub fn pixel(&self, place: DVec2) -> DVec2 {
        self.centre + DVec2::from_angle(self.roll).rotate((place - 0.5) * self.side)
    }
}
