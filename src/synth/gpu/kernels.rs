//! The three stages that draw a batch, and the memory that they work in.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec3, Vec4};
use wgpu::BufferUsages;

use super::atlas::FaceAtlas;
use super::batch::{BUNDLE, Batch};
use super::tile::TileRow;
use crate::gpu::{Gpu, Kernel, Output, Shader, Texture, Uniform, shader};
use crate::synth::{Lamp, Style};

const BIN: Shader = shader!("common/view" "common/mesh" "synth/blocks" => "synth/bin");
const SHADOW_MAP: Shader = shader!("common/view" "common/mesh" "synth/blocks" "synth/nearest" => "synth/shadow_map");
const SYNTHESISE: Shader =
    shader!("common/view" "common/srgb" "common/mesh" "synth/blocks" "synth/nearest" => "synth/synthesise");
/// The most frames, or bands of frames, in a batch.
const MAX_TILES: usize = 256;
const WORDS_PER_ROW: u32 = 4096;
/// A triangle is listed in at most this many cells across, and as many down, on one of this many grids.
const SPAN: u32 = 4;
const GRIDS: u32 = 8;
const ROW_TEXELS: u32 = (size_of::<TileRow>() / size_of::<Vec4>()) as u32;
/// Mesa ends a thread's loops after 65,535 turns in all.
const TURNS: u32 = 60_000;

/// Four pixels as sRGB bytes XOR the background's, and four bytes of padding.
pub type PixelQuad = [u8; 16];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct DispatchParams {
    background: Vec3,
    background_bytes: u32,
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
}

/// How work is dealt to threads. It does not change the result.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// Up to [`MAX_TILES`].
    pub places: usize,
    /// The tiles that neighbouring threads take.
    bundle: u32,
    /// The most triangles, or blocks, that one thread takes.
    longest_share: u32,
}

impl Schedule {
    /// A CPU gains from batches that stay in its cache, and from long threads that keep in step.
    pub const SOFTWARE: Self = Self { places: 64, bundle: BUNDLE, longest_share: 32 };
    /// A GPU gains from few round trips, and from many threads that read the same memory.
    pub const HARDWARE: Self = Self { places: MAX_TILES, bundle: 1, longest_share: 1 };
}

pub struct SynthKernels {
    pub schedule: Schedule,
    bin: Kernel,
    shadow_map: Option<Kernel>,
    synthesise: Kernel,
}

impl SynthKernels {
    pub fn new(gpu: &Gpu, style: &Style) -> Self {
        let (samples, shadows) = (("SAMPLES", style.samples.into()), ("SHADOWS", style.shadows.into()));
        let compile = |shader: Shader, constants: &[_]| Kernel::specialised(gpu, shader, shader.name, constants);
        Self {
            schedule: if gpu.adapter().is_software() { Schedule::SOFTWARE } else { Schedule::HARDWARE },
            bin: compile(BIN, &[samples]),
            shadow_map: style.shadows.then(|| compile(SHADOW_MAP, &[samples])),
            synthesise: compile(SYNTHESISE, &[samples, shadows]),
        }
    }
}

/// Draws batches. The device runs them in order, so they share its memory.
pub struct BatchRenderer<'a> {
    gpu: &'a Gpu,
    kernels: &'a SynthKernels,
    style: Style,
    /// One for each kernel.
    uniforms: [Uniform<DispatchParams>; 3],
    tiles: Texture,
    scratch: Option<Scratch>,
    atlas: Option<FaceAtlas>,
}

impl<'a> BatchRenderer<'a> {
    pub fn new(gpu: &'a Gpu, kernels: &'a SynthKernels, style: Style) -> Self {
        let tiles = Texture::vector(gpu, UVec2::new(ROW_TEXELS, 2 * MAX_TILES as u32));
        Self { gpu, kernels, style, uniforms: [(); 3].map(|()| Uniform::new(gpu)), tiles, scratch: None, atlas: None }
    }

