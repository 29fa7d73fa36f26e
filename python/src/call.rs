//! Work on a thread of its own, while Python's thread waits, shows progress and takes Ctrl-C.

use std::ffi::OsString;
use std::io::{self, Write};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use indicatif::WeakProgressBar;
use ninelight::cli::host::{self, DeviceChoice, Host};
use ninelight::gpu::{Gpu, GpuError};
use ninelight::video::{Frame, Video};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::Array;
use crate::columns::Columns;
use crate::error::{caught, exception};
use crate::options::parse;
use crate::process::{self, Pools, ProcessBound, Working, lock};

/// Makes the result's Python object, once the interpreter's lock is held.
pub type Outcome = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

pub fn outcome(value: impl for<'py> IntoPyObject<'py> + Send + 'static) -> Outcome {
    Box::new(|py| value.into_py_any(py))
}

#[derive(Default)]
struct State {
    printed: Vec<String>,
    /// Each with whether it only says what was done.
    messages: Vec<(String, bool)>,
    bar: Option<WeakProgressBar>,
    tables: Vec<(OsString, Columns)>,
    /// Whether the work waits after each frame until the next is asked for.
    is_stepwise: bool,
    /// The rows of the last frame, if it is stepwise.
    rows: Vec<String>,
    frame: Option<Frame>,
    is_paused: bool,
    is_interrupted: bool,
    has_ended: bool,
    outcome: Option<Result<Outcome>>,
}

#[derive(Clone, Default)]
struct Shared(Arc<(Mutex<State>, Condvar)>);

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.0)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.0.1.notify_all();
    }
}

impl Host for Shared {
    fn print(&self, line: String) {
        self.state().printed.push(line);
    }

    fn tell(&self, message: String) {
        self.state().messages.push((message, false));
    }

    fn summarise(&self, line: String) {
        self.state().messages.push((line, true));
    }

    fn watch(&self, bar: WeakProgressBar) {
        self.state().bar = Some(bar);
    }

    fn rows(&self, input: &Path) -> Box<dyn Write + Send> {
        let tables = &mut self.state().tables;
        tables.push((input.into(), Columns::default()));
        Box::new(RowSink(self.clone(), tables.len() - 1))
    }

    fn frame(&self, frame: Frame) {
        if self.state().is_stepwise {
            self.change(|state| (state.frame, state.is_paused) = (Some(frame), true));
            drop(self.0.1.wait_while(self.state(), |state| state.is_paused && !state.is_interrupted));
        }
    }

    fn interrupt(&self) {
        self.change(|state| state.is_interrupted = true);
    }

    fn is_interrupted(&self) -> bool {
        self.state().is_interrupted
    }

    fn device(&self, choice: DeviceChoice) -> Result<Gpu, GpuError> {
        process::device(choice)
    }
}

/// Takes the rows of one of the tables.
struct RowSink(Shared, usize);

