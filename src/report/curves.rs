//! Values over time in bounded memory. A long run keeps the extremes of each span, so that no spike is lost.

use std::ops::Range;

/// Spans are merged in pairs at this count, which leaves about one for each pixel of a plot.
const MAX_SPANS: usize = 2048;

/// The least and greatest value of each of `N` series over consecutive samples.
#[derive(Clone, Copy, Debug)]
pub struct Span<const N: usize> {
    /// The time of its first sample, in seconds.
    pub time: f64,
    /// NaN where no sample had a value.
    pub extremes: [[f64; 2]; N],
}

impl<const N: usize> Span<N> {
    fn merged(mut self, later: &Self) -> Self {
        // `min` and `max` pass over NaN.
        for ([low, high], [other_low, other_high]) in self.extremes.iter_mut().zip(later.extremes) {
            (*low, *high) = (low.min(other_low), high.max(other_high));
        }
        self
    }
}

#[derive(Clone, Debug, Default)]
pub struct Curves<const N: usize> {
    spans: Vec<Span<N>>,
    samples: u64,
    /// Each span holds two to this power of samples.
    merges: u32,
}

impl<const N: usize> Curves<N> {
    /// Adds a sample. A value that is not finite is a gap.
    pub fn push(&mut self, time: f64, values: [f64; N]) {
        if !time.is_finite() {
            return;
        }
        let sample = Span { time, extremes: values.map(|value| [if value.is_finite() { value } else { f64::NAN }; 2]) };
        match self.spans.last_mut() {
            Some(last) if !self.samples.is_multiple_of(1 << self.merges) => *last = last.merged(&sample),
            _ => {
                if self.spans.len() == MAX_SPANS {
                    self.spans = self.spans.as_chunks::<2>().0.iter().map(|[a, b]| a.merged(b)).collect();
                    self.merges += 1;
                }
                self.spans.push(sample);
            }
        }
        self.samples += 1;
    }

    pub fn spans(&self) -> &[Span<N>] {
        &self.spans
    }

    /// Every extreme of some of the series.
    pub fn values(&self, series: Range<usize>) -> impl Iterator<Item = f64> {
        self.spans.iter().flat_map(move |span| span.extremes[series.clone()].as_flattened()).copied()
    }
}
