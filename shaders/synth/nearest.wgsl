// The nearest triangle at each sample of a block, from the lists that `bin` made.
//
// Samples go in quads: the same sample of each pixel in a row of the block. A vector holds one value for each of the
// four, since a CPU is kept busy only by several chains of arithmetic at once.

// The first entry of each cell, then the links.
@group(0) @binding(3) var lists: texture_storage_2d<r32uint, read>;

struct Quad {
    // 1 / z, or 0 where there is no triangle.
    nearness: vec4f,
    triangle: vec4u,
    // The barycentric coordinates of the second and third corners, times the nearness.
    second: vec4f,
    third: vec4f,
}

struct Quads {
    a: Quad,
    b: Quad,
    c: Quad,
    d: Quad,
}

// One search of the lists finds up to four quads: the whole block, or one row of its samples if it has more.
fn searches_per_block() -> u32 {
    return select(1u, SAMPLES, SAMPLES > 2u);
}

fn quads_per_search() -> u32 {
    return select(4u, 3u, SAMPLES == 3u);
}

fn search_origin(block: vec2u, search: u32) -> vec2u {
    return block * block_samples() + vec2u(0u, search);
}

// From the search's origin to the first sample of one of its quads.
fn quad_offset(index: u32) -> vec2u {
    return vec2u(index % SAMPLES, index / SAMPLES);
}

// From there to the others.
fn quad_columns() -> vec4u {
    return vec4u(0u, 1u, 2u, 3u) * SAMPLES;
}

fn either(one: Quad, other: Quad, is_other: vec4<bool>) -> Quad {
    return Quad(
        select(one.nearness, other.nearness, is_other),
        select(one.triangle, other.triangle, is_other),
        select(one.second, other.second, is_other),
        select(one.third, other.third, is_other),
    );
}

fn quad_at(quads: Quads, index: u32) -> Quad {
    let is_odd = vec4(index % 2u == 1u);
    return either(either(quads.a, quads.b, is_odd), either(quads.c, quads.d, is_odd), vec4(index >= 2u));
}

struct TriangleSetup {
    triangle: u32,
    // Times (x, y, 1), a sample's three barycentric coordinates, each times its nearness, and then its nearness.
    planes: mat3x4f,
    // A sample is inside if none of the three is below this.
    least: vec3f,
    // The greatest nearness that is drawn. It is 0 for a triangle with no area.
    nearest: f32,
}

fn set_up(triangle: u32, corners: mat3x3f) -> TriangleSetup {
    let depths = vec3f(corners[0].z, corners[1].z, corners[2].z);
    let edges = transpose(edge_planes(corners));
    let volume = dot(edges[2], depths);
    let slack = OVERLAP * (abs(edges[0]) + abs(edges[1]));
    // The nearness is interpolated over the grown triangle, or beside a thin one it could be anything.
    let farthest = 1.0 / max(depths.x, max(depths.y, depths.z));
    let gains = (1.0 - depths * farthest) * (1.0 / (abs(volume) + dot(slack, abs(depths))));
    let slopes = select(-gains, gains, volume > 0.0) * edges;
    let scale = 1.0 / volume;
    let planes = mat3x4f(
        vec4f(edges[0] * scale, slopes.x),
        vec4f(edges[1] * scale, slopes.y),
        vec4f(edges[2] * scale, slopes.z + dot(slack, gains) + farthest),
    );
    return TriangleSetup(triangle, planes, slack * -abs(scale), select(0.0, 1.0 / NEAR, abs(volume) > 1e-20));
}

// The lists are in no fixed order, so the lower number settles a tie.
fn nearer(held: Quad, next: TriangleSetup, index: u32) -> Quad {
    let columns = vec4f(quad_columns());
    let start = next.planes * vec3f(vec2f(quad_offset(index)), 1.0);
    let step = next.planes[0];
    let first = start.x + step.x * columns;
    let quad = Quad(start.w + step.w * columns, vec4u(next.triangle), start.y + step.y * columns, start.z + step.z * columns);
    let is_inside = (first >= next.least.xxxx) & (quad.second >= next.least.yyyy) & (quad.third >= next.least.zzzz);
    let wins = (quad.nearness > held.nearness) | ((quad.nearness == held.nearness) & (quad.triangle < held.triangle));
    return either(held, quad, is_inside & wins & (quad.nearness <= vec4f(next.nearest)));
}

fn first_entry(params: DispatchParams, tile: Tile, block: vec2u, grid: u32) -> u32 {
    return textureLoad(lists, word_texel(cell_index(params, tile, cell_of(block, grid), grid))).x;
}

fn largest_below(fine: vec4u, coarse: vec4u, bound: u32) -> u32 {
    let both = max(select(vec4u(0u), fine, fine < vec4u(bound)), select(vec4u(0u), coarse, coarse < vec4u(bound)));
    return max(max(both.x, both.y), max(both.z, both.w));
}

// A block, and the first entry of its cell on each grid.
struct Block {
    at: vec2u,
    fine: vec4u,
    coarse: vec4u,
}

// The first block that has a triangle, from `first` to the right. If none has, its x is `end`.
fn next_block(params: DispatchParams, tile: Tile, first: vec2u, end: u32) -> Block {
    var block = Block(first, vec4u(), vec4u());
    loop {
        let at = block.at;
        block.fine = vec4u(first_entry(params, tile, at, 0u), first_entry(params, tile, at, 1u), first_entry(params, tile, at, 2u), first_entry(params, tile, at, 3u));
        block.coarse = vec4u(first_entry(params, tile, at, 4u), first_entry(params, tile, at, 5u), first_entry(params, tile, at, 6u), first_entry(params, tile, at, 7u));
        let is_empty = all((block.fine | block.coarse) == vec4u(0u)) & (at.x < end);
        block.at.x += u32(is_empty);
        if !is_empty | (block.at.x == end) {
            break;
        }
    }
    return block;
}

fn nearest(params: DispatchParams, tile: Tile, block: Block, search: u32) -> Quads {
    // Small coordinates keep the edges precise.
    let origin = vec4f(vec2f(search_origin(block.at, search)), 0.0, 0.0);
    let m = tile.samples_from_head;
    let transform = mat4x4f(m[0] - origin * m[0].z, m[1] - origin * m[1].z, m[2] - origin * m[2].z, m[3] - origin * m[3].z);
    var entry = largest_below(block.fine, block.coarse, 0xffffffffu);
    var quads = Quads();
    loop {
        let triangle = triangle_of(entry);
        let link = select(0u, textureLoad(lists, word_texel(link_index(params, tile, entry))).x, entry != 0u);
        // At the end of one grid's list comes the start of the next one's.
        entry = max(link, largest_below(block.fine, block.coarse, (entry >> GRID_SHIFT) << GRID_SHIFT));
        let next = set_up(triangle, move_corners(transform, corner_positions(tile.first_triangle + triangle)));
        quads = Quads(nearer(quads.a, next, 0u), nearer(quads.b, next, 1u), nearer(quads.c, next, 2u), nearer(quads.d, next, 3u));
        if entry == 0u {
            break;
        }
    }
    return quads;
}
