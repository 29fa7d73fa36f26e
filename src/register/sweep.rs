//! One search of one picture, planned apart from running it so that another thread can do that.

use std::f64::consts::PI;

use glam::UVec2;

use super::{FaceFinder, Landmarks, Region, RegisterError, tiles};
use crate::{Picture, Rect};

/// The side of the view around a face, in its heights. It shows a neighbour of 0.7 to 2 times that height.
const SURROUNDINGS: f64 = 4.0;
/// The most faces that are sought around one.
const MOST_NEIGHBOURS: usize = 3;
/// The presence of a plain face. One that is seen upside down gets less, but often enough to pass for a face.
const CERTAIN: f64 = 1.0 - 2e-5;

pub(crate) struct Sweep {
    /// The detector's views. A stage is searched only if those before it gave too few faces.
    stages: Vec<Vec<Region>>,
    wanted: usize,
}

impl Sweep {
    pub(super) fn of(views: Vec<Region>, wanted: usize) -> Self {
        Self { stages: vec![views], wanted }
    }

    /// For the `wanted` largest faces in a picture of this size.
    pub(super) fn whole(size: UVec2, wanted: usize) -> Self {
        let (mut stages, size) = (tiles::levels(size), size.as_dvec2());
        if wanted > 1 {
            return Self::of(stages.concat(), wanted);
        }
        // Last, a view from further back: the detector misses a face that fills the picture.
        stages.push(vec![Region { centre: (size - 1.0) / 2.0, side: 2.0 * size.max_element(), roll: 0.0 }]);
        Self { stages, wanted }
    }

    /// For the faces at and beside a face's box.
    pub fn around(face: &Rect) -> Self {
        Self::of(vec![Region { centre: face.centre(), side: SURROUNDINGS * face.size.y, roll: 0.0 }], MOST_NEIGHBOURS)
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
        for views in &self.stages {
            for detection in finder.detect_in_views(picture, views)? {
                if !taken.iter().any(|place| is_same_face(place, &detection.region.face_box()))
                    && let Some(landmarks) = finder.settle(picture, detection.region)?
                {
                    let landmarks = right_way_up(finder, picture, landmarks)?;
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

/// The detector takes a face that is upside down for an upright one, so an uncertain one is tried the other way up.
fn right_way_up(finder: &FaceFinder, picture: &Picture, found: Landmarks) -> Result<Landmarks, RegisterError> {
    if found.presence > CERTAIN {
        return Ok(found);
    }
    let region = found.region();
    let turned = finder.landmarks(picture, Region { roll: region.roll + PI, ..region })?;
    let settled = if turned.presence > found.presence { finder.settle(picture, turned.region())? } else { None };
    Ok(settled.filter(|settled| settled.presence > CERTAIN).unwrap_or(found))
}

/// Whether two boxes are so close that they show one face. Two faces can be told apart well before they are.
pub(crate) fn is_same_face(a: &Rect, b: &Rect) -> bool {
    a.centre().distance(b.centre()) < 0.35 * (a.size.y + b.size.y) / 2.0
}
