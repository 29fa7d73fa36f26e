//! One search of one picture, planned apart from running it so that another thread can do that.

use std::f64::consts::PI;

use glam::UVec2;

use super::{FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError, detect, tiles};
use crate::{Picture, Rect};

/// The side of the view around a face, in its heights. It shows a neighbour of 0.7 to 2 times that height.
const SURROUNDINGS: f64 = 4.0;
/// The most faces that are sought around one.
const MOST_NEIGHBOURS: usize = 3;
/// The least [`Landmarks::face_evidence`] for a face. Wheels, hubs and noise reach 9.
const LEAST_EVIDENCE: f64 = 9.5;
/// The log odds that no such thing reaches, nor a face that is seen upside down.
const PLAIN_ODDS: f64 = 14.0;
/// Below that, the log odds by which a face must be likelier than itself upside down.
const UPRIGHT_MARGIN: f64 = 4.0;

pub(crate) struct Sweep {
    /// The detector's views. A stage is searched only if those before it gave too few faces.
    stages: Vec<Vec<Region>>,
    wanted: usize,
    /// How many of the first stages are where a face has just been lost. Less evidence is enough there.
    expecting: usize,
}

impl Sweep {
    pub(super) fn of(views: Vec<Region>, wanted: usize) -> Self {
        Self { stages: vec![views], wanted, expecting: 0 }
    }

    /// For the `wanted` largest faces in a picture of this size.
    pub(super) fn whole(size: UVec2, wanted: usize) -> Self {
        let mut stages = tiles::levels(size);
        stages.push(vec![tiles::from_further_back(size)]);
        if wanted > 1 {
            return Self::of(stages.concat(), wanted);
        }
        Self { stages, wanted, expecting: 0 }
    }

    /// For the faces at and beside a face's box.
    pub fn around(face: &Rect) -> Self {
        Self::of(vec![Region { centre: face.centre(), side: SURROUNDINGS * face.size.y, roll: 0.0 }], MOST_NEIGHBOURS)
    }

    /// The same, but first around these boxes.
    pub fn starting_around(mut self, faces: impl Iterator<Item = Rect>) -> Self {
        let stages: Vec<_> = faces.flat_map(|face| Self::around(&face).stages).collect();
        self.expecting += stages.len();
        self.stages.splice(..0, stages);
        self
    }

    /// The most runs of the detector that it takes.
    pub fn runs(&self) -> usize {
        self.stages.iter().map(Vec::len).sum()
    }

    /// The settled landmarks of the faces, largest first, but for those whose boxes are `taken`.
    pub fn faces(
        &self,
        finder: &FaceFinder,
        picture: &Picture,
        mut taken: Vec<Rect>,
    ) -> Result<Vec<Landmarks>, RegisterError> {
        let mut faces = Vec::new();
        for (stage, views) in self.stages.iter().enumerate() {
            for detection in finder.detect_in_views(picture, views)? {
                if !taken.iter().any(|place| is_same_face(place, &detection.region.face_box()))
                    && let Some(landmarks) = finder.settle(picture, detection.region)?
                    && let Some(landmarks) = verified(finder, picture, landmarks, stage < self.expecting)?
                {
                    taken.push(landmarks.bounds());
                    faces.push(landmarks);
                    if faces.len() == self.wanted {
                        return Ok(faces);
                    }
                }
            }
        }
        Ok(faces)
    }
}

/// The landmarks, right way up, unless they are of something that only resembles a face.
///
/// The detector takes a face that is upside down for an upright one. A wheel or noise is as much a face either way up.
fn verified(
    finder: &FaceFinder,
    picture: &Picture,
    found: Landmarks,
    is_expected: bool,
) -> Result<Option<Landmarks>, RegisterError> {
    let found = with_mirror_image(finder, picture, found)?;
    if is_expected {
        return Ok(found.is_face().then_some(found));
    }
    if found.log_odds() > PLAIN_ODDS {
        return Ok(Some(found));
    }
    let region = found.region();
    let turned = finder.landmarks(picture, Region { roll: region.roll + PI, ..region })?;
    let turned = if turned.is_face() { finder.settle(picture, turned.region())?.unwrap_or(turned) } else { turned };
    let turned = if turned.is_face() { with_mirror_image(finder, picture, turned)? } else { turned };
    // A true face may draw the network back to its own way up.
    let has_righted = (turned.region().roll - region.roll).cos() > 0.5;
    let margin = if has_righted { f64::INFINITY } else { found.log_odds() - turned.log_odds() };
    let best = if margin < 0.0 { turned } else { found };
    Ok((best.face_evidence() > LEAST_EVIDENCE && margin.abs() > UPRIGHT_MARGIN).then_some(best))
}

/// The mean of the landmarks and those of the mirror image, which is free of the network's bias to one side.
fn with_mirror_image(finder: &FaceFinder, picture: &Picture, found: Landmarks) -> Result<Landmarks, RegisterError> {
    let mirrored = finder.mirrored_landmarks_in(&LandmarkCrop::new(picture, found.region()))?;
    let points = found.points.iter().zip(&mirrored.points).map(|(a, b)| a.midpoint(*b)).collect();
    Ok(Landmarks { points, presence: detect::probability(0.5 * (found.log_odds() + mirrored.log_odds()) as f32) })
}

/// Whether two boxes are so close that they show one face. Two faces can be told apart well before they are.
pub(crate) fn is_same_face(a: &Rect, b: &Rect) -> bool {
    a.centre().distance(b.centre()) < 0.35 * (a.size.y + b.size.y) / 2.0
}
