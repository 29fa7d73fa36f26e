//! Times the shaders on any adapter, and checks what they give. `docs/bench.md` describes the workloads.
//!
//! A [`Plan`] lists [`Case`]s and measures each. [`Results`] gathers the measurements as one JSON document, and
//! [`Comparison`] shows any number of those as a table, a chart, CSV or JSON.
//!
//! ```
//! use ninelight::bench::{AdapterResults, Comparison, Plan, Results, Workload};
//! use ninelight::gpu::Gpu;
//!
//! let plan = Plan { workloads: vec![Workload::Basis], sizes: vec![[160, 120]], seconds: 0.01, ..Plan::default() };
//! let mut results = Results::new();
//! for adapter in Gpu::adapters() {
//!     let measurements = plan.cases()?.iter().map(|case| plan.measure(&adapter, case)).collect();
//!     results.adapters.push(AdapterResults::new(&adapter, measurements));
//! }
//! assert_eq!(results.failures().count(), 0);
//! println!("{}", Comparison::new([("here", &results)]).table());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod chart;
mod comparison;
mod export;
mod load;
mod machine;
mod measurement;
mod plan;
#[doc(hidden)]
pub mod reference;
mod results;
mod table;
mod timing;
mod verdict;
mod worker;
pub(crate) mod workloads;

use std::path::PathBuf;

pub use case::{Case, Workload};
pub use comparison::Comparison;
pub use machine::Machine;
pub use measurement::{Check, Measurement, PerFrame, Summary, Timing};
pub use plan::{Footage, Plan};
pub use results::{AdapterResults, Results};
#[doc(hidden)]
pub use worker::Worker;

/// Why a benchmark cannot start, or its results cannot be read. A case that fails is a [`Measurement`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BenchError {
    /// The plan is impossible or past a limit.
    #[error("{0}")]
    Plan(String),
    /// The video cannot be read.
    #[error(transparent)]
    Video(#[from] crate::video::VideoError),
    /// A file does not hold saved results.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}
