//! The textures in which faces lie side by side, and the dispatches that serve them all: `shaders/track/atlas.wgsl`.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;
use glam::UVec2;
use wgpu::BufferUsages;

use crate::gpu::{Dispatch, Gpu, GpuError, Kernel, Output, Readback, Texture, Uniform};
use crate::render::raster;
use crate::render::view::{BATCH, ViewParams};
use crate::track::gpu::kernels::{AccumulateParams, Kernels, UpdateParams};
use crate::track::linearise::cell::{CELL_SIDE, CELLS_ACROSS, COARSE, CellSums, FINE, SIDE};
use crate::track::linearise::deformation::{self, BroadWeights};
use crate::track::linearise::patch::{self, LinearPatch};

/// Texels across each map of a face's skin.
pub const MAP_SIDE: u32 = 104;
/// Texels across the square that holds a patch of the frame, the trust in each cell below it and the expression beside it.
pub const FRAME_SIDE: u32 = patch::MAX_SIDE + CELLS_ACROSS;
pub const SQUARES_PER_ROW: u32 = 11;

pub fn corner_of(square: u32, side: u32) -> UVec2 {
    UVec2::new(square % SQUARES_PER_ROW, square / SQUARES_PER_ROW) * side
}

/// One face's jobs in a submission. They run in the order of the fields.
#[derive(Default)]
pub struct Jobs {
    pub learning: Option<UpdateJob>,
    pub drawing: Option<DrawJob>,
    /// A G-buffer, and the pixels of its coarse level.
    pub downsampling: Option<(u32, UVec2)>,
    pub accumulation: Option<AccumulateJob>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self { learning: None, drawing: None, downsampling: None, accumulation: None })
    }
}

pub struct UpdateJob {
    pub params: UpdateParams,
    /// Which of the two albedo textures is read. The other is written.
    pub albedo: usize,
    /// For each cell, in rows of `columns`, the chance that it is not covered.
    pub trust: Vec<f32>,
    pub columns: u32,
    pub expression: BroadWeights,
}

pub struct DrawJob {
    pub view: ViewParams,
    pub width: u32,
    pub albedo: usize,
}

pub struct AccumulateJob {
    pub level: usize,
    pub params: AccumulateParams,
    /// `None` where the G-buffer has it already.
    pub patch: Option<LinearPatch>,
    pub expression: BroadWeights,
}

/// The index of each work that has sums at one level, and where they lie.
type Parts = Vec<(usize, Range<usize>)>;

/// Sums on their way back from one level.
pub struct PendingSums {
    level: usize,
    readback: Readback,
    parts: Parts,
}

/// A kernel with the parameters of each face that it serves.
struct BatchedKernel<T> {
    parameters: Uniform<[T; BATCH]>,
    dispatch: Dispatch,
}

impl<T: Pod> BatchedKernel<T> {
    fn new(gpu: &Gpu, kernel: &Kernel, resources: &[wgpu::BindingResource]) -> Self {
        let parameters = Uniform::new(gpu);
        Self { dispatch: kernel.bind(&[&[parameters.binding()], resources].concat()), parameters }
    }

    fn record(&self, gpu: &Gpu, pass: &mut wgpu::ComputePass, faces: &[T], threads: UVec2) {
        if !faces.is_empty() {
            self.parameters.write_start(gpu, faces);
            self.dispatch.record_in(pass, threads, faces.len() as u32);
        }
    }
}

/// The G-buffers at one resolution.
struct PyramidLevel {
    windows: Texture,
    frames: Texture,
    cells: Output<CellSums>,
    accumulate: BatchedKernel<AccumulateParams>,
}

impl PyramidLevel {
    fn write_expression(&self, gpu: &Gpu, gbuffer: u32, weights: &BroadWeights) {
        let beside_patch = corner_of(gbuffer, FRAME_SIDE) + UVec2::X * patch::MAX_SIDE;
        self.frames.write_at(gpu, beside_patch, deformation::NODES.x, &deformation::texels(weights));
    }
}

pub struct Atlas {
    pub kernels: Arc<Kernels>,
    /// A bit for each slot.
    free: AtomicU64,
    /// The meshes, one below another, and the size of each.
    pub corners: Texture,
    corners_size: UVec2,
    /// The position and normal in head axes of each texel of the maps.
    pub surface: Texture,
    pub albedos: [Texture; 2],
    visibility: wgpu::Buffer,
    levels: [PyramidLevel; 2],
    /// One for each of the albedo textures.
    rasterise: [Dispatch; 2],
    predict: [BatchedKernel<ViewParams>; 2],
    update_albedo: [BatchedKernel<UpdateParams>; 2],
    downsample: BatchedKernel<[u32; 4]>,
}

