//! Scripted detections. A face is a letter: its model matches itself well and another half as well, and its skin is
//! its own noise. Until a second look, looks cannot speak against a face.

use std::convert::Infallible;

use glam::{DVec2, DVec3};

use super::association::{Assignment, Detected, associate};
use super::looks::FreshLook;
use super::loss::{LossEvidence, Sighting, is_lost};
use super::shot_boundary::Continuity;
use super::tracks::{Loss, State, Track, Tracks};
use crate::Rect;
use crate::matching::frontal::{Frontal, SIZE};
use crate::matching::grid::Grid;
use crate::track::Parameters;

const FADED: Loss = Loss { continuity: Continuity::Smooth, has_left: false, is_covered: false };
const COVERED: Loss = Loss { is_covered: true, ..FADED };

/// One face's skin, with a `share` of another's.
fn blend(faces: [char; 2], share: f32) -> FreshLook {
    let [mut first, mut second] = faces.map(|face| fastrand::Rng::with_seed(face.into()));
    let grey = Grid::from_fn(SIZE, |_| 100.0 + 50.0 * ((1.0 - share) * first.f32() + share * second.f32()));
    FreshLook::new(&Frontal { grey, weight: Grid::from_fn(SIZE, |_| 1.0) }, DVec3::NEG_Z, 100.0, 1.0)
}

impl Tracks<char> {
    fn of(faces: &[(char, f64)], capacity: usize) -> Self {
        let mut tracks = Self::new();
        tracks.capacity = capacity;
        faces.iter().for_each(|&(face, x)| tracks.detect(face, x, true));
        tracks
    }

    /// A face 100 pixels high at `x`.
    fn detect(&mut self, face: char, x: f64, is_certain: bool) {
        let bounds = Rect::square(DVec2::new(x, 200.0), 100.0);
        let zncc_with = |_, known: &mut char| Ok::<_, Infallible>(if *known == face { 0.9 } else { 0.45 });
        let look = blend([face; 2], 0.0);
        let detected = Detected { bounds, look: &look, is_certain, log_odds: 20.0, is_dissolving: false };
        match associate(self, &detected, zncc_with, &Parameters::default()).unwrap() {
            Assignment::Ignore => return,
            Assignment::Resume(index) => {
                let track = self.all.remove(index);
                self.follow(Track { bounds, ..track }, is_certain);
            }
            Assignment::Start(id) => {
                self.follow(Track { bounds, zncc: 0.9, usual_zncc: 0.9, ..Track::new(face, id) }, is_certain)
            }
        }
        if let Some(id) = self.all.last().unwrap().id {
            self.verify(id, &look);
        }
    }

    fn wait(&mut self, seconds: f64, frames_per_second: f64) {
        for _ in 0..(seconds * frames_per_second).round() as u32 {
            self.tick(1.0 / frames_per_second, false, false, &Parameters::default());
            self.prune(&Parameters::default());
        }
    }

    fn reported(&self) -> Vec<(char, u32)> {
        self.all.iter().filter(|track| track.is_reported()).map(|track| (track.face, track.id.unwrap())).collect()
    }
}

#[test]
fn faces_are_numbered_once_each_up_to_the_capacity() {
    let tracks = Tracks::of(&[('a', 0.0), ('a', 10.0), ('b', 500.0), ('c', 1000.0)], 2);
    assert_eq!(tracks.reported(), [('a', 0), ('b', 1)]);
    assert_eq!(tracks.all.len(), 2);
}

#[test]
fn a_person_who_returns_anywhere_is_known_and_a_stranger_is_not() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    for (face, id) in [('b', 1), ('a', 0), ('c', 2), ('b', 1)] {
        tracks.lose(tracks.all.len() - 1, FADED);
        tracks.wait(5.0, 30.0);
        tracks.detect(face, 300.0 * f64::from(id), true);
        assert_eq!(tracks.reported(), [(face, id)]);
    }
}

#[test]
fn where_looks_cannot_tell_a_number_is_inherited_by_continuity() {
    let cases = [
        (Continuity::Smooth, 0.3, 0),
        (Continuity::Smooth, 11.0, 1),
        (Continuity::Jump, 0.0, 0),
        (Continuity::Apart, 0.0, 1),
        (Continuity::None, 0.0, 1),
    ];
    for (continuity, seconds, id) in cases {
        let mut tracks = Tracks::of(&[('a', 0.0)], 1);
        tracks.lose(0, Loss { continuity, ..FADED });
        tracks.wait(seconds, 30.0);
        tracks.detect('b', 20.0, true);
        assert_eq!(tracks.reported(), [('b', id)], "{continuity:?} after {seconds} s");
    }
}

#[test]
fn a_face_that_plainly_looks_otherwise_inherits_nothing() {
    for continuity in [Continuity::Smooth, Continuity::Jump] {
        let mut tracks = Tracks::of(&[('a', 0.0)], 1);
        tracks.wait(0.1, 30.0);
        tracks.verify(0, &blend(['a'; 2], 0.0));
        tracks.lose(0, Loss { continuity, ..FADED });
        tracks.detect('b', 20.0, true);
        assert_eq!(tracks.reported(), [('b', 1)]);
    }
}

