//! Pose and light over time, as an SVG picture.

use std::fmt::{self, Display, Formatter};

use glam::DVec3;

use super::curves::Curves;
use crate::io::svg::{self, Axis, COLOURS, HEADING, MARGIN};
use crate::synth::Lamp;
use crate::track::TrackedFace;
use crate::{Light, Pose};

/// Each panel's title, the least range of its axis, and its series. The order is that of [`series`].
const PANELS: [Panel; 6] = [
    Panel { title: "Rotation (degrees)", least_range: 4.0, series: &["pitch Rx", "yaw Ry", "roll Rz"] },
    Panel { title: "Direction to the light (degrees)", least_range: 4.0, series: &["right", "up"] },
    Panel { title: "Position (mm)", least_range: 10.0, series: &["Tx", "Ty"] },
    Panel { title: "Light coefficients", least_range: 0.01, series: &["0", "1", "2", "3", "4", "5", "6", "7", "8"] },
    Panel { title: "Distance (mm)", least_range: 20.0, series: &["Tz"] },
    Panel { title: "Quality", least_range: 1.0, series: &["confidence", "occlusion"] },
];
const SERIES: usize = 19;

// The layout, in pixels: two columns of panels under a heading.
const CELL: [f64; 2] = [580.0, 220.0];
const INSET: [f64; 2] = [MARGIN, 34.0];
const AREA: [f64; 2] = [496.0, 156.0];

struct Panel {
    title: &'static str,
    least_range: f64,
    series: &'static [&'static str],
}

fn series(pose: &Pose, light: &Light, towards: DVec3, quality: [f64; 2]) -> [f64; SERIES] {
    let direction = Lamp { direction: towards, colour: DVec3::ONE }.angles();
    let DVec3 { x, y, z } = pose.translation;
    let angles = pose.angles().to_array().map(f64::to_degrees);
    let values = [angles.as_slice(), &direction, &[x, y], &light.0, &[z], &quality].concat();
    values.try_into().expect("the panels have as many series")
}

/// Collects results in bounded memory. Its [`Display`] text is an SVG document.
#[derive(Clone, Debug)]
pub struct Plot {
    title: String,
    estimates: Curves<SERIES>,
    truth: Curves<SERIES>,
}

impl Plot {
    /// An empty plot under a heading.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), estimates: Curves::default(), truth: Curves::default() }
    }

    /// Adds the next frame's result, at `timestamp` seconds.
    pub fn add(&mut self, timestamp: f64, face: Option<&TrackedFace>) {
        let values = face.map(|f| series(&f.pose, &f.light, f.light_direction, [f.confidence, f.occlusion]));
        self.estimates.push(timestamp, values.unwrap_or([f64::NAN; SERIES]));
    }

    /// Adds the next frame's true values, which are drawn as pale bands behind the estimates.
    pub fn add_truth(&mut self, timestamp: f64, pose: &Pose, light: &Light, light_direction: DVec3) {
        self.truth.push(timestamp, series(pose, light, light_direction, [f64::NAN; 2]));
    }

    fn draw_panel(&self, f: &mut Formatter, panel: &Panel, first: usize, time: &Axis) -> fmt::Result {
        let [width, height] = AREA;
        let range = first..first + panel.series.len();
        let values = self.estimates.values(range.clone()).chain(self.truth.values(range.clone()));
        let axis = Axis::over(values, panel.least_range, height).widened_to_ticks();

        writeln!(f, r#"<text y="-11" class="title">{}</text>"#, panel.title)?;
        let mut right = width;
        for (name, colour) in panel.series.iter().zip(COLOURS).rev() {
            right -= 6.5 * name.len() as f64;
            writeln!(f, r#"<text x="{right:.0}" y="-11">{name}</text>"#)?;
            writeln!(f, r#"<circle cx="{:.0}" cy="-15" r="4" fill="{colour}"/>"#, right - 8.0)?;
            right -= 22.0;
        }
        // Each run ends with the first span that has a face again.
        for run in self.estimates.spans().split_inclusive(|span| span.extremes[0][0].is_finite()) {
            if let [first, .., last] = run {
                let (x, width) = (time.place(first.time), time.place(last.time) - time.place(first.time));
                writeln!(f, r#"<rect x="{x:.1}" width="{width:.1}" height="{height}" class="lost"/>"#)?;
            }
        }
        svg::draw_axes(f, time, " s", &axis)?;
        for (curves, class) in [(&self.truth, "truth"), (&self.estimates, "estimate")] {
            for (index, colour) in range.clone().zip(COLOURS).filter(|_| !curves.spans().is_empty()) {
                write!(f, r#"<path class="{class}" stroke="{colour}" d=""#)?;
                draw_curve(f, curves, index, time, &axis)?;
                writeln!(f, r#""/>"#)?;
            }
        }
        Ok(())
    }
}

impl Display for Plot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (width, height) = (2.0 * CELL[0] + 12.0, HEADING + 3.0 * CELL[1] + 6.0);
        let key = if self.truth.spans().is_empty() { "Grey spans have no face." } else { "Pale bands are the truth." };
        svg::begin(f, [width, height], &self.title, &format!("Estimated pose and light, in camera axes. {key}"))?;

        let times = self.estimates.spans().iter().map(|span| span.time);
        let time = Axis::over(times.chain([0.0, 0.1]), 0.1, AREA[0]);
        let mut first = 0;
        for (index, panel) in PANELS.iter().enumerate() {
            let x = INSET[0] + CELL[0] * (index % 2) as f64;
            let y = HEADING + INSET[1] + CELL[1] * (index / 2) as f64;
            writeln!(f, r#"<g transform="translate({x} {y})">"#)?;
            self.draw_panel(f, panel, first, &time)?;
            writeln!(f, "</g>")?;
            first += panel.series.len();
        }
        writeln!(f, "</svg>")
    }
}

/// Writes the path data of one series, lifting the pen over gaps.
fn draw_curve(f: &mut Formatter, curves: &Curves<SERIES>, series: usize, time: &Axis, axis: &Axis) -> fmt::Result {
    let mut pen_down = false;
    for span in curves.spans() {
        let [low, high] = span.extremes[series].map(|value| axis.length - axis.place(value));
        if low.is_finite() {
            write!(f, "{}{:.1} {low:.1}", if pen_down { 'L' } else { 'M' }, time.place(span.time))?;
            // After a move, this also makes a lone sample show as a dot.
            if high != low || !pen_down {
                write!(f, "V{high:.1}")?;
            }
        }
        pen_down = low.is_finite();
    }
    Ok(())
}
