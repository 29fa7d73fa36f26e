//! The faces in view: who is held, who is lost, and where to look for more.
//!
//! Beside the faces that are reported there may be bystanders, who have no number. They are followed only while they
//! pass one of those, so that neither is taken for the other.

mod association;

use std::sync::Arc;

use crate::register::FaceFinder;
use crate::track::align::alignment::Alignment;
use crate::track::background_task::Pacing;
use crate::track::face_track::FaceTrack;
use crate::track::face_track::coarse_to_fine;
use crate::track::frame::CameraFrame;
use crate::track::gpu::batcher::Batcher;
use crate::track::lifecycle::detection_schedule::{Report, Scout};
use crate::track::lifecycle::landmark_check::GONE;
use crate::track::lifecycle::lost_tracks::Absences;
use crate::track::lifecycle::neighbour_search::Lookout;
use crate::track::lifecycle::reidentification::Roster;
use crate::track::lifecycle::shot_boundary::ShotBoundary;
use crate::track::lifecycle::verification::{LateVerdict, Verdict, Watchdog};
use crate::track::linearise::cell::LASTING;
use crate::track::occlusion::other_heads::Silhouette;
use crate::track::{Registration, TrackError};
use crate::{Camera, Pose, Rect};

/// A face is lost when a smaller share of it is in the picture.
const LEAST_IN_VIEW: f64 = 0.35;
/// One that is lost with a smaller share in the picture has left, and is not waited for.
const LEAVING: f64 = 0.75;
/// Two boxes that overlap by more than this hold one face.
const ONE_FACE: f64 = 0.5;
/// Frames between searches for more faces while some are followed.
const SEARCH_INTERVAL: u64 = 8;
/// A face that keeps agreeing less than this has probably slipped onto the background.
const ADRIFT: f64 = 0.35;
/// The shares of a face behind other heads from which the network may mistake it, and from which it is hidden.
const PARTLY_HIDDEN: f64 = 0.1;
const HIDDEN: f64 = 0.6;
/// A face that is lost with more than this covered has gone behind something.
const COVERED: f64 = 0.3;
/// A mesh may hold on for this many frames after a cut.
const CUT_FRAMES: u32 = 8;
/// A bystander is let go after touching nobody for this many frames.
const IDLE_FRAMES: u32 = 20;

struct Member {
    track: FaceTrack,
    watchdog: Watchdog,
    lookout: Lookout,
    /// Frames since it was taken up or touched another head.
    alone_for: u32,
}

pub struct Manager {
    pub batcher: Arc<Batcher>,
    /// How many faces may have a number at once.
    pub capacity: usize,
    pub pacing: Pacing,
    /// The bystanders, then the others in the order of their numbers.
    members: Vec<Member>,
    roster: Roster,
    scout: Scout,
    absences: Absences,
    frames: u64,
    shot_boundary: ShotBoundary,
    /// Frames for which a face that is lost may have gone with the last scene.
    after_cut: u32,
    /// Whether these frames have been tracked before, so that every face in them has been learned.
    is_rewound: bool,
}

impl Manager {
    pub fn new(batcher: Arc<Batcher>) -> Self {
        let (members, roster, scout, absences, shot_boundary, after_cut) = Default::default();
        let pacing = Pacing::Repeatable;
        Self {
            batcher,
            capacity: 1,
            pacing,
            members,
            roster,
            scout,
            absences,
            frames: 0,
            shot_boundary,
            after_cut,
            is_rewound: false,
        }
    }

    /// The faces that have numbers.
    pub fn tracks(&self) -> impl Iterator<Item = &FaceTrack> {
        self.everyone().filter(|track| !track.is_bystander())
    }

    fn everyone(&self) -> impl Iterator<Item = &FaceTrack> {
        self.members.iter().map(|member| &member.track)
    }

    fn places(&self, camera: &Camera) -> impl Iterator<Item = Rect> {
        self.everyone().map(|track| track.place(camera))
    }

    /// How many more faces could be reported.
    fn vacancies(&self) -> usize {
        self.capacity.saturating_sub(self.tracks().count())
    }

    /// Whether a stranger would get a number.
    fn has_room(&self) -> bool {
        self.vacancies() > self.absences.hidden().count()
    }

