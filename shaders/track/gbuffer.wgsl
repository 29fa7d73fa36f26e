// One pixel of the tracking window. It is packed into a single texel, because stores are the dearest thing that a
// software adapter does.

struct Fragment {
    // The logarithm of the lasting and of the recent albedo once shaded, and the weight of each.
    predicted: vec2f,
    weights: vec2f,
    normal: vec3f,
    // The lasting one.
    albedo: f32,
    // 0 off the face.
    depth: f32,
}

alias Packed = texture_storage_2d<rgba32uint, read>;
alias NewPacked = texture_storage_2d<rgba32uint, write>;

const LOGARITHMS = vec2f(-6.5, 2.5);
// The range of a normal's stereographic coordinates: up to 113° from facing the camera.
const TILTS = vec2f(-1.5, 1.5);

// Two values of a range in 16 bits each. Neither is 0.
fn pack_pair(values: vec2f, range: vec2f) -> u32 {
    let steps = vec2u(vec2i(clamp((values - range.x) * (65535.0 / (range.y - range.x)) + 0.5, vec2f(1.0), vec2f(65535.0))));
    return steps.x | (steps.y << 16u);
}

fn unpack_pair(word: u32, range: vec2f) -> vec2f {
    return vec2f(vec2i(vec2u(word & 0xffffu, word >> 16u))) * ((range.y - range.x) / 65535.0) + range.x;
}

// All zero off the face. The weights take the last twelve bits of the albedo.
fn pack_fragment(d: Fragment) -> vec4u {
    let weights = vec2u(vec2i(saturate(d.weights) * 63.0 + 0.5));
    let albedo = (bitcast<u32>(d.albedo) & 0xfffff000u) | (weights.x << 6u) | weights.y;
    let normal = pack_pair(d.normal.xy / max(1.0 - d.normal.z, 1e-3), TILTS);
    return select(vec4u(0u), vec4u(pack_pair(d.predicted, LOGARITHMS), normal, albedo, bitcast<u32>(d.depth)), d.depth != 0.0);
}

fn unpack_fragment(texel: vec4u) -> Fragment {
    let tilt = unpack_pair(texel.y, TILTS);
    let scale = 2.0 / (1.0 + dot(tilt, tilt));
    let weights = vec2f(vec2i(vec2u(texel.z >> 6u, texel.z) & vec2u(63u))) * (1.0 / 63.0);
    let normal = vec3f(scale * tilt, 1.0 - scale);
    return Fragment(unpack_pair(texel.x, LOGARITHMS), weights, normal, bitcast<f32>(texel.z), bitcast<f32>(texel.w));
}

// A normal in any direction, or zero, in ten bits a component.
fn pack_normal(normal: vec3f) -> u32 {
    let steps = vec3u(normal * 511.0 + 511.5) << vec3u(0u, 10u, 20u);
    return steps.x | steps.y | steps.z;
}

fn unpack_normal(word: u32) -> vec3f {
    return vec3f(vec3i((vec3u(word) >> vec3u(0u, 10u, 20u)) & vec3u(1023u)) - 511) * (1.0 / 511.0);
}
