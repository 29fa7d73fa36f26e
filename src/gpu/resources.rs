//! Typed buffers and textures.

use std::marker::PhantomData;

use bytemuck::Pod;
use glam::UVec2;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::{Gpu, GpuError};

impl Gpu {
    pub(crate) fn buffer(&self, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }
}

/// A kernel's parameters. A write takes effect before the whole of the next submission.
pub(crate) struct Uniform<T> {
    buffer: wgpu::Buffer,
    content: PhantomData<T>,
}

impl<T: Pod> Uniform<T> {
    pub fn new(gpu: &Gpu) -> Self {
        let buffer = gpu.buffer(size_of::<T>(), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        Self { buffer, content: PhantomData }
    }

    pub fn write(&self, gpu: &Gpu, value: &T) {
        gpu.counters.bytes_up.add(size_of::<T>());
        gpu.queue.write_buffer(&self.buffer, 0, bytemuck::bytes_of(value));
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        self.buffer.as_entire_binding()
    }
}

impl<T: Pod, const N: usize> Uniform<[T; N]> {
    /// Writes the first elements.
    pub fn write_start(&self, gpu: &Gpu, values: &[T]) {
        gpu.counters.bytes_up.add(size_of_val(values));
        gpu.queue.write_buffer(&self.buffer, 0, bytemuck::cast_slice(values));
    }
}

/// Work under way that ends with an [`Output`] ready to read.
pub(crate) struct Readback {
    submission: Option<wgpu::SubmissionIndex>,
    bytes: usize,
    on_mapped: std::sync::mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Readback {
    /// Names the submission that holds it, so that later ones are not waited for.
    pub fn of(self, submission: Option<wgpu::SubmissionIndex>) -> Self {
        Self { submission, ..self }
    }
}

/// An array that a kernel fills and the CPU reads.
pub(crate) struct Output<T> {
    storage: wgpu::Buffer,
    staging: wgpu::Buffer,
    content: PhantomData<T>,
}

impl<T: Pod> Output<T> {
    pub fn new(gpu: &Gpu, length: usize) -> Self {
        let bytes = length * size_of::<T>();
        Self {
            storage: gpu.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST),
            staging: gpu.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            content: PhantomData,
        }
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        self.storage.as_entire_binding()
    }

    /// Runs the recorded work, waits for it, and shows the array to `read`: one round trip.
    pub fn finish<R>(
        &self,
        gpu: &Gpu,
        encoder: wgpu::CommandEncoder,
        read: impl FnOnce(&[T]) -> R,
    ) -> Result<R, GpuError> {
        self.collect(gpu, self.start(gpu, encoder, self.storage.size() as usize / size_of::<T>()), read)
    }

    /// Records the zeroing of the first `length` elements.
    pub fn clear(&self, encoder: &mut wgpu::CommandEncoder, length: usize) {
        encoder.clear_buffer(&self.storage, 0, Some((length * size_of::<T>()) as u64));
    }

    /// Records a copy of all of `source` into the start of the array.
    pub fn copy_from(&self, encoder: &mut wgpu::CommandEncoder, source: &wgpu::Buffer) {
        encoder.copy_buffer_to_buffer(source, 0, &self.storage, 0, source.size());
    }

    /// Starts the recorded work and the readback of the first `length` elements, without waiting.
    pub fn start(&self, gpu: &Gpu, mut encoder: wgpu::CommandEncoder, length: usize) -> Readback {
        self.request(&mut encoder, length).of(gpu.start_round_trip(encoder))
    }

    /// Records the readback of the first `length` elements. The caller submits it before it is collected.
    pub fn request(&self, encoder: &mut wgpu::CommandEncoder, length: usize) -> Readback {
        let bytes = length * size_of::<T>();
        encoder.copy_buffer_to_buffer(&self.storage, 0, &self.staging, 0, bytes as u64);
        let (mapped, on_mapped) = std::sync::mpsc::sync_channel(1);
        encoder.map_buffer_on_submit(&self.staging, wgpu::MapMode::Read, .., move |result| _ = mapped.send(result));
        Readback { submission: None, bytes, on_mapped }
    }

