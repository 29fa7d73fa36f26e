//! Errors and panics as Python's exceptions.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow};
use ninelight::cli::{UsageError, explanation};
use ninelight::gallery::GalleryError;
use ninelight::video::{Fault, VideoError};
use pyo3::exceptions::{PyFileNotFoundError, PyPermissionError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(ninelight, Error, PyRuntimeError, "An input, an output, a network or the adapter has failed.");

pub fn exception(error: anyhow::Error) -> PyErr {
    let message = explanation(&error);
    let system = error.chain().find_map(|cause| match (cause.downcast_ref(), cause.downcast_ref()) {
        (Some(VideoError { fault: Fault::Io(cause), .. }), _) | (_, Some(GalleryError::Io { cause, .. })) => {
            Some(cause)
        }
        _ => cause.downcast_ref::<io::Error>(),
    });
    match system.map(io::Error::kind) {
        _ if error.is::<UsageError>() => PyValueError::new_err(message),
        Some(io::ErrorKind::NotFound) => PyFileNotFoundError::new_err(message),
        Some(io::ErrorKind::PermissionDenied) => PyPermissionError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// PyO3 would raise a panic as an exception that `except Exception` does not catch.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("internal error: {}", message.unwrap_or_default()))
    })
}
