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

struct View {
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
}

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

// Texel centres are at integers; the border repeats.
fn bilinear(image: texture_2d<f32>, at: vec2f) -> vec4f {
    let last = vec2i(textureDimensions(image)) - 1;
    let inside = clamp(at, vec2f(0.0), vec2f(last));
    let low = vec2i(inside);
    let high = min(low + 1, last);
    let share = inside - vec2f(low);
    let top = mix(textureLoad(image, low, 0), textureLoad(image, vec2i(high.x, low.y), 0), share.x);
    let bottom = mix(textureLoad(image, vec2i(low.x, high.y), 0), textureLoad(image, high, 0), share.x);
    return mix(top, bottom, share.y);
}

fn sample_uv(image: texture_2d<f32>, uv: vec2f) -> vec4f {
    return bilinear(image, uv * vec2f(textureDimensions(image)) - 0.5);
}
