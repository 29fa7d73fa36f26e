//! A comparison as CSV or JSON, with one row for each case on each adapter.

use serde::Serialize;

use super::verdict::Verdict;
use super::{Comparison, Workload};

/// Its first fields tell an earlier output from a user's file.
#[derive(Serialize)]
struct Row<'a> {
    workload: Workload,
    width: Option<u32>,
    height: Option<u32>,
    triangles: Option<u32>,
    batch: Option<u32>,
    video: Option<String>,
    score: Option<&'static str>,
    letter: &'a str,
    adapter: String,
    run: String,
    fps: Option<f64>,
    noise: Option<f64>,
    steady: Option<bool>,
    verdict: Option<Verdict>,
    ratio: Option<f64>,
    failure: Option<String>,
}

impl Comparison<'_> {
    /// The [table](Self::table) as CSV. Text that a spreadsheet would take for a formula starts with an apostrophe.
    pub fn to_csv(&self) -> String {
        let is_formula = |text: &str| text.trim_start().starts_with(['=', '+', '-', '@']);
        let rows = self.rows(|text| if is_formula(text) { format!("'{text}") } else { text.into() });
        let mut writer = csv::Writer::from_writer(Vec::new());
        rows.iter().try_for_each(|row| writer.serialize(row)).expect("rows are flat");
        String::from_utf8(writer.into_inner().expect("it is in memory")).expect("it is text")
    }

    /// The same rows as a JSON document, on one line.
    pub fn to_json(&self) -> String {
        let rows = serde_json::to_string(&self.rows(str::to_owned)).expect("all keys are text");
        format!(r#"{{"format":"ninelight-bench-comparison","version":1,"rows":{rows}}}"#)
    }

    fn rows(&self, text: impl Fn(&str) -> String) -> Vec<Row<'_>> {
        let pairs = self.cases.iter().flat_map(|&case| (0..self.columns.len()).map(move |index| (case, index)));
        let rows = pairs.filter_map(|(case, index)| {
            let column = &self.columns[index];
            let (summary, difference) = (column.summary(case), self.difference(index, case));
            Some(Row {
                workload: case.workload,
                width: case.size.map(|[width, _]| width),
                height: case.size.map(|[_, height]| height),
                triangles: case.triangles,
                batch: case.batch,
                video: case.video.as_deref().map(&text),
                score: case.score_name(),
                letter: &column.letter,
                adapter: text(&column.adapter),
                run: text(&column.origin),
                fps: summary.map(|summary| summary.fps),
                noise: summary.and_then(|summary| summary.noise),
                steady: summary.map(|summary| summary.steady),
                verdict: difference.map(|difference| difference.verdict),
                ratio: difference.and_then(|difference| difference.ratio),
                failure: column.measurements.get(case)?.failure.as_deref().map(&text),
            })
        });
        rows.collect()
    }
}
