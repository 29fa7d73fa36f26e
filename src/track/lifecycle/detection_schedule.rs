//! Runs the searches for faces that are not followed yet, at once or beside the tracking.

use crate::Rect;
use crate::register::{FaceFinder, Landmarks, RegisterError, Search, Sweep};
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::frame::{CameraFrame, KeptFrame};

/// Frames from starting a search to using it. Someone who walks past could not be followed across a longer gap.
const LATENCY: u32 = 1;
/// A live search rests a frame for each run of the detector, up to this many.
const LONGEST_REST: usize = 4;

/// The faces that were found in an earlier frame, largest first.
pub struct Report {
    pub frame: KeptFrame,
    pub faces: Vec<Landmarks>,
}

#[derive(Default)]
pub struct Scout {
    search: Search,
    task: Option<BackgroundTask<Result<Report, RegisterError>>>,
    /// Frames until the next live search.
    rest: usize,
}

impl Scout {
    /// Counts one frame, and gives the report that is due in it.
    pub fn report(&mut self, pacing: Pacing) -> Result<Option<Report>, RegisterError> {
        self.rest = self.rest.saturating_sub(1);
        BackgroundTask::poll(&mut self.task, pacing).transpose()
    }

    pub fn is_free(&self) -> bool {
        self.task.is_none()
    }

    /// Makes the next search cover the whole picture, changed or not.
    pub fn start_over(&mut self) {
        (self.search, self.rest) = Default::default();
    }

    /// Up to `wanted` faces in the picture, outside the places that are `taken`. Live, they come in a later report.
    pub fn search(
        &mut self,
        finder: &FaceFinder,
        frame: &CameraFrame,
        pacing: Pacing,
        taken: Vec<Rect>,
        wanted: usize,
    ) -> Result<Vec<Landmarks>, RegisterError> {
        if pacing == Pacing::Repeatable {
            return self.search.next(frame.picture, wanted).faces(finder, frame.picture, taken);
        }
        if self.is_free() && self.rest == 0 {
            let sweep = self.search.next(frame.picture, wanted);
            self.rest = sweep.runs().min(LONGEST_REST);
            if sweep.runs() > 0 {
                self.send(finder, frame, sweep, taken);
            }
        }
        Ok(Vec::new())
    }

    /// Looks for faces near `place`, for a later report.
    pub fn look_around(&mut self, finder: &FaceFinder, frame: &CameraFrame, taken: Vec<Rect>, place: &Rect) {
        self.send(finder, frame, Sweep::around(place), taken);
    }

    fn send(&mut self, finder: &FaceFinder, frame: &CameraFrame, sweep: Sweep, taken: Vec<Rect>) {
        let (finder, frame) = (finder.clone(), frame.keep());
        let work = move || Ok(Report { faces: sweep.faces(&finder, &frame.picture.view(), taken)?, frame });
        self.task = Some(BackgroundTask::start(LATENCY, work));
    }
}
