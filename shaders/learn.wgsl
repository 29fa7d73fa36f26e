// Folds a tracked frame into the face's two albedos: one lasting, one of the last few frames.

struct Lesson {
    camera_from_head: mat4x4f,
    drawn_from_head: mat4x4f,
    window: Pinhole,
    light: Harmonics,
    // The weight of a perfect sample in the lasting albedo, and its share of the recent one.
    rates: vec2f,
    // The most weight that a texel of the lasting albedo gathers.
    memory: f32,
    knobs: vec4f,
    crop: Crop,
}

@group(0) @binding(0) var<uniform> lesson: Lesson;
@group(0) @binding(1) var positions: texture_2d<f32>;
@group(0) @binding(2) var normals: texture_2d<f32>;
@group(0) @binding(3) var geometry: texture_2d<f32>;
@group(0) @binding(4) var frame: Scalars;
// For each cell of the window, how far each albedo may learn from it.
@group(0) @binding(5) var trust: Vectors;
@group(0) @binding(6) var before: Vectors;
@group(0) @binding(7) var after: NewVectors;

// Millimetres behind the drawn surface at which a point counts as hidden.
const HIDDEN = 8.0;

@compute @workgroup_size(8, 8)
fn learn(@builtin(global_invocation_id) thread: vec3u) {
    var texel = textureLoad(before, thread.xy);
    let head_normal = textureLoad(normals, thread.xy, 0).xyz;
    let head_point = textureLoad(positions, thread.xy, 0).xyz;
    let point = move_point(lesson.camera_from_head, head_point);
    let normal = move_direction(lesson.camera_from_head, head_normal);
    let facing = facing_weight(point, normal);
    var recent_weight = 0.0;
    if facing > 0.0 {
        let size = vec2f(textureDimensions(geometry));
        let drawn = move_point(lesson.drawn_from_head, head_point);
        let in_window = clamp(project(lesson.window, drawn) + 0.5, vec2f(0.0), size - 1.0);
        let nearest = textureLoad(geometry, vec2u(in_window), 0).w;
        let observed = observe(lesson.crop, point);
        if ((nearest == 0.0) | (drawn.z < nearest + HIDDEN)) & (observed >= 0.0) {
            let t = taps_at_uv(in_window / size, textureDimensions(trust));
            let trusted = mat4x4f(textureLoad(trust, t.a), textureLoad(trust, t.b), textureLoad(trust, t.c), textureLoad(trust, t.d)) * t.weights;
            let shading = shade(lesson.light, normal);
            let albedo = max(observed / shading, 1e-3);

            let lit = saturate(lesson.knobs.x * shading / peak_irradiance(lesson.light));
            let exposed = select(1.0, 0.3, observed > CLIPPED);
            // A cast shadow only darkens, so a sample much darker than what is known counts for less.
            let unshadowed = mix(1.0, saturate(albedo / texel.x), lesson.knobs.z * saturate(texel.z));
            let weight = lesson.rates.x * trusted.x * facing * lit * lit * exposed * unshadowed;
            texel.x = mix(texel.x, albedo, weight / (texel.z + weight + 1e-3));
            texel.z = min(texel.z + weight, lesson.memory);

            let kept = texel.w * (1.0 - lesson.rates.y);
            let added = trusted.y * lesson.rates.y;
            texel.y = mix(texel.y, albedo, (added + 1e-4) / (kept + added + 1e-4));
            recent_weight = (kept + added) * min(1.0, 8.0 * facing);
        }
    }
    let mirrored = textureLoad(before, vec2u(textureDimensions(before).x - 1u - thread.x, thread.y));
    let borrowed = max(0.0, lesson.knobs.y * min(mirrored.z, 1.0) - texel.z);
    texel.x = mix(texel.x, mirrored.x, borrowed / (texel.z + borrowed + 1e-4));
    texel.z += borrowed;
    texel.w = recent_weight;
    textureStore(after, thread.xy, texel);
}
