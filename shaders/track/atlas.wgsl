// Faces that are tracked together lie side by side in the same textures. Each has a slot, which holds the maps of its
// skin, and two G-buffers that take turns to hold its window and its part of the frame. A dispatch has one layer of
// workgroups for each face, and an array of their parameters.

// 0 where there is only one slot: software adapters read a fixed element of a uniform array far faster.
override SHARED: u32;

const SQUARES_PER_ROW = 11u;

// Texels across a window, a frame's patch, that with the rows below it, and a map.
const WINDOW_SIDE = 80u;
const PATCH_SIDE = 152u;
const FRAME_SIDE = 172u;
const MAP_SIDE = 104u;

// The dispatch's rows of threads share each column: see `Split`. A thread takes a pixel in each half at a time, which
// gives a software adapter two chains of arithmetic to overlap.
fn rows_apart(groups: vec3u) -> i32 {
    return 8 * i32(groups.y);
}

fn slot_of(gbuffer: u32) -> u32 {
    return gbuffer / 2u * SHARED;
}

// The top left texel of a slot or a G-buffer.
fn corner_of(square: u32, side: u32) -> vec2i {
    return vec2i(vec2u(square % SQUARES_PER_ROW, square / SQUARES_PER_ROW * SHARED) * side);
}

fn taps_from(t: Taps, corner: vec2i) -> Taps {
    return Taps(t.a + corner, t.b + corner, t.c + corner, t.d + corner, t.weights);
}
