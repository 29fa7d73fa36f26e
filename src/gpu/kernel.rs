//! Compiled compute shaders and their bound resources.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use glam::UVec2;

use super::Gpu;

/// One stage's WGSL, after the helpers that it uses.
#[derive(Clone, Copy)]
pub(crate) struct Shader {
    /// The stage's file, without its folder. No two stages share one.
    pub name: &'static str,
    pub source: &'static str,
}

impl Shader {
    pub const fn new(path: &'static str, source: &'static str) -> Self {
        let mut start = path.len();
        while start > 0 && path.as_bytes()[start - 1] != b'/' {
            start -= 1;
        }
        Self { name: path.split_at(start).1, source }
    }
}

/// The [`Shader`] made of these files in `shaders/`; the last names it.
macro_rules! shader {
    ($($helper:literal)* => $stage:literal) => {
        $crate::gpu::Shader::new(
            $stage,
            concat!(
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $helper, ".wgsl")),)*
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $stage, ".wgsl")),
            ),
        )
    };
}
pub(crate) use shader;

/// What a device has compiled, by shader, entry point and constants. A tracker for each photograph then costs little.
pub(super) type Pipelines = Mutex<HashMap<String, wgpu::ComputePipeline>>;

/// One entry point of a shader, compiled. Every entry point has workgroups of [`Kernel::GROUP`] threads.
#[derive(Clone)]
pub(crate) struct Kernel {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
}

impl Kernel {
    pub const GROUP: UVec2 = UVec2::new(8, 8);

    /// The grid for at least `threads`, of a kernel that counts them through a row of workgroups.
    pub fn row_of(threads: u32) -> UVec2 {
        Self::GROUP * UVec2::new(threads.div_ceil(Self::GROUP.element_product()), 1)
    }

    pub fn new(gpu: &Gpu, shader: Shader, entry: &str) -> Self {
        Self::specialised(gpu, shader, entry, &[])
    }

    /// Compiles with values for the shader's `override` constants.
    pub fn specialised(gpu: &Gpu, shader: Shader, entry: &str, constants: &[(&str, f64)]) -> Self {
        let key = format!("{} {entry} {constants:?}", shader.name);
        let known = || gpu.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = known().get(&key) {
            return Self { gpu: gpu.clone(), pipeline: pipeline.clone() };
        }
        let module = gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(shader.name),
            source: wgpu::ShaderSource::Wgsl(shader.source.into()),
        });
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
            cache: None,
        });
        known().insert(key, pipeline.clone());
        Self { gpu: gpu.clone(), pipeline }
    }

    /// Binds resources to `@binding(0)`, `@binding(1)` and so on.
    pub fn bind(&self, resources: &[wgpu::BindingResource<'_>]) -> Dispatch {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, r)| wgpu::BindGroupEntry { binding, resource: r.clone() }).collect();
        let layout = self.pipeline.get_bind_group_layout(0);
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries };
        // Unit tests take DX12's path on every back end.
        let needs_barriers = cfg!(test) || self.gpu.adapter.backend() == wgpu::Backend::Dx12.to_str();
        let unordered = resources.iter().filter_map(|resource| match resource {
            wgpu::BindingResource::TextureView(view) if needs_barriers => Some((*view).clone()),
            _ => None,
        });
        let (unordered, resources) = (unordered.collect(), self.gpu.device.create_bind_group(&descriptor));
        Dispatch { kernel: self.clone(), resources, unordered }
    }
}

/// A kernel with its resources, ready to run any number of times.
pub(crate) struct Dispatch {
    kernel: Kernel,
    resources: wgpu::BindGroup,
    /// The textures whose uses the back end would not keep in order.
    unordered: Vec<wgpu::TextureView>,
}

impl Dispatch {
    /// Records a run over a grid of at least `threads`.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder, threads: UVec2) {
        self.record_layers(encoder, threads, 1);
    }

    /// Records one run over `layers` such grids.
    pub fn record_layers(&self, encoder: &mut wgpu::CommandEncoder, threads: UVec2, layers: u32) {
        self.record_in(&mut self.kernel.gpu.begin_pass(encoder), threads, layers);
    }

    /// The same in a pass that several runs share, which saves the driver work. They still run in order.
    pub fn record_in(&self, pass: &mut wgpu::ComputePass, threads: UVec2, layers: u32) {
        let groups = (threads + Kernel::GROUP - 1) / Kernel::GROUP;
        self.kernel.gpu.counters.dispatches.add(1);
        self.wait_for_earlier_uses(pass);
        pass.set_pipeline(&self.kernel.pipeline);
        pass.set_bind_group(0, &self.resources, &[]);
        pass.dispatch_workgroups(groups.x, groups.y, layers);
    }

    /// On DX12, read-only and write-only storage textures share one resource state, and wgpu puts a UAV barrier only
    /// after a read-write use (`push_barrier` in wgpu-hal's `dx12/command.rs`). Declaring such a use gets the barrier.
    fn wait_for_earlier_uses(&self, pass: &mut wgpu::ComputePass) {
        if !self.unordered.is_empty() {
            let state = wgpu::TextureUses::STORAGE_READ_WRITE;
            let uses = self.unordered.iter().map(|texture| wgpu::TextureTransition { texture, selector: None, state });
            pass.transition_resources(std::iter::empty(), uses);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Output, Texture};

    const SHIFT: Shader = Shader {
        name: "shift",
        source: "
            @group(0) @binding(0) var before: texture_storage_2d<r32uint, read>;
            @group(0) @binding(1) var after: texture_storage_2d<r32uint, write>;
            @group(0) @binding(2) var<storage, read_write> copy: array<u32>;

            @compute @workgroup_size(8, 8)
            fn shift(@builtin(global_invocation_id) at: vec3u) {
                let value = textureLoad(before, 63u - at.xy) + 1u;
                textureStore(after, at.xy, value);
                copy[at.y * 64u + at.x] = value.x;
            }",
    };

    #[test]
    fn each_run_in_a_pass_reads_what_the_last_one_wrote() {
        let (size, adapters) = (UVec2::splat(64), Gpu::adapters());
        assert!(!adapters.is_empty());
        for gpu in adapters.into_iter().map(|adapter| Gpu::open(adapter).unwrap()) {
            let ([a, b], copy) = ([(); 2].map(|()| Texture::words(&gpu, size)), Output::<u32>::new(&gpu, 64 * 64));
            let kernel = Kernel::new(&gpu, SHIFT, "shift");
            let runs =
                [[&a, &b], [&b, &a]].map(|[from, to]| kernel.bind(&[from.binding(), to.binding(), copy.binding()]));
            assert_eq!(runs[0].unordered.len(), 2);
            let mut encoder = gpu.encoder();
            let mut pass = gpu.begin_pass(&mut encoder);
            runs.iter().cycle().take(20).for_each(|run| run.record_in(&mut pass, size, 1));
            drop(pass);
            assert!(copy.finish(&gpu, encoder, |words| words.iter().all(|&word| word == 20)).unwrap());
        }
    }
}
