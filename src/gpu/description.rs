//! An adapter as plain data, which can pass between processes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::GpuError;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    pub backend: String,
    pub driver: String,
    pub kind: Kind,
}

/// From the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Kind {
    Discrete,
    Integrated,
    Other,
    Software,
}

impl Description {
    /// Lower is better: hardware before software, then native back ends before GL.
    pub fn rank(&self) -> (bool, bool, Kind) {
        (self.kind == Kind::Software, self.backend == "gl", self.kind)
    }

    /// As [`Adapter::matching`](super::Adapter::matching).
    pub fn matching(adapters: &[Self], choice: &str) -> Result<Vec<usize>, GpuError> {
        let wanted = choice.trim().to_lowercase();
        let is_backend = adapters.iter().any(|adapter| adapter.backend == wanted);
        let is_wanted = |&index: &usize| match wanted.parse::<usize>() {
            // A short number is an index; a long one may be a model, such as 4090.
            Ok(number) if number < 100 => number == index,
            _ if is_backend => adapters[index].backend == wanted,
            _ => adapters[index].to_string().to_lowercase().contains(&wanted),
        };
        match (0..adapters.len()).filter(is_wanted).collect::<Vec<_>>() {
            _ if adapters.is_empty() => Err(GpuError::NoAdapter),
            found if found.is_empty() => Err(GpuError::NoSuchAdapter {
                choice: choice.to_owned(),
                available: adapters.iter().enumerate().map(|(index, each)| format!("\n  {index}: {each}")).collect(),
            }),
            found => Ok(found),
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == Kind::Software { "software" } else { "hardware" };
        write!(f, "{} [{}, {kind}, {}]", self.name, self.backend, self.driver)
    }
}
