//! Every face that is followed or remembered, each in one explicit state.

use crate::Rect;
use crate::track::Parameters;
use crate::track::lifecycle::looks::{FreshLook, Looks};
use crate::track::lifecycle::shot_boundary::Continuity;
use crate::track::lifecycle::verification::Verification;
use crate::track::occlusion::other_heads::Silhouette;

/// How many people's looks are remembered.
const KNOWN_PEOPLE: usize = 64;
/// How many models of lost people are, with one more for each further place, and how many of lost bystanders.
const REMEMBERED_PEOPLE: usize = 8;
const REMEMBERED_BYSTANDERS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Reported, but the network has never been certain that it is a face. It gives way to a certain one.
    Tentative,
    /// Reported.
    Tracked,
    /// Followed with no number while it passes another face, so that neither is taken for the other.
    Bystander,
    /// Behind someone or something, with its place kept. `unrecognised` is the [`Track::age`] at which a face that did
    /// not match first showed there.
    Hidden { unrecognised: Option<f64> },
    /// Remembered. `is_awaited` while it is still looked for where it was.
    Lost { is_awaited: bool },
}

/// `F` is what has been learned of the face. The life cycle only keeps it.
pub struct Track<F> {
    pub face: F,
    /// A bystander has none, also once lost.
    pub id: Option<u32>,
    pub state: State,
    /// Seconds in this state. For a bystander, seconds since it touched another head.
    pub age: f64,
    /// Its box when it was last followed.
    pub bounds: Rect,
    /// Its last ZNCC with the lasting albedo, and the running mean of that.
    pub zncc: f64,
    pub usual_zncc: f64,
    /// Whether the landmark network found no face at its last check.
    pub is_unseen: bool,
    /// What links it, once hidden or lost, to a face that shows up in its place.
    pub continuity: Continuity,
    pub verification: Verification,
}

impl<F> Track<F> {
    pub fn new(face: F, id: Option<u32>) -> Self {
        let (bounds, continuity) = (Rect::square(Default::default(), 0.0), Continuity::None);
        Self {
            face,
            id,
            state: State::Tentative,
            age: 0.0,
            bounds,
            zncc: 0.0,
            usual_zncc: 0.0,
            is_unseen: false,
            continuity,
            verification: Verification::new(),
        }
    }

    pub fn is_reported(&self) -> bool {
        matches!(self.state, State::Tentative | State::Tracked)
    }

    pub fn is_followed(&self) -> bool {
        self.is_reported() || self.state == State::Bystander
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.state, State::Hidden { .. })
    }

    pub fn is_awaited(&self) -> bool {
        self.is_hidden() || self.state == State::Lost { is_awaited: true }
    }

    pub fn enter(&mut self, state: State) {
        (self.state, self.age) = (state, 0.0);
    }
}

/// How a face was lost.
#[derive(Clone, Copy)]
pub struct Loss {
    pub continuity: Continuity,
    /// Whether it was leaving the picture.
    pub has_left: bool,
    /// Whether something, or another head, was in front of it.
    pub is_covered: bool,
}

/// Someone who has a number.
pub struct Person {
    pub id: u32,
    pub looks: Looks,
}

pub struct Tracks<F> {
    pub all: Vec<Track<F>>,
    /// How many faces may be reported at once.
    pub capacity: usize,
    /// Whether these frames have been tracked before, so that every face in them has been learned.
    pub is_rewound: bool,
    /// Where people with no number were lately seen, and how many seconds ago.
    pub strangers: Vec<(Rect, f64)>,
    /// From the one seen longest ago.
    pub people: Vec<Person>,
    next_id: u32,
    /// Seconds since the first frame.
    now: f64,
}

impl<F> Tracks<F> {
    pub fn new() -> Self {
        let (all, strangers, people) = Default::default();
        Self { all, capacity: 1, is_rewound: false, strangers, people, next_id: 0, now: 0.0 }
    }

    pub fn followed(&self) -> impl Iterator<Item = &Track<F>> {
        self.all.iter().filter(|track| track.is_followed())
    }

    pub fn followed_mut(&mut self) -> impl Iterator<Item = &mut Track<F>> {
        self.all.iter_mut().filter(|track| track.is_followed())
    }

    pub fn count(&self, is_counted: impl Fn(&Track<F>) -> bool) -> usize {
        self.all.iter().filter(|track| is_counted(track)).count()
    }

    pub fn bystanders(&self) -> usize {
        self.count(|track| track.state == State::Bystander)
    }

    /// How many more faces could be reported, if the tentative ones gave way.
    pub fn vacancies(&self) -> usize {
        self.capacity.saturating_sub(self.count(|track| track.state == State::Tracked))
    }

    /// Whether someone new would get a number.
    pub fn has_room(&self, is_certain: bool) -> bool {
        self.vacancies() > self.count(|track| track.is_hidden() || (track.state == State::Tentative && !is_certain))
    }

    pub fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Takes in a look at the face that is followed as `id`. If that has become someone else, its track is dropped and
    /// this gives `false`.
    pub fn verify(&mut self, id: u32, look: &FreshLook) -> bool {
        let Some(index) = self.all.iter().position(|track| track.is_followed() && track.id == Some(id)) else {
            return true;
        };
        let known = self.people.iter().position(|person| person.id == id).map(|index| self.people.remove(index));
        let (is_new, mut person) = (known.is_none(), known.unwrap_or(Person { id, looks: Looks::default() }));
        let found = person.looks.add(look, self.now, self.all[index].verification.has_jumped);
        let is_refuted = !is_new && self.all[index].verification.refutes(&found);
        if is_refuted {
            // Its model has learned the other person.
            self.all.remove(index);
            person.looks.forget_untrusted();
        }
        self.people.push(person);
        self.people.drain(..self.people.len().saturating_sub(KNOWN_PEOPLE));
        !is_refuted
    }

