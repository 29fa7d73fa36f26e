//! How fast the two albedos learn.
//!
//! The lasting albedo is the anchor of the pose, and whatever it learns carries the pose's error. So it learns
//! only while it matches poorly, and ever more slowly, which bounds the drift of a video of any length.

/// Frames after which known skin is learned at half the rate.
const SETTLING_FRAMES: f64 = 300.0;

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(super) struct Rates {
    /// The weight of a perfect sample in the lasting albedo, on skin that is new and on skin that is known.
    pub new_skin: f32,
    pub known_skin: f32,
    /// The frame's share of the recent albedo.
    pub recent: f32,
}

impl Rates {
    pub const FIRST_FRAME: Self = Self { new_skin: 0.7, known_skin: 0.7, recent: 1.0 };

    pub fn recent_only(self) -> Self {
        Self { new_skin: 0.0, known_skin: 0.0, ..self }
    }
}

#[derive(Default)]
pub(super) struct Pace {
    /// Frames for which the lasting albedo has served.
    age: f64,
    skipped: bool,
}

impl Pace {
    pub fn settle(&mut self) {
        self.age = 100.0 * SETTLING_FRAMES;
    }

    /// The rates for a frame, or `None` to save the dispatch: every second frame is enough. `agreement` is the
    /// usual one with the lasting albedo, and `stale` how far the recent one is out of date, from 0 to 1.
    pub fn next(&mut self, agreement: f64, stale: f64) -> Option<Rates> {
        // A face that no longer looks like itself is worth learning again.
        self.age = if agreement < 0.6 { 0.99 * self.age } else { self.age + 1.0 };
        self.skipped = !self.skipped && stale <= 0.15;
        let need = ((0.95 - agreement) / 0.15).clamp(0.05, 2.0) / (1.0 + (self.age / SETTLING_FRAMES).powi(2));
        let rates = Rates { new_skin: 0.16, known_skin: 0.16 * need as f32, recent: 0.2 + 0.8 * stale as f32 };
        (!self.skipped).then_some(rates)
    }
}
