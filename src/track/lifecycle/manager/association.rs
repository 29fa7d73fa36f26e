//! Decides who a face is that has been found: someone known, someone new, or a bystander.

use super::Manager;
use super::Member;
use crate::face::Face;
use crate::register::{Landmarks, is_same_face};
use crate::track::TrackError;
use crate::track::face_track::{FaceTrack, NEAREST};
use crate::track::frame::CameraFrame;
use crate::track::lifecycle::landmark_check::SURE;
use crate::track::lifecycle::lost_tracks::{REACH, sizes_apart};
use crate::track::lifecycle::reidentification::{Roster, SAME_PERSON};
use crate::track::occlusion::other_heads::Silhouette;
use crate::{Camera, Pose, Rect};

/// The zncc from which a learned face is worth resuming, where it is not in question who this is.
const ONLY_CANDIDATE: f64 = 0.55;
/// The zncc from which a face near where someone is waited for is that person.
const AWAITED: f64 = 0.65;
/// The zncc from which a mesh is surely on its own face.
const SOUND: f64 = 0.5;
/// A face within this many sizes of where one was lost is in its place.
const IN_PLACE: f64 = 0.8;
/// Someone who was hidden is judged only once a smaller share of them is behind other heads.
const COME_OUT: f64 = 0.4;
/// A stranger is a bystander when their face is nearer to another than this share of the two heights together.
const CLOSE: f64 = 1.0;
/// How far a bystander is expected to move in their first frame, in millimetres.
const WALKING: f64 = 10.0;
const MOST_BYSTANDERS: usize = 3;

/// Whether a face that was found may be the one that is followed. The worse that matches, the further off it may be.
fn may_be_own(track: &FaceTrack, camera: &Camera, face: &Rect) -> bool {
    let place = track.place(camera);
    let overlaps = place.shared_area(face) > 0.4 * place.area().min(face.area());
    is_same_face(&place, face) || (overlaps && track.latest < SOUND)
}

impl Manager {
    /// With no networks, a face starts at the `given` pose, and is later resumed only where it was lost.
    pub fn resume(&mut self, frame: &CameraFrame, given: Option<Pose>) -> Result<(), TrackError> {
        let claims = self.roster.absent().map(|known| Some((ONLY_CANDIDATE, given.unwrap_or(known.motion.pose))));
        let known = self.roster.recall(frame, &[], claims.collect())?;
        let track = match (known, given) {
            (Some(known), _) => known,
            (None, Some(pose)) => {
                FaceTrack::start(&self.batcher, frame, Some(0), pose, &Face::generic().mesh.positions)?
            }
            (None, None) => return Ok(()),
        };
        self.welcome(track);
        Ok(())
    }

    /// Follows the face with these landmarks, if there is a reason to.
    pub fn take_up(&mut self, frame: &CameraFrame, landmarks: &Landmarks) -> Result<(), TrackError> {
        let here = landmarks.bounds();
        if self.everyone().any(|track| may_be_own(track, &frame.camera, &here)) {
            return Ok(());
        }
        let is_by_hidden = self.absences.hidden().any(|vigil| sizes_apart(&vigil.place, &here) < REACH);
        let is_stranger = self.absences.stranger_within(IN_PLACE, &here);
        let is_behind = self.places(&frame.camera).any(|place| Silhouette(place).share_of(&here) > COME_OUT);
        if is_by_hidden && is_behind && !is_stranger {
            return Ok(());
        }
        if let Some(known) = self.recall(frame, landmarks)? {
            self.make_room_for(&known);
            self.welcome_back(known);
            return Ok(());
        }
        // It may be the hidden person in a new pose, or with the last of the cover on them.
        if is_by_hidden && !is_stranger {
            self.absences.note_unrecognised(&here, if self.has_bystanders() { IN_PLACE } else { REACH });
            if self.absences.hidden().any(|vigil| sizes_apart(&vigil.place, &here) < REACH) {
                return Ok(());
            }
        }
        if self.has_room() {
            let near = self.absences.lost_near(&here).filter(|_| !self.members.is_empty());
            let id = self.absences.lost_at(&here).or(near);
            self.learn(frame, landmarks, |roster| Some(id.unwrap_or_else(|| roster.new_id())))
        } else {
            self.note_stranger(frame, landmarks)
        }
    }

