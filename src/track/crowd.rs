//! The faces in view: who is held, who is lost, and who is taken up.

use std::sync::Arc;

use super::align::{self, Fit};
use super::cell::LASTING;
use super::follower::{Follower, NEAREST};
use super::kernels::Kernels;
use super::roster::{Roster, SAME_PERSON};
use super::watchdog::{GONE, Verdict, Watchdog};
use super::{Registration, Shot, TrackError};
use crate::face::Face;
use crate::register::{FaceFinder, Landmarks, Search};
use crate::{Pose, Rect};

/// A face that was lost with no cut in the video. One that soon appears in its place is the same person, however
/// different they look.
struct Lapse {
    id: u32,
    bounds: Rect,
    frames: u64,
}

const LAPSE_FRAMES: u64 = 20;
/// The agreement from which a learned face is worth resuming, where it is not in question who this is.
const ONLY_CANDIDATE: f64 = 0.55;
/// A face is lost when a smaller share of it is in the picture.
const LEAST_IN_VIEW: f64 = 0.35;
/// Two boxes that overlap by more than this hold one face.
const ONE_FACE: f64 = 0.5;
/// Frames between searches for more faces while some are followed.
const SEARCH_INTERVAL: u64 = 8;
/// Among others a face is sought less often, so its lapse lasts for more frames and reaches this many of its sizes.
const CROWD_LAPSE_FRAMES: u64 = 60;
const CROWD_REACH: f64 = 3.0;
/// A face that keeps agreeing less than this has probably slipped onto the background.
const ADRIFT: f64 = 0.35;

struct Member {
    follower: Follower,
    watchdog: Watchdog,
}

pub(super) struct Crowd {
    kernels: Arc<Kernels>,
    pub capacity: usize,
    /// In the order of their numbers.
    members: Vec<Member>,
    roster: Roster,
    search: Search,
    lapses: Vec<Lapse>,
    frames: u64,
    /// Whether these frames have been tracked before, so that every face in them has been learned.
    is_rewound: bool,
}

/// The distance between two faces, in sizes of the smaller. Faces of very different sizes are never near.
fn sizes_apart(a: &Rect, b: &Rect) -> f64 {
    let (small, large) = (a.size.y.min(b.size.y), a.size.y.max(b.size.y));
    if large > 2.0 * small { f64::INFINITY } else { a.centre().distance(b.centre()) / small }
}

impl Crowd {
    pub fn new(kernels: Arc<Kernels>) -> Self {
        let (members, roster, search, lapses) = Default::default();
        Self { kernels, capacity: 1, members, roster, search, lapses, frames: 0, is_rewound: false }
    }

    pub fn followers(&self) -> impl Iterator<Item = &Follower> {
        self.members.iter().map(|member| &member.follower)
    }

    /// Follows everyone into the next frame, and looks for more. `given` is the pose from points given by hand.
    pub fn advance(&mut self, shot: &Shot, registration: &Registration, given: Option<Pose>) -> Result<(), TrackError> {
        self.follow(shot, registration)?;
        match registration {
            Registration::Automatic(finder) => self.search(shot, finder)?,
            Registration::Manual(_) if self.members.is_empty() => self.resume(shot, given)?,
            Registration::Manual(_) => {}
        }
        self.frames += 1;
        self.lapses.iter_mut().for_each(|lapse| lapse.frames += 1);
        let longest = if self.members.is_empty() { LAPSE_FRAMES } else { CROWD_LAPSE_FRAMES };
        self.lapses.retain(|lapse| lapse.frames < longest);
        Ok(())
    }

    fn follow(&mut self, shot: &Shot, registration: &Registration) -> Result<(), TrackError> {
        let fits = align::together(self.members.iter_mut().map(|member| &mut member.follower), shot)?;
        // One face that flows on shows that there was no cut for any.
        let is_uncut = fits.iter().any(|fit| fit.flows_on);
        let mut fitted: Vec<_> = self.members.drain(..).zip(fits).collect();
        // Of two that have come to one face, the better match keeps it.
        fitted.sort_by(|a, b| b.1.agreement[LASTING].total_cmp(&a.1.agreement[LASTING]));
        let mut strays = Vec::new();
        for (mut member, fit) in fitted {
            match self.judge(&mut member, &fit, shot, registration)? {
                Verdict::Held => {
                    member.follower.accept(fit);
                    self.admit(member);
                    continue;
                }
                Verdict::Elsewhere(landmarks) => strays.push(landmarks),
                Verdict::Lost => {}
            }
            let Member { follower, .. } = member;
            let bounds = follower.bounds(&follower.trajectory.pose, &shot.camera);
            self.lapses.extend(is_uncut.then_some(Lapse { id: follower.id, bounds, frames: 0 }));
            self.search = Search::default();
            if !(is_uncut && follower.was_learned_in_the_dark()) {
                self.roster.remember(follower);
            }
        }
        strays.iter().try_for_each(|landmarks| self.take_up(shot, landmarks))
    }

