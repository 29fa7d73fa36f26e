// Shades one person's face in the pose and light of each frame of a probe.

@group(0) @binding(0) var<uniform> views: array<ViewParams, BATCH>;
@group(0) @binding(1) var mesh: PackedTexels;
// Luminance is the fourth channel.
@group(0) @binding(2) var albedo: Vectors;
// A row for each frame.
@group(0) @binding(3) var visibility: texture_storage_2d<r32uint, read>;
@group(0) @binding(4) var syntheses: NewVectors;

// It is negative off the face.
fn radiance_at(view: ViewParams, frame: u32, pixel: vec2u) -> f32 {
    let triangle = visible_triangle(view, textureLoad(visibility, vec2u(pixel.y * SIDE + pixel.x, frame)).x);
    let surface = surface_at(view, max(triangle, 1u) - 1u, vec2f(pixel));
    let t = taps_at_uv(surface.uv, textureDimensions(albedo));
    let texels = vec4f(textureLoad(albedo, t.a).w, textureLoad(albedo, t.b).w, textureLoad(albedo, t.c).w, textureLoad(albedo, t.d).w);
    return select(saturate(dot(texels, t.weights) * shade(view.light, surface.normal)), -1.0, triangle == 0u);
}

// A workgroup takes a frame, and a thread one row of it.
@compute @workgroup_size(8, 8)
fn shade_frames(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) y: u32) {
    let view = views[group.z];
    let frame = view.first_word / (SIDE * SIDE);
    var x = 0u;
    loop {
        let radiance = vec4f(
            radiance_at(view, frame, vec2u(x, y)),
            radiance_at(view, frame, vec2u(x + 1u, y)),
            radiance_at(view, frame, vec2u(x + 2u, y)),
            radiance_at(view, frame, vec2u(x + 3u, y)),
        );
        // The curve keeps the sign.
        textureStore(syntheses, window_corner(frame) + vec2u(x / 4u, y), srgb_levels(radiance) / 255.0);
        x += 4u;
        if x == SIDE {
            break;
        }
    }
}
