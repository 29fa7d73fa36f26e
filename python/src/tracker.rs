//! The tracker to which Python pushes frames.

use std::ffi::OsString;
use std::sync::Mutex;

use anyhow::Result;
use ninelight::cli::{Command, PushedFrames};
use pyo3::prelude::*;

use crate::array::{Array, Pixels};
use crate::call::{Call, outcome};
use crate::error::{caught, exception};
use crate::options::parse;
use crate::process::{Pools, ProcessBound, Working, lock};

#[pyclass(frozen, module = "_ninelight.native")]
pub struct Tracker(ProcessBound<Mutex<PushedFrames>>);

impl Tracker {
    /// On the caller's thread, which saves two switches a frame. Several threads take turns.
    fn run<T: Send>(&self, py: Python, work: impl FnOnce(&mut PushedFrames) -> Result<T> + Send) -> PyResult<T> {
        let (frames, _working) = (self.0.get()?, Working::start(Pools::Used)?);
        py.detach(|| caught(|| work(&mut lock(frames)))).map_err(exception)
    }
}

#[pymethods]
impl Tracker {
    /// Starts to make a tracker from the arguments of `track`, which may download the networks.
    #[staticmethod]
    fn open(arguments: Vec<OsString>) -> PyResult<Call> {
        let Command::Track(options) = parse(arguments)? else { unreachable!("the command is `track`") };
        Call::start(Pools::Used, move || Ok(outcome(Self(ProcessBound::new(PushedFrames::new(&options)?.into())))))
    }

    /// The frame's rows, as JSON Lines.
    fn push(&self, py: Python, picture: &Bound<PyAny>, timestamp: f64, bgr: bool) -> PyResult<String> {
        let pixels = Pixels::of(picture, bgr)?;
        let picture = pixels.picture();
        self.run(py, |frames| frames.push(&picture, timestamp))
    }

    /// An RGB copy of the picture with the overlay.
    fn draw<'py>(&self, py: Python<'py>, picture: &Bound<PyAny>, bgr: bool) -> PyResult<Bound<'py, PyAny>> {
        let pixels = Pixels::of(picture, bgr)?;
        let picture = pixels.picture();
        self.run(py, |frames| Ok(Array::of_image(frames.draw(&picture))))?.into_numpy(py)
    }
}
