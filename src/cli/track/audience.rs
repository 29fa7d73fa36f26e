//! Hands each frame's results to the files, to opentrack and to the window.

use std::time::Duration;

use anyhow::{Context, Result};
use ninelight::report::OpenTrack;
use ninelight::track::Tracker;
use ninelight::video::Frame;

use super::latency::Latencies;
use super::names::Names;
use super::window::Window;
use crate::cli::interrupt;
use crate::cli::outputs::Outputs;

/// All that takes the results.
pub struct Audience<'a> {
    pub outputs: Outputs<'a>,
    pub opentrack: Option<OpenTrack>,
    pub window: Option<Window>,
    pub names: Option<Names>,
    /// Whether the window gives each face its number.
    pub numbered: bool,
    /// Only a live input has them.
    pub latencies: Option<Latencies>,
}

impl<'a> Audience<'a> {
    pub fn of_files(outputs: Outputs<'a>) -> Self {
        Self { outputs, opentrack: None, window: None, names: None, numbered: false, latencies: None }
    }

    pub fn is_present(&self) -> bool {
        self.outputs.are_wanted() || self.opentrack.is_some() || self.window.is_some()
    }

    pub fn obey_keys(&mut self) {
        let requests = self.window.as_mut().map(Window::poll).unwrap_or_default();
        if requests.quit {
            interrupt::request();
        }
        self.opentrack.iter_mut().filter(|_| requests.recentre).for_each(OpenTrack::recentre);
    }

    /// Gives the pose to those that cannot wait, and returns how long it took since the frame arrived.
    pub fn hurry(&mut self, frame: &Frame, tracker: &Tracker) -> Result<Option<Duration>> {
        if let Some(opentrack) = &mut self.opentrack {
            let pose = tracker.faces().first().map(|face| &face.pose);
            opentrack.send(frame.timestamp, pose).context("cannot send to opentrack")?;
        }
        // The first frame has waited for the program to start.
        let Some(latencies) = self.latencies.as_mut().filter(|_| frame.number > 1) else { return Ok(None) };
        let latency = frame.arrived.elapsed();
        latencies.add(latency);
        Ok(Some(latency))
    }

    pub fn show(&mut self, frame: &Frame, tracker: &Tracker, latency: Option<Duration>) -> Result<()> {
        let Some(window) = &mut self.window else { return Ok(()) };
        self.names.iter_mut().try_for_each(|names| names.update(&frame.picture(), tracker))?;
        let name = |id| self.names.as_ref()?.of(id).map(String::from);
        window.show(&frame.picture(), tracker, latency, |id| name(id).or(self.numbered.then(|| format!("face {id}"))))
    }
}
