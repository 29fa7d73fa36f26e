//! The colour of a person's skin, from stored views alone.

use glam::{UVec2, Vec3};

use super::View;
use crate::face::Mesh;
use crate::photometry::skin_filter::{Sighting, SkinFilter};
use crate::photometry::srgb;

/// Shows a view to `look`.
pub(super) fn sighted<T>(view: &View, look: impl FnOnce(&Sighting) -> T) -> T {
    let pixel = |at: UVec2| {
        let [red, green, blue, alpha] = view.picture.get_pixel(at.x, at.y).0;
        (alpha > 0).then(|| [red, green, blue].map(srgb::decode_byte).into())
    };
    look(&Sighting { scene: view.scene, mesh: &Mesh::of_landmarks(view.shape.clone()), pixel: &pixel })
}

/// The albedo of plain skin, if the views show any.
pub(super) fn skin_colour(views: &[View]) -> Option<Vec3> {
    let mut filter = SkinFilter::default();
    views.iter().for_each(|view| sighted(view, |sighting| filter.observe(sighting)));
    filter.estimate().map(|estimate| estimate.colour)
}

/// The factors on each channel that turn skin of one colour into that of another.
pub(super) fn gains(from: Vec3, to: Vec3) -> Vec3 {
    // A channel that the lamp left black has only noise to amplify.
    to / from.max(Vec3::splat(0.05 * from.max_element() + 1e-6))
}
