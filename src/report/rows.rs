//! One row for each face in each frame, as CSV or JSON Lines.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{self, Write};

use crate::face::markup;
use crate::track::{Expression, TrackedFace};

/// Each column's name and decimal places.
const COLUMNS: [(&str, usize); 29] = [
    ("frame", 0),
    ("face_id", 0),
    ("timestamp", 6),
    ("confidence", 3),
    ("success", 0),
    ("pose_Tx", 3),
    ("pose_Ty", 3),
    ("pose_Tz", 3),
    ("pose_Rx", 6),
    ("pose_Ry", 6),
    ("pose_Rz", 6),
    ("box_x", 2),
    ("box_y", 2),
    ("box_w", 2),
    ("box_h", 2),
    ("occlusion", 3),
    ("light_x", 5),
    ("light_y", 5),
    ("light_z", 5),
    ("sh_0", 6),
    ("sh_1", 6),
    ("sh_2", 6),
    ("sh_3", 6),
    ("sh_4", 6),
    ("sh_5", 6),
    ("sh_6", 6),
    ("sh_7", 6),
    ("sh_8", 6),
    ("focal", 1),
];
const NAME: &str = "name";

/// Columns that may follow the usual ones, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ColumnGroup {
    /// OpenFace's 68 points: `x_0..`, `y_0..` in pixels, and `X_0..`, `Y_0..`, `Z_0..` in camera millimetres.
    Landmarks,
    /// ARKit's weights, then `gaze_angle_x` and `gaze_angle_y`.
    Expressions,
    /// The face's mean `albedo`. Every row has it, after the groups above.
    Albedo,
    /// The light in colour: `sh_r_0` to `sh_b_8`.
    Colour,
    /// The person's `name`, which [`RowWriter::write_named_frame`] fills.
    Name,
}

impl ColumnGroup {
    /// Whether its values come from a face's [`Expression`].
    pub fn needs_expression(self) -> bool {
        matches!(self, Self::Landmarks | Self::Expressions)
    }

    fn columns(self) -> Vec<(String, usize)> {
        match self {
            Self::Landmarks => markup::column_names().into_iter().map(|name| (name, 2)).collect(),
            Self::Expressions => {
                Expression::arkit_names().chain(["gaze_angle_x", "gaze_angle_y"]).map(|name| (name.into(), 4)).collect()
            }
            Self::Albedo => vec![("albedo".into(), 4)],
            Self::Colour => {
                "rgb".chars().flat_map(|channel| (0..9).map(move |k| (format!("sh_{channel}_{k}"), 6))).collect()
            }
            Self::Name => vec![(NAME.into(), 0)],
        }
    }

    /// `None` if the tracker did not measure them.
    fn cells(self, face: &TrackedFace, expression: Option<&Expression>) -> Option<Vec<f64>> {
        Some(match self {
            Self::Landmarks => markup::column_values(&expression?.pixels, &expression?.points),
            Self::Expressions => {
                expression?.arkit_weights().map(f64::from).chain(expression?.gaze_angles().to_array()).collect()
            }
            Self::Albedo => vec![face.albedo],
            Self::Colour => face.colours?.iter().flat_map(|light| light.0).collect(),
            Self::Name => Vec::new(),
        })
    }
}

/// How rows are written. Both formats have the same columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowFormat {
    /// A header, then comma-separated values. An unknown value is an empty cell.
    Csv,
    /// One flat JSON object a line. An unknown value is `null`.
    JsonLines,
}

/// Writes each row as it comes, in one call to the writer.
#[derive(Debug)]
pub struct RowWriter<W> {
    writer: W,
    format: RowFormat,
    groups: Vec<ColumnGroup>,
    columns: Vec<(String, usize)>,
    /// Text not yet written.
    text: String,
}

impl<W: Write> RowWriter<W> {
    /// A writer whose header, if the format has one, goes out with the first row.
    pub fn new(writer: W, format: RowFormat) -> Self {
        Self::with_groups(writer, format, &[])
    }

    /// The same with more columns, which [`Self::write_expressive_frame`] fills.
    pub fn with_groups(writer: W, format: RowFormat, groups: &[ColumnGroup]) -> Self {
        let groups = Vec::from_iter(BTreeSet::from_iter(groups.iter().copied().chain([ColumnGroup::Albedo])));
        let usual = COLUMNS.into_iter().map(|(name, decimals)| (name.into(), decimals));
        let columns: Vec<(String, _)> = usual.chain(groups.iter().flat_map(|group| group.columns())).collect();
        let text = match format {
            RowFormat::Csv => columns.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(",") + "\n",
            RowFormat::JsonLines => String::new(),
        };
        Self { writer, format, groups, columns, text }
    }

