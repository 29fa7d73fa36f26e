// Makes the next coarser level of the tracking window.

@group(0) @binding(0) var fine_geometry: texture_2d<f32>;
@group(0) @binding(1) var fine_prediction: texture_2d<f32>;
@group(0) @binding(2) var geometry: texture_storage_2d<rgba32float, write>;
@group(0) @binding(3) var prediction: texture_storage_2d<rgba32float, write>;

fn block(image: texture_2d<f32>, at: vec2u) -> mat4x4f {
    return mat4x4f(
        textureLoad(image, at, 0),
        textureLoad(image, at + vec2u(1u, 0u), 0),
        textureLoad(image, at + vec2u(0u, 1u), 0),
        textureLoad(image, at + vec2u(1u, 1u), 0),
    );
}

@compute @workgroup_size(8, 8)
fn halve(@builtin(global_invocation_id) thread: vec3u) {
    let normals_and_depths = block(fine_geometry, 2u * thread.xy);
    let covered = dot(sign(transpose(normals_and_depths)[3]), vec4f(1.0));
    let mean = sign(transpose(normals_and_depths)[3]) / max(covered, 1.0);
    let on_face = covered >= 3.0;
    textureStore(geometry, thread.xy, select(vec4f(0.0), normals_and_depths * mean, on_face));
    textureStore(prediction, thread.xy, select(OFF_FACE, block(fine_prediction, 2u * thread.xy) * mean, on_face));
}
