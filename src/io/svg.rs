//! What every SVG picture shares: its style, heading and axes.

use std::fmt::{self, Formatter};

/// The first three are those of the overlay's x, y and z axes.
pub const COLOURS: [&str; 9] =
    ["#d6453d", "#2a9d55", "#2f6fdb", "#e08a00", "#8e5bc9", "#12a1b0", "#d85fa8", "#8a6a43", "#56606e"];
/// The height of the heading and the width of the left margin, in pixels.
pub const HEADING: f64 = 64.0;
pub const MARGIN: f64 = 64.0;

/// Opens the document, and writes its heading.
pub fn begin(f: &mut Formatter, [width, height]: [f64; 2], title: &str, subtitle: &str) -> fmt::Result {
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
.band { fill: #f6f7f9 }
.small { font-size: 10px }
.truth { stroke-width: 6; opacity: 0.22 }
.estimate { stroke-width: 1.4 }
</style>
<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
    )?;
    writeln!(f, r#"<text x="{MARGIN}" y="34" class="heading">{}</text>"#, escaped(title))?;
    writeln!(f, r#"<text x="{MARGIN}" y="54">{}</text>"#, escaped(subtitle))
}

/// Draws the grid and the labels of an area whose top left corner is the origin.
pub fn draw_axes(f: &mut Formatter, across: &Axis, unit: &str, up: &Axis) -> fmt::Result {
    let (width, height) = (across.length, up.length);
    for (place, label) in up.ticks() {
        let y = height - place;
        writeln!(f, r#"<path d="M0 {y:.1}H{width}" class="grid"/>"#)?;
        writeln!(f, r#"<text x="-8" y="{:.1}" text-anchor="end">{label}</text>"#, y + 4.0)?;
    }
    for (x, label) in across.ticks() {
        writeln!(f, r#"<path d="M{x:.1} {height}v4" class="grid"/>"#)?;
        writeln!(f, r#"<text x="{x:.1}" y="{}" text-anchor="middle">{label}{unit}</text>"#, height + 17.0)?;
    }
    Ok(())
}

/// Text that stays text in XML, which has no way to write control characters.
pub fn escaped(text: &str) -> String {
    let is_forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_forbidden, "\u{fffd}")
}

/// A range of values laid along `length` pixels.
pub struct Axis {
    low: f64,
    high: f64,
    /// One, two or five times a power of ten.
    step: f64,
    pub length: f64,
}

impl Axis {
    pub fn over(values: impl Iterator<Item = f64>, least_range: f64, length: f64) -> Self {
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

    pub fn widened_to_ticks(self) -> Self {
        // An overshoot of a hundredth of a step is not worth a further tick.
        let (low, high) = ((self.low / self.step + 0.01).floor(), (self.high / self.step - 0.01).ceil());
        Self { low: low * self.step, high: high * self.step, ..self }
    }

    pub fn place(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low) * self.length
    }

    /// The whole numbers in the range.
    pub fn whole_numbers(&self) -> std::ops::RangeInclusive<i32> {
        self.low.ceil() as i32..=self.high.floor() as i32
    }

    /// Each tick's place and label.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let (first, last) = ((self.low / self.step - 1e-6).ceil(), (self.high / self.step + 1e-6).floor());
        let values = (first as i64..=last as i64).map(|index| index as f64 * self.step);
        values.map(move |value| (self.place(value), format!("{value:.decimals$}")))
    }
}
