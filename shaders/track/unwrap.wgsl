// Gives each texel of the face's maps its position and normal, in head axes.

// The view and visibility buffer of the mesh laid flat at (u, v, 1).
@group(0) @binding(0) var<uniform> view: ViewParams;
@group(0) @binding(1) var<storage, read> visibility: array<u32>;
@group(0) @binding(2) var mesh: PackedTexels;
// The normal is zero off the face.
@group(0) @binding(3) var surface: NewPacked;
@group(0) @binding(4) var<uniform> slot: vec4u;

@compute @workgroup_size(8, 8)
fn unwrap(@builtin(global_invocation_id) thread: vec3u) {
    let triangle = visible_triangle(view, visibility[thread.y * view.size.x + thread.x]);
    var position = vec3f(0.0);
    var normal = vec3f(0.0);
    if triangle != 0u {
        let index = triangle - 1u;
        let flat = mat3x3f(vec3f(corner_attributes(index, 0u).uv, 1.0), vec3f(corner_attributes(index, 1u).uv, 1.0), vec3f(corner_attributes(index, 2u).uv, 1.0));
        let weights = barycentric(ray_through(view.camera, vec2f(thread.xy)) * edge_planes(flat));
        position = (corner_positions(index) * weights).xyz;
        normal = normalize(attributes_at(index, weights).normal);
    }
    let texel = corner_of(slot.x, MAP_SIDE) + vec2i(thread.xy);
    textureStore(surface, texel, vec4u(bitcast<vec3u>(position), pack_normal(normal)));
}
