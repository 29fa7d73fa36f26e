//! The stages that draw a batch, and the memory that they work in.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec4};
use wgpu::BufferUsages;

use super::atlas::{FaceAtlas, TRIANGLE_TEXELS};
use super::batch::{BUNDLE, Batch, most_blocks};
use super::tile::{Tile, TileRow};
use crate::gpu::{Gpu, Kernel, Output, Shader, Texture, Uniform, shader};
use crate::synth::Style;

const BIN: Shader = shader!("common/view" "common/mesh" "synth/triangles" "synth/blocks" => "synth/bin");
const SHADOW_MAP: Shader =
    shader!("common/view" "common/mesh" "synth/triangles" "synth/blocks" "synth/nearest" => "synth/shadow_map");
const SYNTHESISE: Shader = shader!("common/view" "common/srgb" "common/mesh" "synth/triangles" "synth/blocks" "synth/nearest" => "synth/synthesise");
/// The most frames, or bands of frames, in a batch.
const MAX_TILES: usize = 256;
const WORDS_PER_ROW: u32 = 4096;
/// The places for the links of each triangle, and the grids of cells on which it may be listed.
const PLACES: u32 = 16;
const GRIDS: u32 = 8;
/// The most triangles whose links one thread can number.
const BIN_SHARE: u32 = 32;
const ROW_TEXELS: u32 = (size_of::<TileRow>() / size_of::<Vec4>()) as u32;
/// Mesa ends a thread's loops after 65,535 turns in all.
const TURNS: u32 = 60_000;

/// Four pixels of the face.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PixelQuad {
    /// Their sRGB bytes, on black.
    pub colours: [u8; 12],
    /// How many of each one's samples the face covers.
    pub coverage: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DispatchParams {
    first_tile: u32,
    tiles: u32,
    bundle: u32,
    share: u32,
    blocks: UVec2,
    triangles: u32,
    first_link: u32,
}

impl DispatchParams {
    /// A grid of `layers` rows of workgroups. Each row has `parts` threads for each tile.
    fn threads(&self, parts: u32, layers: u32) -> UVec2 {
        Kernel::row_of(parts * self.tiles.next_multiple_of(self.bundle)) * UVec2::new(1, layers)
    }

    /// The rows of words that the cells take, and the links.
    fn list_rows(&self) -> UVec2 {
        let words = UVec2::new(self.blocks.x * (2 * self.blocks.y + GRIDS), self.triangles * PLACES);
        (words * self.tiles.next_multiple_of(self.bundle)).map(|words| words.div_ceil(WORDS_PER_ROW))
    }
}

/// How work is dealt to threads. It changes the result only where a sample lies within 1/256 of a sliver's edges.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// Up to [`MAX_TILES`].
    pub places: usize,
    /// The tiles that neighbouring threads take.
    bundle: u32,
    /// The most blocks that one thread takes, and the most triangles up to [`BIN_SHARE`].
    longest_share: u32,
}

impl Schedule {
    /// A CPU gains from batches that stay in its cache, and from long threads that keep in step.
    pub const SOFTWARE: Self = Self { places: 64, bundle: BUNDLE, longest_share: 64 };
    /// A GPU gains from few round trips, and from many threads that read the same memory.
    pub const HARDWARE: Self = Self { places: MAX_TILES, bundle: 1, longest_share: 1 };
}

/// `bin`, and a kernel that reads its lists.
struct Pass {
    samples: u32,
    bin: Kernel,
    draw: Kernel,
}

pub struct SynthKernels {
    pub schedule: Schedule,
    shadow_maps: Option<Pass>,
    pictures: Pass,
}

impl SynthKernels {
    pub fn new(gpu: &Gpu, style: &Style) -> Self {
        let pass = |samples: u32, shader: Shader, more: &[(&str, f64)]| {
            let constants = [("SAMPLES", samples.into()), ("TRIANGLE_TEXELS", TRIANGLE_TEXELS.into())];
            let bin = Kernel::specialised(gpu, BIN, BIN.name, &constants);
            Pass { samples, bin, draw: Kernel::specialised(gpu, shader, shader.name, &[&constants, more].concat()) }
        };
        Self {
            schedule: if gpu.adapter().is_software() { Schedule::SOFTWARE } else { Schedule::HARDWARE },
            shadow_maps: style.shadows.then(|| pass(1, SHADOW_MAP, &[])),
            pictures: pass(style.samples, SYNTHESISE, &[("SHADOWS", style.shadows.into())]),
        }
    }

    /// The parameters for drawing `tiles`, which are the batch's from `first_tile` on. `first_link` is left for the caller.
    fn params(&self, pass: &Pass, batch: &Batch, tiles: &[Tile], first_tile: usize) -> DispatchParams {
        let triangles = batch.most_triangles();
        // At worst, each search of a block tries every triangle, and then takes a few turns to shade.
        let turns_per_block = if pass.samples > 2 { pass.samples } else { 1 } * (triangles + 64);
        DispatchParams {
            first_tile: first_tile as u32,
            tiles: tiles.len() as u32,
            bundle: self.schedule.bundle.min(tiles.len() as u32),
            share: (TURNS / turns_per_block).clamp(1, self.schedule.longest_share),
            blocks: most_blocks(tiles),
            triangles,
            first_link: 0,
        }
    }
}

/// Draws batches. The device runs them in order, so they share its memory.
pub struct BatchRenderer<'a> {
    gpu: &'a Gpu,
    kernels: &'a SynthKernels,
    /// One for each kernel of each pass.
    uniforms: [[Uniform<DispatchParams>; 2]; 2],
    tiles: Texture,
    scratch: Option<Scratch>,
    atlas: FaceAtlas,
}

