// Turns the visibility buffer into the images that the library returns, one band of rows a dispatch.

struct Band {
    first_row: u32,
    rows: u32,
}

@group(0) @binding(0) var<uniform> view: ViewParams;
@group(0) @binding(1) var mesh: PackedTexels;
@group(0) @binding(2) var<storage, read> visibility: array<u32>;
// Linear red, green and blue, then their luminance.
@group(0) @binding(3) var albedo_map: Vectors;
@group(0) @binding(4) var<uniform> band: Band;
@group(0) @binding(5) var<storage, read_write> words: array<u32>;

struct Fragment {
    triangle: u32,
    position: vec3f,
    normal: vec3f,
    albedo: vec4f,
}

fn albedo_at(uv: vec2f) -> vec4f {
    let t = taps_at_uv(uv, textureDimensions(albedo_map));
    return mat4x4f(textureLoad(albedo_map, t.a), textureLoad(albedo_map, t.b), textureLoad(albedo_map, t.c), textureLoad(albedo_map, t.d)) * t.weights;
}

// All zero where the mesh is not.
fn fragment_at(pixel: vec2i) -> Fragment {
    var fragment: Fragment;
    if all(vec2u(pixel) < view.size) {
        let triangle = visible_triangle(view, visibility[u32(pixel.y) * view.size.x + u32(pixel.x)]);
        if triangle != 0u {
            let surface = surface_at(view, triangle - 1u, vec2f(pixel));
            fragment = Fragment(triangle, surface.position, surface.normal, albedo_at(surface.uv));
        }
    }
    return fragment;
}

fn in_band(thread: vec3u) -> bool {
    return thread.x < view.size.x && thread.y < band.rows;
}

fn pixel_of(thread: vec3u) -> vec2i {
    return vec2i(vec2u(thread.x, thread.y + band.first_row));
}

fn first_word(thread: vec3u, words_per_pixel: u32) -> u32 {
    return (thread.y * view.size.x + thread.x) * words_per_pixel;
}

fn put(at: u32, values: vec3f) {
    words[at] = bitcast<u32>(values.x);
    words[at + 1u] = bitcast<u32>(values.y);
    words[at + 2u] = bitcast<u32>(values.z);
}

@compute @workgroup_size(8, 8)
fn triangles(@builtin(global_invocation_id) thread: vec3u) {
    if !in_band(thread) {
        return;
    }
    words[first_word(thread, 1u)] = fragment_at(pixel_of(thread)).triangle;
}

@compute @workgroup_size(8, 8)
fn surface(@builtin(global_invocation_id) thread: vec3u) {
    if !in_band(thread) {
        return;
    }
    let fragment = fragment_at(pixel_of(thread));
    let at = first_word(thread, 10u);
    words[at] = fragment.triangle;
    put(at + 1u, fragment.position);
    put(at + 4u, fragment.normal);
    put(at + 7u, fragment.albedo.rgb);
}

// sRGB bytes, with an alpha of 255 on the mesh.
@compute @workgroup_size(8, 8)
fn colour(@builtin(global_invocation_id) thread: vec3u) {
    if !in_band(thread) {
        return;
    }
    let fragment = fragment_at(pixel_of(thread));
    let encoded = srgb_levels(saturate(fragment.albedo * irradiance(view.light, fragment.normal))).rgb / 255.0;
    words[first_word(thread, 1u)] = pack4x8unorm(vec4f(encoded, f32(fragment.triangle != 0u)));
}

@compute @workgroup_size(8, 8)
fn basis_images(@builtin(global_invocation_id) thread: vec3u) {
    if !in_band(thread) {
        return;
    }
    let fragment = fragment_at(pixel_of(thread));
    let b = basis(fragment.albedo.w, fragment.normal);
    let at = first_word(thread, 9u);
    put(at, b.low.xyz);
    put(at + 3u, vec3f(b.low.w, b.high.xy));
    put(at + 6u, vec3f(b.high.zw, b.last));
}

// A central difference, or a one-sided one at the mesh's outline.
fn slope_under(light: Harmonics, before: Fragment, here: Fragment, after: Fragment) -> f32 {
    let middle = here.albedo.w * irradiance(light, here.normal);
    let has = vec2u(before.triangle, after.triangle) != vec2u(0u);
    let ends = vec2f(before.albedo.w * irradiance(light, before.normal), after.albedo.w * irradiance(light, after.normal));
    let known = select(vec2f(middle), ends, has);
    return (known.y - known.x) * select(1.0, 0.5, all(has));
}

@compute @workgroup_size(8, 8)
fn jacobians(@builtin(global_invocation_id) thread: vec3u) {
    if !in_band(thread) {
        return;
    }
    let pixel = pixel_of(thread);
    let here = fragment_at(pixel);
    let left = fragment_at(pixel - vec2i(1, 0));
    let right = fragment_at(pixel + vec2i(1, 0));
    let above = fragment_at(pixel - vec2i(0, 1));
    let below = fragment_at(pixel + vec2i(0, 1));
    for (var k = 0u; k < 9u; k++) {
        let light = Harmonics(vec4f(vec4u(k) == vec4u(0u, 1u, 2u, 3u)), vec4f(vec4u(k) == vec4u(4u, 5u, 6u, 7u)), f32(k == 8u));
        var row: Jacobian;
        if here.triangle != 0u {
            let slope = vec2f(slope_under(light, left, here, right), slope_under(light, above, here, below));
            let shading = here.albedo.w * irradiance_gradient(light, here.normal);
            row = jacobian(view.camera, view.centroid, here.position, here.normal, slope, shading);
        }
        let at = first_word(thread, 54u) + 6u * k;
        put(at, row.a);
        put(at + 3u, row.b);
    }
}
