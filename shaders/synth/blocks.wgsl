// How `synth` finds the nearest triangle at each sample with no atomic for each: `bin` lists the triangles that may
// touch each block of a tile, and the thread that shades a block tries only those.

// Samples along each side of a pixel.
override SAMPLES: u32 = 1u;

struct DispatchParams {
    // The tiles of this dispatch.
    first_tile: u32,
    tiles: u32,
    // This many neighbouring threads do the same part of neighbouring tiles, whose lists are interleaved. Software
    // adapters run eight threads in step, and these have about the same amount to do.
    bundle: u32,
    // The triangles, or the blocks of a row, that one thread takes.
    share: u32,
    // The most blocks and triangles in any tile.
    blocks: vec2u,
    triangles: u32,
    // `lists` holds the head of each cell's linked list, then from this word on the links.
    first_link: u32,
}

@group(0) @binding(0) var<uniform> uniform_params: DispatchParams;
// A row for each tile. `src/synth/gpu/tile.rs` says what it holds.
@group(0) @binding(1) var tiles: texture_2d<f32>;

const WORDS_PER_ROW = 4096u;
// A block is this many pixels wide. It has as many rows, or one if a pixel has several samples.
const BLOCK = 4u;

// There are this many places for the links of each triangle. It is listed on the finest grid for which they suffice.
const PLACES = 16u;
const GRIDS = 8u;
// A hexadecimal digit for each grid: its cells are 2 to that power blocks high.
const GRID_POWERS = 0xe8643210u;

// A list's entry holds GRIDS less its grid, then its triangle, then how far its link lies before the last place that
// this triangle could need. A thread of `bin` fills its places in order, so few cache lines hold them. 0 is no entry.
const GRID_SHIFT = 28u;
const TRIANGLE_SHIFT = 9u;

// The part of one picture that holds one face.
struct Tile {
    // To (x·z, y·z, z), where x and y count the tile's samples.
    samples_from_head: mat4x4f,
    blocks: vec2u,
    first_triangle: u32,
    triangle_count: u32,
    // Where its pixels or its shadow map, its cells and its links start.
    first_result: u32,
    first_cell: u32,
    first_link: u32,
    // Whether the mesh is closed and seen from outside, so that triangles which face away are hidden.
    culls_back_faces: bool,
}

// The texel of a tile's row at which each part starts.
const SAMPLES_FROM_HEAD = 0u;
const COUNTS = 3u;
const FIRST_RESULT_AND_CULLING = 4u;

fn tile_texel(tile: u32, index: u32) -> vec4f {
    return textureLoad(tiles, vec2u(index, tile), 0);
}

fn tile_matrix(tile: u32, first: u32) -> mat3x3f {
    return mat3x3f(tile_texel(tile, first).xyz, tile_texel(tile, first + 1u).xyz, tile_texel(tile, first + 2u).xyz);
}

fn tile_transform(tile: u32, first: u32) -> mat4x4f {
    return transpose(mat4x4f(tile_texel(tile, first), tile_texel(tile, first + 1u), tile_texel(tile, first + 2u), vec4f()));
}

fn load_tile(params: DispatchParams, tile: u32) -> Tile {
    let counts = vec4u(tile_texel(tile, COUNTS));
    let first_cell = interleaved(params, tile - params.first_tile, params.blocks.x * (2u * params.blocks.y + GRIDS));
    let first_link = params.first_link + interleaved(params, tile - params.first_tile, params.triangles * PLACES);
    let result = vec4u(tile_texel(tile, FIRST_RESULT_AND_CULLING));
    return Tile(tile_transform(tile, SAMPLES_FROM_HEAD), counts.xy, counts.z, counts.w, result.x, first_cell, first_link, result.y != 0u);
}

// A thread's tile, and which of that tile's `parts` it does. A spare thread gets the part `parts`, which is none.
fn assignment(params: DispatchParams, parts: u32, group: u32, thread: u32) -> vec2u {
    let index = group * 64u + thread;
    let tile = index / params.bundle / parts * params.bundle + index % params.bundle;
    return vec2u(params.first_tile + min(tile, params.tiles - 1u), select(parts, index / params.bundle % parts, tile < params.tiles));
}

// The place of a tile's word in an array that has `count` for each tile.
fn interleaved(params: DispatchParams, tile: u32, count: u32) -> u32 {
    return tile / params.bundle * params.bundle * count + tile % params.bundle;
}

fn block_rows() -> u32 {
    return select(1u, BLOCK, SAMPLES == 1u);
}

fn block_samples() -> vec2u {
    return vec2u(BLOCK, block_rows()) * SAMPLES;
}

// Cells are square, once they are as high as a block is wide.
fn cell_powers(grid: u32) -> vec2u {
    let power = (GRID_POWERS >> (4u * grid)) & 15u;
    return vec2u(select(max(power, 2u) - 2u, power, SAMPLES == 1u), power);
}

fn cell_of(block: vec2u, grid: u32) -> vec2u {
    return block >> cell_powers(grid);
}

// Each grid has at most half the rows of the one before, and one more.
fn cell_index(params: DispatchParams, tile: Tile, cell: vec2u, grid: u32) -> u32 {
    let first_row = 2u * params.blocks.y - ((2u * params.blocks.y) >> grid) + grid;
    return tile.first_cell + ((first_row + cell.y) * params.blocks.x + cell.x) * params.bundle;
}

fn triangle_of(entry: u32) -> u32 {
    return (entry % (1u << GRID_SHIFT)) >> TRIANGLE_SHIFT;
}

fn last_place(triangle: u32) -> u32 {
    return (triangle + 1u) * PLACES - 1u;
}

fn link_index(params: DispatchParams, tile: Tile, entry: u32) -> u32 {
    return tile.first_link + (last_place(triangle_of(entry)) - entry % (1u << TRIANGLE_SHIFT)) * params.bundle;
}

fn word_texel(index: u32) -> vec2u {
    return vec2u(index % WORDS_PER_ROW, index / WORDS_PER_ROW);
}

// The place of a texel of a shadow map, which has 2×2 for each block.
fn shadow_index(lamp: Tile, texel: vec2u) -> u32 {
    return lamp.first_result + texel.y * 2u * lamp.blocks.x + texel.x;
}
