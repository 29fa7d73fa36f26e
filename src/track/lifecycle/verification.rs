//! Watches whether a face that is followed is still the same person, since a cross-fade never loses it.
//!
//! A laugh or a new lamp can make a face match itself no better than a stranger. So looks count against it only where it
//! could have been replaced: just after it was found, or after a cut or a dissolve of part of the picture.

use crate::geometry::ramp::ramp;
use crate::track::lifecycle::looks::Resemblance;

/// Seconds between looks: while in doubt or new, while the face may have been replaced, and otherwise.
const INTERVALS: [f64; 3] = [0.06, 0.15, 0.7];
/// The margins that add 1 to the doubt and take 1 off it. One look adds no more than the last value.
const STEPS: [f64; 3] = [0.015, 0.01, 3.0];
/// The doubt at which the face is someone else, and the seconds in which doubt fades by a factor of e.
const MOST_DOUBT: f64 = 4.0;
const DOUBT_TIME: f64 = 1.0;
/// After a boundary between shots, even an unclear look counts this much, and in full as its excess goes between these.
const LEAST_WEIGHT: f64 = 0.15;
const NOBODYS: [f64; 2] = [0.0, -0.03];
/// The share of that for a look in another light, since a switched lamp seems a cut where the face fills the picture.
const RELIT_WEIGHT: f64 = 0.5;
/// Seconds for which a face may have been replaced.
const SUSPECT_TIME: f64 = 1.0;
/// A look that does not confirm a person whose looks are so repeatable is followed by another at once.
const FOLLOWED_UP: f64 = 0.45;
/// The looks that are taken soon after a face is found.
const FIRST_LOOKS: u32 = 2;
/// A fall of the ZNCC in one frame that may be a cut. The look at that frame counts this many times.
const JUMP: [f64; 2] = [0.15, 2.0];

/// When a look is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    /// Nothing speaks against the face, so its answer may come a few frames late.
    Routine,
    /// Its answer is wanted in the next frame.
    Soon,
    /// The face has changed at once, and is not to be reported before the answer.
    Now,
}

/// A cumulative sum of the evidence that the face is another's.
#[derive(Default)]
pub struct Verification {
    doubt: f64,
    /// Seconds since the last look began.
    waited: f64,
    /// Seconds since the face was found, or part of the picture was replaced.
    since_replacing: f64,
    /// Looks that are wanted at the shortest interval.
    owed_looks: u32,
    /// The ZNCC in the last frame.
    zncc: f64,
    /// Whether there was a boundary between shots since the last look began, and whether no look since one has
    /// confirmed the person.
    has_crossed: bool,
    is_unconfirmed: bool,
    /// Whether the look under way follows a jump.
    pub has_jumped: bool,
}

impl Verification {
    /// For a face that has just been found.
    pub fn new() -> Self {
        Self { owed_looks: FIRST_LOOKS, ..Self::default() }
    }

    /// Lets a frame pass.
    pub fn tick(&mut self, seconds: f64, is_boundary: bool, is_replacing: bool) {
        self.since_replacing = if is_boundary || is_replacing { 0.0 } else { self.since_replacing + seconds };
        self.has_crossed |= is_boundary;
        self.waited += seconds;
        self.doubt *= (-seconds / DOUBT_TIME).exp();
    }

    fn is_urgent(&self) -> bool {
        self.doubt > 0.5 || self.has_crossed || self.is_unconfirmed || self.owed_looks > 0
    }

    /// Whether the time for a look will have come in so many seconds.
    pub fn has_waited(&self, seconds: f64) -> bool {
        let interval =
            INTERVALS[if self.is_urgent() { 0 } else { 2 - usize::from(self.since_replacing < SUSPECT_TIME) }];
        self.waited + seconds >= interval
    }

    /// Takes in this frame's ZNCC with the lasting albedo, and says whether to look. A yes counts as a look.
    /// A routine look waits for a frame that `has_landmarks`, so that one run of the network serves it and a check.
    pub fn due(&mut self, zncc: f64, is_busy: bool, has_landmarks: bool) -> Option<Due> {
        let has_jumped = std::mem::replace(&mut self.zncc, zncc) - zncc > JUMP[0] && self.since_replacing == 0.0;
        let is_urgent = self.is_urgent();
        if !has_jumped && (is_busy || !self.has_waited(0.0) || !(is_urgent || has_landmarks)) {
            return None;
        }
        self.is_unconfirmed |= std::mem::take(&mut self.has_crossed);
        (self.waited, self.has_jumped) = (0.0, has_jumped);
        self.owed_looks = self.owed_looks.saturating_sub(1);
        Some(if has_jumped {
            Due::Now
        } else if is_urgent {
            Due::Soon
        } else {
            Due::Routine
        })
    }

    /// Takes in a look, and tells whether the face is someone else.
    pub fn refutes(&mut self, found: &Resemblance) -> bool {
        let (margin, weight) = match self.is_unconfirmed {
            true => (
                found.unaided_margin(),
                found.clarity.max(LEAST_WEIGHT).max(ramp(found.excess, NOBODYS[0], NOBODYS[1]))
                    * found.like_light.max(RELIT_WEIGHT),
            ),
            false if self.since_replacing < SUSPECT_TIME => (found.margin(), found.reliability.powi(2)),
            false => return false,
        };
        let weight = weight * if self.has_jumped { JUMP[1] } else { 1.0 };
        let step = if margin > 0.0 { -margin / STEPS[1] } else { weight * (-margin / STEPS[0]).min(STEPS[2]) };
        self.doubt = (self.doubt + step).max(0.0);
        self.is_unconfirmed &= margin < 0.0;
        self.owed_looks = self.owed_looks.max((margin <= 0.0 && found.repeatability > FOLLOWED_UP).into());
        self.doubt > MOST_DOUBT
    }
}
