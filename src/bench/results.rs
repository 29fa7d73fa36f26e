//! One run's results, and their JSON document.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{BenchError, Machine, Measurement};
use crate::gpu::{Adapter, Description, Kind};
use crate::io::text;

const FORMAT: &str = "ninelight-bench";

/// Everything that one run measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The version of ninelight.
    pub ninelight: String,
    /// The computer.
    pub machine: Machine,
    /// The measurements on each adapter.
    pub adapters: Vec<AdapterResults>,
}

/// One adapter through one back end, and what was measured on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdapterResults {
    /// As [`Adapter::name`].
    pub name: String,
    /// As [`Adapter::backend`].
    pub backend: String,
    /// As [`Adapter::driver`].
    pub driver: String,
    /// As [`Adapter::is_software`].
    pub software: bool,
    /// One for each case.
    pub measurements: Vec<Measurement>,
}

impl AdapterResults {
    /// Describes the adapter that the measurements were made on.
    pub fn new(adapter: &Adapter, measurements: Vec<Measurement>) -> Self {
        Self::described(adapter.description(), measurements)
    }

    pub(crate) fn described(
        Description { name, backend, driver, kind }: Description,
        measurements: Vec<Measurement>,
    ) -> Self {
        Self { name, backend, driver, software: kind == Kind::Software, measurements }
    }

    pub(super) fn description(&self) -> Description {
        let Self { name, backend, driver, .. } = self;
        let kind = if self.software { Kind::Software } else { Kind::Other };
        Description { name: name.clone(), backend: backend.clone(), driver: driver.clone(), kind }
    }
}

/// What every version of the document starts with.
#[derive(Serialize, Deserialize)]
struct DocumentHeader {
    format: String,
    version: u32,
}

impl Default for Results {
    fn default() -> Self {
        Self::new()
    }
}

impl Results {
    /// The version of the JSON document. Fields may be added within one.
    pub const VERSION: u32 = 1;
    /// The largest file accepted.
    pub const MAX_FILE_BYTES: u64 = 256 << 20;

    /// No measurements yet, on this machine.
    pub fn new() -> Self {
        Self { ninelight: env!("CARGO_PKG_VERSION").into(), machine: Machine::this(), adapters: Vec::new() }
    }

    /// The measurements that failed.
    pub fn failures(&self) -> impl Iterator<Item = &Measurement> {
        self.adapters.iter().flat_map(|adapter| &adapter.measurements).filter(|each| each.failure.is_some())
    }

    /// The JSON document, on one line.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            #[serde(flatten)]
            header: DocumentHeader,
            #[serde(flatten)]
            results: &'a Results,
        }
        let document =
            Document { header: DocumentHeader { format: FORMAT.into(), version: Self::VERSION }, results: self };
        serde_json::to_string(&document).expect("all keys are text")
    }

    /// Reads a document that [`Self::to_json`] made, on any machine.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, BenchError> {
        let path = path.as_ref();
        let text = text::read(path, Self::MAX_FILE_BYTES).map_err(|error| error.to_string());
        let refusal =
            |cause: String| BenchError::File { path: path.into(), cause: super::comparison::printable(&cause) };
        text.and_then(|text| parse(&text)).map_err(refusal)
    }
}

fn parse(text: &str) -> Result<Results, String> {
    const REMEDY: &str = "give a file that `ninelight bench -o FILE` or `--json` wrote";
    let version = match serde_json::from_str::<DocumentHeader>(text) {
        Ok(DocumentHeader { format, version }) if format == FORMAT => version,
        Ok(DocumentHeader { format, .. }) if format.starts_with(FORMAT) => {
            return Err("it is a comparison, which has no samples; give the runs that were compared".into());
        }
        _ if text.trim().is_empty() => return Err(format!("it is empty; {REMEDY}")),
        Err(error) if error.is_eof() => return Err("it is cut short".into()),
        Err(error) if error.is_syntax() => return Err(format!("it is not one JSON document ({error}); {REMEDY}")),
        _ => return Err(format!("it lacks the format {FORMAT:?} or a whole number as its version; {REMEDY}")),
    };
    if version != Results::VERSION {
        return Err(format!("its version is {version}, and this release reads {}; update ninelight", Results::VERSION));
    }
    let results: Results = serde_json::from_str(text).map_err(|error| format!("it is damaged: {error}"))?;
    for adapter in &results.adapters {
        let mut seen = HashSet::new();
        for measurement in &adapter.measurements {
            let once = if seen.insert(&measurement.case) { Ok(()) } else { Err("appears twice for one adapter") };
            once.and(measurement.validate()).map_err(|fault| format!("it is damaged: {} {fault}", measurement.case))?;
        }
    }
    if results.adapters.iter().all(|adapter| adapter.measurements.is_empty()) {
        return Err("it holds no measurements".into());
    }
    Ok(results)
}