/// A face's place in an atlas. It is free again when dropped.
pub struct Slot {
    pub atlas: Arc<Atlas>,
    pub index: u32,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.atlas.free.fetch_or(1 << self.index, Ordering::Release);
    }
}

impl Atlas {
    pub fn new(kernels: &Arc<Kernels>, slots: u32, corners_size: UVec2) -> Self {
        let (gpu, gbuffers) = (&kernels.gpu, 2 * slots);
        let grid = |count: u32, side| UVec2::new(count.min(SQUARES_PER_ROW), count.div_ceil(SQUARES_PER_ROW)) * side;
        let corners = Texture::packed(gpu, corners_size * UVec2::new(1, slots));
        let surface = Texture::packed(gpu, grid(slots, MAP_SIDE));
        let albedos = [(); 2].map(|()| Texture::vector(gpu, grid(slots, MAP_SIDE)));
        let visibility =
            gpu.buffer((4 * gbuffers * SIDE * SIDE) as usize, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let levels: [PyramidLevel; 2] = [FINE, COARSE].map(|level| {
            let side = SIDE >> level;
            let windows = Texture::packed(gpu, grid(gbuffers, side));
            let frames = Texture::scalar(gpu, grid(gbuffers, FRAME_SIDE));
            let cells = Output::new(gpu, (slots * in_whole_groups((side / CELL_SIDE).pow(2))) as usize);
            let resources = [windows.binding(), frames.binding(), cells.binding()];
            let accumulate = BatchedKernel::new(gpu, &kernels.accumulate, &resources);
            PyramidLevel { windows, frames, cells, accumulate }
        });
        let [fine, coarse] = &levels;
        let downsample =
            BatchedKernel::new(gpu, &kernels.downsample, &[fine.windows.binding(), coarse.windows.binding()]);
        let predict = albedos.each_ref().map(|albedo| {
            let (mesh, words) = (corners.binding(), visibility.as_entire_binding());
            let resources = [mesh, words, albedo.binding(), fine.windows.binding()];
            BatchedKernel::new(gpu, &kernels.predict, &resources)
        });
        let rasterise = predict.each_ref().map(|BatchedKernel { parameters, .. }| {
            kernels.rasterise.bind(&[parameters.binding(), corners.binding(), visibility.as_entire_binding()])
        });
        let update_albedo = [0, 1].map(|read| {
            let (before, after) = (&albedos[read], &albedos[1 - read]);
            let textures = [&surface, &fine.windows, &fine.frames, before, after];
            BatchedKernel::new(gpu, &kernels.update_albedo, &textures.map(Texture::binding))
        });
        Self {
            kernels: kernels.clone(),
            free: (u64::MAX >> (u64::BITS - slots)).into(),
            corners,
            corners_size,
            surface,
            albedos,
            visibility,
            levels,
            rasterise,
            predict,
            update_albedo,
            downsample,
        }
    }

    /// The first free slot, if the atlas is for such meshes.
    pub fn take_slot(self: &Arc<Self>, corners_size: UVec2) -> Option<Slot> {
        let take = |free: u64| (free != 0 && corners_size == self.corners_size).then(|| free & (free - 1));
        let free = self.free.try_update(Ordering::Acquire, Ordering::Acquire, take).ok()?;
        Some(Slot { atlas: self.clone(), index: free.trailing_zeros() })
    }

    /// Records each kind of work for all faces at once. One submission may hold only one call.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder, works: &[&Jobs]) -> Vec<PendingSums> {
        let gpu = &self.kernels.gpu;
        let starts = works.iter().flat_map(|work| &work.drawing).map(|each| 4 * u64::from(each.view.first_word));
        if let Some((first, last)) = starts.clone().min().zip(starts.max()) {
            encoder.clear_buffer(&self.visibility, first, Some(last - first + u64::from(4 * SIDE * SIDE)));
        }
        let mut pass = gpu.begin_pass(encoder);
        for (albedo, update_albedo) in self.update_albedo.iter().enumerate() {
            let learnings = works.iter().flat_map(|work| &work.learning).filter(|each| each.albedo == albedo);
            let upload = |UpdateJob { params, trust, columns, expression, .. }: &UpdateJob| {
                let below_crop = corner_of(params.frame_patch.gbuffer, FRAME_SIDE) + UVec2::Y * patch::MAX_SIDE;
                self.levels[FINE].frames.write_at(gpu, below_crop, *columns, trust);
                self.levels[FINE].write_expression(gpu, params.frame_patch.gbuffer, expression);
                *params
            };
            update_albedo.record(
                gpu,
                &mut pass,
                &learnings.map(upload).collect::<Vec<_>>(),
                UVec2::new(MAP_SIDE, self.kernels.split.rows),
            );
        }
        (0..2).for_each(|albedo| self.draw(&mut pass, albedo, works));
        let (gbuffers, sizes): (Vec<_>, Vec<_>) =
            works.iter().filter_map(|work| work.downsampling).map(|(gbuffer, size)| ([gbuffer; 4], size)).unzip();
        self.downsample.record(gpu, &mut pass, &gbuffers, sizes.into_iter().fold(UVec2::ZERO, UVec2::max));
        let measured = [FINE, COARSE].map(|level| (level, self.accumulate(&mut pass, level, works)));
        drop(pass);
        let request = |(level, parts): (usize, Parts)| {
            Some(PendingSums { level, readback: self.levels[level].cells.request(encoder, parts.last()?.1.end), parts })
        };
        measured.into_iter().filter_map(request).collect()
    }