    /// Lets `seconds` pass, and runs the time-outs. After a cut or a dissolve nobody is waited for. `is_replacing`
    /// says that there is one in part of the picture.
    pub fn tick(&mut self, seconds: f64, is_cut: bool, is_replacing: bool, p: &Parameters) {
        let boxes: Vec<_> = self.followed().map(|track| track.bounds).collect();
        self.now += seconds;
        self.strangers.iter_mut().for_each(|(_, age)| *age += seconds);
        let recent_time = self.recent_time(p);
        self.strangers.retain(|&(_, age)| age < recent_time);
        for track in &mut self.all {
            track.age += seconds;
            track.verification.tick(seconds, is_cut, is_replacing);
            let touches =
                |other: &Rect| Silhouette(track.bounds).touches(other) || Silhouette(*other).touches(&track.bounds);
            if track.state == State::Bystander && boxes.iter().any(|other| *other != track.bounds && touches(other)) {
                track.age = 0.0;
            }
            if track.is_awaited() && (is_cut || track.age >= p.wait_time) {
                track.state = State::Lost { is_awaited: false };
            }
            if matches!(track.state, State::Lost { .. }) && (is_cut || track.age >= p.inherit_time) {
                track.continuity = Continuity::None;
            }
        }
    }

    /// Seconds for which a face that has gone is expected back in its place.
    pub fn recent_time(&self, p: &Parameters) -> f64 {
        if self.followed().next().is_none() { p.recent_time } else { p.recent_time_among_others }
    }

    pub fn lose(&mut self, index: usize, Loss { continuity, has_left, is_covered }: Loss) {
        // Where all in view have numbers, the next face that comes out from behind one is most likely theirs.
        let is_contested = self.capacity == 1 || self.bystanders() > 0;
        let track = &mut self.all[index];
        let is_awaited = track.state == State::Tracked && !has_left && continuity == Continuity::Smooth;
        let is_hidden = is_awaited && is_covered && is_contested;
        track.continuity = if has_left && continuity != Continuity::None { Continuity::Apart } else { continuity };
        track.enter(if is_hidden { State::Hidden { unrecognised: None } } else { State::Lost { is_awaited } });
        self.strangers.extend(track.id.is_none().then_some((track.bounds, 0.0)));
    }

    /// Follows a track that is new or back. Whoever has its number or its place becomes a bystander.
    pub fn follow(&mut self, mut track: Track<F>, is_certain: bool) {
        let state = if is_certain { State::Tracked } else { State::Tentative };
        track.enter(if track.id.is_some() { state } else { State::Bystander });
        track.verification = Verification::new();
        if track.id.is_some() {
            let is_full = self.count(Track::is_reported) >= self.capacity;
            let reported = self.all.iter_mut().filter(|other| other.is_reported());
            let in_the_way = reported.filter(|other| is_full || other.id == track.id);
            if let Some(other) =
                in_the_way.max_by_key(|other| (other.id == track.id, other.state == State::Tentative, other.id))
            {
                other.id = None;
                other.enter(State::Bystander);
            }
            let is_full = self.count(Track::is_reported) + 1 >= self.capacity;
            for other in self.all.iter_mut().filter(|other| !other.is_followed() && other.id.is_some()) {
                if other.id == track.id && other.is_hidden() {
                    other.state = State::Lost { is_awaited: true };
                }
                if other.id == track.id || is_full {
                    other.continuity = Continuity::None;
                }
            }
        }
        self.all.push(track);
    }

    /// Drops the bystanders that are no longer needed, and says whether there were any. Forgets the oldest lost faces.
    pub fn prune(&mut self, p: &Parameters) -> bool {
        let (has_room, is_waiting, before) = (self.has_room(true), self.count(Track::is_hidden) > 0, self.all.len());
        let is_needed = |track: &Track<F>| !has_room && (is_waiting || track.age < p.bystander_time);
        self.all.retain(|track| track.state != State::Bystander || is_needed(track));
        let has_dropped = self.all.len() < before;
        for (has_id, most) in [(true, REMEMBERED_PEOPLE + self.capacity - 1), (false, REMEMBERED_BYSTANDERS)] {
            let is_alike = |track: &Track<F>| !track.is_followed() && track.id.is_some() == has_id;
            while self.count(is_alike) > most {
                // A second memory of one person goes before anyone's only one.
                let rank = |track: &Track<F>| {
                    (!track.is_hidden(), self.count(|other| other.id == track.id) > 1, track.age.to_bits())
                };
                let alike = (0..self.all.len()).filter(|&index| is_alike(&self.all[index]));
                let oldest = alike.max_by_key(|&index| rank(&self.all[index])).expect("there are too many");
                self.all.remove(oldest);
            }
        }
        has_dropped
    }

    /// Starts on the same frames again, remembering everyone.
    pub fn rewind(&mut self) {
        for track in &mut self.all {
            track.age = if track.is_followed() { 0.0 } else { track.age };
            (track.state, track.continuity) = (State::Lost { is_awaited: false }, Continuity::None);
        }
        self.people.iter_mut().for_each(|person| person.looks.forget_untrusted());
        (self.is_rewound, self.strangers) = (true, Vec::new());
    }
}
