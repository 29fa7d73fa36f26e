//! `track` for frames that a host has in memory.

use anyhow::Result;
use image::RgbImage;
use ninelight::Picture;
use ninelight::recognize::Namer;
use ninelight::report::{Overlay, Smoother};
use ninelight::track::Tracker;

use super::Options;

/// A tracker with the options of `track`, but for those of its input and its files.
pub struct PushedFrames {
    tracker: Tracker,
    smoother: Option<Smoother>,
    namer: Option<Namer>,
    rows: ninelight::report::RowWriter<Vec<u8>>,
    overlay: Overlay,
    frames: u64,
}

impl PushedFrames {
    /// Opens the adapter and loads the networks.
    pub fn new(options: &Options) -> Result<Self> {
        let (job, lens) = (options.jobs()?.remove(0), options.lens.load()?);
        let (gpu, (registration, networks)) =
            options.adapter.for_one_stream().open_during(|| options.load_networks())?;
        let tracker = job.paced(options.configured(Tracker::new(&gpu, lens, registration)?, networks));
        let (smoother, rows) = (job.smoothing.map(Smoother::new), job.files.json_writer(Vec::new()));
        let namer = options.load_gallery(&gpu)?.map(|people| job.namer(people));
        Ok(Self { tracker, smoother, namer, rows, overlay: Overlay::default(), frames: 0 })
    }

    /// Tracks a frame, and gives its rows as JSON Lines.
    pub fn push(&mut self, picture: &Picture, timestamp: f64) -> Result<String> {
        self.tracker.push(picture, timestamp)?;
        self.frames += 1;
        let (faces, expressions) = super::outputs::reported(&self.tracker, self.smoother.as_mut(), timestamp);
        let names = self.namer.as_mut().map(|namer| namer.update(picture, timestamp, &self.tracker)).transpose()?;
        self.rows.write_named_frame(self.frames, timestamp, &faces, &expressions, &names.unwrap_or_default())?;
        Ok(String::from_utf8(std::mem::take(self.rows.writer_mut()))?)
    }

    /// The picture with the faces of the last frame drawn on it.
    pub fn draw(&mut self, picture: &Picture) -> RgbImage {
        let mut image = picture.to_rgb();
        self.overlay.draw(&mut image, &self.tracker.annotations(), self.tracker.expressions());
        image
    }
}
