//! How fast the two albedos learn.
//!
//! The lasting albedo is the anchor of the pose, and whatever it learns carries the pose's error. So it learns
//! only while it matches poorly, and ever more slowly, which bounds the drift of a video of any length.

use crate::geometry::ramp::ramp;
use crate::track::Parameters;
use crate::track::gpu::kernels::Rates;

/// One frame in so many is learned from: as a rule, and of a familiar face.
const EVERY: [u32; 2] = [2, 4];

#[derive(Default)]
pub struct LearningSchedule {
    /// Seconds for which the lasting albedo has served.
    age: f64,
    /// Frames since the last that was learned from.
    skipped: u32,
}

impl LearningSchedule {
    /// Keeps the lasting albedo as it is, but for skin that has not been seen.
    pub fn settle(&mut self, p: &Parameters) {
        self.age = 100.0 * p.settling_time;
    }

    /// From 0 to 1: how far the face has long been known, and matches as it should. `zncc` is the usual lasting one.
    pub fn familiarity(&self, zncc: f64, p: &Parameters) -> f64 {
        ramp(self.age, 0.5 * p.settling_time, p.settling_time) * ramp(zncc, p.familiar_zncc, p.familiar_zncc + 0.1)
    }

    /// The rates for a frame of `seconds`, or `None` to save the dispatch. `zncc` is the usual one with the lasting
    /// albedo, and `stale` how far the recent one is out of date, from 0 to 1.
    pub fn next(&mut self, zncc: f64, stale: f64, seconds: f64, p: &Parameters) -> Option<Rates> {
        // A face that no longer looks like itself is worth learning again.
        self.age = if zncc < 0.6 { (-0.3 * seconds).exp() * self.age } else { self.age + seconds };
        let is_familiar = self.age > p.settling_time && zncc > p.familiar_zncc;
        let is_due = self.skipped + 1 >= EVERY[usize::from(is_familiar)] || stale > 0.15 || seconds > 0.06;
        self.skipped = if is_due { 0 } else { self.skipped + 1 };
        let need = ((p.good_zncc - zncc) / 0.15).clamp(0.05, 2.0) / (1.0 + (self.age / p.settling_time).powi(2));
        let rates = [p.lasting_rate, p.known_rate * need, p.recent_rate + (1.0 - p.recent_rate) * stale];
        let [new_skin, known_skin, recent] = rates.map(|rate| rate as f32);
        is_due.then_some(Rates { new_skin, known_skin, recent })
    }
}