#[test]
fn a_cross_fade_of_up_to_three_seconds_ends_a_track() {
    for seconds in [0.2, 1.0, 3.0] {
        let mut tracks = Tracks::of(&[('a', 0.0)], 1);
        let end = (1..100).map(|step| (0.1 * step as f32 - 1.0) / seconds).find(|share| {
            tracks.tick(0.1, false, (0.5..1.0).contains(share), &Parameters::default());
            !tracks.verify(0, &blend(['a', 'b'], share.clamp(0.0, 1.0)))
        });
        assert!(end.is_some_and(|share| share > 0.5 && (share - 1.0) * seconds < 0.35), "{seconds} s: {end:?}");
        tracks.detect('b', 0.0, true);
        assert_eq!(tracks.reported(), [('b', 1)]);
    }
}

#[test]
fn a_face_that_cannot_have_been_replaced_keeps_its_number_however_it_looks() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    for face in "aaaaaaaaaaaabbbbbbbb".chars() {
        tracks.wait(0.1, 30.0);
        assert!(tracks.verify(0, &blend([face; 2], 0.0)));
    }
}

#[test]
fn a_plain_face_takes_over_from_a_mesh_that_has_slipped_off_it() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    tracks.all[0].is_unseen = true;
    tracks.detect('a', 30.0, true);
    assert_eq!((tracks.reported(), tracks.all[0].bounds.centre().x), (vec![('a', 0)], 30.0));
}

#[test]
fn the_first_face_takes_its_number_back_from_an_heir() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    tracks.lose(0, FADED);
    tracks.detect('b', 60.0, true);
    tracks.wait(2.0, 30.0);
    tracks.detect('a', -60.0, true);
    assert_eq!((tracks.reported(), tracks.bystanders()), (vec![('a', 0)], 1));
}

#[test]
fn a_hidden_person_is_waited_for_four_seconds_at_any_frame_rate() {
    for rate in [5.0, 30.0, 240.0] {
        let mut tracks = Tracks::of(&[('a', 0.0)], 1);
        tracks.lose(0, COVERED);
        tracks.wait(3.6, rate);
        tracks.detect('b', 600.0, true);
        assert_eq!(tracks.reported(), []);
        tracks.wait(0.6, rate);
        tracks.detect('b', 600.0, true);
        assert_eq!(tracks.reported(), [('b', 1)]);
    }
}

#[test]
fn a_cut_ends_the_wait() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    tracks.lose(0, COVERED);
    tracks.tick(0.03, true, true, &Parameters::default());
    tracks.detect('b', 0.0, true);
    assert_eq!(tracks.reported(), [('b', 1)]);
}

#[test]
fn a_passer_by_gets_no_number_and_is_dropped_once_clear() {
    let mut tracks = Tracks::of(&[('a', 0.0), ('b', 90.0)], 1);
    tracks.wait(2.0, 30.0);
    assert_eq!((tracks.reported(), tracks.bystanders()), (vec![('a', 0)], 1));
    tracks.lose(0, COVERED);
    tracks.all[1].bounds.corner.x += 300.0;
    tracks.wait(1.0, 30.0);
    tracks.detect('a', 0.0, true);
    tracks.wait(1.0, 30.0);
    assert_eq!((tracks.reported(), tracks.all.len()), (vec![('a', 0)], 1));
}

#[test]
fn someone_who_comes_out_of_hiding_changed_keeps_the_number_after_a_moment() {
    let mut tracks = Tracks::of(&[('a', 0.0)], 1);
    tracks.lose(0, COVERED);
    tracks.detect('A', 10.0, true);
    assert_eq!(tracks.reported(), []);
    tracks.wait(0.3, 30.0);
    tracks.detect('A', 10.0, true);
    assert_eq!(tracks.reported(), [('A', 0)]);
}

#[test]
fn a_tentative_face_gives_way_only_to_a_certain_one() {
    let mut tracks = Tracks::of(&[], 1);
    tracks.detect('w', 0.0, false);
    tracks.detect('x', 500.0, false);
    assert_eq!((tracks.reported(), tracks.all[0].state), (vec![('w', 0)], State::Tentative));
    tracks.detect('a', 900.0, true);
    assert_eq!(tracks.reported(), [('a', 1)]);
}

#[test]
fn the_eight_people_seen_last_keep_their_models_and_the_rest_their_numbers() {
    let mut tracks = Tracks::of(&[], 1);
    for face in 'a'..='k' {
        tracks.detect(face, 0.0, true);
        tracks.lose(tracks.all.len() - 1, Loss { continuity: Continuity::None, ..FADED });
        tracks.wait(1.0, 5.0);
    }
    assert_eq!(String::from_iter(tracks.all.iter().map(|track| track.face)), "defghijk");
    tracks.detect('b', 0.0, true);
    assert_eq!(tracks.reported(), [('b', 1)]);
}

#[test]
fn a_good_match_holds_a_face_that_the_network_misses_but_not_for_ever() {
    let (in_view, behind_heads, occlusion, zncc, usual_zncc) = (1.0, 0.0, 0.0, [0.8, 0.9], 0.8);
    let unseen = LossEvidence {
        in_view,
        behind_heads,
        occlusion,
        zncc,
        usual_zncc,
        flows_on: true,
        error: 5.0,
        sighting: Sighting::NoFace,
    };
    assert!(!is_lost(&unseen, &Parameters::default()));
    for lost in [
        LossEvidence { error: 40.0, ..unseen },
        LossEvidence { zncc: [0.0; 2], ..unseen },
        LossEvidence { in_view: 0.2, ..unseen },
        LossEvidence { behind_heads: 0.7, ..unseen },
        LossEvidence { sighting: Sighting::OtherFace, ..unseen },
    ] {
        assert!(is_lost(&lost, &Parameters::default()), "{lost:?}");
    }
}
