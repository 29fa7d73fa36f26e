// Makes the next coarser level of the tracking window.

// Each face's G-buffer is in x.
@group(0) @binding(0) var<uniform> gbuffers: array<vec4u, BATCH>;
@group(0) @binding(1) var fine: Packed;
@group(0) @binding(2) var coarse: NewPacked;

@compute @workgroup_size(8, 8)
fn downsample(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = corner_of(gbuffers[thread.z * SHARED].x, WINDOW_SIDE / 2u) + vec2i(thread.xy);
    var prediction = vec4f(0.0);
    var normal_and_albedo = vec4f(0.0);
    var depth_and_count = vec2f(0.0);
    for (var i = 0; i < 4; i++) {
        let d = unpack_fragment(textureLoad(fine, 2 * pixel + vec2i(i & 1, i >> 1u)));
        let on_face = sign(d.depth);
        prediction += on_face * vec4f(d.predicted, d.weights);
        normal_and_albedo += on_face * d.albedo * vec4f(d.normal, 1.0);
        depth_and_count += vec2f(d.depth, on_face);
    }
    let share = 1.0 / max(depth_and_count.y, 1.0);
    let normal = normal_and_albedo.xyz / (length(normal_and_albedo.xyz) + 1e-20);
    let depth = select(0.0, share * depth_and_count.x, depth_and_count.y >= 3.0);
    let mean = Fragment(share * prediction.xy, share * prediction.zw, normal, share * normal_and_albedo.w, depth);
    textureStore(coarse, pixel, pack_fragment(mean));
}
