// Copies the lasting albedo to where the CPU can read it.

@group(0) @binding(0) var albedos: Vectors;
@group(0) @binding(1) var<storage, read_write> lasting: array<f32>;

@compute @workgroup_size(8, 8)
fn read_map(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(albedos);
    if all(thread.xy < size) {
        lasting[thread.y * size.x + thread.x] = textureLoad(albedos, thread.xy).x;
    }
}
