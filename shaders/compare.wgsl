// The distance d of each frame of a probe from its synthesis, at each small shift of one against the other.

@group(0) @binding(0) var probe: texture_storage_2d<r32float, read>;
@group(0) @binding(1) var imitations: texture_storage_2d<r32float, read>;
// For each frame, part and shift: the number of pixels compared, and their sums of correlation and squared difference.
@group(0) @binding(2) var<storage, read_write> results: array<vec4f>;

// Along each side of a window. Each part finds its own shift, which makes up for small errors of pose and shape.
const PARTS = 2u;
// Pixels.
const CELL = 4u;
const REACH = 3u;
// Added to a cell's variance, so that flat skin is not amplified into noise: one grey level, squared.
const NOISE = 1.5e-5;

// A workgroup takes one part of a frame, and a thread one shift. The threads beyond the last shift repeat the first ones.
@compute @workgroup_size(8, 8)
fn compare(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    // The outermost cells are left out, so that no shift leaves the window.
    let cells = (SIDE / CELL - 2u) / PARTS;
    let corner = window_corner(group.z) + (group.xy * cells + 1u) * CELL;
    let span = 2u * REACH + 1u;
    let shift = vec2u(thread % span, thread / span % span) - REACH;
    var totals = vec4f(0.0);
    for (var cell = 0u; cell < cells * cells; cell++) {
        let first = corner + vec2u(cell % cells, cell / cells) * CELL;
        var sums = vec3f(0.0);
        var products = vec3f(0.0);
        for (var index = 0u; index < CELL * CELL; index++) {
            let at = first + vec2u(index % CELL, index / CELL);
            let pair = vec2f(textureLoad(probe, at).x, textureLoad(imitations, at + shift).x);
            let terms = select(vec3f(0.0), vec3f(pair, 1.0), min(pair.x, pair.y) >= 0.0);
            sums += terms;
            products += terms.xyx * terms.xyy;
        }
        let count = max(sums.z, 1.0);
        let moments = (products - sums.xyx * sums.xyy / count) / count;
        let correlation = moments.z * inverseSqrt((moments.x + NOISE) * (moments.y + NOISE));
        totals += vec4f(sums.z, sums.z * correlation, products.x + products.y - 2.0 * products.z, 0.0);
    }
    results[((group.z * PARTS + group.y) * PARTS + group.x) * 64u + thread] = totals;
}
