// Folds a tracked frame into the face's two albedos: one lasting, one of the last few frames.

struct Lesson {
    camera_from_head: mat4x4f,
    drawn_from_head: mat4x4f,
    window: Pinhole,
    light: Harmonics,
    // The weight of a perfect sample in the lasting albedo, and its share of the recent one.
    rates: vec2f,
    // The most weight that a texel of the lasting albedo gathers.
    last_pixel: vec2f,
    knobs: vec4f,
    memory: vec4f,
    crop: Crop,
}

@group(0) @binding(0) var<uniform> lesson: Lesson;
@group(0) @binding(1) var positions: texture_2d<f32>;
@group(0) @binding(2) var normals: texture_2d<f32>;
@group(0) @binding(3) var geometry: texture_2d<f32>;
@group(0) @binding(4) var frame: Scalars;
// For each cell of the window, the chance that it is not covered.
@group(0) @binding(5) var trust: Scalars;
@group(0) @binding(6) var before: Vectors;
@group(0) @binding(7) var after: NewVectors;

// Millimetres behind the drawn surface at which a point counts as hidden.
const HIDDEN = 8.0;

@compute @workgroup_size(8, 8)
fn learn(@builtin(global_invocation_id) thread: vec3u) {
    let l = lesson;
    let head_point = textureLoad(positions, thread.xy, 0).xyz;
    let point = move_point(l.camera_from_head, head_point);
    let normal = move_direction(l.camera_from_head, textureLoad(normals, thread.xy, 0).xyz);
    let drawn = move_point(l.drawn_from_head, head_point);
    let in_window = clamp(project(l.window, drawn), vec2f(0.0), l.last_pixel);
    let nearest = textureLoad(geometry, vec2u(in_window + 0.5), 0).w;
    let observed = observe(l.crop, point);
    let seen = ((nearest == 0.0) | (drawn.z < nearest + HIDDEN)) & (observed >= 0.0);
    let facing = select(0.0, facing_weight(point, normal), seen);
    let t = taps_at((in_window + 0.5) / f32(CELL) - 0.5, floor(l.last_pixel / f32(CELL)));
    let clear = dot(vec4f(textureLoad(trust, t.a).x, textureLoad(trust, t.b).x, textureLoad(trust, t.c).x, textureLoad(trust, t.d).x), t.weights);
    let shading = shade(l.light, normal);
    let albedo = max(observed / shading, 1e-3);
    var texel = textureLoad(before, thread.xy);

    let lit = saturate(l.knobs.x * shading / peak_irradiance(l.light));
    let exposed = select(1.0, 0.3, observed > CLIPPED);
    // A cast shadow only darkens, so a sample much darker than what is known counts for less.
    let unshadowed = mix(1.0, saturate(albedo / texel.x), l.knobs.z * saturate(texel.z));
    let weight = l.rates.x * mix(1.0, l.memory.y, saturate(texel.z * l.memory.z)) * saturate(2.0 * clear - 1.0) * facing * lit * lit * exposed * unshadowed;
    texel.x = mix(texel.x, albedo, weight / (texel.z + weight + 1e-3));
    texel.z = min(texel.z + weight, l.memory.x);

    let added = l.rates.y * min(1.0, l.knobs.w * facing);
    texel.w = texel.w * (1.0 - l.rates.y) + added;
    texel.y = mix(texel.y, albedo, added / (texel.w + 1e-4));

    let mirrored = textureLoad(before, vec2u(textureDimensions(before).x - 1u - thread.x, thread.y));
    let borrowed = max(0.0, l.knobs.y * min(mirrored.z, 1.0) - texel.z);
    texel.x = mix(texel.x, mirrored.x, borrowed / (texel.z + borrowed + 1e-4));
    texel.z += borrowed;
    textureStore(after, thread.xy, texel);
}