    fn draw(&self, pass: &mut wgpu::ComputePass, albedo: usize, works: &[&Jobs]) {
        let drawings = works.iter().flat_map(|work| &work.drawing).filter(|each| each.albedo == albedo);
        let Some(width) = drawings.clone().map(|drawing| drawing.width).max() else { return };
        let views: Vec<_> = drawings.map(|drawing| drawing.view).collect();
        self.rasterise[albedo].record_in(pass, raster::threads(&views), views.len() as u32);
        self.predict[albedo].record(
            &self.kernels.gpu,
            pass,
            &views,
            UVec2::new(width, self.kernels.split.rows.min(SIDE / 2)),
        );
    }

    fn accumulate(&self, pass: &mut wgpu::ComputePass, level: usize, works: &[&Jobs]) -> Parts {
        let (gpu, target) = (&self.kernels.gpu, &self.levels[level]);
        let accumulations =
            works.iter().enumerate().filter_map(|(index, work)| Some((index, work.accumulation.as_ref()?)));
        let accumulations = accumulations.filter(|(_, accumulation)| accumulation.level == level);
        let most = accumulations
            .clone()
            .map(|(_, accumulation)| accumulation.params.cells.element_product())
            .max()
            .unwrap_or(1);
        let stride = in_whole_groups(most);
        let (mut batch, mut parts) = (Vec::new(), Vec::new());
        for (first_cell, (index, AccumulateJob { params, patch, expression, .. })) in
            (0..).step_by(stride as usize).zip(accumulations)
        {
            if let Some(LinearPatch { camera, texels }) = patch {
                target.frames.write_at(gpu, corner_of(params.frame_patch.gbuffer, FRAME_SIDE), camera.size.x, texels);
            }
            target.write_expression(gpu, params.frame_patch.gbuffer, expression);
            batch.push(AccumulateParams { first_cell, ..*params });
            parts.push((index, first_cell as usize..(first_cell + params.cells.element_product()) as usize));
        }
        target.accumulate.record(gpu, pass, &batch, Kernel::row_of(most));
        parts
    }

    /// Waits for the submission that holds what [`Self::record`] recorded, and shows `read` each work's sums.
    pub fn collect(
        &self,
        returning: Vec<PendingSums>,
        submission: &Option<wgpu::SubmissionIndex>,
        mut read: impl FnMut(usize, &[CellSums]),
    ) -> Result<(), GpuError> {
        returning.into_iter().try_for_each(|PendingSums { level, readback, parts }| {
            let share_out = |sums: &[CellSums]| parts.into_iter().for_each(|(work, part)| read(work, &sums[part]));
            self.levels[level].cells.collect(&self.kernels.gpu, readback.of(submission.clone()), share_out)
        })
    }
}

fn in_whole_groups(threads: u32) -> u32 {
    Kernel::row_of(threads).element_product()
}
