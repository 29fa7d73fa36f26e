//! Decides when to look around a face for someone who is about to pass it.

use crate::track::Parameters;

/// Each look raises the threshold to this multiple of the trouble that caused it, from where it decays with this time
/// constant in seconds. So constant trouble costs few looks, while a crossing, whose trouble grows, gets several.
const RAISED: f64 = 1.4;
const DECAY_TIME: f64 = 1.1;

#[derive(Default)]
pub struct NeighbourSearch {
    trouble: f64,
    threshold: f64,
    /// The running mean of the share that is covered.
    usual_occlusion: f64,
}

impl NeighbourSearch {
    /// Takes in how far the ZNCC with each albedo is below its usual value, and the share that is covered.
    pub fn observe(&mut self, [lasting, recent]: [f64; 2], occlusion: f64, seconds: f64) {
        // A new light or pose spoils the match with one albedo, and something in the way the match with both.
        self.trouble = lasting.min(recent).max(occlusion - self.usual_occlusion);
        self.usual_occlusion += 0.1 * (occlusion - self.usual_occlusion);
        self.threshold *= (-seconds / DECAY_TIME).exp();
    }

    /// Forgets the earlier looks, so that any trouble asks for another.
    pub fn reset(&mut self) {
        self.threshold = 0.0;
    }

    /// Whether to look now. A yes counts as a look.
    pub fn is_due(&mut self, p: &Parameters) -> bool {
        let is_due = self.trouble > self.threshold.max(p.least_trouble);
        if is_due {
            self.threshold = RAISED * self.trouble;
        }
        is_due
    }
}
