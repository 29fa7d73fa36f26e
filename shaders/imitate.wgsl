// Shades one person's face in the pose and light of each frame of a probe.

@group(0) @binding(0) var<uniform> views: array<View, BATCH>;
@group(0) @binding(1) var mesh: Vectors;
// Luminance is the fourth channel.
@group(0) @binding(2) var albedo: Vectors;
@group(0) @binding(3) var<storage, read> visibility: array<u32>;
@group(0) @binding(4) var imitations: texture_storage_2d<r32float, write>;

// Nine terms ring around zero in shadow, so shading is held smoothly above this share of the mean light.
const SHADE_FLOOR = 0.3;

// A workgroup takes a frame, and a thread one row of it.
@compute @workgroup_size(8, 8)
fn imitate(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) y: u32) {
    let view = views[group.z];
    let corner = window_corner(view.first_word / (SIDE * SIDE));
    let size = textureDimensions(albedo);
    let least = SHADE_FLOOR * BAND_0 * view.light.low.x;
    for (var x = 0u; x < SIDE; x++) {
        let triangle = visible_triangle(view, visibility[view.first_word + y * SIDE + x]);
        let surface = surface_at(view, max(triangle, 1u) - 1u, vec2f(vec2u(x, y)));
        let t = taps_at_uv(surface.uv, size);
        let texels = vec4f(textureLoad(albedo, t.a).w, textureLoad(albedo, t.b).w, textureLoad(albedo, t.c).w, textureLoad(albedo, t.d).w);
        let lit = irradiance(view.light, surface.normal);
        let radiance = dot(texels, t.weights) * 0.5 * (lit + length(vec2f(lit, least)));
        textureStore(imitations, corner + vec2u(x, y), vec4f(select(encode_srgb(vec3f(saturate(radiance))).x, -1.0, triangle == 0u)));
    }
}
