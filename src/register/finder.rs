//! Finds faces and their landmarks with the two networks.

use std::sync::Arc;

use glam::DVec2;
use rayon::prelude::*;

use super::crop::{Border, Crop};
use super::network::{Network, Tensor};
use super::{Detection, Effort, FetchProgress, Landmarks, NetworkSource, NetworkStore, Region, RegisterError};
use super::{Sweep, detect};
use crate::Picture;
use crate::face::anatomy;

/// The side of the landmark network's input, in samples.
const LANDMARK_SAMPLES: usize = 192;
/// The most runs of the landmark network in which its region must settle.
const SETTLING_RUNS: usize = 4;
/// A region has settled when it moves and grows by less than this share of its side, and turns by as few radians.
const SETTLED: f64 = 0.05;
/// No face that is only badly framed has log odds as low as these.
const HOPELESS_ODDS: f64 = -5.0;

/// The part of a picture that the landmark network needs, owned so that it can go to another thread.
#[derive(Clone, Debug)]
pub struct LandmarkCrop(Crop);

impl LandmarkCrop {
    /// Copies `region` out of `picture`.
    pub fn new(picture: &Picture, region: Region) -> Self {
        Self(Crop::new(picture, region, LANDMARK_SAMPLES))
    }
}

/// The face detector and the landmark network. Clones share them, and any number of threads may use one at once.
#[derive(Clone)]
pub struct FaceFinder {
    detector: Arc<Network>,
    landmarker: Arc<Network>,
}

impl std::fmt::Debug for FaceFinder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("FaceFinder").finish_non_exhaustive()
    }
}

impl FaceFinder {
    /// Loads the networks, first fetching them from `source` if the user's cache folder lacks them.
    pub fn new(source: &NetworkSource) -> Result<Self, RegisterError> {
        Self::with_progress(source, |_| {})
    }

    /// As [`Self::new`], and tells `progress` how a fetch is going. It is not called when there is nothing to fetch.
    pub fn with_progress(source: &NetworkSource, progress: impl FnMut(FetchProgress)) -> Result<Self, RegisterError> {
        Self::from_store(&NetworkStore::new(source)?, progress)
    }

    /// As [`Self::with_progress`], with a cache folder or a mirror of the caller's choice.
    pub fn from_store(store: &NetworkStore, mut progress: impl FnMut(FetchProgress)) -> Result<Self, RegisterError> {
        let [detector, landmarker] = store.networks(&mut progress)?.map(|file| Network::load(&file).map(Arc::new));
        Ok(Self { detector: detector?, landmarker: landmarker? })
    }

    /// The faces in a picture, largest first. Some may be false: [`Self::settle`] tells.
    pub fn detect(&self, picture: &Picture, effort: Effort) -> Result<Vec<Detection>, RegisterError> {
        Ok(self.detect_in_views(picture, &effort.views(picture.size())))
    }

    /// The faces in one region, largest first. They should span between a sixth and two thirds of it.
    pub fn detect_in(&self, picture: &Picture, view: Region) -> Result<Vec<Detection>, RegisterError> {
        Ok(self.detect_in_views(picture, &[view]))
    }

    pub(super) fn detect_in_views(&self, picture: &Picture, views: &[Region]) -> Vec<Detection> {
        let guesses_in = |&view: &Region| {
            let mut image = Crop::new(picture, view, detect::SAMPLES).image(Border::Black);
            image
                .rows()
                .for_each(|row| row.as_flattened_mut().iter_mut().for_each(|value| *value = 2.0 * *value - 1.0));
            let [values, logits] = self.detector.run(image);
            detect::guesses(view, &values, &logits)
        };
        detect::merge(views.par_iter().flat_map_iter(guesses_in).collect())
    }

    /// The landmarks of the face in `region`, from one run of the network.
    pub fn landmarks(&self, picture: &Picture, region: Region) -> Result<Landmarks, RegisterError> {
        self.landmarks_in(&LandmarkCrop::new(picture, region))
    }

    /// The landmarks of the face in a crop, in the pixels of the picture that it was cut from.
    pub fn landmarks_in(&self, LandmarkCrop(crop): &LandmarkCrop) -> Result<Landmarks, RegisterError> {
        self.run_landmarker(crop.image(Border::Repeat), crop.region, |place| place)
    }

    /// The same from the crop's mirror image, on which the network errs differently.
    pub(crate) fn mirrored_landmarks_in(&self, LandmarkCrop(crop): &LandmarkCrop) -> Result<Landmarks, RegisterError> {
        let seen = self
            .run_landmarker(crop.image(Border::Repeat).mirrored(), crop.region, |place| place.with_x(1.0 - place.x))?;
        Ok(Landmarks { points: anatomy::mirror().iter().map(|&partner| seen.points[partner]).collect(), ..seen })
    }

    fn run_landmarker(
        &self,
        image: Tensor,
        region: Region,
        place: fn(DVec2) -> DVec2,
    ) -> Result<Landmarks, RegisterError> {
        let [points, logit] = self.landmarker.run(image);
        let points = points.as_chunks::<3>().0.iter().map(|point| {
            let [x, y, z] = point.map(|value| f64::from(value) / LANDMARK_SAMPLES as f64);
            region.pixel(place(DVec2::new(x, y))).extend(z * region.side)
        });
        Ok(Landmarks { points: points.collect(), presence: detect::probability(logit[0]) })
    }

    /// The landmarks of the face in about `region`, found again in their own region until that stops moving.
    /// `None` if there is no face.
    pub fn settle(&self, picture: &Picture, mut region: Region) -> Result<Option<Landmarks>, RegisterError> {
        let mut found = None;
        for run in 0..SETTLING_RUNS {
            let landmarks = self.landmarks(picture, region)?;
            let (next, is_hopeless) = (landmarks.region(), landmarks.log_odds() < HOPELESS_ODDS);
            found = landmarks.is_face().then_some(landmarks);
            let change = next.centre.distance(region.centre).max((next.side - region.side).abs()) / region.side;
            let settled = change.max((next.roll - region.roll).abs()) < SETTLED;
            // A badly framed face may score low at first, so it gets a second look.
            if settled || is_hopeless || (found.is_none() && run > 0) {
                break;
            }
            region = next;
        }
        Ok(found)
    }

    /// The settled landmarks of the largest face. Tiles are searched only until a face is found.
    pub fn find(&self, picture: &Picture) -> Result<Option<Landmarks>, RegisterError> {
        Ok(Sweep::whole(picture.size(), 1).faces(self, picture, Vec::new())?.pop())
    }
}
