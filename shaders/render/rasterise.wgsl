// Fills the visibility buffer: for each pixel, the nearest triangle. One 32-bit atomic does the depth test.

@group(0) @binding(0) var<uniform> only_view: ViewParams;
@group(0) @binding(0) var<uniform> views: array<ViewParams, BATCH>;
@group(0) @binding(1) var mesh: PackedTexels;
@group(0) @binding(2) var<storage, read_write> visibility: array<atomic<u32>>;

@compute @workgroup_size(8, 8)
fn rasterise(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    draw_triangle(only_view, group.x * 64u + thread, group.y);
}

@compute @workgroup_size(8, 8)
fn rasterise_batch(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    draw_triangle(views[group.z], group.x * 64u + thread, group.y);
}

// Draws every `view.lanes`th row of a triangle, from its row `lane`.
fn draw_triangle(view: ViewParams, triangle: u32, lane: u32) {
    if triangle >= view.triangle_count {
        return;
    }
    let corners = move_corners(view.camera_from_head, corner_positions(view.first_triangle + triangle));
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
    low.y += f32(lane);
    let winding = sign(dot(corners[0], cross(corners[1] - corners[0], corners[2] - corners[0])));
    if winding == 0.0 || all(depths < vec3f(NEAR)) || !all(low <= high) {
        return;
    }

    let planes = transpose(edge_planes(corners) * winding);
    let per_column = planes[0] / view.camera.focal.x;
    let per_row = planes[1] / view.camera.focal.y;
    let at_low = planes * ray_through(view.camera, low);
    let slack = -OVERLAP * (abs(per_column) + abs(per_row));
    let steps = depth_steps(view);
    let last = high - low;
    let origin = view.first_word + u32(low.y) * view.size.x + u32(low.x);
    let width = view.size.x;
    let lanes = f32(view.lanes);
    let nearness_per_mm = view.inverse_depth_range * steps;
    let far = view.far;
    let bits = view.triangle_bits;

    // The column at which each edge crosses a row is linear in the row. A nearly level edge bounds no row.
    let level = 1e-3 * abs(per_row) + 1e-30;
    let on_left = per_column > level;
    let on_right = per_column < -level;
    let crossing = (slack - at_low) / per_column;
    let drift = -per_row / per_column;
    let left = mat2x3f(select(vec3f(0.0), crossing, on_left), select(vec3f(0.0), drift, on_left));
    let right = mat2x3f(select(vec3f(last.x), crossing, on_right), select(vec3f(0.0), drift, on_right));

    // One flat loop over the rows' spans: software adapters run eight triangles in step and wait for the longest.
    var at = vec2f(0.0);
    loop {
        let starts = left[0] + at.y * left[1];
        let ends = right[0] + at.y * right[1];
        at.x = max(at.x, ceil(max(starts.x, max(starts.y, starts.z))));
        let end = min(last.x, min(ends.x, min(ends.y, ends.z)));
        let edges = at_low + at.x * per_column + at.y * per_row;
        let depth = dot(barycentric(edges), depths);
        if (at.x <= end) & all(edges >= slack) & (depth >= NEAR) {
            let nearness = u32(i32(clamp((far - depth) * nearness_per_mm, 0.0, steps)));
            let pixel = vec2u(vec2i(at));
            atomicMax(&visibility[origin + pixel.y * width + pixel.x], (nearness << bits) | (triangle + 1u));
        }
        continuing {
            at = select(vec2f(at.x + 1.0, at.y), vec2f(0.0, at.y + lanes), at.x + 1.0 > end);
            break if at.y > last.y;
        }
    }
}
