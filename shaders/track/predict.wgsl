// Turns the tracking window's visibility buffer into normals and the pictures that the face should give.

@group(0) @binding(0) var<uniform> views: array<ViewParams, BATCH>;
@group(0) @binding(1) var mesh: PackedTexels;
@group(0) @binding(2) var<storage, read> visibility: array<u32>;
// The lasting and the recent albedo, then the weight of each.
@group(0) @binding(3) var albedos: Vectors;
@group(0) @binding(4) var window: NewPacked;

@compute @workgroup_size(8, 8)
fn predict(@builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let v = views[thread.z * SHARED];
    let gbuffer = v.first_word / (WINDOW_SIDE * WINDOW_SIDE);
    let corner = corner_of(gbuffer, WINDOW_SIDE);
    let map = corner_of(slot_of(gbuffer), MAP_SIDE);
    let half = vec2i(0, i32(v.size.y / 2u));
    var pixel = vec2i(i32(thread.x), min(i32(thread.y), half.y - 1));
    let step = rows_apart(groups);
    loop {
        let upper = predicted_at(v, map, pixel);
        let lower = predicted_at(v, map, pixel + half);
        textureStore(window, corner + pixel, upper);
        textureStore(window, corner + pixel + half, lower);
        continuing {
            pixel.y += step;
            break if pixel.y >= half.y;
        }
    }
}

fn predicted_at(v: ViewParams, map: vec2i, pixel: vec2i) -> vec4u {
    let triangle = visible_triangle(v, visibility[v.first_word + u32(pixel.y) * v.size.x + u32(pixel.x)]);
    let surface = surface_at(v, max(triangle, 1u) - 1u, vec2f(pixel));
    let t = taps_from(taps_at_uv(surface.uv, vec2u(MAP_SIDE)), map);
    let learned = mat4x4f(textureLoad(albedos, t.a), textureLoad(albedos, t.b), textureLoad(albedos, t.c), textureLoad(albedos, t.d)) * t.weights;
    // The sensor would cut off the prediction as it does the frame.
    let shaded = min(learned.xy * shade(v.light, surface.normal), vec2f(1.0));
    let depth = select(surface.position.z, 0.0, triangle == 0u);
    return pack_fragment(Fragment(log(shaded + dark_level(v.light)), learned.zw, surface.normal, learned.x, depth));
}
