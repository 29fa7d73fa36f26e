//! Adapters from any number of runs, side by side.

use std::collections::{BTreeMap, BTreeSet};

use super::verdict::Difference;
use super::{Case, Measurement, Results, Summary};

/// The most characters shown of a text that a driver or a file gave.
const LONGEST_TEXT: usize = 240;

/// The results of one or more runs, ready to be shown as a [table](Self::table) or a [chart](Self::chart).
pub struct Comparison<'a> {
    pub(super) columns: Vec<AdapterColumn<'a>>,
    /// Every case that any column has.
    pub(super) cases: BTreeSet<&'a Case>,
}

/// One adapter in one run.
pub(super) struct AdapterColumn<'a> {
    /// A, B and so on.
    pub letter: String,
    pub adapter: String,
    pub origin: String,
    pub measurements: BTreeMap<&'a Case, &'a Measurement>,
}

impl<'a> Comparison<'a> {
    /// Each run comes with a label, such as the name of its file.
    pub fn new<'b>(runs: impl IntoIterator<Item = (&'b str, &'a Results)>) -> Self {
        let mut columns = Vec::new();
        for (label, Results { ninelight, machine, adapters }) in runs {
            for adapter in adapters {
                let letter = char::from(b'A' + (columns.len() % 26) as u8);
                let round = Some(columns.len() / 26).filter(|&round| round > 0).map(|round| round.to_string());
                columns.push(AdapterColumn {
                    letter: format!("{letter}{}", round.unwrap_or_default()),
                    adapter: printable(&adapter.description().to_string()),
                    origin: printable(&format!("{label}: {machine}, ninelight {ninelight}")),
                    measurements: adapter.measurements.iter().map(|each| (&each.case, each)).collect(),
                });
            }
        }
        let cases = columns.iter().flat_map(|column| column.measurements.keys().copied()).collect();
        Self { columns, cases }
    }

    /// How a later column's speed differs from the first's, if both have one.
    pub(super) fn difference(&self, column: usize, case: &Case) -> Option<Difference> {
        let first = self.columns[..column].first()?.summary(case)?;
        Some(Difference::between(&self.columns[column].summary(case)?, &first))
    }
}

impl AdapterColumn<'_> {
    pub fn summary(&self, case: &Case) -> Option<Summary> {
        Some(self.measurements.get(case)?.timing.as_ref()?.summary())
    }
}

/// Text on one line without terminal controls or changes of writing direction.
pub(super) fn printable(text: &str) -> String {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    shortened(&text.split_whitespace().collect::<Vec<_>>().join(" ").replace(is_control, "\u{fffd}"), LONGEST_TEXT)
}

/// At most `most` characters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.into() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// Frames a second, with a question mark if they are not steady.
pub(super) fn speed(summary: &Summary) -> String {
    figure(summary.fps) + if summary.steady { "" } else { "?" }
}

/// Three significant digits, or all of the whole part.
pub(super) fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 5.0) as usize };
    format!("{value:.decimals$}")
}
