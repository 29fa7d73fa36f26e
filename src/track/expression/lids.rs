//! How far each eye is open, as a share of how far it usually is.
//!
//! The networks give the gap between the lids, but follow a blink only part of the way. The pixels follow all of it:
//! the edges of the iris are the only upright ones in an eye, and a lid hides them as it falls.

use glam::{DVec2, DVec3};

use super::running_share;
use crate::geometry::ramp::ramp;
use crate::track::Parameters;

/// The generic gap between open lids, and the range of people's, in millimetres.
const USUAL_GAP: f64 = 8.5;
const USUAL_GAPS: (f64, f64) = (4.5, 13.0);
/// The gaps between which an eye goes from shut to narrow. Only a narrow one is learned as this person's usual.
const NARROW: (f64, f64) = (3.5, 5.0);
/// Seconds of evidence that the generic gap is worth.
const GENERIC_EVIDENCE: f64 = 0.6;

/// One eye's measurements.
pub struct LidEvidence {
    /// The gap between the lids in millimetres, by the face's network and by the eye's.
    pub face_gap: f64,
    pub eye_gap: f64,
    /// See [`EyePatch`](super::eye_patch::EyePatch).
    pub contrast: f64,
}

/// A level near the top of the values that a measurement takes: an eye is open for most of the time.
#[derive(Clone, Copy)]
struct OpenLevel {
    level: f64,
    age: f64,
}

impl OpenLevel {
    /// `fall` is the share of its rate at which it follows downward.
    fn follow(&mut self, value: f64, seconds: f64, memory: f64, fall: f64) -> f64 {
        let bias = if value > self.level || self.age == 0.0 { 1.0 } else { fall };
        self.level += bias * running_share(&mut self.age, seconds, memory) * (value - self.level);
        self.level
    }

    fn share_of_gap(&mut self, gap: f64, seconds: f64, p: &Parameters) -> f64 {
        let fall = p.open_gap_fall * ramp(gap, NARROW.0, NARROW.1);
        self.level = self.follow(gap, seconds, p.open_gap_memory, fall).clamp(USUAL_GAPS.0, USUAL_GAPS.1);
        gap / self.level
    }
}

#[derive(Clone, Copy)]
pub struct LidFilter {
    face_gap: OpenLevel,
    eye_gap: OpenLevel,
    log_contrast: OpenLevel,
}

impl LidFilter {
    pub fn new() -> Self {
        let gap = OpenLevel { level: USUAL_GAP, age: GENERIC_EVIDENCE };
        Self { face_gap: gap, eye_gap: gap, log_contrast: OpenLevel { level: 0.0, age: 0.0 } }
    }

    /// The next frame does not follow the last.
    pub fn interrupt(&mut self) {
        *self = Self { face_gap: self.face_gap, eye_gap: self.eye_gap, ..Self::new() };
    }

    /// The openness: 1 as usual, and about 0.4 when shut, because no measurement falls to 0.
    pub fn update(&mut self, evidence: &LidEvidence, interval: f64, quality: f64, p: &Parameters) -> f64 {
        let by_face = self.face_gap.share_of_gap(evidence.face_gap, interval * quality, p);
        let by_eye = self.eye_gap.share_of_gap(evidence.eye_gap, interval * quality, p);
        let by_gaps = by_face + p.eye_gap_share * (by_eye - by_face);
        // Light, blur and gaze change the contrast, so its level is learned quickly, but not from an eye that is shut.
        let if_open = (evidence.contrast / by_gaps.clamp(0.3, 1.0)).ln();
        let level = self.log_contrast.follow(if_open, interval, p.contrast_memory, p.contrast_fall).exp();
        p.contrast_share * (evidence.contrast / level).min(1.3) + (1.0 - p.contrast_share) * by_gaps
    }
}

/// The two eyes' openness, made equal unless one clearly winks. The nearer eye counts more.
pub fn coupled(openness: [f64; 2], viewpoint: DVec3, p: &Parameters) -> [f64; 2] {
    let share_of_second = 1.0 / (1.0 + (-4.0 * viewpoint.x).exp());
    let difference = openness[1] - openness[0];
    let common = openness[0] + share_of_second * difference;
    let clearness = (difference / (p.wink_from * (1.0 + 4.0 * viewpoint.x.powi(2)))).powi(4);
    openness.map(|own| common + (own - common) * clearness / (1.0 + clearness))
}

/// The weights of an eye's blink and of its widening.
pub fn weights(openness: f64, p: &Parameters) -> [f64; 2] {
    [1.0 - ramp(openness, p.shut_at, p.open_at), ramp(openness, 1.08, 1.35)]
}

/// The gap between the middles of the lids, from the 16 points of their rims.
pub fn gap(rim: [DVec2; 16]) -> f64 {
    (rim[3] + rim[4] + rim[5]).distance(rim[11] + rim[12] + rim[13]) / 3.0
}
