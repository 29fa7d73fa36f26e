//! The compute device, and the few wgpu operations that the rest of the crate needs.

mod adapter;
mod description;
mod kernel;
mod mesa;
#[cfg(test)]
pub(crate) mod reflect;
mod resources;
pub(crate) mod stopwatch;
mod traffic;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

pub use adapter::Adapter;
pub(crate) use description::{Description, Kind};
pub(crate) use kernel::{Dispatch, Kernel, Shader, shader};
pub(crate) use resources::{Output, Readback, Texture, Uniform};
pub use traffic::Traffic;

/// Why the compute device cannot be opened or has stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// No driver offers compute shaders.
    #[error(
        "no graphics adapter with compute shaders was found; install your GPU's driver, or a software one \
         (on Debian and Ubuntu: apt install mesa-vulkan-drivers)"
    )]
    NoAdapter,
    /// There are adapters, but not the one asked for.
    #[error("no adapter matches {choice:?}; choose a number, or part of a name or back end, from:{available}")]
    NoSuchAdapter {
        /// What was asked for.
        choice: String,
        /// The adapters, one a line.
        available: String,
    },
    /// The driver refused or lost the device.
    #[error("the adapter {adapter} failed: {cause}; update its driver or choose another adapter")]
    Device {
        /// The adapter's description.
        adapter: String,
        /// What the driver reported.
        cause: String,
    },
}

/// An open compute device. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    adapter: Adapter,
    /// The first error that wgpu reported through a callback. Its default is to panic.
    fault: Arc<OnceLock<String>>,
    pipelines: Arc<kernel::Pipelines>,
    counters: Arc<traffic::Counters>,
    timestamps: Arc<stopwatch::Timestamps>,
    one_stream: Arc<OnceLock<Option<Gpu>>>,
}

impl Gpu {
    /// Every adapter that can run compute shaders, the preferred one first.
    pub fn adapters() -> Vec<Adapter> {
        adapter::list(wgpu::Backends::all(), false)
    }

    /// Opens an adapter: by its index in [`Self::adapters`], or by part of its name or back end, in any case.
    /// `None` takes the fastest kind of hardware, else software.
    pub fn new(choice: Option<&str>) -> Result<Self, GpuError> {
        Self::open(adapter::choose(choice, false)?)
    }

    /// [`Self::new`] for a program that only tracks one stream. On Mesa's software adapter with four cores or fewer, a
    /// [`Tracker`](crate::track::Tracker) is faster on a device with no worker threads, and otherwise opens one itself.
    pub fn for_one_stream(choice: Option<&str>) -> Result<Self, GpuError> {
        Self::open(adapter::choose(choice, true)?)
    }

    /// This device, or a second one on the same adapter that is faster for one stream.
    pub(crate) fn suited_to_one_stream(&self) -> Self {
        let open =
            || Some(Self { counters: self.counters.clone(), ..Self::open(self.adapter.for_one_stream()?).ok()? });
        self.one_stream.get_or_init(open).as_ref().unwrap_or(self).clone()
    }

    /// Opens one of [`Self::adapters`].
    pub fn open(adapter: Adapter) -> Result<Self, GpuError> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.handle.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: wgpu::Limits::downlevel_defaults().using_resolution(adapter.handle.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.handle.request_device(&descriptor)).map_err(|error| adapter.failure(error))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, message| _ = on_loss.set(format!("device lost ({message})")));
        Ok(Self {
            device,
            queue,
            adapter,
            fault,
            pipelines: Arc::default(),
            counters: Arc::default(),
            timestamps: Arc::default(),
            one_stream: Arc::default(),
        })
    }

    /// The adapter in use.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    #[cfg(test)]
    pub(crate) fn lose(&self) {
        self.device.destroy();
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Starts the recorded work without waiting for it.
    pub(crate) fn submit(&self, encoder: wgpu::CommandEncoder) -> Option<wgpu::SubmissionIndex> {
        self.queue.submit([encoder.finish()])
    }

    /// The same for work whose results will be waited for.
    pub(crate) fn start_round_trip(&self, encoder: wgpu::CommandEncoder) -> Option<wgpu::SubmissionIndex> {
        self.counters.round_trips.add(1);
        self.submit(encoder)
    }

    fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        // When the driver reports a lost device, `poll` calls the callback that sets `fault`, and then panics.
        let polled = panic::catch_unwind(AssertUnwindSafe(poll)).map_err(|_| {
            // Mesa's software adapter goes on running its shaders, and crashes if their memory is freed.
            std::mem::forget(self.clone());
            self.adapter.failure(self.fault.get().map_or("device lost", String::as_str))
        })?;
        match self.fault.get() {
            Some(fault) => Err(self.adapter.failure(fault)),
            None => polled.map(drop).map_err(|error| self.adapter.failure(error)),
        }
    }
}
