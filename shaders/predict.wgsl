// Turns the tracking window's visibility buffer into normals and the pictures that the face should give.

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var mesh: Vectors;
@group(0) @binding(2) var<storage, read> visibility: array<u32>;
// The lasting and the recent albedo, then the weight of each.
@group(0) @binding(3) var appearance: Vectors;
// The normal times the lasting albedo, and the depth: 0 off the face.
@group(0) @binding(4) var geometry: NewVectors;
// The logarithm of each albedo once shaded, then the weight of each, or `OFF_FACE`.
@group(0) @binding(5) var prediction: NewVectors;

@compute @workgroup_size(8, 8)
fn predict(@builtin(global_invocation_id) thread: vec3u) {
    let v = view;
    let triangle = visible_triangle(v, visibility[thread.y * v.size.x + thread.x]);
    let surface = surface_at(v, max(triangle, 1u) - 1u, vec2f(thread.xy));
    let t = taps_at_uv(surface.uv, textureDimensions(appearance));
    let learned = mat4x4f(textureLoad(appearance, t.a), textureLoad(appearance, t.b), textureLoad(appearance, t.c), textureLoad(appearance, t.d)) * t.weights;
    // The sensor would cut off the prediction as it does the frame.
    let shaded = min(learned.xy * shade(v.light, surface.normal), vec2f(1.0));
    let predicted = vec4f(log(shaded + dark_level(v.light)), saturate(learned.zw));
    textureStore(geometry, thread.xy, select(vec4f(learned.x * surface.normal, surface.position.z), vec4f(0.0), triangle == 0u));
    textureStore(prediction, thread.xy, select(predicted, OFF_FACE, triangle == 0u));
}