impl<'a> BatchRenderer<'a> {
    pub fn new(gpu: &'a Gpu, kernels: &'a SynthKernels) -> Self {
        let tiles = Texture::vector(gpu, UVec2::new(ROW_TEXELS, 2 * MAX_TILES as u32));
        let uniforms = [[(); 2]; 2].map(|pass| pass.map(|()| Uniform::new(gpu)));
        Self { gpu, kernels, uniforms, tiles, scratch: None, atlas: FaceAtlas::new() }
    }

    /// Records the drawing of `batch` into `output`.
    pub fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, batch: &Batch, output: &Output<PixelQuad>) {
        let Self { gpu, kernels, .. } = *self;
        let pictures = kernels.params(&kernels.pictures, batch, &batch.tiles, 0);
        let lamps = kernels
            .shadow_maps
            .as_ref()
            .map(|pass| (pass, kernels.params(pass, batch, &batch.lamps, batch.tiles.len())));
        let list_rows = lamps.map_or(UVec2::ZERO, |(_, params)| params.list_rows()).max(pictures.list_rows());
        let rows = list_rows.extend(batch.lamp_texels.div_ceil(WORDS_PER_ROW)).to_array();
        self.scratch.take_if(|scratch| !scratch.fits(rows));
        let scratch = &*self.scratch.get_or_insert_with(|| Scratch::new(gpu, rows));
        let [triangles, albedos] = self.atlas.textures(gpu, batch);
        self.tiles.write(gpu, ROW_TEXELS, bytemuck::cast_slice::<_, Vec4>(&batch.rows()));
        output.clear(encoder, batch.quads as usize);

        let bind = |kernel: &Kernel, uniform: &Uniform<DispatchParams>, params, own: &[wgpu::BindingResource]| {
            uniform.write(gpu, &DispatchParams { first_link: scratch.rows[0] * WORDS_PER_ROW, ..params });
            kernel.bind(&[&[uniform.binding(), self.tiles.binding(), triangles.binding()], own].concat())
        };
        let mut run = |pass: &Pass, params: DispatchParams, [binning, drawing]: &[_; 2], own: &[_]| {
            let (cell_rows, share) = (params.list_rows().x, kernels.schedule.longest_share.min(BIN_SHARE));
            encoder.clear_buffer(&scratch.cells, 0, Some((4 * cell_rows * WORDS_PER_ROW).into()));
            let lists = [scratch.cells.as_entire_binding(), scratch.lists.binding()];
            bind(&pass.bin, binning, DispatchParams { share, ..params }, &lists)
                .record(encoder, params.threads(params.triangles.div_ceil(share), 1));
            scratch.lists.copy_from(encoder, &scratch.cells, cell_rows);
            bind(&pass.draw, drawing, params, own)
                .record(encoder, params.threads(params.blocks.y, params.blocks.x.div_ceil(params.share)));
        };
        if let Some((pass, params)) = lamps {
            run(pass, params, &self.uniforms[0], &[scratch.lists.binding(), scratch.shadow_maps.binding()]);
        }
        let own = [scratch.lists.binding(), albedos.binding(), scratch.shadow_maps.binding(), output.binding()];
        run(&kernels.pictures, pictures, &self.uniforms[1], &own);
    }
}

/// The memory between the stages.
struct Scratch {
    /// The rows for the cells, the links and the shadow maps.
    rows: [u32; 3],
    cells: wgpu::Buffer,
    /// A copy of the cells, then the links.
    lists: Texture,
    shadow_maps: Texture,
}

impl Scratch {
    /// Room for a little more than these rows, since the batches of one run are alike.
    fn new(gpu: &Gpu, rows: [u32; 3]) -> Self {
        let rows @ [cells, links, shadow_maps] = rows.map(|rows| rows + 1 + rows.min(256) / 4);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        Self {
            rows,
            cells: gpu.buffer((4 * cells * WORDS_PER_ROW) as usize, usage),
            lists: Texture::words(gpu, UVec2::new(WORDS_PER_ROW, cells + links)),
            shadow_maps: Texture::vector(gpu, UVec2::new(WORDS_PER_ROW, shadow_maps)),
        }
    }

    fn fits(&self, rows: [u32; 3]) -> bool {
        rows.iter().zip(&self.rows).all(|(needed, room)| needed <= room)
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::super::tile;
    use super::*;
    use crate::gpu::reflect::{assert_same_layout, constant};

    #[test]
    fn each_part_of_a_row_is_where_wgsl_reads_it() {
        macro_rules! assert_texels {
            ($start:expr, $name:ty { $($field:ident),* }) => {$(
                let texel = constant(SYNTHESISE, &stringify!($field).to_uppercase()) as usize;
                assert_eq!(texel * size_of::<Vec4>(), $start + offset_of!($name, $field), stringify!($field));
            )*};
        }
        assert_texels!(0, TileRow { samples_from_head, counts, first_result_and_culling });
        assert_texels!(
            offset_of!(TileRow, paint),
            tile::Paint {
                linear,
                mixed,
                squares,
                albedo_from_uv,
                albedo_last_and_row,
                lamp_direction,
                lamp_colour_and_spacing,
                head_from_samples
            }
        );
    }

    #[test]
    fn constants_match_wgsl() {
        let names = ["WORDS_PER_ROW", "BLOCK", "PLACES", "GRIDS"];
        let values = [WORDS_PER_ROW, tile::BLOCK, PLACES, GRIDS];
        assert_eq!(names.map(|name| constant(SYNTHESISE, name)), values);
        assert_same_layout!(BIN, DispatchParams { first_tile, tiles, bundle, share, blocks, triangles, first_link });
    }
}
