//! The ways of Roy-Chowdhury and Xu, section 5, to make one distance of a video's many.

/// The paper's f.
const PERCENTILE: f64 = 0.8;

/// How the distances of single frames are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Measure {
    /// The 20th percentile, which is the paper's choice
    #[default]
    LowPercentile,
    /// The 80th percentile
    HighPercentile,
    /// The most similar frame
    Min,
    /// The least similar frame
    Max,
    /// Each frame votes with the inverse of its distance; the distance is the inverse of the mean vote
    Vote,
}

impl Measure {
    /// One distance for the distances of a video's frames. Percentiles are interpolated. With no frames it is NaN.
    pub fn combine(self, distances: &[f64]) -> f64 {
        let share = match self {
            Self::Vote => return distances.len() as f64 / distances.iter().map(|d| d.recip()).sum::<f64>(),
            _ if distances.is_empty() => return f64::NAN,
            Self::LowPercentile => 1.0 - PERCENTILE,
            Self::HighPercentile => PERCENTILE,
            Self::Min => 0.0,
            Self::Max => 1.0,
        };
        let mut sorted = distances.to_vec();
        sorted.sort_by(f64::total_cmp);
        let place = share * (sorted.len() - 1) as f64;
        let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        low + (high - low) * place.fract()
    }
}
