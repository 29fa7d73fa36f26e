//! What each person looks like to the recogniser's matcher, and whether a face is still theirs.
//!
//! One frame of a poor video matches its own person hardly better than a stranger. So a low match counts against a face
//! only as far as a high one was to be expected: from a like angle, in a like light, as sharp, and where frames match
//! their neighbours.

use std::collections::VecDeque;

use glam::{DVec2, DVec3};

use crate::geometry::ramp::ramp;
use crate::matching::detail::Detail;
use crate::matching::frontal::Frontal;
use crate::matching::matcher::{Shifted, Template};

/// Seconds before a look is trusted. A cross-fade is over by then, so the blend that matches both people is no bridge.
const PROBATION: f64 = 3.0;
/// A person's looks in their first seconds are trusted at once. Later ones are kept at most so often.
const FIRST_SECONDS: f64 = 0.2;
const KEEPING_INTERVAL: f64 = 0.4;
const MOST_TRUSTED: usize = 12;
/// A face is compared with this many looks, from the nearest angles.
const COMPARED: usize = 4;
/// Looks within these seconds are neighbours.
const NEIGHBOURLY: f64 = 0.35;

/// The excess that parts a person from strangers: this share of their repeatability, up to this much, less this.
const BOUNDARY: [f64; 3] = [0.2, 0.55, 0.02];
/// Between these, a low match comes to count: the repeatability, the degrees between the viewpoints, the ratio of
/// the sharpnesses, the distance between the shadings, and the pixels of the smaller face's height. Enlarged to the grid, a small face repeats its blur.
const REPEATABLE: [f64; 2] = [0.08, 0.25];
const LIKE_ANGLE: [f64; 2] = [30.0, 15.0];
const AS_SHARP: [f64; 2] = [0.75, 0.9];
const LIKE_LIGHT: [f64; 2] = [0.7, 0.35];
const LARGE: [f64; 2] = [30.0, 70.0];
/// The shares of a face that are darker than this code, between which it comes to count as lit.
const LIT: ([f64; 2], f32) = ([0.5, 0.2], 20.0);
/// Where nothing but looks speaks for a person, the excess must pass the boundary by the first value, and reach the second.
const UNAIDED: [f64; 2] = [0.02, 0.045];

/// A face in one frame.
#[derive(Clone)]
pub struct Look {
    template: Template,
    /// The direction to the camera, in head axes.
    viewpoint: DVec3,
    sharpness: [f64; 2],
    shading: DVec2,
    /// The face's height in pixels.
    size: f64,
    /// From 0 to 1: how far its landmarks can be relied on, and nothing covers or darkens it.
    clarity: f64,
}

/// A look that is ready to be compared.
pub struct FreshLook {
    look: Look,
    shifted: Shifted,
}

impl FreshLook {
    pub fn new(frontal: &Frontal, viewpoint: DVec3, size: f64, clarity: f64) -> Self {
        let template = Template::new(&Detail::of(&[(frontal, 1.0)]));
        let dark = frontal.weight.zip(&frontal.grey, |weight, grey| if grey < LIT.1 { weight } else { 0.0 });
        let dark = dark.values.iter().sum::<f32>() / frontal.weight.values.iter().sum::<f32>().max(1.0);
        let lit = ramp(dark.into(), LIT.0[0], LIT.0[1]);
        Self {
            shifted: Shifted::new(&template),
            look: Look {
                template,
                viewpoint,
                sharpness: frontal.sharpness(),
                shading: frontal.shading(),
                size,
                clarity: clarity * lit,
            },
        }
    }

    fn excess(&self, other: &Look) -> f64 {
        self.shifted.excess(&other.template).into()
    }
}

#[derive(Clone)]
struct KeptLook {
    look: Look,
    time: f64,
    /// Its excess with a neighbour: the most that another look of this person could be expected to reach.
    repeatability: f64,
}

/// How a face compares with a person's looks.
#[derive(Clone, Copy, Debug)]
pub struct Resemblance {
    /// The best correlation, less what a stranger would reach.
    pub excess: f64,
    /// That of the person's looks, and the lower of it and the face's own.
    pub repeatability: f64,
    least_repeatability: f64,
    /// From 0 to 1: how much a low excess says, and how clear the face is.
    pub reliability: f64,
    pub clarity: f64,
    /// From 0 to 1: how like its light is to that of the nearest look.
    pub like_light: f64,
}

impl Resemblance {
    /// Above 0 for the person, and below it for a stranger. It is 0 for a poor match of a face that hardly matches itself.
    pub fn margin(&self) -> f64 {
        let boundary = |repeatability: f64| BOUNDARY[0] * repeatability.min(BOUNDARY[1]) - BOUNDARY[2];
        self.excess - self.excess.clamp(boundary(self.least_repeatability), boundary(self.repeatability))
    }

    /// The same where a stranger is as likely as not, as after a cut.
    pub fn unaided_margin(&self) -> f64 {
        (self.margin() - UNAIDED[0]).min(self.excess - UNAIDED[1])
    }
}

/// One person's looks, from the oldest.
#[derive(Default)]
pub struct Looks {
    trusted: Vec<KeptLook>,
    on_probation: VecDeque<KeptLook>,
    last: Option<KeptLook>,
}

