// Copies the lasting albedo to where the CPU can read it.

@group(0) @binding(0) var albedos: Vectors;
@group(0) @binding(1) var<storage, read_write> lasting: array<f32>;
@group(0) @binding(2) var<uniform> slot: vec4u;

@compute @workgroup_size(8, 8)
fn read_albedo(@builtin(global_invocation_id) thread: vec3u) {
    lasting[thread.y * MAP_SIDE + thread.x] = textureLoad(albedos, corner_of(slot.x, MAP_SIDE) + vec2i(thread.xy)).x;
}
