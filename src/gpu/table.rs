//! Packed data that kernels only read.

use wgpu::util::{DeviceExt, TextureDataOrder};

use super::Gpu;

/// A grid of four unsigned integers a texel.
pub(crate) struct Table(wgpu::TextureView);

impl Table {
    /// A table of whole rows of `width` texels.
    pub fn new(gpu: &Gpu, width: u32, texels: &[[u32; 4]]) -> Self {
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height: texels.len() as u32 / width, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba32Uint,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::STORAGE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let (order, bytes) = (TextureDataOrder::default(), bytemuck::cast_slice(texels));
        gpu.counters.bytes_up.add(size_of_val(texels));
        Self(
            gpu.device.create_texture_with_data(&gpu.queue, &descriptor, order, bytes).create_view(&Default::default()),
        )
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        wgpu::BindingResource::TextureView(&self.0)
    }
}
