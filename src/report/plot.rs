//! Pose and light over time, as an SVG picture.

use std::fmt::{self, Display, Formatter};

use glam::DVec3;

use super::curves::Curves;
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
/// The first three are those of the overlay's x, y and z axes.
const COLOURS: [&str; 9] =
    ["#d6453d", "#2a9d55", "#2f6fdb", "#e08a00", "#8e5bc9", "#12a1b0", "#d85fa8", "#8a6a43", "#56606e"];

// The layout, in pixels: two columns of panels under a heading.
const HEADING: f64 = 64.0;
const CELL: [f64; 2] = [580.0, 220.0];
const INSET: [f64; 2] = [64.0, 34.0];
const AREA: [f64; 2] = [496.0, 156.0];

struct Panel {
    title: &'static str,
    least_range: f64,
    series: &'static [&'static str],
}

fn series(pose: &Pose, light: &Light, towards: DVec3, quality: [f64; 2]) -> [f64; SERIES] {
    let direction = [towards.x.atan2(-towards.z), -towards.y.clamp(-1.0, 1.0).asin()];
    let DVec3 { x, y, z } = pose.translation;
    let angles = pose.angles().to_array().map(f64::to_degrees);
    let values = [angles.as_slice(), &direction.map(f64::to_degrees), &[x, y], &light.0, &[z], &quality].concat();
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
        for (place, label) in axis.ticks() {
            let y = height - place;
            writeln!(f, r#"<path d="M0 {y:.1}H{width}" class="grid"/>"#)?;
            writeln!(f, r#"<text x="-8" y="{:.1}" text-anchor="end">{label}</text>"#, y + 4.0)?;
        }
        for (x, label) in time.ticks() {
            writeln!(f, r#"<path d="M{x:.1} {height}v4" class="grid"/>"#)?;
            writeln!(f, r#"<text x="{x:.1}" y="{}" text-anchor="middle">{label} s</text>"#, height + 17.0)?;
        }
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
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        f.write_str(
            "<style>
text { font: 12px Helvetica, Arial, sans-serif; fill: #56606e }
.heading { font-size: 19px; font-weight: bold; fill: #1c222b }
.title { font-size: 13px; font-weight: bold; fill: #1c222b }
path { fill: none; stroke-linejoin: round; stroke-linecap: round }
.grid { stroke: #dfe3e8 }
.lost { fill: #eef0f3 }
.truth { stroke-width: 6; opacity: 0.22 }
.estimate { stroke-width: 1.4 }
</style>
<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
        )?;
        let key = if self.truth.spans().is_empty() { "Grey spans have no face." } else { "Pale bands are the truth." };
        writeln!(f, r#"<text x="{}" y="34" class="heading">{}</text>"#, INSET[0], escaped(&self.title))?;
        writeln!(f, r#"<text x="{}" y="54">Estimated pose and light, in camera axes. {key}</text>"#, INSET[0])?;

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

/// Text that stays text in XML, which has no way to write control characters.
fn escaped(text: &str) -> String {
    let is_forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_forbidden, "\u{fffd}")
}

/// A range of values laid along `length` pixels.
struct Axis {
    low: f64,
    high: f64,
    /// One, two or five times a power of ten.
    step: f64,
    length: f64,
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>, least_range: f64, length: f64) -> Self {
        let (low, high) = values.fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low.is_nan() { (0.0, least_range) } else { (low, high) };
        let margin = (least_range - (high - low)).max(0.0) / 2.0;
        // Values that are never negative get no negative axis.
        let start = if low >= 0.0 { (low - margin).max(0.0) } else { low - margin };
        let range = (high - low).max(least_range);
        let power = 10_f64.powf((range / 6.0).log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= range / 6.0).unwrap_or(10.0);
        Self { low: start, high: start + range, step, length }
    }

    fn widened_to_ticks(self) -> Self {
        // An overshoot of a hundredth of a step is not worth a further tick.
        let (low, high) = ((self.low / self.step + 0.01).floor(), (self.high / self.step - 0.01).ceil());
        Self { low: low * self.step, high: high * self.step, ..self }
    }

    fn place(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low) * self.length
    }

    /// Each tick's place and label.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let (first, last) = ((self.low / self.step - 1e-6).ceil(), (self.high / self.step + 1e-6).floor());
        let values = (first as i64..=last as i64).map(|index| index as f64 * self.step);
        values.map(move |value| (self.place(value), format!("{value:.decimals$}")))
    }
}
