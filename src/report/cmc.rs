//! Cumulative match characteristics, as an SVG picture.

use std::fmt::{self, Display, Formatter};

use crate::io::svg::{self, Axis, COLOURS, HEADING, MARGIN, escaped};

/// The layout, in pixels: the curves, and their key to the right.
const AREA: [f64; 2] = [560.0, 360.0];
const KEY_WIDTH: f64 = 230.0;
const KEY_LINE: f64 = 18.0;
const DASHES: [&str; 4] = ["none", "1 4", "9 4", "9 4 1 4"];

/// How often the right person is within each rank. Its [`Display`] text is an SVG document.
#[derive(Clone, Debug)]
pub struct CmcPlot {
    title: String,
    /// Each curve's family, variant and shares.
    curves: Vec<(String, String, Vec<f64>)>,
}

impl CmcPlot {
    /// An empty plot under a heading.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), curves: Vec::new() }
    }

    /// Adds the shares, from 0 to 1, at rank 1, 2 and so on. A family has one colour, and its variants differ in dashes.
    pub fn add(&mut self, family: &str, variant: &str, shares: Vec<f64>) {
        self.curves.push((family.into(), variant.into(), shares));
    }
}

impl Display for CmcPlot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ([width, height], top) = (AREA, HEADING + 20.0);
        let size = [MARGIN + width + KEY_WIDTH, top + height.max(KEY_LINE * self.curves.len() as f64) + 50.0];
        svg::begin(f, size, &self.title, "The probes whose person is within each rank, in per cent.")?;
        let shares = || self.curves.iter().map(|(.., shares)| shares);
        let ranks = Axis::over(shares().flat_map(|shares| [0.0, shares.len() as f64]), 6.0, width);
        let rates = Axis::over(shares().flatten().map(|share| 100.0 * share).chain([90.0, 100.0]), 10.0, height);
        let rates = rates.widened_to_ticks();
        writeln!(f, r#"<g transform="translate({MARGIN} {top})">"#)?;
        svg::draw_axes(f, &ranks, "", &rates)?;
        writeln!(f, r#"<text x="{}" y="{}" text-anchor="middle">rank</text>"#, width / 2.0, height + 36.0)?;
        let mut line = 0.0;
        for (family, colour) in self.curves.chunk_by(|a, b| a.0 == b.0).zip(COLOURS.iter().cycle()) {
            for ((name, variant, shares), dashes) in family.iter().zip(DASHES.iter().cycle()) {
                write!(f, r#"<path class="estimate" stroke="{colour}" stroke-dasharray="{dashes}" d=""#)?;
                for (rank, share) in (1..).zip(shares) {
                    let (x, y) = (ranks.place(rank.into()), height - rates.place(100.0 * share));
                    write!(f, "{}{x:.1} {y:.1}h0", if rank == 1 { 'M' } else { 'L' })?;
                }
                writeln!(f, r#"M{} {line}h32"/>"#, width + 20.0)?;
                let label = escaped(&format!("{name}, {variant}"));
                writeln!(f, r#"<text x="{}" y="{}">{label}</text>"#, width + 60.0, line + 4.0)?;
                line += KEY_LINE;
            }
        }
        writeln!(f, "</g>\n</svg>")
    }
}
