//! Runs the searches for faces that are not followed yet, at once or beside the tracking.

use std::sync::Arc;

use crate::Rect;
use crate::register::{Landmarks, RegisterError, Search, Sweep};
use crate::track::Parameters;
use crate::track::background_task::{BackgroundTask, Pacing};
use crate::track::detection::detector::Detector;
use crate::track::frame::{CameraFrame, KeptFrame};
use crate::track::lifecycle::shot_boundary::Continuity;
use crate::track::lifecycle::tracks::Tracks;

/// Frames from starting a search to using it. Someone who walks past could not be followed across a longer gap.
const LATENCY: u32 = 1;
/// A live search rests a frame for each run of the detector, up to this many.
const LONGEST_REST: usize = 4;

/// The faces that were found in an earlier frame, largest first.
pub type LateDetections = (KeptFrame, Vec<Landmarks>);

#[derive(Default)]
pub struct SearchSchedule {
    search: Search,
    task: Option<BackgroundTask<Result<LateDetections, RegisterError>>>,
    /// Frames until the next live search.
    rest: usize,
    /// Seconds since the last search, which is `None` before the first, and since the last look for someone awaited.
    since_search: Option<f64>,
    since_look: f64,
    /// Counts those looks, so that the awaited take turns.
    looks: usize,
}

impl SearchSchedule {
    /// Lets one frame of `seconds` pass, and gives the detections that are due in it.
    pub fn poll(&mut self, seconds: f64, pacing: Pacing) -> Result<Option<LateDetections>, RegisterError> {
        self.search.tick();
        self.rest = self.rest.saturating_sub(1);
        (self.since_search, self.since_look) =
            (self.since_search.map(|since| since + seconds), self.since_look + seconds);
        BackgroundTask::poll(&mut self.task, pacing).transpose()
    }

    /// Makes the next search cover the whole picture, changed or not.
    pub fn start_over(&mut self) {
        self.search.start_over();
        self.rest = 0;
    }

    /// Searches for faces to fill the vacancies, if that is due. Live, they come from a later [`Self::poll`].
    pub fn search<F>(
        &mut self,
        detector: &Arc<dyn Detector>,
        frame: &CameraFrame,
        tracks: &Tracks<F>,
        pacing: Pacing,
        p: &Parameters,
    ) -> Result<Vec<Landmarks>, RegisterError> {
        let is_due =
            tracks.followed().next().is_none() || self.since_search.is_none_or(|since| since >= p.search_interval);
        // The first frame waits for the shaders anyway, and may be the only one.
        let is_waited_for = pacing == Pacing::Repeatable || self.since_search.is_none();
        if tracks.vacancies() == 0 || !is_due || !(is_waited_for || (self.task.is_none() && self.rest == 0)) {
            return Ok(Vec::new());
        }
        self.since_search = Some(0.0);
        // Whoever is hidden may come out smaller than those who have no claim to their place.
        let wanted = if tracks.has_room(true) { tracks.vacancies() } else { usize::MAX };
        let just_lost = tracks.all.iter().filter(|track| !track.is_followed() && !track.is_hidden());
        let just_lost = just_lost.filter(|track| {
            track.id.is_some() && track.continuity != Continuity::None && track.age < tracks.recent_time(p)
        });
        let sweep = self.search.next(frame.picture, wanted).starting_around(just_lost.map(|track| track.bounds));
        if is_waited_for {
            return detector.search(frame.picture, &sweep, taken(tracks));
        }
        self.rest = sweep.views().take(LONGEST_REST).count();
        if self.rest > 0 {
            self.start(detector, frame, sweep, taken(tracks));
        }
        Ok(Vec::new())
    }

    /// Looks in the background around a face that `is_troubled`, or else where someone is awaited or unseen.
    pub fn look_around<F>(
        &mut self,
        detector: &Arc<dyn Detector>,
        frame: &CameraFrame,
        tracks: &mut Tracks<F>,
        mut is_troubled: impl FnMut(&mut F) -> bool,
        p: &Parameters,
    ) {
        if self.task.is_some() || (tracks.followed().next().is_none() && tracks.has_room(true)) {
            return;
        }
        let mut reported = tracks.all.iter_mut().filter(|track| track.is_reported());
        let mut place = reported.find_map(|track| is_troubled(&mut track.face).then_some(track.bounds));
        let interval = if tracks.count(|track| track.is_hidden() || (track.is_reported() && track.is_unseen)) > 0 {
            p.hidden_look_interval
        } else {
            p.replaced_look_interval
        };
        let awaited: Vec<_> =
            tracks.all.iter().filter(|track| track.is_awaited() || (track.is_reported() && track.is_unseen)).collect();
        if place.is_none() && !awaited.is_empty() && self.since_look >= interval {
            (self.since_look, self.looks) = (0.0, self.looks + 1);
            place = Some(awaited[self.looks % awaited.len()].bounds);
        }
        if let Some(place) = place {
            self.start(detector, frame, Sweep::around(&place), taken(tracks));
        }
    }

    fn start(&mut self, detector: &Arc<dyn Detector>, frame: &CameraFrame, sweep: Sweep, taken: Vec<Rect>) {
        let (detector, frame) = (detector.clone(), frame.keep());
        let work = move || detector.search(&frame.picture.view(), &sweep, taken).map(|faces| (frame, faces));
        self.task = Some(BackgroundTask::start(LATENCY, work));
    }
}

/// The boxes in which nothing need be sought. A mesh that the landmarks have lost may have slipped off its face.
fn taken<F>(tracks: &Tracks<F>) -> Vec<Rect> {
    tracks.followed().filter(|track| !track.is_unseen).map(|track| track.bounds).collect()
}
