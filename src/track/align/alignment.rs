//! The result of aligning a face with a frame.

use crate::Pose;
use crate::track::align::gauss_newton::Solution;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::linearise::cell::Cell;

/// The face aligned with one frame. Nothing has been learned from it yet.
pub struct Alignment {
    pub pose: Pose,
    /// The fine cells, the pose that they were measured at, and the step from there.
    pub cells: Vec<Cell>,
    pub tried: Pose,
    pub solution: Solution,
    pub thumbnail: Thumbnail,
    /// The correlation of the uncovered detail with each albedo.
    pub zncc: [f64; 2],
    /// Whether the frame plainly follows from the last, with no cut between them.
    pub flows_on: bool,
    /// How much the light has changed since the last frame, from 0 to 1.
    pub relit: f64,
    /// Whether that shows on the generic face too. Another person's skin changes `relit` alone.
    pub lamp_switched: bool,
    /// Whether the face suddenly stopped looking as it just did.
    pub jolted: bool,
}
