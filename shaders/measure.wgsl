// Compares a frame with the prediction, and sums the terms of the normal equations. One thread takes one
// cell of the window, so the CPU can weigh each cell and solve again without another dispatch.

const CELL = 6;

struct Probe {
    // From where the window was drawn to the pose being tried.
    tried_from_drawn: mat4x4f,
    window: Pinhole,
    light: Harmonics,
    pivot: vec3f,
    cells_across: u32,
    crop: Crop,
}

// Weighted sums of products of (slope x, slope y, predicted, residual) about their means: the upper triangle,
// by rows. Pixel values enter as logarithms, so a cell's overall gain drops out with the mean.
struct Detail {
    products: array<f32, 10>,
    weight: f32,
    mean_residual: f32,
}

// The weight of a cell's pixels, their weighted means, and the detail against each albedo.
struct CellSums {
    weight: f32,
    point: array<f32, 3>,
    basis: array<f32, 9>,
    intensity: f32,
    clipped: f32,
    // A and B of the mean intensity.
    motion: array<f32, 6>,
    // A and B for a slope of 1 along x, and along y. They hardly vary within a cell.
    per_slope: array<array<f32, 6>, 2>,
    details: array<Detail, 2>,
}

@group(0) @binding(0) var<uniform> probe: Probe;
@group(0) @binding(1) var geometry: Vectors;
@group(0) @binding(2) var prediction: Vectors;
@group(0) @binding(3) var frame: Scalars;
@group(0) @binding(4) var<storage, read_write> cells: array<CellSums>;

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

fn about_mean(m: Moments) -> Detail {
    let mean = m.sum / max(m.weight, 1e-6);
    let squares = m.squares - m.sum * mean;
    let next = m.next - m.sum * mean.yzwx;
    let across = m.across - m.sum.xy * mean.zw;
    return Detail(array(squares.x, next.x, across.x, next.w, squares.y, next.y, across.y, squares.z, next.z, squares.w), m.weight, mean.w);
}

fn flatten(row: Jacobian) -> array<f32, 6> {
    return array(row.a.x, row.a.y, row.a.z, row.b.x, row.b.y, row.b.z);
}

@compute @workgroup_size(8, 8)
fn measure(@builtin(global_invocation_id) thread: vec3u) {
    // Read once: software adapters check the bounds of a uniform on every use.
    let p = probe;
    if any(thread.xy >= vec2u(p.cells_across)) {
        return;
    }
    let last = i32(p.cells_across) * CELL - 1;
    let dark = dark_level(p.light);
    let corner = vec2i(thread.xy) * CELL;
    var lasting: Moments;
    var recent: Moments;
    var point_and_weight = vec4f(0.0);
    var lit: Harmonics;
    var intensity_and_clipped = vec2f(0.0);
    var pixel = corner;
    while pixel.y < corner.y + CELL {
        let drawn = textureLoad(geometry, pixel);
        let here = textureLoad(prediction, pixel);
        let left = textureLoad(prediction, vec2i(max(pixel.x - 1, 0), pixel.y));
        let right = textureLoad(prediction, vec2i(min(pixel.x + 1, last), pixel.y));
        let above = textureLoad(prediction, vec2i(pixel.x, max(pixel.y - 1, 0)));
        let below = textureLoad(prediction, vec2i(pixel.x, min(pixel.y + 1, last)));
        let least = min(here.zw, min(min(left.zw, right.zw), min(above.zw, below.zw)));

        let ray = ray_through(p.window, vec2f(pixel));
        let point = move_point(p.tried_from_drawn, ray * select(drawn.w, 1e3, drawn.w == 0.0));
        let albedo = length(drawn.xyz) + 1e-6;
        let normal = drawn.xyz / albedo;
        let observed = observe(p.crop, point);
        let weight = select(0.0, facing_weight(ray, normal), (least.x >= 0.0) & (observed >= 0.0));

        let residual = log(max(observed, 0.0) + dark) - here.xy;
        let across = 0.5 * (right.xy - left.xy);
        let down = 0.5 * (below.xy - above.xy);
        lasting = with_sample(lasting, weight * least.x, vec4f(across.x, down.x, here.x, residual.x));
        recent = with_sample(recent, weight * least.y, vec4f(across.y, down.y, here.y, residual.y));

        let b = basis(weight * albedo, normal);
        lit = Harmonics(lit.low + b.low, lit.high + b.high, lit.last + b.last);
        point_and_weight += weight * vec4f(point, 1.0);
        intensity_and_clipped += weight * vec2f(observed, step(CLIPPED, observed));
        pixel = select(pixel + vec2i(1, 0), vec2i(corner.x, pixel.y + 1), pixel.x == corner.x + CELL - 1);
    }

    let at = thread.y * p.cells_across + thread.x;
    cells[at].weight = point_and_weight.w;
    if point_and_weight.w > 0.0 {
        let share = 1.0 / point_and_weight.w;
        let point = share * point_and_weight.xyz;
        let b = Harmonics(share * lit.low, share * lit.high, share * lit.last);
        let albedo = b.low.x / BAND_0;
        let normal = b.low.wyz / (BAND_1 * albedo);
        let slope = lasting.sum.xy / max(lasting.weight, 1e-6) * (albedo * shade(p.light, normal) + dark);
        cells[at] = CellSums(
            point_and_weight.w,
            array(point.x, point.y, point.z),
            array(b.low.x, b.low.y, b.low.z, b.low.w, b.high.x, b.high.y, b.high.z, b.high.w, b.last),
            share * intensity_and_clipped.x,
            share * intensity_and_clipped.y,
            flatten(jacobian(p.window, p.pivot, point, normal, slope, albedo * irradiance_gradient(p.light, normal))),
            array(
                flatten(jacobian(p.window, p.pivot, point, normal, vec2f(1.0, 0.0), vec3f(0.0))),
                flatten(jacobian(p.window, p.pivot, point, normal, vec2f(0.0, 1.0), vec3f(0.0))),
            ),
            array(about_mean(lasting), about_mean(recent)),
        );
    }
}