impl Write for RowSink {
    fn write(&mut self, row: &[u8]) -> io::Result<usize> {
        let mut state = self.0.state();
        if state.is_stepwise {
            state.rows.push(String::from_utf8_lossy(row).into());
        } else {
            state.tables[self.1].1.add(row)?;
        }
        Ok(row.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Work that has been started.
#[pyclass(frozen, module = "_ninelight.native")]
pub struct Call(ProcessBound<Shared>);

impl Call {
    pub fn start(pools: Pools, work: impl FnOnce() -> Result<Outcome> + Send + 'static) -> PyResult<Self> {
        Self::start_in(Shared::default(), pools, work)
    }

    fn start_in(
        shared: Shared,
        pools: Pools,
        work: impl FnOnce() -> Result<Outcome> + Send + 'static,
    ) -> PyResult<Self> {
        let (working, call) = (Working::start(pools)?, Self(ProcessBound::new(shared.clone())));
        Video::share_ffmpeg_log();
        let run = move || {
            host::install(Arc::new(shared.clone()));
            // The device may be what failed, and then it would fail every later call.
            let outcome = caught(work).inspect_err(|_| process::close_devices());
            drop(working);
            shared.change(|state| (state.outcome, state.has_ended) = (Some(outcome), true));
        };
        // As much stack as the command has on its main thread.
        std::thread::Builder::new().name("ninelight".into()).stack_size(8 << 20).spawn(run)?;
        Ok(call)
    }
}

#[pymethods]
impl Call {
    /// Starts a command. If `stepwise`, `track` waits after each frame until `resume`.
    #[staticmethod]
    fn command(arguments: Vec<OsString>, stepwise: bool) -> PyResult<Self> {
        let (command, shared) = (parse(arguments)?, Shared::default());
        shared.state().is_stepwise = stepwise;
        Self::start_in(shared, Pools::Used, || command.run().map(|()| outcome(())))
    }

    /// Waits for the end, or for a frame if it is stepwise, and tells whether that came in time.
    fn wait(&self, py: Python, seconds: f64) -> PyResult<bool> {
        let shared = self.0.get()?;
        let goes_on = |state: &mut State| !state.has_ended && (!state.is_paused || state.is_interrupted);
        let wait = || shared.0.1.wait_timeout_while(shared.state(), Duration::from_secs_f64(seconds), goes_on);
        Ok(py.detach(|| wait().is_ok_and(|(_, waited)| !waited.timed_out())))
    }

    fn resume(&self) -> PyResult<()> {
        self.0.get().map(|shared| shared.change(|state| state.is_paused = false))
    }

    fn interrupt(&self) -> PyResult<()> {
        self.0.get().map(Shared::interrupt)
    }

    /// What is being done, the frames so far, and those expected.
    fn progress(&self) -> PyResult<Option<(String, u64, Option<u64>)>> {
        let bar = self.0.get()?.state().bar.clone();
        Ok(bar.and_then(|bar| bar.upgrade()).map(|bar| (bar.prefix(), bar.position(), bar.length())))
    }

    /// The messages since the last time, each with whether it only says what was done.
    fn take_messages(&self) -> PyResult<Vec<(String, bool)>> {
        Ok(take(&mut self.0.get()?.state().messages))
    }

    /// The lines of standard output.
    fn take_printed(&self) -> PyResult<Vec<String>> {
        Ok(take(&mut self.0.get()?.state().printed))
    }

    /// The frame that it waits after, and its rows as JSON.
    fn take_frame(&self) -> PyResult<Option<(DecodedFrame, Vec<String>)>> {
        let mut state = self.0.get()?.state();
        let decoded =
            |frame: Frame| DecodedFrame { number: frame.number, timestamp: frame.timestamp, frame: frame.into() };
        Ok(state.frame.take().map(|frame| (decoded(frame), take(&mut state.rows))))
    }

    /// Each input that was opened, and its columns.
    fn take_tables<'py>(&self, py: Python<'py>) -> PyResult<Vec<(PathBuf, Bound<'py, PyDict>)>> {
        let taken = |(input, columns): &mut (OsString, Columns)| (PathBuf::from(&input), take(columns));
        let tables: Vec<_> = self.0.get()?.state().tables.iter_mut().map(taken).collect();
        tables.into_iter().map(|(input, columns)| Ok((input, columns.into_dict(py)?))).collect()
    }

    /// Returns or raises what the work has ended with.
    fn result(&self, py: Python) -> PyResult<Py<PyAny>> {
        let outcome = self.0.get()?.state().outcome.take();
        outcome.map_or(Ok(py.None()), |outcome| outcome.map_err(exception)?(py))
    }
}

/// A frame whose pixels are converted only on request.
#[pyclass(frozen, module = "_ninelight.native")]
pub struct DecodedFrame {
    #[pyo3(get)]
    number: u64,
    #[pyo3(get)]
    timestamp: f64,
    frame: Mutex<Frame>,
}

#[pymethods]
impl DecodedFrame {
    fn rgb<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.detach(|| Array::of_image(lock(&self.frame).picture().to_rgb())).into_numpy(py)
    }
}
