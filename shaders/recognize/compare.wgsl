// The distance d of each frame of a probe from its synthesis, at each small shift of one against the other.

@group(0) @binding(0) var probe: Vectors;
@group(0) @binding(1) var syntheses: Vectors;
// For each frame, part and four shifts: the pixels compared, and their sums of correlation and of squared difference.
@group(0) @binding(2) var<storage, read_write> results: array<mat3x4f>;

// Along each side of a window. Each part finds its own shift, which makes up for small errors of pose and shape.
const PARTS = 2u;
// Pixels. A cell is one texel wide, and the shifts run from -CELL to CELL - 1.
const CELL = 4u;
// Added to a cell's variance, so that flat skin is not amplified into noise: one grey level, squared.
const NOISE = 1.5e-5;

// Over the pixels that both pictures show, at four shifts along x: their count, and sums of values and products.
struct PairSums {
    count: vec4f,
    seen: vec4f,
    drawn: vec4f,
    seen_squared: vec4f,
    drawn_squared: vec4f,
    product: vec4f,
}

fn with_row(sums: PairSums, texel: vec2u, shift: vec2u) -> PairSums {
    let seen = textureLoad(probe, texel);
    let left = textureLoad(syntheses, texel + shift);
    let right = textureLoad(syntheses, texel + shift + vec2u(1u, 0u));
    let a = max(seen, vec4f(0.0));
    let has_a = vec4f(seen >= vec4f(0.0));
    let b = sliding(max(left, vec4f(0.0)), max(right, vec4f(0.0)));
    let has_b = sliding(vec4f(left >= vec4f(0.0)), vec4f(right >= vec4f(0.0)));
    let b_squared = mat4x4f(b[0] * b[0], b[1] * b[1], b[2] * b[2], b[3] * b[3]);
    return PairSums(
        sums.count + has_b * has_a,
        sums.seen + has_b * a,
        sums.drawn + b * has_a,
        sums.seen_squared + has_b * (a * a),
        sums.drawn_squared + b_squared * has_a,
        sums.product + b * a,
    );
}

// Column i holds the four pixels from the ith on.
fn sliding(left: vec4f, right: vec4f) -> mat4x4f {
    return mat4x4f(left, vec4f(left.yzw, right.x), vec4f(left.zw, right.xy), vec4f(left.w, right.xyz));
}

// A workgroup takes a frame, and a thread four shifts of one part.
@compute @workgroup_size(8, 8)
fn compare(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    // The outermost cells are left out, so that no shift leaves the window.
    let cells = (SIDE / CELL - 2u) / PARTS;
    let part = vec2u(thread / 16u % PARTS, thread / 16u / PARTS);
    let corner = window_corner(group.z) + (part * cells + 1u) * vec2u(1u, CELL);
    let shift = vec2u(thread % 2u, thread / 2u % 8u) - vec2u(1u, CELL);
    var totals = mat3x4f();
    for (var cell = 0u; cell < cells * cells; cell++) {
        let first = corner + vec2u(cell % cells, cell / cells * CELL);
        let upper = with_row(with_row(PairSums(), first, shift), first + vec2u(0u, 1u), shift);
        let s = with_row(with_row(upper, first + vec2u(0u, 2u), shift), first + vec2u(0u, 3u), shift);
        let share = 1.0 / max(s.count, vec4f(1.0));
        let seen_variance = (s.seen_squared - s.seen * s.seen * share) * share;
        let drawn_variance = (s.drawn_squared - s.drawn * s.drawn * share) * share;
        let covariance = (s.product - s.seen * s.drawn * share) * share;
        let correlation = covariance * inverseSqrt((seen_variance + NOISE) * (drawn_variance + NOISE));
        totals += mat3x4f(s.count, s.count * correlation, s.seen_squared + s.drawn_squared - 2.0 * s.product);
    }
    results[group.z * 64u + thread] = totals;
}
