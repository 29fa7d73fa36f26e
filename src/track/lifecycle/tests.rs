//! Scripted detections. A face is a letter: it matches itself well, and another half as well.

use std::convert::Infallible;

use glam::DVec2;

use super::association::{Assignment, associate};
use super::loss::{LossEvidence, Sighting, is_lost};
use super::shot_boundary::Continuity;
use super::tracks::{Loss, State, Track, Tracks};
use crate::Rect;
use crate::track::Parameters;

const FADED: Loss = Loss { continuity: Continuity::Smooth, has_left: false, is_covered: false };
const COVERED: Loss = Loss { is_covered: true, ..FADED };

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
        match associate(self, &bounds, is_certain, zncc_with, &Parameters::default()).unwrap() {
            Assignment::Ignore => {}
            Assignment::Resume(index) => {
                let track = self.all.remove(index);
                self.follow(Track { bounds, ..track }, is_certain);
            }
            Assignment::Start(id) => {
                self.follow(Track { bounds, zncc: 0.9, usual_zncc: 0.9, ..Track::new(face, id) }, is_certain)
            }
        }
    }

    fn wait(&mut self, seconds: f64, frames_per_second: f64) {
        for _ in 0..(seconds * frames_per_second).round() as u32 {
            self.tick(1.0 / frames_per_second, false, &Parameters::default());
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
fn a_number_is_inherited_by_place_only_soon_after_a_smooth_loss() {
    let cases = [
        (Continuity::Smooth, 0.3, 0),
        (Continuity::Smooth, 1.0, 1),
        (Continuity::Jump, 0.0, 1),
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
    tracks.tick(0.03, true, &Parameters::default());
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
fn the_eight_people_seen_last_are_remembered() {
    let mut tracks = Tracks::of(&[], 1);
    for face in 'a'..='k' {
        tracks.detect(face, 0.0, true);
        tracks.lose(tracks.all.len() - 1, FADED);
        tracks.wait(1.0, 5.0);
    }
    assert_eq!(String::from_iter(tracks.all.iter().map(|track| track.face)), "defghijk");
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
