//! Trackers of several videos that share their dispatches.

use std::sync::Arc;

use crate::Lens;
use crate::gpu::Gpu;
use crate::track::gpu::batcher::Batcher;
use crate::track::{Registration, TrackError, Tracker};

/// Makes [`Tracker`]s that share dispatches and round trips, so that many videos fill a large GPU.
///
/// Push frames to each tracker from a thread of its own. While the adapter works for some, the others gather, and
/// they all go into the next dispatch. No tracker waits for another to have a frame, and what it finds does not depend
/// on the others.
///
/// ```no_run
/// use ninelight::register::{FaceFinder, NetworkSource};
/// use ninelight::track::{Registration, TrackerGroup};
/// use ninelight::{Lens, gpu::Gpu, video::Video};
///
/// let files = ["a.mp4", "b.mp4"];
/// let group = TrackerGroup::new(&Gpu::new(None)?, files.len());
/// let registration = Registration::Automatic(FaceFinder::new(&NetworkSource::from_env()?)?);
/// let mut threads = Vec::new();
/// for file in files {
///     let (video, mut tracker) = (Video::open(file)?, group.tracker(Lens::default(), registration.clone())?);
///     threads.push(std::thread::spawn(move || {
///         for frame in video.map_while(Result::ok) {
///             println!("{file}: {:?}", tracker.push(&frame.picture(), frame.timestamp));
///         }
///     }));
/// }
/// threads.into_iter().for_each(|thread| thread.join().unwrap());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TrackerGroup(Arc<Batcher>);

impl TrackerGroup {
    /// A group for about this many `streams` at a time. More are allowed, and take more dispatches.
    pub fn new(gpu: &Gpu, streams: usize) -> Self {
        Self(Arc::new(Batcher::shared(gpu, streams)))
    }

    /// A tracker like that of [`Tracker::new`].
    pub fn tracker(&self, lens: Lens, registration: Registration) -> Result<Tracker, TrackError> {
        Tracker::on(self.0.clone(), lens, registration)
    }
}
