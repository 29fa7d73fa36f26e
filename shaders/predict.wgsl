// Turns the tracking window's visibility buffer into normals and the pictures that the face should give.

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var mesh: texture_2d<f32>;
@group(0) @binding(2) var<storage, read> visibility: array<u32>;
// The lasting and the recent albedo, then the weight of each.
@group(0) @binding(3) var appearance: texture_2d<f32>;
// The normal, and the depth: 0 off the face.
@group(0) @binding(4) var geometry: texture_storage_2d<rgba32float, write>;
// The two albedos, shaded, then the weight of each: 0 off the face.
@group(0) @binding(5) var prediction: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(8, 8)
fn predict(@builtin(global_invocation_id) thread: vec3u) {
    let triangle = visible_triangle(view, visibility[thread.y * view.size.x + thread.x]);
    var normal_and_depth = vec4f(0.0);
    var predicted = vec4f(0.0);
    if triangle != 0u {
        let surface = surface_at(view, mesh, triangle - 1u, vec2f(thread.xy));
        let learned = sample_uv(appearance, surface.uv);
        normal_and_depth = vec4f(surface.normal, surface.position.z);
        predicted = vec4f(learned.xy * shade(view.light, surface.normal), saturate(learned.zw));
    }
    textureStore(geometry, thread.xy, normal_and_depth);
    textureStore(prediction, thread.xy, predicted);
}
