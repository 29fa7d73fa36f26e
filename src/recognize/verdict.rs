//! Joins the network's evidence and the matcher's into a distance that means the same for any picture and gallery.
//!
//! Neither alone tells a stranger. The network finds some groups of faces all alike, and to the matcher blurred faces
//! are alike and dark ones like nobody. So each is measured against what a stranger would score on this probe.

use rayon::prelude::*;

use super::features::Features;
use crate::geometry::ramp::ramp;
use crate::matching::matcher::{Likeness, Matcher};

/// The matcher's own estimate of a stranger's score weighs as much as this many other people's scores.
const GUESS_WEIGHT: f64 = 0.6;
/// What the gap to the mirror image counts: a stranger fits both alike, but nobody's own face is symmetric.
const ASYMMETRY: f64 = 0.6;
/// The turns, in radians, between which that ends. Two faces that are turned differ from their mirror images alike.
const SYMMETRIC_VIEW: [f64; 2] = [0.15, 0.4];

/// The matcher's evidence at which, with no network, the distance is ½ in a gallery of one.
const EVEN_EVIDENCE: f64 = 0.11;
/// The best of many strangers has this much more each time that the gallery grows by a factor of e.
const CROWDING: f64 = 0.004;

/// The distance between embeddings at which the distance is ½, if nothing else speaks for or against.
const EVEN_APART: f64 = 0.362;
/// The best of many strangers is this much nearer each time that the gallery grows by a factor of e, beyond this size.
const NETWORK_CROWDING: f64 = 0.013;
const SMALL_GALLERY: f64 = 75.0;
/// Other people within about this distance show that strangers are dense around the probe.
const NEIGHBOURHOOD: f64 = 0.48;
/// Their density grows by a factor of e over this distance. A few more people, who are far away, steady it.
const FALL_OFF: f64 = 0.02;
const UNSEEN_PEOPLE: f64 = 4.0;
/// The weight of the matcher's evidence beside the network's. It is higher in profile, where the network is weak, and
/// from the front, where the matcher is strong. There it also counts against a pair to show less than this.
const WEIGHT: f64 = 0.3;
const IN_PROFILE: (f64, [f64; 2]) = (0.45, [0.4, 0.9]);
const FROM_THE_FRONT: (f64, [f64; 2]) = (0.4, [0.2, 0.35]);
const OWED_FROM_THE_FRONT: f64 = 0.055;

/// Like spectacles or masks make one half of two faces match and not the other. A gap between the halves above the
/// first value costs the second times as much evidence, unless even the poorer half correlates as no stranger's does,
/// or the gap to the mirror image shows the person's own marks.
const LOPSIDED: [f64; 2] = [0.08, 1.5];
const PLAIN_MATCH: [f64; 2] = [0.35, 0.5];
const OWN_MARKS: [f64; 2] = [0.05, 0.1];
/// That withholds a name and leaves the ranking: it takes the evidence and the log odds no lower than these.
const POOR_EVIDENCE: f64 = -0.03;
const WITHHELD: f64 = -0.6;

/// The evidence that changes the odds by a factor of e: the matcher's alone, and the sum.
const SPREADS: [f64; 2] = [0.1, 0.05];

/// Each person's distance from the probe, from 0 to 1. The network counts only if all have an embedding.
pub(crate) fn distances(probe: &Features, people: &[&Features]) -> Vec<f64> {
    let (matcher, count) = (Matcher::new(&probe.template), people.len() as f64);
    let likenesses: Vec<_> = people.par_iter().map(|person| matcher.likeness(&person.template)).collect();
    let total_excess: f64 = likenesses.iter().map(|likeness| f64::from(likeness.excess)).sum();
    let apart =
        |person: &&Features| Some((2.0 - 2.0 * f64::from(probe.embedding?.dot(&person.embedding?))).max(0.0).sqrt());
    let aparts: Option<Vec<_>> = people.iter().map(apart).collect();
    let total_density: f64 = aparts.iter().flatten().copied().map(density).sum();
    let distance = |(index, likeness): (usize, &Likeness)| {
        let (turns, excess) = ([probe.turn, people[index].turn].map(f64::from), f64::from(likeness.excess));
        let is_symmetric = 1.0 - ramp(turns[0].min(turns[1]), SYMMETRIC_VIEW[0], SYMMETRIC_VIEW[1]);
        let others = (total_excess - excess) / (count - 1.0 + GUESS_WEIGHT);
        let asymmetry = is_symmetric * f64::from(likeness.asymmetry);
        let evidence = excess - others + ASYMMETRY * asymmetry;
        let log_odds = |evidence: f64| match &aparts {
            None => (evidence - EVEN_EVIDENCE - CROWDING * count.ln()) / SPREADS[0],
            Some(aparts) => {
                let others = (total_density - density(aparts[index])).max(0.0) / (count - 1.0 + UNSEEN_PEOPLE);
                let crowding = FALL_OFF * others.ln_1p() + NETWORK_CROWDING * (count / SMALL_GALLERY).ln().max(0.0);
                (EVEN_APART - aparts[index] - crowding + weighed(evidence, turns[0].max(turns[1]))) / SPREADS[1]
            }
        };
        let log_odds =
            log_odds(without_like_cover(evidence, likeness.halves, asymmetry)).max(log_odds(evidence).min(WITHHELD));
        (1.0 + log_odds.exp()).recip()
    };
    likenesses.iter().enumerate().map(distance).collect()
}

/// The distance between two alone.
pub(crate) fn distance(probe: &Features, person: &Features) -> f64 {
    distances(probe, &[person])[0]
}

/// Someone who matches counts no more than a near stranger, so that a person enrolled twice is still known.
fn density(apart: f64) -> f64 {
    ((NEIGHBOURHOOD - apart.max(EVEN_APART)) / FALL_OFF).exp()
}

/// The matcher's evidence on the scale of the network's distances, for faces of which one is turned so far.
fn weighed(evidence: f64, turn: f64) -> f64 {
    let [in_profile, turned] = [IN_PROFILE.1, FROM_THE_FRONT.1].map(|[low, high]| ramp(turn, low, high));
    (WEIGHT + IN_PROFILE.0 * in_profile) * evidence
        + (1.0 - turned) * (FROM_THE_FRONT.0 * evidence - OWED_FROM_THE_FRONT)
}

fn without_like_cover(evidence: f64, halves: [f32; 2], asymmetry: f64) -> f64 {
    let [upper, lower] = halves.map(f64::from);
    let is_plain = ramp(upper.min(lower), PLAIN_MATCH[0], PLAIN_MATCH[1]);
    let is_marked = ramp(asymmetry, OWN_MARKS[0], OWN_MARKS[1]);
    let cost = LOPSIDED[1] * ((upper - lower).abs() - LOPSIDED[0]).max(0.0) * (1.0 - is_plain) * (1.0 - is_marked);
    (evidence - cost).max(evidence.min(POOR_EVIDENCE))
}
