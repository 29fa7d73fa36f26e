//! Where the detector looks. It needs a face to span about a sixth of its view, so small faces need tiles.

use glam::{DVec2, UVec2};

use super::Region;

/// The side of each level's tiles over that of the level above.
const SHRINK: f64 = 0.4;
/// The longest step between tiles, over their side. The overlap holds the smallest faces whole.
const STEP: f64 = 0.75;
/// Tiles of this side find faces of 24 pixels. Smaller ones have too few to track.
const LEAST_SIDE: f64 = 128.0;
/// Levels, counting the whole picture. Each has about six times the tiles of the one above.
const LEVELS: usize = 3;

/// How much of the search for faces to do on one picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// One run of the detector on the whole picture, which finds faces over about a sixth of its longer side.
    Glance,
    /// The whole picture and every tile.
    Thorough,
}

impl Effort {
    pub(super) fn views(self, size: UVec2) -> Vec<Region> {
        let levels = levels(size);
        match self {
            Self::Glance => levels[0].clone(),
            Self::Thorough => levels.concat(),
        }
    }
}

/// The views of a picture from coarse to fine, each level starting from the middle.
pub fn levels(size: UVec2) -> Vec<Vec<Region>> {
    let size = size.as_dvec2();
    let smaller = |side: &f64| (*side > 1.15 * LEAST_SIDE).then_some((SHRINK * side).max(LEAST_SIDE));
    std::iter::successors(Some(size.max_element()), smaller).take(LEVELS).map(|side| tiles(size, side)).collect()
}

/// A view twice as large as the picture: the detector misses a face that fills its view.
pub fn from_further_back(size: UVec2) -> Region {
    Region { centre: (size.as_dvec2() - 1.0) / 2.0, side: 2.0 * f64::from(size.max_element()), roll: 0.0 }
}

fn tiles(size: DVec2, side: f64) -> Vec<Region> {
    let span = (size - side).max(DVec2::ZERO);
    let gaps = (span / (STEP * side) - 1e-6).ceil().max(DVec2::ZERO);
    let (step, counts, middle) = (span / gaps.max(DVec2::ONE), gaps.as_uvec2() + 1, (size - 1.0) / 2.0);
    let places = (0..counts.y).flat_map(|y| (0..counts.x).map(move |x| UVec2::new(x, y).as_dvec2()));
    let mut tiles: Vec<_> =
        places.map(|place| Region { centre: middle - span / 2.0 + place * step, side, roll: 0.0 }).collect();
    tiles.sort_by(|a, b| a.centre.distance(middle).total_cmp(&b.centre.distance(middle)));
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    #[test]
    fn a_small_face_anywhere_lies_whole_in_some_tile() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let size = UVec2::new(random.u32(300..4000), random.u32(300..4000));
            for tiles in &levels(size)[1..] {
                let side = DVec2::splat((1.0 - STEP) * tiles[0].side).min(size.as_dvec2());
                let corner = DVec2::new(random.f64(), random.f64()) * (size.as_dvec2() - side) - 0.5;
                let face = Rect { corner, size: side };
                let holds =
                    |tile: &Region| Rect::square(tile.centre, tile.side).shared_area(&face) > 0.999 * face.area();
                assert!(tiles.iter().any(holds), "{face:?} in {size}");
            }
        }
    }
}
