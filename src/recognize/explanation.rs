//! A page that shows why a probe was ranked as it was.

use std::fmt::{self, Display, Formatter};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GrayImage, Luma, Pixel, RgbaImage};

use super::{Candidate, Identification};
use crate::gallery::View;
use crate::io::png;
use crate::io::svg::{self, HEADING, MARGIN, escaped};
use crate::matching::detail::Detail;

/// The side of a picture, and the steps from one to the next across and down, in pixels.
const SIDE: f64 = 180.0;
const STEP: [f64; 2] = [192.0, 210.0];
const ROWS: [&str; 3] = [
    "The probe's best frame, and each person synthesised in its pose and light",
    "The difference from the probe, doubled",
    "Fine contrast on the face, over all frames: what the default method compares",
];
/// Characters of a name that fit under a picture.
const LONGEST_LABEL: usize = 22;

/// The probe beside its best candidates. Its [`Display`] text is an SVG document that holds their faces.
#[derive(Clone, Debug)]
pub struct Explanation {
    title: String,
    verdict: String,
    columns: Vec<PictureColumn>,
}

#[derive(Clone, Debug)]
pub(super) struct PictureColumn {
    label: String,
    /// A PNG file for each row.
    pictures: [Option<Vec<u8>>; 3],
}

impl PictureColumn {
    pub fn of_probe(view: &View, detail: &Detail) -> Self {
        let pictures = [Some(png::encode(&view.picture)), None, Some(png::encode(&detail.picture()))];
        Self { label: "probe".into(), pictures }
    }

    pub fn of_candidate(candidate: &Candidate, probe: &View, synthesis: RgbaImage, detail: &Detail) -> Self {
        let difference = GrayImage::from_fn(synthesis.width(), synthesis.height(), |x, y| {
            let [seen, drawn] = [&probe.picture, &synthesis].map(|picture| picture.get_pixel(x, y).to_luma_alpha());
            Luma([if seen[1].min(drawn[1]) == 0 { 0 } else { seen[0].abs_diff(drawn[0]).saturating_mul(2) }])
        });
        let name: String = candidate.name.chars().take(LONGEST_LABEL).collect();
        let pictures = [png::encode(&synthesis), png::encode(&difference), png::encode(&detail.picture())];
        Self { label: format!("{name}: {:.3}", candidate.distance), pictures: pictures.map(Some) }
    }
}

impl Explanation {
    /// The most people shown.
    pub const CANDIDATES: usize = 4;

    pub(super) fn new(title: &str, answer: &Identification, columns: Vec<PictureColumn>) -> Self {
        let verdict = answer.name.as_ref().map_or("Nobody matches well enough".into(), |name| format!("Named {name}"));
        Self { title: title.into(), verdict, columns }
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let top = HEADING + 52.0;
        let size = [2.0 * MARGIN + STEP[0] * Self::CANDIDATES as f64 + SIDE, top + 3.0 * STEP[1]];
        svg::begin(f, size, &self.title, &format!("{}. A smaller distance is more alike.", self.verdict))?;
        for (row, caption) in ROWS.iter().enumerate() {
            writeln!(f, r#"<text x="{MARGIN}" y="{}">{caption}</text>"#, top + STEP[1] * row as f64 - 8.0)?;
        }
        for (index, column) in self.columns.iter().enumerate() {
            let x = MARGIN + STEP[0] * index as f64;
            writeln!(f, r#"<text x="{x}" y="{}" class="title">{}</text>"#, top - 28.0, escaped(&column.label))?;
            for (row, picture) in column.pictures.iter().enumerate().filter_map(|(row, png)| Some((row, png.as_ref()?)))
            {
                let place = format!(r#"x="{x}" y="{}" width="{SIDE}" height="{SIDE}""#, top + STEP[1] * row as f64);
                let data = BASE64_STANDARD.encode(picture);
                writeln!(f, r#"<rect {place}/><image {place} href="data:image/png;base64,{data}"/>"#)?;
            }
        }
        writeln!(f, "</svg>")
    }
}
