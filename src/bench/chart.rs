//! Results as an SVG picture: a row for each case, and a dot for each adapter on a logarithmic scale.

use std::fmt::{self, Formatter};

use super::comparison::{shortened, speed};
use super::table::name;
use super::{Comparison, Summary};
use crate::io::svg::{self, Axis, COLOURS, HEADING, MARGIN, escaped};

// The layout, in pixels: the key, and below it the names beside the dots.
const NAMES_WIDTH: f64 = 280.0;
const DOTS_WIDTH: f64 = 640.0;
const RIGHT_MARGIN: f64 = 70.0;
const KEY_ENTRY: f64 = 34.0;
/// The height of one adapter's dots in a row, and the space between rows.
const LANE: f64 = 12.0;
const GAP: f64 = 8.0;
/// The characters that fit in a line of the key, and in a name.
const KEY_LENGTH: usize = 140;
const NAME_LENGTH: usize = 42;

/// Red comes late, since it reads as a failure.
fn colour(column: usize) -> &'static str {
    COLOURS[(column + 2) % COLOURS.len()]
}

impl Comparison<'_> {
    /// An SVG document.
    pub fn chart(&self) -> String {
        fmt::from_fn(|f| self.draw(f)).to_string()
    }

    fn draw(&self, f: &mut Formatter) -> fmt::Result {
        let row_height = GAP + LANE * self.columns.len() as f64;
        let (top, height) =
            (HEADING + KEY_ENTRY * self.columns.len() as f64 + 40.0, row_height * self.cases.len() as f64);
        let subtitle = "Dots are the median, and lines reach back to the 99th percentile of the time. Further right is faster. ? is not steady.";
        let size = [MARGIN + NAMES_WIDTH + DOTS_WIDTH + RIGHT_MARGIN, top + height + 40.0];
        svg::begin(f, size, "Frames a second", subtitle)?;
        self.draw_key(f)?;

        let timings = self.columns.iter().flat_map(|column| column.measurements.values().flat_map(|each| &each.timing));
        let powers = timings.flat_map(|timing| span(&timing.summary())).flat_map(|power| [power.floor(), power.ceil()]);
        let axis = Axis::over(powers, 1.0, DOTS_WIDTH);
        writeln!(f, r#"<g transform="translate({} {top})">"#, MARGIN + NAMES_WIDTH)?;
        for row in (0..self.cases.len()).step_by(2) {
            let (y, width) = (row_height * row as f64, NAMES_WIDTH + DOTS_WIDTH + 50.0);
            writeln!(
                f,
                r#"<rect x="{}" y="{y}" width="{width}" height="{row_height}" class="band"/>"#,
                -NAMES_WIDTH - 6.0
            )?;
        }
        for power in axis.whole_numbers() {
            let (x, label) = (axis.place(power.into()), format!("{:.*}", (-power).max(0) as usize, 10_f64.powi(power)));
            writeln!(f, r#"<path d="M{x:.1} 0V{height}" class="grid"/>"#)?;
            for y in [-8.0, height + 17.0] {
                writeln!(f, r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{label}</text>"#)?;
            }
        }
        for (row, case) in self.cases.iter().enumerate() {
            let (top, label) = (row_height * row as f64, escaped(&shortened(&name(case), NAME_LENGTH)));
            writeln!(f, r#"<text x="{}" y="{}">{label}</text>"#, -NAMES_WIDTH, top + row_height / 2.0 + 4.0)?;
            for (index, column) in self.columns.iter().enumerate() {
                let Some(measurement) = column.measurements.get(case) else { continue };
                let (y, colour) = (top + GAP / 2.0 + LANE * (index as f64 + 0.5), colour(index));
                let (mut x, mut label) = (0.0, "failed".to_owned());
                if let Some(summary) = measurement.timing.as_ref().map(|timing| timing.summary()) {
                    let [slow, median] = span(&summary).map(|power| axis.place(power));
                    writeln!(f, r#"<path d="M{slow:.1} {y}H{median:.1}" stroke="{colour}" class="estimate"/>"#)?;
                    writeln!(f, r#"<circle cx="{median:.1}" cy="{y}" r="4" fill="{colour}"/>"#)?;
                    (x, label) = (median, speed(&summary));
                }
                let (x, y, letter) = (x + 8.0, y + 3.5, &column.letter);
                writeln!(f, r#"<text x="{x:.1}" y="{y}" class="small">{letter} {label}</text>"#)?;
            }
        }
        writeln!(f, "</g>\n</svg>")
    }

    fn draw_key(&self, f: &mut Formatter) -> fmt::Result {
        for (index, column) in self.columns.iter().enumerate() {
            let (x, y) = (MARGIN + 16.0, HEADING + 18.0 + KEY_ENTRY * index as f64);
            let [adapter, origin] = [&column.adapter, &column.origin].map(|text| escaped(&shortened(text, KEY_LENGTH)));
            writeln!(f, r#"<circle cx="{}" cy="{}" r="4" fill="{}"/>"#, MARGIN + 4.0, y - 4.0, colour(index))?;
            writeln!(f, r#"<text x="{x}" y="{y}" class="title">{}: {adapter}</text>"#, column.letter)?;
            writeln!(f, r#"<text x="{x}" y="{}">{origin}</text>"#, y + 15.0)?;
        }
        Ok(())
    }
}

/// The speeds at the 99th percentile and at the median, as powers of ten.
fn span(summary: &Summary) -> [f64; 2] {
    [1e3 / summary.p99_ms, summary.fps].map(f64::log10)
}
