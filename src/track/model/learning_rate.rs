//! How fast the two albedos learn.
//!
//! The lasting albedo is the anchor of the pose, and whatever it learns carries the pose's error. So it learns
//! only while it matches poorly, and ever more slowly, which bounds the drift of a video of any length.

use crate::track::gpu::kernels::Rates;

/// Frames after which known skin is learned at half the rate.
const SETTLING_FRAMES: f64 = 300.0;
/// A face that has served so long and agrees better than this is at ease.
const FAMILIAR: f64 = 0.78;
/// One frame in so many is learned from: as a rule, and at ease.
const EVERY: [u32; 2] = [2, 4];

#[derive(Default)]
pub struct LearningSchedule {
    /// Frames for which the lasting albedo has served.
    age: f64,
    /// Frames since the last that was learned from.
    skipped: u32,
    is_at_ease: bool,
}

impl LearningSchedule {
    pub fn settle(&mut self) {
        self.age = 100.0 * SETTLING_FRAMES;
    }

    /// Whether the face is well known and looks as it should, so that it needs less attention.
    pub fn is_at_ease(&self) -> bool {
        self.is_at_ease
    }

    /// The rates for a frame, or `None` to save the dispatch. `zncc` is the
    /// usual one with the lasting albedo, and `stale` how far the recent one is out of date, from 0 to 1.
    pub fn next(&mut self, zncc: f64, stale: f64) -> Option<Rates> {
        // A face that no longer looks like itself is worth learning again.
        self.age = if zncc < 0.6 { 0.99 * self.age } else { self.age + 1.0 };
        self.is_at_ease = self.age > SETTLING_FRAMES && zncc > FAMILIAR;
        let is_due = self.skipped + 1 >= EVERY[usize::from(self.is_at_ease)] || stale > 0.15;
        self.skipped = if is_due { 0 } else { self.skipped + 1 };
        let need = ((0.95 - zncc) / 0.15).clamp(0.05, 2.0) / (1.0 + (self.age / SETTLING_FRAMES).powi(2));
        let rates = Rates { new_skin: 0.16, known_skin: 0.16 * need as f32, recent: 0.2 + 0.8 * stale as f32 };
        is_due.then_some(rates)
    }
}