    fn judge(
        &self,
        Member { follower, watchdog }: &mut Member,
        fit: &Fit,
        shot: &Shot,
        registration: &Registration,
    ) -> Result<Verdict, TrackError> {
        let [lasting, recent] = fit.agreement;
        let taken =
            || self.places(shot).any(|place| place.overlap(&follower.bounds(&fit.pose, &shot.camera)) > ONE_FACE);
        Ok(match registration {
            _ if follower.share_in_view(&fit.pose, &shot.camera) < LEAST_IN_VIEW || taken() => Verdict::Lost,
            // If it were held, its owner would be found elsewhere and given a second number.
            _ if self.capacity > 1 && follower.usual[LASTING].max(lasting) < ADRIFT => Verdict::Lost,
            // It is found again in this frame, and learned afresh under the same number.
            Registration::Automatic(_) if fit.flows_on && follower.was_learned_in_the_dark() => Verdict::Lost,
            Registration::Automatic(finder) => watchdog.judge(finder, follower, fit, shot)?,
            Registration::Manual(_) if lasting < GONE && recent < 0.5 => Verdict::Lost,
            Registration::Manual(_) => Verdict::Held,
        })
    }

    fn places(&self, shot: &Shot) -> impl Iterator<Item = Rect> {
        self.followers().map(|follower| follower.bounds(&follower.trajectory.pose, &shot.camera))
    }

    /// Whether most of a box lies on a face that is followed.
    fn is_taken(&self, shot: &Shot, face: &Rect) -> bool {
        self.places(shot).any(|place| place.shared_area(face) > 0.4 * place.area().min(face.area()))
    }

    fn admit(&mut self, member: Member) {
        let place = self.members.partition_point(|other| other.follower.id < member.follower.id);
        self.members.insert(place, member);
    }

    fn search(&mut self, shot: &Shot, finder: &FaceFinder) -> Result<(), TrackError> {
        if self.capacity == 1 {
            let found = if self.has_room() { self.search.next(finder, shot.picture)? } else { None };
            return found.map_or(Ok(()), |landmarks| self.take_up(shot, &landmarks));
        }
        let is_due = self.members.is_empty() || self.frames.is_multiple_of(SEARCH_INTERVAL);
        if is_due && self.has_room() {
            for detection in self.search.candidates(finder, shot.picture)? {
                if self.has_room()
                    && !self.is_taken(shot, &detection.region.face_box())
                    && let Some(landmarks) = finder.settle(shot.picture, detection.region)?
                {
                    self.take_up(shot, &landmarks)?;
                }
            }
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        self.members.len() < self.capacity
    }

    /// With no networks, a face starts at the `given` pose, and is later resumed only where it was lost.
    fn resume(&mut self, shot: &Shot, given: Option<Pose>) -> Result<(), TrackError> {
        let known = self.roster.recall(shot, ONLY_CANDIDATE, |known| given.or(Some(known.trajectory.pose)))?;
        let follower = match (known, given) {
            (Some(known), _) => known,
            (None, Some(pose)) => Follower::start(&self.kernels, shot, 0, pose, &Face::generic().mesh.positions)?,
            (None, None) => return Ok(()),
        };
        self.admit(Member { follower, watchdog: Watchdog::default() });
        Ok(())
    }

    /// Follows the face with these landmarks: as one that is known, or else as a new one.
    fn take_up(&mut self, shot: &Shot, landmarks: &Landmarks) -> Result<(), TrackError> {
        if self.is_taken(shot, &landmarks.bounds()) {
            return Ok(());
        }
        let here = landmarks.bounds();
        let id = self.lapses.iter().find(|lapse| lapse.bounds.overlap(&here) > 0.3).map(|lapse| lapse.id);
        let place = |known: &Follower| {
            let is_here = self.members.iter().any(|member| member.follower.id == known.id);
            (!is_here && id.is_none_or(|id| id == known.id)).then(|| known.pose_from(landmarks, &shot.camera))
        };
        let least = if id.is_some() || self.is_rewound { ONLY_CANDIDATE } else { SAME_PERSON };
        let follower = match self.roster.recall(shot, least, place)? {
            Some(known) => known,
            None => {
                let (pose, shape) = landmarks.personal_shape(&shot.camera);
                if pose.translation.z <= NEAREST {
                    return Ok(());
                }
                let id = id.or_else(|| self.lost_near(&here)).unwrap_or_else(|| self.roster.new_id());
                Follower::start(&self.kernels, shot, id, pose, &shape)?
            }
        };
        let has_room = self.members.len() + 1 < self.capacity;
        self.lapses.retain(|lapse| has_room && lapse.id != follower.id);
        self.admit(Member { follower, watchdog: Watchdog::default() });
        Ok(())
    }

    /// The number of the nearest face that was lately lost among others, if it may have come to `place`.
    fn lost_near(&self, place: &Rect) -> Option<u32> {
        let distances = self.lapses.iter().map(|lapse| (sizes_apart(&lapse.bounds, place), lapse.id));
        let (distance, id) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (distance < CROWD_REACH && !self.members.is_empty()).then_some(id)
    }

    pub fn rewind(&mut self) {
        (self.lapses, self.search, self.frames) = Default::default();
        self.members.drain(..).for_each(|member| self.roster.remember(member.follower));
        self.roster.settle();
        self.is_rewound = true;
    }
}