    /// Writes a frame's row. With no face, or one whose values are not all finite, `success` is 0.
    pub fn write(&mut self, frame: u64, timestamp: f64, face: Option<&TrackedFace>) -> io::Result<()> {
        self.write_row(frame, timestamp, face, None, None)
    }

    fn write_row(
        &mut self,
        frame: u64,
        timestamp: f64,
        face: Option<&TrackedFace>,
        expression: Option<&Expression>,
        person: Option<&str>,
    ) -> io::Result<()> {
        let found = face.map(|face| cells(frame, timestamp, face)).filter(|cells| cells.iter().all(|c| c.is_finite()));
        let of_group = |group: &ColumnGroup| {
            face.and_then(|face| group.cells(face, expression)).unwrap_or_else(|| vec![f64::NAN; group.columns().len()])
        };
        let more = self.groups.iter().flat_map(of_group);
        let person = person.filter(|_| found.is_some());
        let cells = match found {
            Some(cells) => cells.into_iter().chain(more).collect(),
            None => vec![frame as f64, 0.0, timestamp, 0.0, 0.0],
        };
        let json = self.format == RowFormat::JsonLines;
        for (index, (name, decimals)) in self.columns.iter().enumerate() {
            // Writing to a string cannot fail.
            _ = match (json, index) {
                (true, 0) => write!(self.text, "{{\"{name}\":"),
                (true, _) => write!(self.text, ",\"{name}\":"),
                (false, 0) => Ok(()),
                (false, _) => self.text.write_char(','),
            };
            match (cells.get(index).filter(|value| value.is_finite()), person.filter(|_| name == NAME)) {
                (Some(value), _) => _ = write!(self.text, "{value:.decimals$}"),
                (None, Some(person)) => {
                    self.text += &if json { serde_json::Value::from(person).to_string() } else { text_cell(person) };
                }
                (None, None) => self.text += if json { "null" } else { "" },
            }
        }
        self.text += if json { "}\n" } else { "\n" };
        let written = self.writer.write_all(self.text.as_bytes());
        self.text.clear();
        written
    }

    /// Writes a row for each face in a frame, or the row that says that there is none.
    pub fn write_frame(&mut self, frame: u64, timestamp: f64, faces: &[TrackedFace]) -> io::Result<()> {
        self.write_expressive_frame(frame, timestamp, faces, &[])
    }

    /// The same with each face's expression.
    pub fn write_expressive_frame(
        &mut self,
        frame: u64,
        timestamp: f64,
        faces: &[TrackedFace],
        expressions: &[Expression],
    ) -> io::Result<()> {
        self.write_named_frame(frame, timestamp, faces, expressions, &[])
    }

    /// The same with each face's name. In CSV, one that a spreadsheet would run as a formula gets a `'` in front.
    pub fn write_named_frame(
        &mut self,
        frame: u64,
        timestamp: f64,
        faces: &[TrackedFace],
        expressions: &[Expression],
        names: &[Option<String>],
    ) -> io::Result<()> {
        (0..faces.len().max(1)).try_for_each(|row| {
            let name = names.get(row).and_then(Option::as_deref);
            self.write_row(frame, timestamp, faces.get(row), expressions.get(row), name)
        })
    }

    /// The writer, which has every row so far.
    pub fn writer_mut(&mut self) -> &mut W {
        &mut self.writer
    }

    /// Flushes the writer and hands it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.writer.write_all(self.text.as_bytes())?;
        self.writer.flush()?;
        Ok(self.writer)
    }
}

/// Text as a CSV cell that a spreadsheet does not run.
fn text_cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// The values in the order of [`COLUMNS`].
fn cells(frame: u64, timestamp: f64, face: &TrackedFace) -> Vec<f64> {
    [
        [frame as f64, face.id.into(), timestamp, face.confidence, 1.0].as_slice(),
        &face.pose.translation.to_array(),
        &face.pose.angles().to_array(),
        &face.bounds.corner.to_array(),
        &face.bounds.size.to_array(),
        &[face.occlusion],
        &face.light_direction.to_array(),
        &face.light.0,
        &[face.focal],
    ]
    .concat()
}
