// Stores the nearness of each sample of the tiles that are seen from a lamp, 2×2 in a texel. SAMPLES is 1.

@group(0) @binding(4) var shadow_maps: NewVectors;

@compute @workgroup_size(8, 8)
fn shadow_map(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let params = uniform_params;
    let part = assignment(params, params.blocks.y, group.x, thread);
    let tile = load_tile(params, part.x);
    var block = vec2u(group.y * params.share, part.y);
    if any(block >= tile.blocks) {
        return;
    }
    let end = min(block.x + params.share, tile.blocks.x);
    loop {
        // Empty blocks are stored too, since nothing clears the map.
        let quads = nearest(params, tile, next_block(params, tile, block, 0u), 0u);
        store(shadow_index(tile, 2u * block), quads.a.nearness, quads.b.nearness);
        store(shadow_index(tile, 2u * block + vec2u(0u, 1u)), quads.c.nearness, quads.d.nearness);
        block.x++;
        if block.x == end {
            break;
        }
    }
}

fn store(index: u32, above: vec4f, below: vec4f) {
    textureStore(shadow_maps, word_texel(index), vec4f(above.xy, below.xy));
    textureStore(shadow_maps, word_texel(index + 1u), vec4f(above.zw, below.zw));
}
