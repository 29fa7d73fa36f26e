// Compares a frame with the prediction, and sums the terms of the normal equations. One thread takes one
// cell of the window, so the CPU can weigh each cell and solve again without another dispatch.

struct AccumulateParams {
    // From where the window was drawn, and to the pose being tried.
    head_from_drawn: mat4x4f,
    tried_from_head: mat4x4f,
    window: Pinhole,
    light: Harmonics,
    frame_patch: PatchParams,
    pivot: vec3f,
    // Pixels across a G-buffer at this level.
    side: u32,
    cells: vec2u,
    // Where the sums go.
    first_cell: u32,
}

// Sums over a cell's pixels of products of (slope x, slope y, predicted, residual) about their means. Pixel
// values enter as logarithms, so a cell's overall gain drops out with the mean.
struct DetailSums {
    squares: vec4f,
    // Each element times the next, round to the first.
    next: vec4f,
    // Each of the first two times the next but one; then the total weight.
    across: vec4f,
}

// In whole vectors, which software adapters store as quickly as single values.
struct CellSums {
    // The mean point at rest, in camera axes, and the total weight.
    point: vec4f,
    // The means of the nine basis images, the intensity and the clipped pixels.
    means: array<vec4f, 3>,
    // By column: A and B for a slope of 1 along x and along y, which hardly vary within a cell; then A and B
    // of the mean intensity.
    motion: array<vec4f, 5>,
    details: array<DetailSums, 2>,
}

@group(0) @binding(0) var<uniform> batch: array<AccumulateParams, BATCH>;
@group(0) @binding(1) var window: Packed;
@group(0) @binding(2) var frame: Scalars;
@group(0) @binding(3) var<storage, read_write> cells: array<CellSums>;

// Running sums of a vector, of its squares, and of its products with the next and the next but one element.
struct Moments {
    weight: f32,
    sum: vec4f,
    squares: vec4f,
    next: vec4f,
    across: vec2f,
}

fn with_sample(m: Moments, weight: f32, v: vec4f) -> Moments {
    let w = weight * v;
    return Moments(m.weight + weight, m.sum + w, m.squares + w * v, m.next + w * v.yzwx, m.across + w.xy * v.zw);
}

fn about_mean(m: Moments) -> DetailSums {
    let mean = m.sum / max(m.weight, 1e-6);
    return DetailSums(m.squares - m.sum * mean, m.next - m.sum * mean.yzwx, vec4f(m.across - m.sum.xy * mean.zw, m.weight, 0.0));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let p = batch[group.z * SHARED];
    let gbuffer = corner_of(p.frame_patch.gbuffer, p.side);
    let cell = min(group.x * 64u + thread, p.cells.x * p.cells.y - 1u);
    let last = vec2i(p.cells) * CELL - 1;
    let dark = dark_level(p.light);
    let corner = vec2i(vec2u(cell % p.cells.x, cell / p.cells.x)) * CELL;
    let tried_from_drawn = p.tried_from_head * p.head_from_drawn;
    var lasting: Moments;
    var recent: Moments;
    var point_and_weight = vec4f(0.0);
    var lit: Harmonics;
    var intensity_and_clipped = vec2f(0.0);
    var pixel = corner;
    loop {
        let drawn = unpack_fragment(textureLoad(window, gbuffer + pixel));
        let left = textureLoad(window, gbuffer + vec2i(max(pixel.x - 1, 0), pixel.y)).x;
        let right = textureLoad(window, gbuffer + vec2i(min(pixel.x + 1, last.x), pixel.y)).x;
        let above = textureLoad(window, gbuffer + vec2i(pixel.x, max(pixel.y - 1, 0))).x;
        let below = textureLoad(window, gbuffer + vec2i(pixel.x, min(pixel.y + 1, last.y))).x;
        let inside = (drawn.depth != 0.0) & (min(min(left, right), min(above, below)) != 0u);

        let ray = ray_through(p.window, vec2f(pixel));
        let point = move_point(p.head_from_drawn, ray * select(1e3, drawn.depth, inside));
        let observed = observe(p.frame_patch, move_point(p.tried_from_head, deformed(p.frame_patch, point)));
        let weight = select(0.0, facing_weight(ray, drawn.normal), inside & (observed >= 0.0));

        let here = drawn.predicted;
        let residual = log(max(observed, 0.0) + dark) - here;
        let across = 0.5 * (unpack_pair(right, LOGARITHMS) - unpack_pair(left, LOGARITHMS));
        let down = 0.5 * (unpack_pair(below, LOGARITHMS) - unpack_pair(above, LOGARITHMS));
        lasting = with_sample(lasting, weight * drawn.weights.x, vec4f(across.x, down.x, here.x, residual.x));
        recent = with_sample(recent, weight * drawn.weights.y, vec4f(across.y, down.y, here.y, residual.y));

        let b = basis(weight * drawn.albedo, move_direction(tried_from_drawn, drawn.normal));
        lit = Harmonics(lit.low + b.low, lit.high + b.high, lit.last + b.last);
        point_and_weight += weight * vec4f(point, 1.0);
        intensity_and_clipped += weight * vec2f(observed, step(CLIPPED, observed));
        continuing {
            pixel = select(pixel + vec2i(1, 0), vec2i(corner.x, pixel.y + 1), pixel.x == corner.x + CELL - 1);
            break if pixel.y == corner.y + CELL;
        }
    }

    let share = 1.0 / max(point_and_weight.w, 1e-6);
    let point = move_point(p.tried_from_head, share * point_and_weight.xyz);
    let albedo = share * lit.low.x / BAND_0 + 1e-6;
    let normal = share * lit.low.wyz / (BAND_1 * albedo);
    let slope = lasting.sum.xy / max(lasting.weight, 1e-6) * (albedo * shade(p.light, normal) + dark);
    let x = jacobian(p.window, p.pivot, point, normal, vec2f(1.0, 0.0), vec3f(0.0));
    let y = jacobian(p.window, p.pivot, point, normal, vec2f(0.0, 1.0), vec3f(0.0));
    let mean = jacobian(p.window, p.pivot, point, normal, slope, albedo * irradiance_gradient(p.light, normal));
    cells[p.first_cell + group.x * 64u + thread] = CellSums(
        vec4f(point, point_and_weight.w),
        array(share * lit.low, share * lit.high, share * vec4f(lit.last, intensity_and_clipped, 0.0)),
        array(vec4f(x.a, x.b.x), vec4f(x.b.yz, y.a.xy), vec4f(y.a.z, y.b), vec4f(mean.a, mean.b.x), vec4f(mean.b.yz, 0.0, 0.0)),
        array(about_mean(lasting), about_mean(recent)),
    );
}