    /// Follows everyone into the next frame, and looks for more. `given` is the pose from points given by hand.
    pub fn advance(
        &mut self,
        frame: &CameraFrame,
        registration: &Registration,
        given: Option<Pose>,
    ) -> Result<(), TrackError> {
        self.after_cut = self.after_cut.saturating_sub(1);
        if self.shot_boundary.changes_to(frame.picture) {
            self.after_cut = CUT_FRAMES;
            self.absences.new_scene();
        }
        self.catch_up()?;
        self.follow(frame, registration)?;
        match registration {
            Registration::Automatic(finder) => self.look_for_more(frame, finder)?,
            Registration::Manual(_) if self.members.is_empty() => self.resume(frame, given)?,
            Registration::Manual(_) => {}
        }
        self.frames += 1;
        self.absences.pass(frame.interval, self.members.is_empty());
        Ok(())
    }

    /// Takes in what other threads have found in earlier frames.
    fn catch_up(&mut self) -> Result<(), TrackError> {
        let mut reports = Vec::new();
        for index in (0..self.members.len()).rev() {
            let Member { track, watchdog, .. } = &mut self.members[index];
            track.refine_shape(self.pacing);
            let Some(LateVerdict { verdict, frame, before }) = watchdog.late_verdict(track)? else {
                continue;
            };
            let faces = match verdict {
                Verdict::Held => continue,
                Verdict::Lost => Vec::new(),
                Verdict::Elsewhere(landmarks) => vec![landmarks],
            };
            let mut track = self.members.remove(index).track;
            track.motion.pose = before.pose;
            self.lose(track, &frame.camera, before.flows_on);
            reports.push(Report { frame, faces });
        }
        for Report { frame, faces } in reports.into_iter().chain(self.scout.report(self.pacing)?) {
            frame.with_frame(|frame| faces.iter().try_for_each(|landmarks| self.take_up(frame, landmarks)))?;
        }
        Ok(())
    }

    fn follow(&mut self, frame: &CameraFrame, registration: &Registration) -> Result<(), TrackError> {
        self.introduce_neighbours(&frame.camera);
        let fits = coarse_to_fine::together(self.members.iter_mut().map(|member| &mut member.track), frame)?;
        // One face that flows on shows that there was no cut for any.
        let is_uncut = fits.iter().any(|fit| fit.flows_on);
        let mut fitted: Vec<_> = self.members.drain(..).zip(fits).collect();
        // Of two that have come to one face, the better match keeps it.
        fitted.sort_by(|a, b| b.1.zncc[LASTING].total_cmp(&a.1.zncc[LASTING]));
        let (mut lost, mut strays) = (Vec::new(), Vec::new());
        for (mut member, fit) in fitted {
            match self.judge(&mut member, &fit, frame, registration)? {
                Verdict::Held => {
                    member.lookout.watch(&member.track, &fit);
                    member.track.is_in_doubt = member.watchdog.is_in_doubt(&fit);
                    member.track.accept(fit);
                    self.admit(member);
                    continue;
                }
                Verdict::Elsewhere(landmarks) => strays.push(landmarks),
                Verdict::Lost => {}
            }
            lost.push(member.track);
        }
        lost.into_iter().for_each(|track| self.lose(track, &frame.camera, is_uncut));
        strays.iter().try_for_each(|landmarks| self.take_up(frame, landmarks))
    }

