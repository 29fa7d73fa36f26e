//! All that the tracker asks of the networks. Tests put scripted answers behind it.

use crate::register::{FaceFinder, LandmarkCrop, Landmarks, Region, RegisterError, Sweep};
use crate::{Picture, Rect};

/// A run of the landmark network that owns its pixels, so that any thread can do it.
pub type LandmarkJob = Box<dyn FnOnce() -> Result<Landmarks, RegisterError> + Send>;

pub trait Detector: Send + Sync {
    /// The faces that a sweep finds, largest first, but for those whose boxes are `taken`.
    fn search(&self, picture: &Picture, sweep: &Sweep, taken: Vec<Rect>) -> Result<Vec<Landmarks>, RegisterError>;

    /// Prepares a look at one region, or at its mirror image.
    fn landmark_job(&self, picture: &Picture, region: Region, is_mirrored: bool) -> LandmarkJob;
}

impl Detector for FaceFinder {
    fn search(&self, picture: &Picture, sweep: &Sweep, taken: Vec<Rect>) -> Result<Vec<Landmarks>, RegisterError> {
        sweep.faces(self, picture, taken)
    }

    fn landmark_job(&self, picture: &Picture, region: Region, is_mirrored: bool) -> LandmarkJob {
        // Copying the whole frame is quicker than cropping it, which is then left to the other thread.
        let (finder, picture) = (self.clone(), picture.keep());
        Box::new(move || {
            let crop = LandmarkCrop::new(&picture.view(), region);
            if is_mirrored { finder.mirrored_landmarks_in(&crop) } else { finder.landmarks_in(&crop) }
        })
    }
}
