//! Results as plain text.

use std::fmt::Write;

use super::comparison::{AdapterColumn, figure, printable, speed};
use super::measurement::MOST_BUSY;
use super::{Case, Comparison, Timing};

const DETAILS: [&str; 12] = [
    "",
    "fps",
    "noise",
    "median ms",
    "p99 ms",
    "spread",
    "GPU ms",
    "dispatches",
    "trips",
    "kB up",
    "kB down",
    "samples",
];

impl Comparison<'_> {
    /// The adapters, one score for each use that was measured, and whether the results are right and steady.
    pub fn scores(&self) -> String {
        let scores = Case::scores().into_iter().filter(|(_, case)| self.cases.contains(case));
        let rows: Vec<_> =
            scores.map(|(use_name, case)| self.row(format!("{use_name}: {}", name(&case)), &case)).collect();
        let table = (!rows.is_empty()).then(|| aligned(self.header("scores, in frames a second"), rows.into_iter()));
        let [adapters, verdicts] = [heading, verdict].map(|line| self.columns.iter().map(line).collect());
        [Some(adapters), table, Some(verdicts)].into_iter().flatten().collect::<Vec<String>>().join("\n")
    }

    /// All the statistics, in a table for each adapter. Times and traffic are for one frame.
    pub fn details(&self) -> String {
        let table = |column: &AdapterColumn| {
            let rows = column.measurements.iter().map(|(case, measurement)| match &measurement.timing {
                Some(timing) => [vec![name(case)], statistics(timing)].concat(),
                None => vec![name(case), "failed".into()],
            });
            heading(column) + &aligned(DETAILS.map(String::from).into(), rows)
        };
        self.columns.iter().map(table).collect::<Vec<_>>().join("\n")
    }

    /// Frames a second on each adapter, with the ratio to the first where that is beyond the noise, and then why any
    /// case failed.
    pub fn table(&self) -> String {
        self.columns.iter().map(heading).collect::<String>() + "\n" + &self.speeds()
    }

    /// That table without the adapters' names.
    pub(crate) fn speeds(&self) -> String {
        let mut text =
            aligned(self.header("frames a second"), self.cases.iter().map(|case| self.row(name(case), case)));
        let mut gap = "\n";
        for AdapterColumn { letter, measurements, .. } in &self.columns {
            let failures: Vec<_> = measurements.values().filter_map(|m| Some((&m.case, m.failure.as_ref()?))).collect();
            for alike in failures.chunk_by(|a, b| a.1 == b.1) {
                let more = if alike.len() > 1 { format!(" and {} more", alike.len() - 1) } else { String::new() };
                _ = writeln!(text, "{gap}{letter} failed {}{more}: {}", name(alike[0].0), printable(alike[0].1));
                gap = "";
            }
        }
        text
    }

    fn header(&self, title: &str) -> Vec<String> {
        let mut header = vec![title.to_owned()];
        for (index, AdapterColumn { letter, .. }) in self.columns.iter().enumerate() {
            header.push(letter.clone());
            header.extend((index > 0).then(|| format!("{letter}/A")));
        }
        header
    }

    fn row(&self, title: String, case: &Case) -> Vec<String> {
        let mut row = vec![title];
        for (index, column) in self.columns.iter().enumerate() {
            let missing = if column.measurements.contains_key(case) { "failed" } else { "-" };
            row.push(column.summary(case).as_ref().map_or(missing.into(), speed));
            row.extend((index > 0).then(|| self.difference(index, case).map_or("-".into(), |found| found.to_string())));
        }
        row
    }
}

/// How many of an adapter's results are right, and how many cannot be quoted.
fn verdict(AdapterColumn { letter, measurements, .. }: &AdapterColumn) -> String {
    let (count, timings) = (measurements.len(), Vec::from_iter(measurements.values().flat_map(|each| &each.timing)));
    let mut text = format!("{letter:<3}{} of {count} cases passed their check", timings.len());
    let unsteady: Vec<_> = timings.iter().filter(|timing| !timing.summary().steady).collect();
    let busy = unsteady.iter().map(|timing| timing.busy).sum::<f64>() / unsteady.len() as f64;
    text += &match unsteady.len() {
        0 if timings.is_empty() => String::new(),
        0 => ", and the timings are steady".into(),
        some if busy > MOST_BUSY => format!(
            "\n   warning: {some} not steady, marked ?; other programs took {:.0}% of the processor, so close them",
            100.0 * busy
        ),
        some => format!("\n   warning: {some} not steady, marked ?; close other programs, or raise --seconds"),
    };
    text + "\n"
}

pub(super) fn name(case: &Case) -> String {
    super::comparison::shortened(&printable(&case.to_string()), 60)
}

fn heading(AdapterColumn { letter, adapter, origin, .. }: &AdapterColumn) -> String {
    format!("{letter:<3}{adapter}\n   {origin}\n")
}

fn statistics(timing: &Timing) -> Vec<String> {
    let (summary, traffic) = (timing.summary(), timing.per_frame);
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let noise = summary.noise.map_or("-".into(), |noise| format!("±{}", percent(noise)));
    let times = [speed(&summary), noise, figure(summary.median_ms), figure(summary.p99_ms)];
    let moved = [traffic.dispatches, traffic.round_trips, traffic.bytes_up / 1e3, traffic.bytes_down / 1e3].map(figure);
    let middle = [percent(summary.spread), summary.gpu_ms.map_or("-".into(), figure)];
    [&times[..], &middle, &moved, &[timing.seconds.len().to_string()]].concat()
}

/// A table whose first column is aligned left, and the others right.
fn aligned(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let width = |index: usize| rows.iter().filter_map(|row| row.get(index)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (index, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            // Writing to a string cannot fail.
            _ = if index == 0 { write!(text, "{cell:<width$}") } else { write!(text, "  {cell:>width$}") };
        }
        text.push('\n');
    }
    text
}
