//! Reads chosen columns from CSV, as programs and spreadsheets write it, and numbers also from JSON Lines.

use serde_json::{Map, Value};

use crate::io::text;

/// The header is sought in this many lines, below any titles.
const HEADER_LINES: usize = 50;

/// A comma may be a decimal mark, and a space may be part of a name, so they are tried last.
pub const SEPARATORS: [u8; 5] = *b";\t|, ";

/// A row's line number, and its value in each column asked for. An empty cell or an absent column gives NaN.
pub type NumberedRow = (usize, Vec<f64>);

/// The numbers in `text`.
pub fn read(text: &str, columns: &[String]) -> Result<Vec<NumberedRow>, String> {
    let mut lines = filled_lines(text);
    lines.retain(|(_, line)| !line.trim_start().starts_with('#'));
    match lines.as_slice() {
        [(_, first), ..] if first.trim() == "[" || first.trim_start().starts_with("[{") => {
            Err("it is a JSON array; give one object a line, as `track --format jsonl` writes".into())
        }
        lines @ [(_, first), ..] if first.trim_start().starts_with('{') => read_json(lines, columns),
        _ => Table::read(text, columns, "columns such as pose_Tx or sh_0")?.numbers(columns),
    }
}

/// The lines that are not blank, with their numbers.
pub fn filled_lines(text: &str) -> Vec<(usize, &str)> {
    let lines = (1..).zip(text::lines(text).map(|line| line.trim_start_matches('\u{feff}')));
    lines.filter(|(_, line)| !line.trim().is_empty()).collect()
}

fn read_json(lines: &[(usize, &str)], columns: &[String]) -> Result<Vec<NumberedRow>, String> {
    let row = |&(line, text): &(usize, &str)| {
        let object: Map<String, Value> =
            serde_json::from_str(text).map_err(|_| format!("line {line} is not one JSON object"))?;
        let value = |name: &String| match object.get(name).unwrap_or(&Value::Null) {
            Value::Null => Ok(f64::NAN),
            Value::Bool(flag) => Ok(f64::from(*flag)),
            other => (other.as_f64().or_else(|| other.as_str()?.parse().ok().filter(|value: &f64| value.is_finite())))
                .ok_or_else(|| format!("line {line}: {name} is {other}, which is not a number")),
        };
        Ok((line, columns.iter().map(value).collect::<Result<_, String>>()?))
    };
    lines.iter().map(row).collect()
}

/// The rows of a CSV file below its header, without comments and empty rows.
pub struct Table {
    pub records: Vec<Record>,
    /// The cells in the header, and how many of them it takes to reach the last column asked for.
    width: usize,
    needed: usize,
}

pub struct Record {
    pub line: usize,
    /// The text in each column asked for. It is empty where the column is absent.
    pub cells: Vec<String>,
    pub has_extra_cells: bool,
    length: usize,
}

impl Table {
    /// The header is the first line that names three of `columns`. An error describes them as `expected`.
    pub fn read(text: &str, columns: &[String], expected: &str) -> Result<Self, String> {
        let lines = filled_lines(text);
        if lines.is_empty() {
            return Err("it is empty".into());
        }
        let keys: Vec<_> = columns.iter().map(|name| key(name)).collect();
        let candidates =
            (0..lines.len().min(HEADER_LINES)).flat_map(|index| SEPARATORS.map(|separator| (index, separator)));
        let header_at = |(index, separator): (usize, u8)| {
            let names: Vec<_> = records(lines[index].1, separator).next()?.iter().map(key).collect();
            (names.iter().filter(|name| keys.contains(name)).count() >= 3).then_some((index, separator, names))
        };
        let (index, separator, names) =
            candidates.filter_map(header_at).next().ok_or_else(|| format!("no header row names {expected}"))?;
        let places: Vec<_> = keys.iter().map(|key| names.iter().position(|name| name == key)).collect();

        let body: Vec<_> = lines[index + 1..].iter().filter(|(_, line)| !line.trim_start().starts_with('#')).collect();
        let joined = body.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
        let is_data = |record: &csv::StringRecord| {
            !record.iter().all(str::is_empty) && !record.iter().map(key).eq(names.iter().cloned())
        };
        let chosen = |record: csv::StringRecord| Record {
            line: body[record.position().map_or(0, |at| at.line() as usize - 1).min(body.len() - 1)].0,
            cells: places.iter().map(|place| place.and_then(|at| record.get(at)).unwrap_or_default().into()).collect(),
            has_extra_cells: record.iter().skip(names.len()).any(|cell| !cell.is_empty()),
            length: record.len(),
        };
        Ok(Self {
            records: records(&joined, separator).filter(is_data).map(chosen).collect(),
            width: names.len(),
            needed: places.iter().flatten().max().map_or(0, |last| last + 1),
        })
    }

    fn numbers(self, columns: &[String]) -> Result<Vec<NumberedRow>, String> {
        let mark = decimal_mark(self.records.iter().take(1000).flat_map(|record| &record.cells).map(String::as_str));
        let row = |Record { line, cells, has_extra_cells, length }| {
            if has_extra_cells {
                return Err(format!("line {line} has more cells than the header; with decimal commas, use semicolons"));
            }
            let value = |(cell, name): (&String, &String)| {
                cell_value(cell, mark)
                    .ok_or_else(|| format!("line {line}: {name} is {cell:?}, not a number such as 12{mark}5"))
            };
            let values: Vec<_> = cells.iter().zip(columns).map(value).collect::<Result<_, _>>()?;
            // Some programs drop a lost frame's empty cells, but a row that stops among its numbers was cut.
            if length < self.needed && values.iter().filter(|value| !value.is_nan()).count() > 4 {
                return Err(format!("line {line} is cut short: it has {length} of {} cells", self.width));
            }
            Ok((line, values))
        };
        self.records.into_iter().map(row).collect()
    }
}

pub fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(separator);
    // Text in memory, in rows of any length, gives no errors.
    format.from_reader(text.as_bytes()).into_records().flatten()
}

/// A column's name without its case, punctuation or unit in brackets.
fn key(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default();
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The mark that most cells have last. Angles and light always have decimals, so they outvote thousands.
pub fn decimal_mark<'a>(cells: impl Iterator<Item = &'a str>) -> char {
    let marks = cells.filter_map(|cell| cell.chars().rfind(|letter| ['.', ','].contains(letter)));
    if marks.map(|mark| if mark == ',' { 1 } else { -1 }).sum::<i64>() > 0 { ',' } else { '.' }
}

/// A number, a truth value as 0 or 1, or NaN for a missing value.
fn cell_value(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim_matches(['"', '\'']);
    match cell.to_ascii_lowercase().as_str() {
        "" | "nan" | "na" | "n/a" | "#n/a" | "null" | "none" => Some(f64::NAN),
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => number(cell, mark),
    }
}

/// A finite number with this decimal mark, and perhaps marks between its thousands.
pub fn number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_once(mark).map_or((&*cell, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let leads_thousands = groups[0].parse().is_ok_and(|lead: i32| (1..1000).contains(&lead.unsigned_abs()));
    if groups.len() > 1 && !(leads_thousands && groups[1..].iter().all(|group| group.len() == 3)) {
        return None;
    }
    let plain = fraction.map_or_else(|| groups.concat(), |fraction| format!("{}.{fraction}", groups.concat()));
    plain.parse().ok().filter(|value: &f64| value.is_finite())
}
