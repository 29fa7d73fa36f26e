//! One search of one picture, planned apart from running it so that another thread can do that.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::UVec2;

use super::{Detection, FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError, detect, tiles};
use crate::{Picture, Rect};

/// The side of the view around a face, in its heights. It shows a neighbour of 0.7 to 2 times that height.
const SURROUNDINGS: f64 = 4.0;
/// The most faces that are sought around one.
const MOST_NEIGHBOURS: usize = 3;
/// The least [`Landmarks::face_evidence`] for a face. Noise reaches 9.
const LEAST_EVIDENCE: f64 = 9.5;
/// The detector's score that noise does not reach, and the evidence that is enough with it.
const PLAIN_SCORE: f64 = 0.85;
const LEAST_EVIDENCE_IF_PLAIN: f64 = 3.0;
/// Below this score, a detection that shares this much of the smaller box with a better one is a part of that face.
const SEPARATE_SCORE: f64 = 0.7;
const SHARED: f64 = 0.4;
/// The log odds that a face which is seen upside down does not reach.
const PLAIN_ODDS: f64 = 14.0;
/// Below that, the log odds by which a face must be likelier than itself upside down.
const UPRIGHT_MARGIN: f64 = 4.0;
/// The log odds that no face reaches both ways on its side. They are about −5 for faces and 10 for wheels.
const MOST_SIDEWAYS_ODDS: f64 = 2.0;
/// The log odds that no wheel reaches. They reach 17.
const BEYOND_WHEELS: f64 = 22.0;
/// About what it costs to try a detection, in runs of the detector.
const TRIAL_COST: usize = 3;

pub(crate) struct Sweep {
    /// The detector's views. A stage is searched only if those before it gave too few faces.
    stages: Vec<Vec<Region>>,
    wanted: usize,
    /// How many of the first stages are where a face has just been lost. Less evidence is enough there.
    expecting: usize,
    /// Counts what the other stages cost, in runs of the detector.
    spent: Arc<AtomicUsize>,
}

impl Sweep {
    pub(super) fn of(views: Vec<Region>, wanted: usize) -> Self {
        Self { stages: vec![views], wanted, expecting: 0, spent: Arc::default() }
    }

    /// For the `wanted` largest faces in a picture of this size.
    pub(super) fn whole(size: UVec2, wanted: usize) -> Self {
        let mut stages = tiles::levels(size);
        stages.push(vec![tiles::from_further_back(size)]);
        if wanted > 1 {
            return Self::of(stages.concat(), wanted);
        }
        Self { stages, ..Self::of(Vec::new(), wanted) }
    }

    /// The same, adding its cost to `spent` as it goes.
    pub(super) fn charged_to(self, spent: &Arc<AtomicUsize>) -> Self {
        Self { spent: spent.clone(), ..self }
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

    /// All that the detector may have to look at.
    pub fn views(&self) -> impl Iterator<Item = Region> {
        self.stages.iter().flatten().copied()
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
            let is_expected = stage < self.expecting;
            let spend = |runs| self.spent.fetch_add(if is_expected { 0 } else { runs }, Relaxed);
            spend(views.len());
            let detections = finder.detect_in_views(picture, views);
            for &Detection { region, score } in &detections {
                let is_new = |found: Rect| {
                    let clear = detections.iter().filter(|other| other.score >= SEPARATE_SCORE);
                    let mut others = clear.map(|other| other.region.face_box()).chain(taken.iter().copied());
                    score >= SEPARATE_SCORE || !others.any(|other| overlaps_much(&other, &found))
                };
                if taken.iter().any(|place| is_same_face(place, &region.face_box())) || !is_new(region.face_box()) {
                    continue;
                }
                spend(TRIAL_COST);
                let least_evidence = if score > PLAIN_SCORE { LEAST_EVIDENCE_IF_PLAIN } else { LEAST_EVIDENCE };
                if let Some(landmarks) = finder.settle(picture, region)?.filter(|found| is_new(found.bounds()))
                    && let Some(landmarks) =
                        verified(finder, picture, landmarks, (!is_expected).then_some(least_evidence))?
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

/// The landmarks, right way up, unless they are of something that only resembles a face. With no
/// `least_evidence` a face is expected here, and an even chance is enough.
///
/// The detector takes a face that is upside down for an upright one. Noise is as much a face either way up.
fn verified(
    finder: &FaceFinder,
    picture: &Picture,
    found: Landmarks,
    least_evidence: Option<f64>,
) -> Result<Option<Landmarks>, RegisterError> {
    if is_round(finder, picture, &found)? {
        return Ok(None);
    }
    let found = with_mirror_image(finder, picture, found)?;
    let Some(least_evidence) = least_evidence else { return Ok(found.is_face().then_some(found)) };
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
    let is_clear = best.face_evidence() > least_evidence && margin.abs() > UPRIGHT_MARGIN;
    Ok((is_clear && !(margin < 0.0 && is_round(finder, picture, &best)?)).then_some(best))
}

/// Whether it is still a face after a quarter turn either way. A wheel or a dial is, and a true face is not.
fn is_round(finder: &FaceFinder, picture: &Picture, found: &Landmarks) -> Result<bool, RegisterError> {
    let region = found.region();
    let odds =
        |turn| finder.landmarks(picture, Region { roll: region.roll + turn, ..region }).map(|seen| seen.log_odds());
    Ok(found.log_odds() < BEYOND_WHEELS
        && odds(FRAC_PI_2)? > MOST_SIDEWAYS_ODDS
        && odds(-FRAC_PI_2)? > MOST_SIDEWAYS_ODDS)
}

/// The mean of the landmarks and those of the mirror image, which is free of the network's bias to one side.
fn with_mirror_image(finder: &FaceFinder, picture: &Picture, found: Landmarks) -> Result<Landmarks, RegisterError> {
    let mirrored = finder.mirrored_landmarks_in(&LandmarkCrop::new(picture, found.region()))?;
    let points = found.points.iter().zip(&mirrored.points).map(|(a, b)| a.midpoint(*b)).collect();
    Ok(Landmarks { points, presence: detect::probability(0.5 * (found.log_odds() + mirrored.log_odds()) as f32) })
}

fn overlaps_much(a: &Rect, b: &Rect) -> bool {
    a.shared_area(b) > SHARED * a.area().min(b.area())
}

/// Whether two boxes are so close that they show one face. Two faces can be told apart well before they are.
pub(crate) fn is_same_face(a: &Rect, b: &Rect) -> bool {
    a.centre().distance(b.centre()) < 0.35 * (a.size.y + b.size.y) / 2.0
}
