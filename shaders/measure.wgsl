// Compares a frame with the prediction, and sums the terms of the normal equations. One thread takes one
// cell of the window, so the CPU can weigh each cell and solve again without another dispatch.

const CELL = 6;

struct Probe {
    // From where the window was drawn to the pose being tried.
    tried_from_drawn: mat4x4f,
    window: Pinhole,
    crop: Crop,
    drawn_light: Harmonics,
    light: Harmonics,
    pivot: vec3f,
    cells_across: u32,
}

// Weighted sums of products of (A, B, predicted, residual) about their means: the upper triangle, by rows.
// Pixel values enter as logarithms, so a cell's overall gain drops out with the mean.
struct Detail {
    products: array<f32, 36>,
    weight: f32,
}

// The weight of a cell's pixels, their weighted means, and the detail against each albedo.
struct CellSums {
    weight: f32,
    point: array<f32, 3>,
    basis: array<f32, 9>,
    motion: array<f32, 6>,
    intensity: f32,
    clipped: f32,
    details: array<Detail, 2>,
}

@group(0) @binding(0) var<uniform> probe: Probe;
@group(0) @binding(1) var geometry: texture_2d<f32>;
@group(0) @binding(2) var prediction: texture_2d<f32>;
@group(0) @binding(3) var frame: texture_2d<f32>;
@group(0) @binding(4) var<storage, read_write> cells: array<CellSums>;

// Running sums over a vector of eight, in halves p and q.
struct Moments {
    weight: f32,
    p: vec4f,
    q: vec4f,
    pp: mat4x4f,
    pq: mat4x4f,
    qq: mat4x4f,
}

// Column i is a[i]·b.
fn outer(a: vec4f, b: vec4f) -> mat4x4f {
    return mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b);
}

fn with_sample(m: Moments, weight: f32, row: Jacobian, predicted: f32, observed: f32) -> Moments {
    let p = vec4f(row.a, row.b.x);
    let q = vec4f(row.b.yz, predicted, observed - predicted);
    let wp = weight * p;
    let wq = weight * q;
    return Moments(m.weight + weight, m.p + wp, m.q + wq, m.pp + outer(wp, p), m.pq + outer(wp, q), m.qq + outer(wq, q));
}

fn about_mean(m: Moments) -> Detail {
    let share = 1.0 / max(m.weight, 1e-6);
    let pp = m.pp - outer(share * m.p, m.p);
    let pq = m.pq - outer(share * m.p, m.q);
    let qq = m.qq - outer(share * m.q, m.q);
    return Detail(array(
        pp[0].x, pp[0].y, pp[0].z, pp[0].w, pq[0].x, pq[0].y, pq[0].z, pq[0].w,
        pp[1].y, pp[1].z, pp[1].w, pq[1].x, pq[1].y, pq[1].z, pq[1].w,
        pp[2].z, pp[2].w, pq[2].x, pq[2].y, pq[2].z, pq[2].w,
        pp[3].w, pq[3].x, pq[3].y, pq[3].z, pq[3].w,
        qq[0].x, qq[0].y, qq[0].z, qq[0].w,
        qq[1].y, qq[1].z, qq[1].w,
        qq[2].z, qq[2].w,
        qq[3].w,
    ), m.weight);
}

@compute @workgroup_size(8, 8)
fn measure(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= vec2u(probe.cells_across)) {
        return;
    }
    let last = vec2i(textureDimensions(geometry)) - 1;
    var lasting: Moments;
    var recent: Moments;
    var point_and_weight = vec4f(0.0);
    var lit: Harmonics;
    var motion: Jacobian;
    var intensity_and_clipped = vec2f(0.0);
    for (var i = 0; i < CELL * CELL; i++) {
        let pixel = vec2i(thread.xy) * CELL + vec2i(i % CELL, i / CELL);
        let drawn = textureLoad(geometry, pixel, 0);
        let here = textureLoad(prediction, pixel, 0);
        let left = textureLoad(prediction, vec2i(max(pixel.x - 1, 0), pixel.y), 0);
        let right = textureLoad(prediction, vec2i(min(pixel.x + 1, last.x), pixel.y), 0);
        let above = textureLoad(prediction, vec2i(pixel.x, max(pixel.y - 1, 0)), 0);
        let below = textureLoad(prediction, vec2i(pixel.x, min(pixel.y + 1, last.y)), 0);
        let least = min(here, min(min(left, right), min(above, below)));

        let point = move_point(probe.tried_from_drawn, ray_through(probe.window, vec2f(pixel)) * select(drawn.w, 1e3, drawn.w == 0.0));
        let normal = move_direction(probe.tried_from_drawn, drawn.xyz);
        let in_frame = project(probe.crop.camera, point);
        let weight = select(0.0, facing_weight(point, normal), least.x > 0.0 && in_crop(probe.crop, in_frame));
        let observed = bilinear(frame, in_frame).x;

        let shading = shade(probe.light, normal);
        let albedo = here.xy / shade(probe.drawn_light, drawn.xyz);
        // The sensor would cut off the prediction as it does the frame.
        let relight = shading / shade(probe.drawn_light, drawn.xyz);
        let predicted = min(relight * here.xy, vec2f(1.0));
        let across = 0.5 * (min(relight * right.xy, vec2f(1.0)) - min(relight * left.xy, vec2f(1.0)));
        let down = 0.5 * (min(relight * below.xy, vec2f(1.0)) - min(relight * above.xy, vec2f(1.0)));
        let by_normal = irradiance_gradient(probe.light, normal);
        let row = jacobian(probe.window, probe.pivot, point, normal, vec2f(across.x, down.x), albedo.x * by_normal);
        let recent_row = jacobian(probe.window, probe.pivot, point, normal, vec2f(across.y, down.y), albedo.y * by_normal);

        let lifted = vec3f(predicted, observed) + probe.crop.dark;
        let logs = log(lifted);
        let per = 1.0 / lifted.xy;
        lasting = with_sample(lasting, weight * least.z, Jacobian(per.x * row.a, per.x * row.b), logs.x, logs.z);
        recent = with_sample(recent, weight * least.w, Jacobian(per.y * recent_row.a, per.y * recent_row.b), logs.y, logs.z);

        let b = basis(weight * albedo.x, normal);
        lit = Harmonics(lit.low + b.low, lit.high + b.high, lit.last + b.last);
        motion = Jacobian(motion.a + weight * row.a, motion.b + weight * row.b);
        point_and_weight += weight * vec4f(point, 1.0);
        intensity_and_clipped += weight * vec2f(observed, step(CLIPPED, observed));
    }

    let at = thread.y * probe.cells_across + thread.x;
    cells[at].weight = point_and_weight.w;
    if point_and_weight.w > 0.0 {
        let share = 1.0 / point_and_weight.w;
        let point = share * point_and_weight.xyz;
        let b = Harmonics(share * lit.low, share * lit.high, share * lit.last);
        let m = Jacobian(share * motion.a, share * motion.b);
        cells[at] = CellSums(
            point_and_weight.w,
            array(point.x, point.y, point.z),
            array(b.low.x, b.low.y, b.low.z, b.low.w, b.high.x, b.high.y, b.high.z, b.high.w, b.last),
            array(m.a.x, m.a.y, m.a.z, m.b.x, m.b.y, m.b.z),
            share * intensity_and_clipped.x,
            share * intensity_and_clipped.y,
            array(about_mean(lasting), about_mean(recent)),
        );
    }
}
