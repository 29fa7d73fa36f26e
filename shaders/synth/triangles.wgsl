// The triangles of a batch, as `src/synth/gpu/atlas.rs` packs them: `common/mesh`, with the attributes in two texels.

@group(0) @binding(2) var mesh: PackedTexels;

// In multiples of 2⁻³¹, with `uv` counted from the albedo's centre. A word holds two signed numbers, and the low one is
// left under the high one, where it is less than a step.
fn packed_attributes_at(triangle: u32, weights: vec3f) -> Attributes {
    let uv = bitcast<vec4i>(triangle_texel(triangle, 3u));
    let xy = bitcast<vec4i>(triangle_texel(triangle, 4u));
    let normals = mat3x3f(vec3f(xy.xyz), vec3f(xy.xyz << vec3u(16u)), vec3f(vec3i(uv.w, uv.w << 16u, xy.w)));
    return Attributes(weights * mat2x3f(vec3f(uv.xyz), vec3f(uv.xyz << vec3u(16u))), weights * normals);
}
