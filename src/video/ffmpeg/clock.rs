//! Times the frames.

/// Turns the stream's timestamps, which may be missing or jump back, into increasing seconds from the first frame.
pub(super) struct Clock {
    /// The usual seconds between frames.
    period: f64,
    /// The stream's time at our zero.
    origin: f64,
    last: Option<f64>,
}

impl Clock {
    pub fn new(frame_rate: f64) -> Self {
        Self { period: 1.0 / frame_rate, origin: 0.0, last: None }
    }

    pub fn tick(&mut self, stated: Option<f64>) -> f64 {
        let expected = self.last.map_or(0.0, |last| last + self.period);
        let now = match (stated, self.last) {
            (Some(stated), Some(last)) if stated - self.origin > last => stated - self.origin,
            // A repeated timestamp must not delay all later frames.
            (Some(stated), Some(last)) if stated - self.origin > last - self.period => last + self.period / 100.0,
            (Some(stated), _) => {
                self.origin = stated - expected;
                expected
            }
            (None, _) => expected,
        };
        *self.last.insert(now)
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn the_clock_starts_at_zero_and_bridges_gaps_repeats_and_jumps_back() {
        let mut clock = Clock::new(1.0);
        let stated = [Some(50.0), Some(52.0), None, Some(54.0), Some(54.0), Some(55.0), Some(7.0), Some(9.0)];
        assert_eq!(stated.map(|time| clock.tick(time)), [0.0, 2.0, 3.0, 4.0, 4.01, 5.0, 6.0, 8.0]);
    }
}
