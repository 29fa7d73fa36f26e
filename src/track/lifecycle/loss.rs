//! The rule by which a face is lost.

use crate::track::Parameters;

/// What the landmark network made of the mesh's place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sighting {
    /// It has not been asked in this frame.
    NotAsked,
    /// There is no network.
    Unavailable,
    NoFace,
    /// A face that may be this one.
    Face,
    /// A face that is far from the mesh, or that jumped there and does not look like this one.
    OtherFace,
}

/// What is known about a face after aligning it with a frame.
#[derive(Clone, Copy, Debug)]
pub struct LossEvidence {
    /// The shares of the face that are in the picture, behind other heads, and covered by anything.
    pub in_view: f64,
    pub behind_heads: f64,
    pub occlusion: f64,
    /// The ZNCC with the lasting and the recent albedo, and the running mean of the first.
    pub zncc: [f64; 2],
    pub usual_zncc: f64,
    /// Whether the face's surroundings plainly follow from the last frame.
    pub flows_on: bool,
    /// The expected error of the rotation, in degrees.
    pub error: f64,
    pub sighting: Sighting,
}

pub fn is_lost(evidence: &LossEvidence, p: &Parameters) -> bool {
    let LossEvidence {
        in_view,
        behind_heads,
        occlusion,
        zncc: [lasting, recent],
        usual_zncc,
        flows_on,
        error,
        sighting,
    } = *evidence;
    if in_view < p.least_in_view || behind_heads > p.hidden {
        return true;
    }
    if behind_heads > p.partly_hidden {
        return lasting < 0.5 * usual_zncc || error > p.most_error;
    }
    match sighting {
        Sighting::Unavailable => lasting < p.gone_zncc && recent < 2.0 * p.gone_zncc,
        Sighting::OtherFace => true,
        // The network misses faces in profile, in the dark and behind cover, which still match in part. The recent
        // albedo learns whatever is there, so it holds only a face that is known to be covered.
        Sighting::NoFace => {
            let least = if flows_on { 0.4 * p.gone_zncc } else { p.gone_zncc };
            let zncc = if (0.35..0.95).contains(&occlusion) { lasting.max(recent) } else { lasting };
            zncc < least || error > p.most_error
        }
        Sighting::Face | Sighting::NotAsked => false,
    }
}
