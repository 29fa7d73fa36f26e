//! The textures in which faces lie side by side, and the dispatches that serve them all: `shaders/seats.wgsl`.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;
use glam::UVec2;
use wgpu::BufferUsages;

use super::crop::{self, LinearPatch};
use super::kernels::{CellSums, Kernels, Lesson, Probe};
use super::window::{CELL_SIDE, CELLS_ACROSS, COARSE, FINE, SIDE};
use crate::gpu::{Dispatch, Gpu, GpuError, Kernel, Output, Readback, Texture, Uniform};
use crate::render::raster;
use crate::render::view::{BATCH, View};

/// Texels across each map of a face's skin.
pub(super) const MAP_SIDE: u32 = 104;
/// Texels across the square that holds a crop of the frame and, below it, the trust in each cell.
pub(super) const FRAME_SIDE: u32 = crop::MAX_SIDE + CELLS_ACROSS;
pub(super) const SQUARES_PER_ROW: u32 = 11;

pub(super) fn corner_of(square: u32, side: u32) -> UVec2 {
    UVec2::new(square % SQUARES_PER_ROW, square / SQUARES_PER_ROW) * side
}

/// One face's part in a submission. It is done in the order of the fields.
#[derive(Default)]
pub(super) struct Work {
    pub learning: Option<Learning>,
    pub drawing: Option<Drawing>,
    /// A canvas, and the pixels of its coarse level.
    pub halving: Option<(u32, UVec2)>,
    pub comparison: Option<Comparison>,
}

impl Work {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self { learning: None, drawing: None, halving: None, comparison: None })
    }
}

pub(super) struct Learning {
    pub lesson: Lesson,
    /// Which of the two albedo textures is read. The other is written.
    pub albedo: usize,
    /// For each cell, in rows of `columns`, the chance that it is not covered.
    pub trust: Vec<f32>,
    pub columns: u32,
}

pub(super) struct Drawing {
    pub view: View,
    pub width: u32,
    pub albedo: usize,
}

pub(super) struct Comparison {
    pub level: usize,
    pub probe: Probe,
    /// `None` where the canvas has it already.
    pub patch: Option<LinearPatch>,
}

/// The index of each work that has sums at one level, and where they lie.
type Parts = Vec<(usize, Range<usize>)>;

/// Sums on their way back from one level.
pub(super) struct Returning {
    level: usize,
    readback: Readback,
    parts: Parts,
}

/// A kernel with the parameters of each face that it serves.
struct Step<T> {
    parameters: Uniform<[T; BATCH]>,
    dispatch: Dispatch,
}

impl<T: Pod> Step<T> {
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

/// The canvases at one resolution.
struct Level {
    windows: Texture,
    frames: Texture,
    cells: Output<CellSums>,
    measure: Step<Probe>,
}

pub(super) struct Sheet {
    pub kernels: Arc<Kernels>,
    /// A bit for each seat.
    free: AtomicU64,
    /// The meshes, one below another, and the size of each.
    pub corners: Texture,
    corners_size: UVec2,
    /// The position and normal in head axes of each texel of the maps.
    pub surface: Texture,
    pub albedos: [Texture; 2],
    visibility: wgpu::Buffer,
    levels: [Level; 2],
    /// One for each of the albedo textures.
    rasterise: [Dispatch; 2],
    predict: [Step<View>; 2],
    learn: [Step<Lesson>; 2],
    halve: Step<[u32; 4]>,
}

/// A face's place in a sheet. It is free again when dropped.
pub(super) struct Seat {
    pub sheet: Arc<Sheet>,
    pub index: u32,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.sheet.free.fetch_or(1 << self.index, Ordering::Release);
    }
}

