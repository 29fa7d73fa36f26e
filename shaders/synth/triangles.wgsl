// The triangles of a batch, as `src/synth/gpu/atlas.rs` packs them: five texels each.

alias PackedTexels = texture_storage_2d<rgba32uint, read>;

@group(0) @binding(2) var triangles: PackedTexels;

const TRIANGLES_PER_ROW = 256u;

fn triangle_texel(triangle: u32, index: u32) -> vec4u {
    return textureLoad(triangles, vec2u(triangle % TRIANGLES_PER_ROW * 5u + index, triangle / TRIANGLES_PER_ROW));
}

fn corner_positions(triangle: u32) -> mat3x4f {
    return mat3x4f(
        bitcast<vec4f>(triangle_texel(triangle, 0u)),
        bitcast<vec4f>(triangle_texel(triangle, 1u)),
        bitcast<vec4f>(triangle_texel(triangle, 2u)),
    );
}

// Both are multiples of 2⁻³¹, and `uv` is counted from the albedo's centre.
struct Attributes {
    uv: vec2f,
    normal: vec3f,
}

// A word holds two signed numbers. The low one is left under the high one, where it is less than a step.
fn attributes_at(triangle: u32, weights: vec3f) -> Attributes {
    let uv = bitcast<vec4i>(triangle_texel(triangle, 3u));
    let xy = bitcast<vec4i>(triangle_texel(triangle, 4u));
    let normals = mat3x3f(vec3f(xy.xyz), vec3f(xy.xyz << vec3u(16u)), vec3f(vec3i(uv.w, uv.w << 16u, xy.w)));
    return Attributes(weights * mat2x3f(vec3f(uv.xyz), vec3f(uv.xyz << vec3u(16u))), weights * normals);
}
