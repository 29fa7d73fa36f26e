//! Runs the searches for faces that are not followed yet, at once or beside the tracking.

use super::errand::{Errand, Timing};
use super::{KeptShot, Shot};
use crate::Rect;
use crate::register::{FaceFinder, Landmarks, RegisterError, Search, Sweep};

/// Frames from starting a search to using it. Someone who walks past could not be followed across a longer gap.
const LATENCY: u32 = 1;
/// A live search rests a frame for each run of the detector, up to this many.
const LONGEST_REST: usize = 4;

/// The faces that were found in an earlier frame, largest first.
pub(super) struct Report {
    pub frame: KeptShot,
    pub faces: Vec<Landmarks>,
}

#[derive(Default)]
pub(super) struct Scout {
    search: Search,
    errand: Option<Errand<Result<Report, RegisterError>>>,
    /// Frames until the next live search.
    rest: usize,
}

impl Scout {
    /// Counts one frame, and gives the report that is due in it.
    pub fn report(&mut self, timing: Timing) -> Result<Option<Report>, RegisterError> {
        self.rest = self.rest.saturating_sub(1);
        Errand::poll(&mut self.errand, timing).transpose()
    }

    pub fn is_free(&self) -> bool {
        self.errand.is_none()
    }

    /// Makes the next search cover the whole picture, changed or not.
    pub fn start_over(&mut self) {
        (self.search, self.rest) = Default::default();
    }

    /// Up to `wanted` faces in the picture, outside the places that are `taken`. Live, they come in a later report.
    pub fn search(
        &mut self,
        finder: &FaceFinder,
        shot: &Shot,
        timing: Timing,
        taken: Vec<Rect>,
        wanted: usize,
    ) -> Result<Vec<Landmarks>, RegisterError> {
        if timing == Timing::Repeatable {
            return self.search.next(shot.picture, wanted).faces(finder, shot.picture, taken);
        }
        if self.is_free() && self.rest == 0 {
            let sweep = self.search.next(shot.picture, wanted);
            self.rest = sweep.runs().min(LONGEST_REST);
            if sweep.runs() > 0 {
                self.send(finder, shot, sweep, taken);
            }
        }
        Ok(Vec::new())
    }

    /// Looks for faces near `place`, for a later report.
    pub fn look_around(&mut self, finder: &FaceFinder, shot: &Shot, taken: Vec<Rect>, place: &Rect) {
        self.send(finder, shot, Sweep::around(place), taken);
    }

    fn send(&mut self, finder: &FaceFinder, shot: &Shot, sweep: Sweep, taken: Vec<Rect>) {
        let (finder, frame) = (finder.clone(), shot.keep());
        let work = move || Ok(Report { faces: sweep.faces(&finder, &frame.picture.view(), taken)?, frame });
        self.errand = Some(Errand::start(LATENCY, work));
    }
}