impl Sheet {
    pub fn new(kernels: &Arc<Kernels>, seats: u32, corners_size: UVec2) -> Self {
        let (gpu, canvases) = (&kernels.gpu, 2 * seats);
        let grid = |count: u32, side| UVec2::new(count.min(SQUARES_PER_ROW), count.div_ceil(SQUARES_PER_ROW)) * side;
        let corners = Texture::vector(gpu, corners_size * UVec2::new(1, seats));
        let surface = Texture::packed(gpu, grid(seats, MAP_SIDE));
        let albedos = [(); 2].map(|()| Texture::vector(gpu, grid(seats, MAP_SIDE)));
        let visibility =
            gpu.buffer((4 * canvases * SIDE * SIDE) as usize, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let levels: [Level; 2] = [FINE, COARSE].map(|level| {
            let side = SIDE >> level;
            let windows = Texture::packed(gpu, grid(canvases, side));
            let frames = Texture::scalar(gpu, grid(canvases, FRAME_SIDE));
            let cells = Output::new(gpu, (seats * in_whole_groups((side / CELL_SIDE).pow(2))) as usize);
            let resources = [windows.binding(), frames.binding(), cells.binding()];
            let measure = Step::new(gpu, &kernels.measure, &resources);
            Level { windows, frames, cells, measure }
        });
        let [fine, coarse] = &levels;
        let halve = Step::new(gpu, &kernels.halve, &[fine.windows.binding(), coarse.windows.binding()]);
        let predict = albedos.each_ref().map(|albedo| {
            let (mesh, words) = (corners.binding(), visibility.as_entire_binding());
            let resources = [mesh, words, albedo.binding(), fine.windows.binding()];
            Step::new(gpu, &kernels.predict, &resources)
        });
        let rasterise = predict.each_ref().map(|Step { parameters, .. }| {
            kernels.rasterise.bind(&[parameters.binding(), corners.binding(), visibility.as_entire_binding()])
        });
        let learn = [0, 1].map(|read| {
            let (before, after) = (&albedos[read], &albedos[1 - read]);
            let textures = [&surface, &fine.windows, &fine.frames, before, after];
            Step::new(gpu, &kernels.learn, &textures.map(Texture::binding))
        });
        Self {
            kernels: kernels.clone(),
            free: (u64::MAX >> (u64::BITS - seats)).into(),
            corners,
            corners_size,
            surface,
            albedos,
            visibility,
            levels,
            rasterise,
            predict,
            learn,
            halve,
        }
    }

    /// The first free seat, if the sheet is for such meshes.
    pub fn take_seat(self: &Arc<Self>, corners_size: UVec2) -> Option<Seat> {
        let take = |free: u64| (free != 0 && corners_size == self.corners_size).then(|| free & (free - 1));
        let free = self.free.fetch_update(Ordering::Acquire, Ordering::Acquire, take).ok()?;
        Some(Seat { sheet: self.clone(), index: free.trailing_zeros() })
    }

    /// Records each kind of work for all faces at once. One submission may hold only one call.
    pub fn record(&self, encoder: &mut wgpu::CommandEncoder, works: &[&Work]) -> Vec<Returning> {
        let gpu = &self.kernels.gpu;
        let starts = works.iter().flat_map(|work| &work.drawing).map(|each| 4 * u64::from(each.view.first_word));
        if let Some((first, last)) = starts.clone().min().zip(starts.max()) {
            encoder.clear_buffer(&self.visibility, first, Some(last - first + u64::from(4 * SIDE * SIDE)));
        }
        let mut pass = gpu.begin_pass(encoder);
        for (albedo, learn) in self.learn.iter().enumerate() {
            let learnings = works.iter().flat_map(|work| &work.learning).filter(|each| each.albedo == albedo);
            let upload = |Learning { lesson, trust, columns, .. }: &Learning| {
                let below_crop = corner_of(lesson.crop.canvas, FRAME_SIDE) + UVec2::Y * crop::MAX_SIDE;
                self.levels[FINE].frames.write_at(gpu, below_crop, *columns, trust);
                *lesson
            };
            learn.record(gpu, &mut pass, &learnings.map(upload).collect::<Vec<_>>(), Kernel::GROUP.with_x(MAP_SIDE));
        }
        (0..2).for_each(|albedo| self.draw(&mut pass, albedo, works));
        let (canvases, sizes): (Vec<_>, Vec<_>) =
            works.iter().filter_map(|work| work.halving).map(|(canvas, size)| ([canvas; 4], size)).unzip();
        self.halve.record(gpu, &mut pass, &canvases, sizes.into_iter().fold(UVec2::ZERO, UVec2::max));
        let measured = [FINE, COARSE].map(|level| (level, self.measure(&mut pass, level, works)));
        drop(pass);
        let request = |(level, parts): (usize, Parts)| {
            Some(Returning { level, readback: self.levels[level].cells.request(encoder, parts.last()?.1.end), parts })
        };
        measured.into_iter().filter_map(request).collect()
    }

    fn draw(&self, pass: &mut wgpu::ComputePass, albedo: usize, works: &[&Work]) {
        let drawings = works.iter().flat_map(|work| &work.drawing).filter(|each| each.albedo == albedo);
        let Some(width) = drawings.clone().map(|drawing| drawing.width).max() else { return };
        let views: Vec<_> = drawings.map(|drawing| drawing.view).collect();
        self.rasterise[albedo].record_in(pass, raster::threads(&views), views.len() as u32);
        self.predict[albedo].record(&self.kernels.gpu, pass, &views, Kernel::GROUP.with_x(width));
    }

    fn measure(&self, pass: &mut wgpu::ComputePass, level: usize, works: &[&Work]) -> Parts {
        let (gpu, target) = (&self.kernels.gpu, &self.levels[level]);
        let comparisons = works.iter().enumerate().filter_map(|(index, work)| Some((index, work.comparison.as_ref()?)));
        let comparisons = comparisons.filter(|(_, comparison)| comparison.level == level);
        let most =
            comparisons.clone().map(|(_, comparison)| comparison.probe.cells.element_product()).max().unwrap_or(1);
        let stride = in_whole_groups(most);
        let (mut probes, mut parts) = (Vec::new(), Vec::new());
        for (first_cell, (index, Comparison { probe, patch, .. })) in (0..).step_by(stride as usize).zip(comparisons) {
            if let Some(LinearPatch { camera, texels }) = patch {
                target.frames.write_at(gpu, corner_of(probe.crop.canvas, FRAME_SIDE), camera.size.x, texels);
            }
            probes.push(Probe { first_cell, ..*probe });
            parts.push((index, first_cell as usize..(first_cell + probe.cells.element_product()) as usize));
        }
        target.measure.record(gpu, pass, &probes, Kernel::row_of(most));
        parts
    }

    /// Waits for the submission that holds what [`Self::record`] recorded, and shows `read` each work's sums.
    pub fn collect(
        &self,
        returning: Vec<Returning>,
        submission: &Option<wgpu::SubmissionIndex>,
        mut read: impl FnMut(usize, &[CellSums]),
    ) -> Result<(), GpuError> {
        returning.into_iter().try_for_each(|Returning { level, readback, parts }| {
            let share_out = |sums: &[CellSums]| parts.into_iter().for_each(|(work, part)| read(work, &sums[part]));
            self.levels[level].cells.collect(&self.kernels.gpu, readback.of(submission.clone()), share_out)
        })
    }
}

fn in_whole_groups(threads: u32) -> u32 {
    Kernel::row_of(threads).element_product()
}
