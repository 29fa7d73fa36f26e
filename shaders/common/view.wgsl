// A mesh seen by a camera under a light. Camera axes: x right, y down, z forward, in millimetres.

struct Pinhole {
    focal: vec2f,
    centre: vec2f,
}

// Nine values, one for each spherical harmonic, in the order of the conventions page.
struct Harmonics {
    low: vec4f,
    high: vec4f,
    last: f32,
}

// Kernels copy their uniform to a `let` before any branch or loop: inside one, software adapters fetch it
// again for every lane.
struct ViewParams {
    camera_from_head: mat4x4f,
    camera: Pinhole,
    light: Harmonics,
    // The point that the head turns about, in camera axes.
    centroid: vec3f,
    triangle_count: u32,
    size: vec2u,
    // Depths are stored as a share of this range, which holds the whole mesh.
    far: f32,
    inverse_depth_range: f32,
    // The low bits of a visibility word name the triangle; the rest are its nearness.
    triangle_bits: u32,
    // Threads that share the rows of one triangle.
    lanes: u32,
    // Where this view's mesh and pixels start, when several share a texture and a buffer.
    first_triangle: u32,
    first_word: u32,
}

// The most views in one dispatch: they must fit in the smallest uniform buffer.
const BATCH = 64u;

// Nothing nearer than this is drawn, in millimetres.
const NEAR = 1.0;
// Pixels. Triangles grow by more than the rounding error, so that no pixel falls between two.
const OVERLAP = 1.0 / 256.0;

fn project(camera: Pinhole, point: vec3f) -> vec2f {
    return camera.focal * point.xy / point.z + camera.centre;
}

fn ray_through(camera: Pinhole, pixel: vec2f) -> vec3f {
    return vec3f((pixel - camera.centre) / camera.focal, 1.0);
}

fn move_point(transform: mat4x4f, point: vec3f) -> vec3f {
    return (transform * vec4f(point, 1.0)).xyz;
}

fn move_direction(transform: mat4x4f, direction: vec3f) -> vec3f {
    return (transform * vec4f(direction, 0.0)).xyz;
}

fn move_corners(transform: mat4x4f, corners: mat3x4f) -> mat3x3f {
    return mat3x3f(
        move_point(transform, corners[0].xyz),
        move_point(transform, corners[1].xyz),
        move_point(transform, corners[2].xyz),
    );
}

// Column i is the normal of the plane through the eye and the edge opposite corner i. So `ray * planes` is
// proportional to the barycentric coordinates of the point that the ray meets: correct in perspective, and
// for corners behind the eye. Crossing with the short edge keeps the precision of f32.
fn edge_planes(corners: mat3x3f) -> mat3x3f {
    return mat3x3f(
        cross(corners[1], corners[2] - corners[1]),
        cross(corners[2], corners[0] - corners[2]),
        cross(corners[0], corners[1] - corners[0]),
    );
}

// The four texels around a point, and their weights. WGSL cannot pass storage textures to a function on every
// back end, so the caller loads them.
struct Taps {
    a: vec2i,
    b: vec2i,
    c: vec2i,
    d: vec2i,
    weights: vec4f,
}

// Texel centres are at integers; the border repeats.
fn taps_at(at: vec2f, last: vec2f) -> Taps {
    let inside = clamp(at, vec2f(0.0), last);
    let low = floor(inside);
    let high = vec2i(min(low + 1.0, last));
    let far = inside - low;
    let near = 1.0 - far;
    let weights = vec4f(near.x, far.x, near.x, far.x) * vec4f(near.y, near.y, far.y, far.y);
    return Taps(vec2i(low), vec2i(high.x, i32(low.y)), vec2i(i32(low.x), high.y), high, weights);
}

fn taps_at_uv(uv: vec2f, size: vec2u) -> Taps {
    return taps_at(uv * vec2f(size) - 0.5, vec2f(size) - 1.0);
}

// Software adapters read storage textures several times faster than sampled ones, and buffers slowest of all.
alias Vectors = texture_storage_2d<rgba32float, read>;
alias Scalars = texture_storage_2d<r32float, read>;
alias NewVectors = texture_storage_2d<rgba32float, write>;
