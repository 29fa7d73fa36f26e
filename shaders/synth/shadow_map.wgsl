// Stores the nearness of each sample of the tiles that are seen from a lamp.

@group(0) @binding(4) var shadow_maps: texture_storage_2d<r32float, write>;

@compute @workgroup_size(8, 8)
fn shadow_map(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let params = uniform_params;
    let part = assignment(params, params.blocks.y, group.x, thread);
    let tile = load_tile(params, part.x);
    let end = select(0u, min((group.y + 1u) * params.share, tile.blocks.x), part.y < tile.blocks.y) * searches_per_block();
    for (var step = group.y * params.share * searches_per_block(); step < end; step++) {
        let block = vec2u(step / searches_per_block(), part.y);
        let quads = nearest(params, tile, block, step % searches_per_block());
        let origin = search_origin(block, step % searches_per_block());
        store(tile, origin + quad_offset(0u), quads.a);
        store(tile, origin + quad_offset(1u), quads.b);
        store(tile, origin + quad_offset(2u), quads.c);
        if quads_per_search() > 3u {
            store(tile, origin + quad_offset(3u), quads.d);
        }
    }
}

fn store(tile: Tile, sample: vec2u, quad: Quad) {
    let words = sample_index(tile, sample) + quad_columns();
    textureStore(shadow_maps, word_texel(words.x), quad.nearness.xxxx);
    textureStore(shadow_maps, word_texel(words.y), quad.nearness.yyyy);
    textureStore(shadow_maps, word_texel(words.z), quad.nearness.zzzz);
    textureStore(shadow_maps, word_texel(words.w), quad.nearness.wwww);
}