    /// Follows someone for whom there is no room as a bystander if they are in the way, or else notes their place.
    fn note_stranger(&mut self, frame: &CameraFrame, landmarks: &Landmarks) -> Result<(), TrackError> {
        let here = landmarks.bounds();
        let is_close = |place: &Rect| place.centre().distance(here.centre()) < CLOSE * (place.size.y + here.size.y);
        let close = || self.tracks().filter(|track| is_close(&track.place(&frame.camera)));
        // Beside a mesh that has slipped, this may be its own face.
        if close().any(|track| track.latest < SURE) {
            return Ok(());
        }
        let is_in_the_way = close().count() > 0 || self.absences.hidden().any(|vigil| is_close(&vigil.place));
        if is_in_the_way && self.members.len() - self.tracks().count() < MOST_BYSTANDERS {
            return self.learn(frame, landmarks, |_| None);
        }
        self.absences.lapse(None, here);
        Ok(())
    }

    /// The learned face that matches best, of those that match well enough.
    fn recall(&mut self, frame: &CameraFrame, landmarks: &Landmarks) -> Result<Option<FaceTrack>, TrackError> {
        let (here, others) = (landmarks.bounds(), self.places(&frame.camera).collect::<Vec<_>>());
        let claim =
            |known: &FaceTrack| Some((self.proof_for(known, &here)?, known.pose_from(landmarks, &frame.camera)));
        let claims: Vec<_> = self.roster.absent().map(claim).collect();
        Ok(self.roster.recall(frame, &others, claims)?)
    }

    /// The zncc that would show a face `here` to be the `known` one, unless it cannot be.
    fn proof_for(&self, known: &FaceTrack, here: &Rect) -> Option<f64> {
        let Some(id) = known.id else {
            return (!self.has_room() && self.absences.stranger_within(REACH, here)).then_some(ONLY_CANDIDATE);
        };
        let heir = self.absences.lost_at(here);
        let is_free = self.has_room() && self.tracks().all(|track| track.id != known.id);
        let as_anyone = match heir {
            _ if !is_free => None,
            Some(heir) => (heir == id).then_some(ONLY_CANDIDATE),
            None => Some(if self.is_rewound { ONLY_CANDIDATE } else { SAME_PERSON }),
        };
        // Unless whoever hid them is followed, this may be that person.
        let is_unrivalled = self.has_bystanders() && !self.absences.stranger_within(IN_PLACE, here);
        let as_awaited = self.absences.vigil(id).map(|vigil| match sizes_apart(&vigil.place, here) {
            ..IN_PLACE if vigil.is_hidden && is_unrivalled => ONLY_CANDIDATE,
            ..REACH => AWAITED,
            _ => SAME_PERSON,
        });
        as_anyone.into_iter().chain(as_awaited).reduce(f64::min)
    }

    pub fn has_bystanders(&self) -> bool {
        self.everyone().any(FaceTrack::is_bystander)
    }

    /// Makes a bystander of whoever has taken the number or the place of someone who is back.
    fn make_room_for(&mut self, known: &FaceTrack) {
        let holder = self.members.iter().position(|member| member.track.id == known.id);
        let newest = (self.vacancies() == 0).then(|| self.members.len() - 1);
        if let Some(index) = holder.or(newest).filter(|_| !known.is_bystander()) {
            let mut member = self.members.remove(index);
            (member.track.id, member.alone_for) = (None, 0);
            self.admit(member);
        }
    }

    /// Learns a face afresh. `number` is asked only if the face can be followed.
    fn learn(
        &mut self,
        frame: &CameraFrame,
        landmarks: &Landmarks,
        number: impl FnOnce(&mut Roster) -> Option<u32>,
    ) -> Result<(), TrackError> {
        let (pose, shape) = landmarks.personal_shape(&frame.camera);
        if pose.translation.z > NEAREST {
            let id = number(&mut self.roster);
            let mut track = FaceTrack::start(&self.batcher, frame, id, pose, &shape)?;
            if track.is_bystander() {
                track.motion.surprise = WALKING;
            }
            self.welcome(track);
        }
        Ok(())
    }

    /// Admits a face that has just been recalled. Unless it matched well, the one that was lost is still looked for.
    fn welcome_back(&mut self, known: FaceTrack) {
        if let Some(id) = known.id
            && known.latest > AWAITED
        {
            self.absences.end_vigil(id);
        }
        self.welcome(known);
    }

    fn welcome(&mut self, track: FaceTrack) {
        let (id, (watchdog, lookout)) = (track.id, Default::default());
        self.admit(Member { track, watchdog, lookout, alone_for: 0 });
        self.absences.end_lapse(id, self.vacancies() == 0);
    }
}