    /// Tells each face which heads touch it.
    fn introduce_neighbours(&mut self, camera: &Camera) {
        let expected = |track: &FaceTrack| track.bounds(&track.motion.predicted(), camera);
        let places: Vec<_> = if self.members.len() > 1 { self.everyone().map(expected).collect() } else { Vec::new() };
        for (index, member) in self.members.iter_mut().enumerate() {
            let mut others = places.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, &place)| place);
            member.track.meet(others.clone(), camera);
            let is_alone =
                !member.track.touches_other_heads() && !others.any(|other| Silhouette(places[index]).touches(&other));
            member.alone_for = if is_alone { member.alone_for.saturating_add(1) } else { 0 };
        }
    }

    fn judge(
        &self,
        Member { track, watchdog, .. }: &mut Member,
        fit: &Alignment,
        frame: &CameraFrame,
        registration: &Registration,
    ) -> Result<Verdict, TrackError> {
        let ([lasting, recent], camera, hidden) = (fit.zncc, &frame.camera, track.hidden_share(&fit.cells));
        let taken = || self.places(camera).any(|place| place.overlap(&track.bounds(&fit.pose, camera)) > ONE_FACE);
        let is_one_of_many = self.capacity > 1 || track.is_bystander();
        Ok(match registration {
            _ if track.share_in_view(&fit.pose, camera) < LEAST_IN_VIEW || taken() => Verdict::Lost,
            // If it were held, its owner would be found elsewhere and given a second number.
            _ if is_one_of_many && track.usual[LASTING].max(lasting) < ADRIFT => Verdict::Lost,
            _ if hidden > HIDDEN || (hidden > PARTLY_HIDDEN && lasting < 0.5 * track.usual[LASTING]) => Verdict::Lost,
            _ if hidden > PARTLY_HIDDEN => Verdict::Held,
            // It is found again at once, and learned afresh under the same number.
            Registration::Automatic(_) if fit.flows_on && track.was_learned_in_the_dark() => Verdict::Lost,
            Registration::Automatic(finder) => watchdog.judge(finder, track, fit, frame, self.pacing)?,
            Registration::Manual(_) if lasting < GONE && recent < 0.5 => Verdict::Lost,
            Registration::Manual(_) => Verdict::Held,
        })
    }

    fn lose(&mut self, track: FaceTrack, camera: &Camera, is_uncut: bool) {
        let place = track.place(camera);
        let has_left = track.share_in_view(&track.motion.pose, camera) < LEAVING;
        // Occluders that sweeps over a face makes the last step look like a cut.
        let is_covered = track.late_occlusion > COVERED;
        self.scout.start_over();
        self.members.iter_mut().for_each(|member| member.lookout.alert());
        if is_uncut || track.is_bystander() {
            self.absences.lapse(track.id, place);
        }
        match track.id {
            _ if is_uncut && track.was_learned_in_the_dark() => return,
            _ if has_left => {}
            Some(_) if self.after_cut > 0 => {}
            Some(id) if is_uncut || is_covered => {
                // Where all in view have numbers, the next face that comes out from behind one is most likely theirs.
                let is_contested = self.capacity == 1 || self.has_bystanders();
                self.absences.keep_vigil(id, place, is_contested && (is_covered || track.touches_other_heads()));
            }
            None if !is_uncut => self.absences.cut(),
            _ => {}
        }
        self.roster.remember(track);
    }

    fn admit(&mut self, member: Member) {
        let place = self.members.partition_point(|other| other.track.id < member.track.id);
        self.members.insert(place, member);
    }

    fn look_for_more(&mut self, frame: &CameraFrame, finder: &FaceFinder) -> Result<(), TrackError> {
        self.dismiss_bystanders();
        let vacancies = self.vacancies();
        if vacancies > 0 && (self.members.is_empty() || self.frames.is_multiple_of(SEARCH_INTERVAL)) {
            // The first frame waits for the shaders anyway, and may be the only one.
            let pacing = if self.frames == 0 { Pacing::Repeatable } else { self.pacing };
            // Whoever is hidden may come out smaller than those who have no claim to their place.
            let wanted = if self.has_room() { vacancies } else { usize::MAX };
            let faces = self.scout.search(finder, frame, pacing, self.places(&frame.camera).collect(), wanted)?;
            faces.iter().try_for_each(|landmarks| self.take_up(frame, landmarks))?;
        }
        if self.scout.is_free()
            && !(self.members.is_empty() && self.has_room())
            && let Some(place) = self.troubled_place(&frame.camera).or_else(|| self.absences.next_look())
        {
            self.scout.look_around(finder, frame, self.places(&frame.camera).collect(), &place);
        }
        Ok(())
    }

    /// The place of a face that someone may be about to pass.
    fn troubled_place(&mut self, camera: &Camera) -> Option<Rect> {
        let mut reported = self.members.iter_mut().filter(|member| !member.track.is_bystander());
        reported.find_map(|member| member.lookout.asks_for_look().then(|| member.track.place(camera)))
    }

    /// Lets go of those who are clear of everyone, and of all once the search can give them numbers.
    fn dismiss_bystanders(&mut self) {
        let (has_room, is_waiting, before) = (self.has_room(), self.absences.hidden().count() > 0, self.members.len());
        let is_needed = |member: &Member| !has_room && (is_waiting || member.alone_for < IDLE_FRAMES);
        self.members.retain(|member| !member.track.is_bystander() || is_needed(member));
        if self.members.len() < before {
            self.scout.start_over();
        }
    }

    pub fn rewind(&mut self) {
        (self.absences, self.scout, self.frames) = Default::default();
        self.members.drain(..).for_each(|member| self.roster.remember(member.track));
        self.roster.settle();
        self.is_rewound = true;
    }
}
