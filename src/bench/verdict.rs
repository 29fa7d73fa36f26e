//! Whether two speeds differ by more than their noise.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::Summary;
use super::comparison::figure;

/// Steady runs of one case still differ by this much from one process to the next.
const LEAST_DIFFERENCE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    Faster,
    Slower,
    Same,
    /// One of the two was not steady.
    Unsure,
}

#[derive(Clone, Copy)]
pub(super) struct Difference {
    pub verdict: Verdict,
    /// Only if it is beyond the noise.
    pub ratio: Option<f64>,
}

impl Difference {
    pub fn between(speed: &Summary, first: &Summary) -> Self {
        let ratio = speed.fps / first.fps;
        let noise = speed.noise.zip(first.noise).filter(|_| speed.steady && first.steady);
        let verdict = match noise.map(|(a, b)| 1.0 + (a + b).max(LEAST_DIFFERENCE)) {
            None => Verdict::Unsure,
            Some(least) if ratio > least => Verdict::Faster,
            Some(least) if ratio * least < 1.0 => Verdict::Slower,
            Some(_) => Verdict::Same,
        };
        Self { verdict, ratio: matches!(verdict, Verdict::Faster | Verdict::Slower).then_some(ratio) }
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.ratio {
            Some(ratio) => write!(f, "{}x", figure(ratio)),
            None => f.write_str(&format!("{:?}", self.verdict).to_lowercase()),
        }
    }
}
