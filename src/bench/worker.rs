//! Measures in a child process, so that a driver which crashes or hangs costs one case and not the run.
//!
//! The child gets a case as a line of JSON, and answers with a measurement. Another kind of child lists adapters.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Case, Measurement};

/// What an answer's line starts with. Drivers print to standard output too.
const PREFIX: &str = "ninelight answers ";
/// After this many crashes or hangs in a row, an adapter is given up.
const MOST_CRASHES: u32 = 2;
/// How often a wait checks for a request to stop.
const POLL: Duration = Duration::from_millis(50);

/// Sends one adapter's cases to a child process that calls [`Worker::serve`], and restarts the child if it dies.
#[derive(Debug)]
pub struct Worker {
    command: Command,
    timeout: Duration,
    process: Option<Process>,
    crashes: u32,
}

#[derive(Debug)]
struct Process {
    child: Child,
    answers: Receiver<Vec<u8>>,
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        // A process that is stuck in a driver may never die, so the wait is limited to a second.
        for _ in 0..20 {
            if !matches!(self.child.try_wait(), Ok(None)) {
                break;
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Worker {
    /// `command` is started when first needed. A case that takes longer than `timeout` counts as hung.
    pub fn new(mut command: Command, timeout: Duration) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { command, timeout, process: None, crashes: 0 }
    }

    /// The child's side: answers each case of `input` on `output`, until the input ends.
    pub fn serve(
        input: impl BufRead,
        mut output: impl Write,
        mut measure: impl FnMut(&Case) -> Measurement,
    ) -> io::Result<()> {
        for line in input.lines() {
            answer(&mut output, &measure(&serde_json::from_str(&line?)?))?;
        }
        Ok(())
    }

    /// The child's side of [`Self::adapters`].
    #[cfg(feature = "cli")]
    pub(crate) fn serve_adapters(output: impl Write, adapters: &[crate::gpu::Adapter]) -> io::Result<()> {
        answer(output, &Vec::from_iter(adapters.iter().map(|adapter| adapter.description())))
    }

    /// The adapters that the child lists, or how it failed to.
    #[cfg(feature = "cli")]
    pub(crate) fn adapters(mut self, stop: impl Fn() -> bool) -> io::Result<Vec<crate::gpu::Description>> {
        self.ask(&(), stop)
    }

    /// Measures one case in the child. Returns `None` as soon as `stop` is true.
    pub fn measure(&mut self, case: &Case, stop: impl Fn() -> bool) -> Option<Measurement> {
        if self.crashes == MOST_CRASHES {
            return Some(Measurement::failed(
                case,
                format!("not tried, after {MOST_CRASHES} crashes or hangs in a row"),
            ));
        }
        let outcome = self.ask(case, &stop);
        if stop() {
            self.process = None;
            return None;
        }
        self.crashes = if outcome.is_ok() { 0 } else { self.crashes + 1 };
        Some(outcome.unwrap_or_else(|reason| Measurement::failed(case, reason)))
    }

    /// The process is kept only if it answers.
    fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize, stop: impl Fn() -> bool) -> io::Result<T> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let (question, asked) = (serde_json::to_string(question)? + "\n", Instant::now());
        // If the child has died, the wait below says how.
        _ = process.child.stdin.as_mut().map(|input| input.write_all(question.as_bytes()));
        while asked.elapsed() < self.timeout && !stop() {
            match process.answers.recv_timeout(POLL) {
                Ok(answer) => {
                    let answer = serde_json::from_slice(&answer)?;
                    self.process = Some(process);
                    return Ok(answer);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match process.child.try_wait()? {
                    Some(status) => return Err(io::Error::other(format!("its process ended with {status}"))),
                    None => std::thread::sleep(POLL),
                },
            }
        }
        Err(io::Error::other(format!("no result within the timeout of {} s", self.timeout.as_secs_f64())))
    }

    fn start(&mut self) -> io::Result<Process> {
        let (sender, answers) = mpsc::channel();
        let child = self.command.spawn().map_err(|error| io::Error::other(format!("no process started: {error}")))?;
        let mut process = Process { child, answers };
        let output = BufReader::new(process.child.stdout.take().expect("it is piped"));
        let answer = |line: Vec<u8>| line.strip_prefix(PREFIX.as_bytes()).map(Vec::from);
        let forward =
            move || output.split(b'\n').map_while(Result::ok).filter_map(answer).try_for_each(|m| sender.send(m).ok());
        std::thread::Builder::new().name("answers".into()).spawn(forward)?;
        Ok(process)
    }
}

fn answer(mut output: impl Write, value: &impl Serialize) -> io::Result<()> {
    output.write_all(format!("\n{PREFIX}{}\n", serde_json::to_string(value)?).as_bytes())?;
    output.flush()
}
