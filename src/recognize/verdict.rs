//! Turns likenesses into distances that mean the same for any picture quality and gallery size.
//!
//! A likeness alone does not tell a stranger: blurred faces all look alike, and dark ones like nobody. So two things
//! are asked of a match. It must exceed what a stranger would score on this probe. And it must fit the probe and its
//! mirror image unequally: a stranger fits both alike, but nobody's own face is symmetric.

use super::matcher::Likeness;

/// Two strangers' likeness is about this constant, plus this factor times both their likenesses to the generic face.
const EXPECTED: [f32; 2] = [0.12, 2.2];
/// That estimate is capped here, or at the product of the two likenesses if higher. Only rendered faces reach it.
const CEILING: f32 = 0.5;
/// The estimate is averaged with the other enrolled people's scores, and weighs as much as this many of them.
const GUESS_WEIGHT: f32 = 0.6;
/// What the gap to the mirror image counts, against 1 for the excess. Among strangers it varies less.
const ASYMMETRY: f32 = 1.25;
/// The evidence at which the distance is ½, in a gallery of one.
const EVEN: f32 = 0.11;
/// The best of many strangers has this much more evidence each time that the gallery grows by a factor of e.
const CROWDING: f32 = 0.008;
/// The evidence that changes the odds of the distance by a factor of e.
const SPREAD: f32 = 0.1;

/// Each person's distance, from 0 to 1. `typicality` is the probe's likeness to the generic face, and each person's
/// is given beside their likeness to the probe.
pub(super) fn distances(typicality: f32, people: &[(Likeness, f32)]) -> Vec<f64> {
    let excess = |(likeness, typical): &(Likeness, f32)| {
        let shared = typicality * typical;
        likeness.direct.max(likeness.mirrored) - (EXPECTED[0] + EXPECTED[1] * shared).min(CEILING.max(shared))
    };
    let (total, count) = (people.iter().map(excess).sum::<f32>(), people.len() as f32);
    let distance = |person: &(Likeness, f32)| {
        let others = (total - excess(person)) / (count - 1.0 + GUESS_WEIGHT);
        let evidence = excess(person) - others + ASYMMETRY * (person.0.direct - person.0.mirrored).abs();
        f64::from(1.0 + ((evidence - EVEN - CROWDING * count.ln()) / SPREAD).exp()).recip()
    };
    people.iter().map(distance).collect()
}