impl Looks {
    /// Whether the person has only just been seen.
    fn are_few(&self, now: f64) -> bool {
        self.trusted.first().is_none_or(|first| now - first.time < FIRST_SECONDS) || self.trusted.len() < 2
    }

    /// Compares a face that has just been found with all looks.
    pub fn compare(&self, fresh: &FreshLook) -> Resemblance {
        resemblance(fresh, self.trusted.iter().chain(&self.on_probation).chain(&self.last), f64::INFINITY)
    }

    /// Compares a face that is followed as this person with the trusted looks, and keeps it. A jump is no fade, so after one
    /// all looks count.
    pub fn add(&mut self, fresh: &FreshLook, now: f64, has_jumped: bool) -> Resemblance {
        let is_first = self.are_few(now);
        let after_jump = has_jumped.then(|| self.compare(fresh));
        let last = self.last.take().filter(|last| is_first || (!has_jumped && now - last.time < NEIGHBOURLY));
        let repeatability = last.as_ref().map(|last| fresh.excess(&last.look));
        let found = after_jump
            .unwrap_or_else(|| resemblance(fresh, self.trusted.iter(), repeatability.unwrap_or(f64::INFINITY)));
        let kept = self.trusted.iter_mut().chain(&mut self.on_probation);
        for (kept, value) in
            kept.filter(|kept| last.as_ref().is_some_and(|last| last.time == kept.time)).zip(repeatability)
        {
            kept.repeatability = kept.repeatability.max(value);
        }
        let new =
            KeptLook { look: fresh.look.clone(), time: now, repeatability: repeatability.unwrap_or(found.excess) };
        if is_first {
            self.trust(new.clone());
        } else if self.on_probation.back().is_none_or(|newest| now - newest.time >= KEEPING_INTERVAL) {
            self.on_probation.push_back(new.clone());
        }
        self.last = Some(new);
        while let Some(oldest) = self.on_probation.pop_front_if(|oldest| now - oldest.time >= PROBATION) {
            self.trust(oldest);
        }
        found
    }

    /// When there are too many, the older of the two from the nearest angles goes. The first stays, for a second pass.
    fn trust(&mut self, kept: KeptLook) {
        self.trusted.push(kept);
        if self.trusted.len() > MOST_TRUSTED {
            let apart =
                |&(a, b): &(usize, usize)| self.trusted[a].look.viewpoint.distance(self.trusted[b].look.viewpoint);
            let pairs = (1..self.trusted.len()).flat_map(|newer| (1..newer).map(move |older| (older, newer)));
            let (older, _) = pairs.min_by(|p, q| apart(p).total_cmp(&apart(q))).expect("there are several");
            self.trusted.remove(older);
        }
    }

    /// Drops the looks that may be partly another person's.
    pub fn forget_untrusted(&mut self) {
        (self.on_probation, self.last) = Default::default();
    }
}

/// `own` is the repeatability of the fresh look.
fn resemblance<'a>(fresh: &FreshLook, looks: impl Iterator<Item = &'a KeptLook>, own: f64) -> Resemblance {
    let degrees = |kept: &KeptLook| kept.look.viewpoint.angle_between(fresh.look.viewpoint).to_degrees();
    let mut looks: Vec<_> = looks.collect();
    let newest = looks.pop();
    looks.sort_by(|a, b| degrees(a).total_cmp(&degrees(b)));
    looks.truncate(COMPARED - 1);
    looks.extend(newest);
    let excess = looks.iter().map(|kept| fresh.excess(&kept.look)).reduce(f64::max).unwrap_or_default();
    let clarity = fresh.look.clarity;
    let relit = |kept: &&KeptLook| fresh.look.shading.distance(kept.look.shading);
    let like_light = ramp(looks.iter().map(relit).reduce(f64::min).unwrap_or_default(), LIKE_LIGHT[0], LIKE_LIGHT[1]);
    let by = |kept: &&KeptLook| {
        let (repeatability, least_repeatability) = (kept.repeatability, kept.repeatability.min(own));
        let ratios = [0, 1].map(|axis| fresh.look.sharpness[axis] / kept.look.sharpness[axis]);
        let as_sharp = ratios.iter().map(|ratio| ratio.min(ratio.recip())).fold(1.0, f64::min);
        let factors = [
            (least_repeatability, REPEATABLE),
            (degrees(kept), LIKE_ANGLE),
            (as_sharp, AS_SHARP),
            (relit(kept), LIKE_LIGHT),
            (fresh.look.size.min(kept.look.size), LARGE),
        ];
        let reliability: f64 = factors.into_iter().map(|(value, [none, full])| ramp(value, none, full)).product();
        Resemblance {
            excess,
            repeatability,
            least_repeatability,
            reliability: reliability * clarity.min(kept.look.clarity),
            clarity,
            like_light,
        }
    };
    let most_telling = looks.iter().map(by).max_by(|a, b| a.reliability.total_cmp(&b.reliability));
    most_telling.unwrap_or(Resemblance {
        excess,
        repeatability: 0.0,
        least_repeatability: 0.0,
        reliability: 0.0,
        clarity,
        like_light,
    })
}