    /// Waits for what [`Self::start`] began, and shows the array to `read`.
    pub fn collect<R>(&self, gpu: &Gpu, readback: Readback, read: impl FnOnce(&[T]) -> R) -> Result<R, GpuError> {
        let Readback { submission, bytes, on_mapped } = readback;
        gpu.counters.bytes_down.add(bytes);
        gpu.wait(submission)?;
        // Another thread that polls the same device may be the one to run the callback.
        on_mapped.recv().map_err(|error| gpu.adapter.failure(error))?.map_err(|error| gpu.adapter.failure(error))?;
        let view = self.staging.get_mapped_range(..).map_err(|error| gpu.adapter.failure(error))?;
        let result = read(bytemuck::cast_slice(&view));
        drop(view);
        self.staging.unmap();
        Ok(result)
    }
}

/// A grid of one or four floats a texel. Kernels read bulk data from textures, not buffers: software
/// adapters fetch texels for all lanes at once, and buffer elements one lane at a time.
#[derive(Clone)]
pub(crate) struct Texture {
    view: wgpu::TextureView,
}

impl Texture {
    pub fn scalar(gpu: &Gpu, size: UVec2) -> Self {
        Self::new(gpu, size, TextureFormat::R32Float)
    }

    pub fn vector(gpu: &Gpu, size: UVec2) -> Self {
        Self::new(gpu, size, TextureFormat::Rgba32Float)
    }

    /// One unsigned integer a texel.
    pub fn words(gpu: &Gpu, size: UVec2) -> Self {
        Self::new(gpu, size, TextureFormat::R32Uint)
    }

    /// Four unsigned integers a texel.
    pub fn packed(gpu: &Gpu, size: UVec2) -> Self {
        Self::new(gpu, size, TextureFormat::Rgba32Uint)
    }

    /// The same, filled with whole rows of `width` texels.
    pub fn packed_from(gpu: &Gpu, width: u32, texels: &[[u32; 4]]) -> Self {
        let texture = Self::packed(gpu, UVec2::new(width, texels.len() as u32 / width));
        texture.write(gpu, width, texels);
        texture
    }

    /// Records a copy of the start of `words` into the first `rows` rows of a texture of words.
    pub fn copy_from(&self, encoder: &mut wgpu::CommandEncoder, words: &wgpu::Buffer, rows: u32) {
        let texture = self.view.texture();
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * texture.width()), ..Default::default() };
        let source = wgpu::TexelCopyBufferInfo { buffer: words, layout };
        encoder.copy_buffer_to_texture(source, texture.as_image_copy(), extent(UVec2::new(texture.width(), rows)));
    }

    fn new(gpu: &Gpu, size: UVec2, format: TextureFormat) -> Self {
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: TextureUsages::TEXTURE_BINDING
                | TextureUsages::STORAGE_BINDING
                | TextureUsages::COPY_DST
                | TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self { view: texture.create_view(&Default::default()) }
    }

    /// Fills the top left corner with rows of `width` texels, before the next submission.
    pub fn write<T: Pod>(&self, gpu: &Gpu, width: u32, texels: &[T]) {
        self.write_at(gpu, UVec2::ZERO, width, texels);
    }

    /// The same from any corner.
    pub fn write_at<T: Pod>(&self, gpu: &Gpu, corner: UVec2, width: u32, texels: &[T]) {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(width * size_of::<T>() as u32), ..Default::default() };
        let size = extent(UVec2::new(width, texels.len() as u32 / width));
        gpu.counters.bytes_up.add(size_of_val(texels));
        gpu.queue.write_texture(self.at(corner), bytemuck::cast_slice(texels), layout, size);
    }

    /// Records a copy of the whole texture into a larger one.
    pub fn copy_to(&self, encoder: &mut wgpu::CommandEncoder, target: &Self, corner: UVec2) {
        encoder.copy_texture_to_texture(self.at(UVec2::ZERO), target.at(corner), extent(self.size()));
    }

    fn at(&self, UVec2 { x, y }: UVec2) -> wgpu::TexelCopyTextureInfo<'_> {
        wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z: 0 }, ..self.view.texture().as_image_copy() }
    }

    pub fn size(&self) -> UVec2 {
        UVec2::new(self.view.texture().width(), self.view.texture().height())
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        wgpu::BindingResource::TextureView(&self.view)
    }
}

fn extent(size: UVec2) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 }
}
