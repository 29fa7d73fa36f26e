//! Listing adapters and choosing one.

use std::fmt;

use wgpu::{Backend, Backends, DeviceType};

use super::{Description, GpuError, Kind, mesa};

/// A GPU or software rasteriser, reached through one back end.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(super) handle: wgpu::Adapter,
    info: wgpu::AdapterInfo,
    /// If it is Mesa's software adapter, it has no worker threads.
    is_for_one_stream: bool,
}

impl Adapter {
    /// The device's name, as its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The back end: `vulkan`, `metal`, `dx12` or `gl`.
    pub fn backend(&self) -> &'static str {
        self.info.backend.to_str()
    }

    /// The driver's name and version, as far as it gives them.
    pub fn driver(&self) -> String {
        format!("{} {}", self.info.driver, self.info.driver_info).trim().to_owned()
    }

    /// Whether the shaders run on the CPU.
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    /// The indices of the `adapters` that `choice` names, of which there is at least one. It is an index, a back end,
    /// or part of a description, in any case.
    pub fn matching(adapters: &[Self], choice: &str) -> Result<Vec<usize>, GpuError> {
        Description::matching(&Vec::from_iter(adapters.iter().map(Self::description)), choice)
    }

    pub(crate) fn description(&self) -> Description {
        let kind = match self.info.device_type {
            DeviceType::DiscreteGpu => Kind::Discrete,
            DeviceType::IntegratedGpu => Kind::Integrated,
            DeviceType::Cpu => Kind::Software,
            _ => Kind::Other,
        };
        Description { name: self.name().into(), backend: self.backend().into(), driver: self.driver(), kind }
    }

    /// The back ends of this system, in the order in which [`Gpu::adapters`](super::Gpu::adapters) asks them.
    #[cfg(feature = "cli")]
    pub(crate) fn backends() -> impl Iterator<Item = &'static str> {
        let built = wgpu::Instance::enabled_backend_features();
        Backend::ALL.into_iter().filter(move |&backend| built.contains(backend.into())).map(Backend::to_str)
    }

    /// The adapters of one of those. No other's drivers are loaded.
    #[cfg(feature = "cli")]
    pub(crate) fn of_backend(name: &str) -> Vec<Self> {
        list(Backends::from_comma_list(name), false)
    }

    pub(super) fn failure(&self, cause: impl ToString) -> GpuError {
        GpuError::Device { adapter: self.to_string(), cause: cause.to_string() }
    }

    /// The same adapter without Mesa's worker threads, if it has them and they would slow one stream.
    pub(super) fn for_one_stream(&self) -> Option<Self> {
        let is_lavapipe = self.info.backend == Backend::Vulkan && self.name().starts_with("llvmpipe");
        let gains = is_lavapipe && !self.is_for_one_stream && mesa::workers_slow_one_stream();
        gains.then(|| list(Backends::VULKAN, true).into_iter().find(|other| other.info == self.info))?
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.description().fmt(f)
    }
}

pub(super) fn list(backends: Backends, is_for_one_stream: bool) -> Vec<Adapter> {
    let handles = mesa::configured(is_for_one_stream && mesa::workers_slow_one_stream(), || {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            flags: wgpu::InstanceFlags::empty().with_env(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        pollster::block_on(instance.enumerate_adapters(backends))
    });
    let mut adapters: Vec<_> = handles
        .into_iter()
        .filter(|handle| handle.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS))
        .map(|handle| Adapter { info: handle.get_info(), handle, is_for_one_stream })
        .collect();
    adapters.sort_by_key(|adapter| adapter.description().rank());
    adapters
}

pub(super) fn choose(choice: Option<&str>, is_for_one_stream: bool) -> Result<Adapter, GpuError> {
    let list = |backends| list(backends, is_for_one_stream);
    // Loading a GL driver is slow, and it cannot win against hardware on a native back end.
    if choice.is_none()
        && let Some(native) = list(Backends::PRIMARY).into_iter().next()
    {
        let gl = if native.is_software() { list(Backends::GL) } else { Vec::new() };
        return Ok(gl.into_iter().find(|adapter| !adapter.is_software()).unwrap_or(native));
    }
    let mut adapters = list(Backends::all());
    let first = Adapter::matching(&adapters, choice.unwrap_or_default())?[0];
    Ok(adapters.swap_remove(first))
}
