// Fills the visibility buffer: for each pixel, the nearest triangle. One 32-bit atomic does the depth test.

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var mesh: Vectors;
@group(0) @binding(2) var<storage, read_write> visibility: array<atomic<u32>>;

// Millimetres.
const NEAR = 1.0;
// Pixels. Triangles grow by more than the rounding error, so that no pixel falls between two.
const OVERLAP = 1.0 / 256.0;

@compute @workgroup_size(8, 8)
fn rasterise(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let triangle = group.x * 64u + thread;
    if triangle >= view.triangle_count {
        return;
    }
    let corners = move_corners(view.camera_from_head, corner_texels(triangle, 0u));
    let depths = vec3f(corners[0].z, corners[1].z, corners[2].z);
    let last_pixel = vec2f(view.size - 1u);
    var low = vec2f(0.0);
    var high = last_pixel;
    if all(depths >= vec3f(NEAR)) {
        let a = project(view.camera, corners[0]);
        let b = project(view.camera, corners[1]);
        let c = project(view.camera, corners[2]);
        low = max(low, ceil(min(a, min(b, c)) - OVERLAP));
        high = min(high, floor(max(a, max(b, c)) + OVERLAP));
    }
    low.y += f32(group.y);
    let winding = sign(dot(corners[0], cross(corners[1] - corners[0], corners[2] - corners[0])));
    if winding == 0.0 || all(depths < vec3f(NEAR)) || !all(low <= high) {
        return;
    }

    let planes = transpose(edge_planes(corners) * winding);
    let per_column = planes[0] / view.camera.focal.x;
    let per_row = planes[1] / view.camera.focal.y;
    let at_low = planes * ray_through(view.camera, low);
    let slack = -OVERLAP * (abs(per_column) + abs(per_row));
    let depth_steps = f32(min(0xffffffffu >> view.triangle_bits, 0x7fffffu));
    let span = vec2u(high - low);
    let origin = u32(low.y) * view.size.x + u32(low.x);
    // One flat loop: software adapters run eight triangles in step and wait for the longest.
    var at = vec2u(0u);
    while at.y <= span.y {
        let edges = at_low + f32(at.x) * per_column + f32(at.y) * per_row;
        let depth = dot(barycentric(edges), depths);
        if all(edges >= slack) && depth >= NEAR {
            let nearness = u32(saturate((view.far - depth) * view.inverse_depth_range) * depth_steps);
            atomicMax(&visibility[origin + at.y * view.size.x + at.x], (nearness << view.triangle_bits) | (triangle + 1u));
        }
        at = select(vec2u(at.x + 1u, at.y), vec2u(0u, at.y + view.lanes), at.x == span.x);
    }
}
