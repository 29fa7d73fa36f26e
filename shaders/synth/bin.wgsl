// Adds each triangle to the list of every cell in which it may cover a sample.

@group(0) @binding(3) var<storage, read_write> cells: array<atomic<u32>>;
@group(0) @binding(4) var lists: texture_storage_2d<r32uint, write>;

// Samples. It is more than the rounding error of a projection.
const MARGIN = 1.0 / 64.0;
// A triangle may use the places that earlier ones of its thread left, for a box of up to this many cells.
const MOST_CELLS = 48u;

@compute @workgroup_size(8, 8)
fn bin(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let params = uniform_params;
    let part = assignment(params, (params.triangles + params.share - 1u) / params.share, group.x, thread);
    let tile = load_tile(params, part.x);
    var triangle = part.y * params.share;
    let end = min(triangle + params.share, tile.triangle_count);
    var place = triangle * PLACES;
    loop {
        place = list(params, tile, triangle, triangle < end, place);
        triangle++;
        if triangle >= end {
            break;
        }
    }
}

fn is_too_fine(low: vec2u, high: vec2u, room: u32, grid: u32) -> u32 {
    let span = cell_of(high, grid) - cell_of(low, grid) + 1u;
    return u32(span.x * span.y > room);
}

// Its links go from `first_place` on. It gives the place after them.
fn list(params: DispatchParams, tile: Tile, triangle: u32, exists: bool, first_place: u32) -> u32 {
    let corners = move_corners(tile.samples_from_head, corner_positions(tile.first_triangle + triangle));
    let in_front = vec3f(corners[0].z, corners[1].z, corners[2].z) >= vec3f(NEAR);
    let a = corners[0].xy / corners[0].z;
    let b = corners[1].xy / corners[1].z;
    let c = corners[2].xy / corners[2].z;
    let last_sample = vec2f(tile.blocks * block_samples() - 1u);
    let least = select(vec2f(0.0), max(vec2f(0.0), ceil(min(a, min(b, c)) - MARGIN)), all(in_front));
    let most = select(last_sample, min(last_sample, floor(max(a, max(b, c)) + MARGIN)), all(in_front));

    let low = vec2u(vec2i((least + 0.5) / vec2f(block_samples())));
    let high = vec2u(vec2i((most + 0.5) / vec2f(block_samples())));
    let room = min(last_place(triangle) + 1u - first_place, MOST_CELLS);
    let grid = is_too_fine(low, high, room, 0u) + is_too_fine(low, high, room, 1u) + is_too_fine(low, high, room, 2u)
        + is_too_fine(low, high, room, 3u) + is_too_fine(low, high, room, 4u) + is_too_fine(low, high, room, 5u)
        + is_too_fine(low, high, room, 6u);
    let first = cell_of(low, grid);
    let last = cell_of(high, grid);

    // Each edge's plane rises towards the inside, with x and y counted from the box's corner.
    let shift = vec3f(least, 0.0);
    let local = mat3x3f(corners[0] - shift * corners[0].z, corners[1] - shift * corners[1].z, corners[2] - shift * corners[2].z);
    let planes = transpose(edge_planes(local));
    let faces_away = dot(planes[2], vec3f(local[0].z, local[1].z, local[2].z)) > 0.0;
    let inward = planes * select(-1.0, 1.0, faces_away);
    let is_seen = exists & any(in_front) & all(least <= most) & !(faces_away & tile.culls_back_faces);
    let side = vec2f(block_samples() << cell_powers(grid));

    var cell = first;
    var place = first_place;
    let entry = ((GRIDS - grid) << GRID_SHIFT) + (triangle << TRIANGLE_SHIFT) + last_place(triangle);
    loop {
        let corner = vec2f(vec2i(cell)) * side;
        let start = max(corner, least) - least - MARGIN;
        let end = min(corner + side - 1.0, most) - least + MARGIN;
        let highest = inward[0] * select(vec3f(start.x), vec3f(end.x), inward[0] > vec3f(0.0))
            + inward[1] * select(vec3f(start.y), vec3f(end.y), inward[1] > vec3f(0.0)) + inward[2];
        // The `select` keeps LLVM from working out the index in its loop over the lanes.
        let is_listed = is_seen & all(highest >= vec3f(0.0));
        let index = select(0u, cell_index(params, tile, cell, grid), is_listed);
        if is_listed {
            let next = atomicExchange(&cells[index], entry - place);
            textureStore(lists, word_texel(tile.first_link + place * params.bundle), vec4u(next));
            place++;
        }
        let is_done = !is_seen | all(cell == last);
        cell = select(vec2u(cell.x + 1u, cell.y), vec2u(first.x, cell.y + 1u), cell.x == last.x);
        if is_done {
            break;
        }
    }
    return place;
}
