//! Reads seven named points from a small table, as people and spreadsheets write one.

use std::str::FromStr;

use glam::DVec2;

use super::{PointsError, SevenPoints};
use crate::Picture;
use crate::io::table;

/// In bytes.
pub const LARGEST_FILE: u64 = 64 << 10;

impl FromStr for SevenPoints {
    type Err = PointsError;

    fn from_str(text: &str) -> Result<Self, PointsError> {
        let mut found = FoundPoints::default();
        for (line, text) in table::filled_lines(text) {
            found.read_row(&cells(text)).map_err(|cause| PointsError::Line { line, cause })?;
        }
        let missing = Self::NAMES.into_iter().zip(found.points).filter(|(_, point)| point.is_none());
        match missing.map(|(name, _)| name).collect::<Vec<_>>() {
            missing if missing.is_empty() => Ok(Self(found.points.map(Option::unwrap_or_default))),
            missing => Err(PointsError::Missing(missing)),
        }
    }
}

#[derive(Default)]
struct FoundPoints {
    header: Option<CoordinateColumns>,
    points: [Option<DVec2>; 7],
}

struct CoordinateColumns {
    /// Where x and y are.
    coordinates: [usize; 2],
    width: usize,
}

impl FoundPoints {
    fn read_row(&mut self, cells: &[String]) -> Result<(), String> {
        let column = |axis| cells.iter().position(|cell| words(cell).iter().any(|word| word == axis));
        let point = cells.iter().enumerate().find_map(|(column, cell)| Some((column, point_named(cell)?)));
        let Some((name_column, point)) = point else {
            if let (Some(x), Some(y)) = (column("x"), column("y")) {
                self.header = (x != y).then_some(CoordinateColumns { coordinates: [x, y], width: cells.len() });
            } else if cells.iter().filter(|cell| number(cell).is_ok()).count() >= 2 && !self.is_title(cells) {
                let name: String = cells[0].chars().take(40).collect();
                return Err(format!("{name:?} is not one of {}", SevenPoints::NAMES.join(", ")));
            }
            return Ok(());
        };
        let name = SevenPoints::NAMES[point];
        let coordinates: Vec<_> = match &self.header {
            Some(header) if cells.len() <= header.width => {
                header.coordinates.iter().filter_map(|&c| cells.get(c)).collect()
            }
            _ => cells[name_column + 1..].iter().collect(),
        };
        let [x, y] = coordinates[..] else {
            let hint = if coordinates.len() > 2 { ". With decimal commas, separate them by semicolons" } else { "" };
            return Err(format!("{name} needs two values, x and y, but has {}{hint}", coordinates.len()));
        };
        let at = DVec2::new(number(x)?, number(y)?);
        if self.points[point].replace(at).is_some_and(|earlier| earlier != at) {
            return Err(format!("{name} is given twice"));
        }
        Ok(())
    }

    /// Whether a row that holds numbers is still a title above the table, such as "Frame 1 of take 2".
    fn is_title(&self, cells: &[String]) -> bool {
        let started = self.header.is_some() || self.points.iter().any(Option::is_some);
        !started && cells.len() > 3
    }
}

/// A line's cells, without empty ones at the end. A comment has none.
fn cells(line: &str) -> Vec<String> {
    if line.trim_start().starts_with('#') {
        return Vec::new();
    }
    let rows = table::SEPARATORS.map(|separator| {
        let record = table::records(line, separator).next().unwrap_or_default();
        let cells = record.iter().filter(|cell| separator != b' ' || !cell.is_empty());
        let mut cells: Vec<_> = cells.map(|cell| cell.trim_matches(['"', '\'']).to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    });
    let names_point = |row: &&Vec<String>| row.iter().any(|cell| point_named(cell).is_some());
    let whole = || rows.iter().filter(|row| row.len() >= 3);
    let row = whole().find(names_point).or_else(|| rows.iter().find(names_point)).or_else(|| whole().next());
    row.unwrap_or(&rows[3]).clone()
}

/// A cell's words in lower case, sorted, so that "Left eye (outer)" is `left_eye_outer`.
fn words(cell: &str) -> Vec<String> {
    let words = cell.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
    let mut words: Vec<_> = words.filter(|word| !["", "corner"].contains(&word.as_str())).collect();
    words.sort();
    words
}

fn point_named(cell: &str) -> Option<usize> {
    let given = words(cell);
    let is_named = |name: &&str| words(name) == given || name.replace('_', "") == given.concat();
    SevenPoints::NAMES.iter().position(is_named)
}

fn number(cell: &str) -> Result<f64, String> {
    let as_thousands = cell.split_once(',').filter(|(_, rest)| rest.len() == 3);
    if let Some(whole) = as_thousands.and_then(|(first, rest)| format!("{first}{rest}").parse::<u32>().ok())
        && (1000..Picture::MAX_SIDE).contains(&whole)
    {
        return Err(format!("{cell} may be {whole} or {}: write one of those", cell.replace(',', ".")));
    }
    let value = table::number(cell, table::decimal_mark([cell].into_iter()));
    value.ok_or_else(|| format!("{cell:?} is not a number of pixels"))
}
