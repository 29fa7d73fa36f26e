// The triangles of a mesh, and where a ray meets one. The stage declares `mesh: PackedTexels`.

const TRIANGLES_PER_ROW = 256u;
// `synth/triangles` packs the attributes into fewer.
override TRIANGLE_TEXELS: u32 = 6u;

alias PackedTexels = texture_storage_2d<rgba32uint, read>;

// Six texels a triangle: each corner's position, then each corner's texture coordinates and normal.
fn triangle_texel(triangle: u32, index: u32) -> vec4u {
    return textureLoad(mesh, vec2u(triangle % TRIANGLES_PER_ROW * TRIANGLE_TEXELS + index, triangle / TRIANGLES_PER_ROW));
}

fn corner_positions(triangle: u32) -> mat3x4f {
    return mat3x4f(
        bitcast<vec4f>(triangle_texel(triangle, 0u)),
        bitcast<vec4f>(triangle_texel(triangle, 1u)),
        bitcast<vec4f>(triangle_texel(triangle, 2u)),
    );
}

struct Attributes {
    uv: vec2f,
    // Of any length.
    normal: vec3f,
}

fn corner_attributes(triangle: u32, corner: u32) -> Attributes {
    let words = triangle_texel(triangle, 3u + corner);
    return Attributes(bitcast<vec2f>(words.xy), vec3f(bitcast<vec3i>(vec3u(words.z << 16u, words.zw))));
}

fn attributes_at(triangle: u32, weights: vec3f) -> Attributes {
    let a = corner_attributes(triangle, 0u);
    let b = corner_attributes(triangle, 1u);
    let c = corner_attributes(triangle, 2u);
    return Attributes(mat3x2f(a.uv, b.uv, c.uv) * weights, mat3x3f(a.normal, b.normal, c.normal) * weights);
}

// Clamped to the triangle, because the rasteriser draws a hair beyond its edges.
fn barycentric(edges: vec3f) -> vec3f {
    let inside = max(edges * sign(edges.x + edges.y + edges.z), vec3f(0.0)) + 1e-20;
    return inside / (inside.x + inside.y + inside.z);
}

// The triangle in a visibility word, from 1. It is 0 where nothing was drawn.
fn visible_triangle(view: ViewParams, word: u32) -> u32 {
    return word & ((1u << view.triangle_bits) - 1u);
}

// The nearness in a visibility word runs from 0 at `view.far` to this.
fn depth_steps(view: ViewParams) -> f32 {
    return f32(min(0xffffffffu >> view.triangle_bits, 0x7fffffu));
}

struct Surface {
    position: vec3f,
    normal: vec3f,
    uv: vec2f,
}

// The point of a triangle that a pixel shows, in camera axes.
fn surface_at(view: ViewParams, triangle: u32, pixel: vec2f) -> Surface {
    let corners = move_corners(view.camera_from_head, corner_positions(view.first_triangle + triangle));
    let weights = barycentric(ray_through(view.camera, pixel) * edge_planes(corners));
    let attributes = attributes_at(view.first_triangle + triangle, weights);
    let normal = move_direction(view.camera_from_head, attributes.normal);
    return Surface(corners * weights, normal * inverseSqrt(dot(normal, normal) + 1e-20), attributes.uv);
}
