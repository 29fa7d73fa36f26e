//! Decides when to look around a face for someone who is about to pass it.

use crate::track::align::alignment::Alignment;
use crate::track::face_track::FaceTrack;
use crate::track::linearise::cell::{LASTING, RECENT};

/// The least trouble that is worth a run of the detector.
const LEAST_TROUBLE: f64 = 0.05;
/// Each look raises the bar to this multiple of the trouble that caused it, from where it sinks by [`SINKING`] a
/// frame. So a face that is always in some trouble costs few looks, while a crossing, whose trouble grows, gets several.
const RAISED: f64 = 1.4;
const SINKING: f64 = 0.97;

#[derive(Default)]
pub struct Lookout {
    trouble: f64,
    bar: f64,
    /// The running mean of the share that is covered.
    usual_occlusion: f64,
}

impl Lookout {
    /// Takes in a fit that the track is about to accept.
    pub fn watch(&mut self, track: &FaceTrack, fit: &Alignment) {
        // A new light or pose spoils the match with one albedo, and something in the way the match with both.
        let [lasting, recent] = [LASTING, RECENT].map(|layer| track.usual[layer] - fit.zncc[layer]);
        self.trouble = lasting.min(recent).max(track.occlusion - self.usual_occlusion);
        self.usual_occlusion += 0.1 * (track.occlusion - self.usual_occlusion);
        self.bar *= SINKING;
    }

    /// Forgets the earlier looks, so that any trouble asks for another.
    pub fn alert(&mut self) {
        self.bar = 0.0;
    }

    /// Whether to look now. A yes counts as a look.
    pub fn asks_for_look(&mut self) -> bool {
        let is_due = self.trouble > self.bar.max(LEAST_TROUBLE);
        if is_due {
            self.bar = RAISED * self.trouble;
        }
        is_due
    }
}
