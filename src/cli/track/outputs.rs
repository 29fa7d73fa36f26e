//! Hands each frame's results to the files, to other programs and to the window. One that fails is closed, and the rest go on.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ninelight::PendingFile;
use ninelight::gpu::Gpu;
use ninelight::recognize::Namer;
use ninelight::report::{Plot, RowWriter, SceneRecorder, Smoother};
use ninelight::track::{Expression, Registration, TrackedFace, Tracker};
use ninelight::video::Frame;

use super::crops::CropWriter;
use super::files::Files;
use super::latency::Latencies;
use super::preview::Preview;
use super::senders::Sender;
use crate::cli::destination::{Destination, cannot_write};
use crate::cli::overlay_video::OverlayVideo;
use crate::cli::{counted, interrupt, tell_error};

#[derive(Default)]
pub struct Outputs<'a> {
    /// Rows are not buffered, so that a program can read along and a kill loses none.
    rows: Option<(RowWriter<PendingFile>, &'a Destination)>,
    /// For standard output, or for the host.
    pub printed_rows: Option<RowWriter<Box<dyn Write + Send>>>,
    pub smoother: Option<Smoother>,
    pub namer: Option<Namer>,
    overlay: Option<OverlayVideo>,
    plot: Option<(Plot, &'a Destination)>,
    scene: Option<(SceneRecorder, &'a Destination)>,
    crops: Vec<CropWriter<'a>>,
    pub senders: Vec<Sender>,
    pub preview: Option<Preview>,
    /// Only a live input has them.
    pub latencies: Option<Latencies>,
    failures: usize,
}

impl<'a> Outputs<'a> {
    /// A file that cannot be written fails here, before the work.
    pub fn create(
        gpu: &Gpu,
        files: &'a Files,
        title: &str,
        frame_rate: f64,
        registration: &Registration,
    ) -> Result<Self> {
        files.make_folders()?;
        let mut outputs = Self::default();
        match &files.rows {
            Some(rows) => outputs.rows = Some((files.row_writer(files.record(rows)?), rows)),
            None => outputs.printed_rows = Some(files.row_writer(Box::new(io::stdout()))),
        }
        if let Some(overlay) = &files.overlay {
            outputs.overlay = Some(OverlayVideo::new(files.record(overlay)?, &overlay.path, frame_rate)?);
        }
        if let Some(plot) = &files.plot {
            plot.check_writable()?;
            outputs.plot = Some((Plot::new(title), plot));
        }
        if let Some(scene) = &files.scene {
            scene.check_writable()?;
            outputs.scene = Some((SceneRecorder::new(gpu, registration, frame_rate), scene));
        }
        outputs.crops = files.crops.iter().map(|folder| CropWriter::create(gpu, folder)).collect::<Result<_>>()?;
        Ok(outputs)
    }

    /// Whether anything still takes results.
    pub fn any_open(&self) -> bool {
        !matches!(self, Self { rows: None, printed_rows: None, overlay: None, plot: None, preview: None, .. })
            || self.scene.is_some()
            || !self.crops.is_empty()
            || !self.senders.is_empty()
    }

    pub fn handle_keys(&mut self) {
        let requests = self.preview.as_mut().map(Preview::poll).unwrap_or_default();
        if requests.quit {
            interrupt::request();
        }
        self.senders.iter_mut().filter(|_| requests.recentre).for_each(Sender::recentre);
    }

    /// Takes the frame that `tracker` saw last. The only errors are a window that does not open, and a network that fails.
    pub fn add(&mut self, frame: &Frame, tracker: &Tracker) -> Result<()> {
        let latency = self.send_pose(frame, tracker);
        let names = self.namer.as_mut().map(|namer| namer.update(&frame.picture(), frame.timestamp, tracker));
        let names = names.transpose()?.unwrap_or_default();
        if let Some(preview) = &mut self.preview
            && let Err(error) = preview.show(&frame.picture(), tracker, &names, latency)
        {
            if !preview.has_opened() {
                return Err(error);
            }
            self.preview = None;
            self.report(Err(error));
        }
        let (faces, expressions) = reported(tracker, self.smoother.as_mut(), frame.timestamp);
        self.write_rows(frame, &faces, &expressions, &names);
        if let Some(overlay) = &mut self.overlay
            && let Err(error) = overlay.add(frame.picture().to_rgb(), frame.timestamp, tracker)
        {
            self.report(Err(error));
            // It would only say again that the encoder has stopped.
            _ = self.overlay.take().map(|overlay| overlay.finish(false));
        }
        if let Some((plot, _)) = &mut self.plot {
            plot.add(frame.timestamp, faces.first());
        }
        if let Some((scene, _)) = &mut self.scene
            && let Err(error) = scene.add(&frame.picture(), frame.timestamp, tracker, &faces)
        {
            self.report(Err(error.into()));
            self.finish_scene(false);
        }
        for mut crops in std::mem::take(&mut self.crops) {
            match crops.add(frame, tracker) {
                Ok(()) => self.crops.push(crops),
                failure => {
                    self.report(failure);
                    _ = crops.finish(false);
                }
            }
        }
        Ok(())
    }

    /// Returns the time from the frame's arrival until now.
    fn send_pose(&mut self, frame: &Frame, tracker: &Tracker) -> Option<Duration> {
        for mut sender in std::mem::take(&mut self.senders) {
            match sender.send(frame.timestamp, tracker) {
                Ok(()) => self.senders.push(sender),
                failure => self.report(failure),
            }
        }
        // The first frame's latency is the program's start-up.
        let latencies = self.latencies.as_mut().filter(|_| frame.number > 1)?;
        Some(frame.arrived.elapsed()).inspect(|&latency| latencies.add(latency))
    }

    fn write_rows(
        &mut self,
        frame: &Frame,
        faces: &[TrackedFace],
        expressions: &[Expression],
        names: &[Option<String>],
    ) {
        if let Some((rows, destination)) = &mut self.rows
            && let Err(error) = rows.write_named_frame(frame.number, frame.timestamp, faces, expressions, names)
        {
            let failure = Err(error).context(cannot_write(&destination.path));
            self.report(failure);
            self.finish_rows(false);
        }
        if let Some(rows) = &mut self.printed_rows
            && let Err(error) = rows.write_named_frame(frame.number, frame.timestamp, faces, expressions, names)
        {
            self.printed_rows = None;
            if error.kind() != io::ErrorKind::BrokenPipe {
                self.report(Err(error).context("cannot write to standard output"));
            }
        }
    }

    fn finish_rows(&mut self, is_complete: bool) {
        if let Some((rows, destination)) = self.rows.take() {
            let file = rows.finish().with_context(|| cannot_write(&destination.path));
            self.report(file.and_then(|file| destination.put_in_place(file, is_complete)));
        }
    }

    fn finish_scene(&mut self, is_complete: bool) {
        if let Some((scene, destination)) = self.scene.take() {
            let file = scene.into_glb().with_context(|| cannot_write(&destination.path));
            self.report(file.and_then(|file| destination.save(&file, is_complete)));
        }
    }

    /// Completes the files and puts them in place. It fails if any output has, now or earlier.
    pub fn finish(&mut self, is_complete: bool) -> Result<()> {
        self.finish_rows(is_complete);
        if let Some(overlay) = self.overlay.take() {
            self.report(overlay.finish(is_complete));
        }
        if let Some((plot, destination)) = self.plot.take() {
            self.report(destination.save(&plot.to_string(), is_complete));
        }
        self.finish_scene(is_complete);
        for crops in std::mem::take(&mut self.crops) {
            self.report(crops.finish(is_complete));
        }
        ensure!(self.failures == 0, "{} could not be completed", counted(self.failures, "output"));
        Ok(())
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            tell_error(&error);
            self.failures += 1;
        }
    }
}

/// The faces of the last frame as the rows have them.
pub fn reported(
    tracker: &Tracker,
    smoother: Option<&mut Smoother>,
    timestamp: f64,
) -> (Vec<TrackedFace>, Vec<Expression>) {
    match smoother {
        Some(smoother) => smoother.smooth(timestamp, &tracker.annotations(), tracker.expressions()),
        None => (tracker.faces().into(), tracker.expressions().into()),
    }
}
