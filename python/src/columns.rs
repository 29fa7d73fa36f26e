//! Gathers rows into columns. It reads the rows that the command writes, so the values are the same to the last digit.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

use crate::array::Array;

#[derive(Default)]
pub struct Columns(Vec<Column>);

struct Column {
    name: String,
    /// NaN where a cell is empty or is text.
    numbers: Vec<f64>,
    is_whole: bool,
    /// Up to the last cell with text.
    texts: Vec<String>,
}

impl Columns {
    /// Adds a line of JSON. All lines have the same names in the same order.
    pub fn add(&mut self, row: &[u8]) -> serde_json::Result<()> {
        serde_json::Deserializer::from_slice(row).deserialize_map(self)
    }

    pub fn into_dict(self, py: Python) -> PyResult<Bound<PyDict>> {
        let columns = PyDict::new(py);
        for Column { name, numbers, is_whole, mut texts } in self.0 {
            let rows = numbers.len();
            // In a video of strangers alone, `name` has no text to be known by.
            let array = if name == "name" || !texts.is_empty() {
                texts.resize(rows, String::new());
                py.import("numpy")?.call_method1("array", (texts, "object"))?
            } else if is_whole {
                Array::new(numbers.into_iter().map(|number| number as i64).collect(), "i8", &[rows]).into_numpy(py)?
            } else {
                Array::new(numbers, "f8", &[rows]).into_numpy(py)?
            };
            columns.set_item(name, array)?;
        }
        Ok(columns)
    }
}

/// A key that is borrowed from the row.
#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for &mut Columns {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut row: A) -> Result<(), A::Error> {
        let mut index = 0;
        while let Some((Name(name), cell)) = row.next_entry::<_, Value>()? {
            if index == self.0.len() {
                self.0.push(Column { name: name.into(), numbers: Vec::new(), is_whole: true, texts: Vec::new() });
            }
            let column = &mut self.0[index];
            column.is_whole &= cell.is_u64();
            column.numbers.push(cell.as_f64().unwrap_or(f64::NAN));
            if let Value::String(text) = cell {
                column.texts.resize(column.numbers.len() - 1, String::new());
                column.texts.push(text);
            }
            index += 1;
        }
        Ok(())
    }
}
