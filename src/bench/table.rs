//! Results as plain text.

use std::fmt::Write;

use super::comparison::{AdapterColumn, figure, printable};
use super::{Case, Comparison, Measurement, Timing};

const DETAILS: [&str; 11] =
    ["", "fps", "median ms", "p99 ms", "spread", "GPU ms", "dispatches", "trips", "kB up", "kB down", "samples"];

impl Comparison<'_> {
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

    /// Frames a second on each adapter, with the ratio to the first, and then why any case failed.
    pub fn table(&self) -> String {
        let fps = |measurement: &&Measurement| Some(measurement.timing.as_ref()?.summary().fps);
        let mut header = vec!["frames a second".to_owned()];
        for (index, AdapterColumn { letter, .. }) in self.columns.iter().enumerate() {
            header.push(letter.clone());
            header.extend((index > 0).then(|| format!("{letter}/A")));
        }
        let rows = self.cases.iter().map(|case| {
            let (mut row, mut first) = (vec![name(case)], None);
            for (index, measurement) in self.columns.iter().map(|column| column.measurements.get(case)).enumerate() {
                let speed = measurement.and_then(fps);
                row.push(speed.map_or_else(|| measurement.map_or("-", |_| "failed").into(), figure));
                match index {
                    0 => first = speed,
                    _ => row.push(speed.zip(first).map_or("-".into(), |(speed, first)| figure(speed / first) + "x")),
                }
            }
            row
        });
        let mut text = self.columns.iter().map(heading).collect::<String>() + "\n" + &aligned(header, rows);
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
}

pub(super) fn name(case: &Case) -> String {
    super::comparison::shortened(&printable(&case.to_string()), 60)
}

fn heading(AdapterColumn { letter, adapter, origin, .. }: &AdapterColumn) -> String {
    format!("{letter:<3}{adapter}\n   {origin}\n")
}

fn statistics(timing: &Timing) -> Vec<String> {
    let (summary, traffic) = (timing.summary(), timing.per_frame);
    let times = [summary.fps, summary.median_ms, summary.p99_ms].map(figure);
    let moved = [traffic.dispatches, traffic.round_trips, traffic.bytes_up / 1e3, traffic.bytes_down / 1e3].map(figure);
    let middle = [format!("{:.0}%", 100.0 * summary.spread), summary.gpu_ms.map_or("-".into(), figure)];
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