    /// Records the drawing of `batch` into `output`.
    pub fn draw(&mut self, encoder: &mut wgpu::CommandEncoder, batch: &Batch, output: &Output<PixelQuad>) {
        let Self { gpu, kernels, .. } = *self;
        let (mut params, all_tiles) = (self.params(batch), (batch.tiles.len() + batch.lamps.len()) as u32);
        let slots = all_tiles.next_multiple_of(params.bundle);
        let [cells, links] = [params.blocks.x * (2 * params.blocks.y + GRIDS), params.triangles * SPAN * SPAN];
        let rows = [slots * cells, slots * links, batch.lamp_samples].map(|words| words.div_ceil(WORDS_PER_ROW));
        self.scratch.take_if(|scratch| !scratch.fits(rows));
        let scratch = self.scratch.get_or_insert_with(|| Scratch::new(gpu, rows));
        params.first_link = scratch.rows[0] * WORDS_PER_ROW;
        self.atlas.take_if(|atlas| !atlas.holds(&batch.faces));
        let atlas = self.atlas.get_or_insert_with(|| FaceAtlas::new(gpu, &batch.faces));
        self.tiles.write(gpu, ROW_TEXELS, bytemuck::cast_slice::<_, Vec4>(&batch.rows()));

        let [binning, shadowing, shading] = &self.uniforms;
        let bind = |kernel: &Kernel,
                    uniform: &Uniform<DispatchParams>,
                    params: &DispatchParams,
                    own: &[wgpu::BindingResource]| {
            uniform.write(gpu, params);
            kernel.bind(&[&[uniform.binding(), self.tiles.binding(), atlas.triangles.binding()], own].concat())
        };
        encoder.clear_buffer(&scratch.cells, 0, Some((4 * rows[0] * WORDS_PER_ROW).into()));
        let every = DispatchParams { tiles: all_tiles, share: kernels.schedule.longest_share, ..params };
        let own = [scratch.cells.as_entire_binding(), scratch.lists.binding()];
        bind(&kernels.bin, binning, &every, &own)
            .record(encoder, every.threads(params.triangles.div_ceil(every.share), 1));
        scratch.lists.copy_from(encoder, &scratch.cells, rows[0]);

        let blocks = params.threads(params.blocks.y, params.blocks.x.div_ceil(params.share));
        if let Some(kernel) = &kernels.shadow_map {
            let own = [scratch.lists.binding(), scratch.shadow_maps.binding()];
            bind(kernel, shadowing, &DispatchParams { first_tile: params.tiles, ..params }, &own)
                .record(encoder, blocks);
        }
        output.clear(encoder, batch.quads as usize);
        let own = [scratch.lists.binding(), atlas.albedos.binding(), scratch.shadow_maps.binding(), output.binding()];
        bind(&kernels.synthesise, shading, &params, &own).record(encoder, blocks);
    }

    /// The parameters for shading a batch. `first_link` is left for the caller.
    fn params(&self, batch: &Batch) -> DispatchParams {
        let (Style { samples, background: background @ [red, green, blue], .. }, schedule) =
            (self.style, self.kernels.schedule);
        let (tiles, triangles) = (batch.tiles.len() as u32, batch.most_triangles());
        // At worst, each search of a block tries every triangle, and then takes a few turns to shade.
        let turns_per_block = if samples > 2 { samples } else { 1 } * (triangles + 8);
        DispatchParams {
            background: Lamp::colour_of(background).as_vec3(),
            background_bytes: u32::from_le_bytes([red, green, blue, 0]),
            first_tile: 0,
            tiles,
            bundle: schedule.bundle.min(tiles),
            share: (TURNS / turns_per_block).clamp(1, schedule.longest_share),
            blocks: batch.blocks,
            triangles,
            first_link: 0,
        }
    }
}

/// The memory between the stages.
struct Scratch {
    /// The rows of words for the cells, the links and the shadow maps.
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
            shadow_maps: Texture::scalar(gpu, UVec2::new(WORDS_PER_ROW, shadow_maps)),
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
        assert_texels!(0, TileRow { samples_from_head, counts, first_result });
        assert_texels!(
            offset_of!(TileRow, paint),
            tile::Paint {
                linear,
                mixed,
                squares,
                albedo_size_and_row,
                lamp_direction,
                lamp_colour_and_bias,
                head_from_samples
            }
        );
    }

    #[test]
    fn constants_match_wgsl() {
        let names = ["WORDS_PER_ROW", "BLOCK", "SPAN", "GRIDS"];
        let values = [WORDS_PER_ROW, tile::BLOCK, SPAN, GRIDS];
        assert_eq!(names.map(|name| constant(SYNTHESISE, name)), values);
        assert_same_layout!(
            BIN,
            DispatchParams {
                background,
                background_bytes,
                first_tile,
                tiles,
                bundle,
                share,
                blocks,
                triangles,
                first_link
            }
        );
    }
}
