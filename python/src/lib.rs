//! The native part of the Python package. It runs the command line's own code, so options, checks and values are the
//! command's. `_ninelight/native.pyi` has its types.

mod array;
mod call;
mod columns;
mod error;
mod options;
mod process;
mod synthesis;
mod tracker;

#[pyo3::pymodule(gil_used = false)]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::array::encode;
    #[pymodule_export]
    use crate::call::{Call, DecodedFrame};
    #[pymodule_export]
    use crate::error::Error;
    #[pymodule_export]
    use crate::options::{CommandOption, options};
    #[pymodule_export]
    use crate::process::{after_fork, close_devices};
    #[pymodule_export]
    use crate::synthesis::Synthesis;
    #[pymodule_export]
    use crate::tracker::Tracker;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `ninelight` command as this whole process, and gives its status.
    #[pyfunction]
    fn main(py: Python, launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| ninelight::cli::main(launcher, arguments))
    }
}
