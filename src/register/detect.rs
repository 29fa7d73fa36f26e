//! Reads faces out of the detector's outputs.

use glam::{DVec2, UVec2};

use super::Region;
use crate::Rect;

/// The side of the detector's input, in samples.
pub const SAMPLES: usize = 128;
/// The detector's two grids: cells a side, and guesses in each cell.
const GRIDS: [(u32, u32); 2] = [(16, 2), (8, 6)];
/// Each guess is a box's centre and size, then six points of which the first two are the eyes.
const VALUES: usize = 16;
/// Boxes whose intersection over union is greater show one face.
const SAME_FACE: f64 = 0.3;

/// A face that the detector saw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// Where to look for its landmarks.
    pub region: Region,
    /// How sure the detector is, from 0.5 to 1.
    pub score: f64,
}

pub fn probability(logit: f32) -> f64 {
    1.0 / (1.0 + (-f64::from(logit)).exp())
}

/// The detector's confident guesses in `view`. There are usually several for each face.
pub fn guesses(view: Region, values: &[f32], logits: &[f32]) -> Vec<Detection> {
    let anchors = GRIDS.into_iter().flat_map(|(side, each)| {
        let cells = (0..side * side * each).map(move |guess| guess / each);
        cells.map(move |cell| (UVec2::new(cell % side, cell / side).as_dvec2() + 0.5) / f64::from(side))
    });
    let scored = anchors.zip(values.as_chunks::<VALUES>().0).zip(logits);
    // Log odds of zero are an even chance.
    let confident = scored.filter(|&(_, &logit)| logit >= 0.0).map(|((anchor, values), &logit)| {
        let pair = |index: usize| DVec2::new(values[2 * index].into(), values[2 * index + 1].into()) / SAMPLES as f64;
        let point = |index| view.pixel(anchor + pair(index));
        let bounds = Rect::square(point(0), pair(1).max_element() * view.side);
        Detection { region: Region::of_face(bounds, [point(2), point(3)]), score: probability(logit) }
    });
    confident.filter(|guess| guess.region.side > 0.0).collect()
}

/// One detection for each face, largest first: the mean of the guesses that overlap its best one, weighted by score.
pub fn merge(mut guesses: Vec<Detection>) -> Vec<Detection> {
    guesses.sort_by(|a, b| a.score.total_cmp(&b.score));
    let mut faces = Vec::new();
    while let Some(best) = guesses.pop() {
        let bounds = best.region.face_box();
        let same = guesses.extract_if(.., |guess| guess.region.face_box().overlap(&bounds) > SAME_FACE);
        let (mut total, mut centre, mut side, mut across) = (0.0, DVec2::ZERO, 0.0, DVec2::ZERO);
        for Detection { region, score } in same.chain([best]) {
            total += score;
            centre += score * region.centre;
            side += score * region.side;
            across += score * DVec2::from_angle(region.roll);
        }
        let region = Region { centre: centre / total, side: side / total, roll: across.to_angle() };
        faces.push(Detection { region, ..best });
    }
    faces.sort_by(|a, b| b.region.side.total_cmp(&a.region.side));
    faces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_at_one_face_are_averaged_and_faces_come_largest_first() {
        let guess =
            |x, side, score| Detection { region: Region { centre: DVec2::new(x, 0.0), side, roll: 0.0 }, score };
        let faces = merge(vec![guess(0.0, 90.0, 1.0), guess(300.0, 120.0, 0.5), guess(9.0, 90.0, 0.5)]);
        assert_eq!(faces, [guess(300.0, 120.0, 0.5), guess(3.0, 90.0, 1.0)]);
    }
}
