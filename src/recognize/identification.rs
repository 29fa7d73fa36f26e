//! The answer for one probe.

use serde::Serialize;

/// One enrolled person's distance from a probe.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// The name.
    pub name: String,
    /// Smaller is more alike. The scale is the method's own.
    pub distance: f64,
}

/// Who a probe shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Identification {
    /// The first of the ranking, if they match well enough.
    pub name: Option<String>,
    /// Everyone, best first. It is empty if the probe shows no face.
    pub ranking: Vec<Candidate>,
}
