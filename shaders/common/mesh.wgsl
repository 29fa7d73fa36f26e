// The triangles of a mesh, and where a ray meets one. The stage declares `mesh: Vectors`.

const TRIANGLES_PER_ROW = 256u;

// Six texels a triangle: (position, u) for each corner, then (normal, v) for each.
fn corner_texels(triangle: u32, first: u32) -> mat3x4f {
    let at = vec2u(triangle % TRIANGLES_PER_ROW * 6u + first, triangle / TRIANGLES_PER_ROW);
    return mat3x4f(
        textureLoad(mesh, at),
        textureLoad(mesh, at + vec2u(1u, 0u)),
        textureLoad(mesh, at + vec2u(2u, 0u)),
    );
}

// Clamped to the triangle, because the rasteriser draws a hair beyond its edges.
fn barycentric(edges: vec3f) -> vec3f {
    let inside = max(edges * sign(edges.x + edges.y + edges.z), vec3f(0.0)) + 1e-20;
    return inside / (inside.x + inside.y + inside.z);
}

// The triangle in a visibility word, from 1. It is 0 where nothing was drawn.
fn visible_triangle(view: View, word: u32) -> u32 {
    return word & ((1u << view.triangle_bits) - 1u);
}

// The nearness in a visibility word runs from 0 at `view.far` to this.
fn depth_steps(view: View) -> f32 {
    return f32(min(0xffffffffu >> view.triangle_bits, 0x7fffffu));
}

struct Surface {
    position: vec3f,
    normal: vec3f,
    uv: vec2f,
}

// The point of a triangle that a pixel shows, in camera axes.
fn surface_at(view: View, triangle: u32, pixel: vec2f) -> Surface {
    let positions = corner_texels(view.first_triangle + triangle, 0u);
    let corners = move_corners(view.camera_from_head, positions);
    let weights = barycentric(ray_through(view.camera, pixel) * edge_planes(corners));
    let normal_and_v = corner_texels(view.first_triangle + triangle, 3u) * weights;
    let normal = move_direction(view.camera_from_head, normal_and_v.xyz);
    let uv = vec2f((positions * weights).w, normal_and_v.w);
    return Surface(corners * weights, normal * inverseSqrt(dot(normal, normal) + 1e-20), uv);
}
