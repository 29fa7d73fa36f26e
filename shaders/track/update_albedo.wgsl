// Folds a tracked frame into the face's two albedos: one lasting, one of the last few frames.

struct Rates {
    // The weight of a perfect sample in the lasting albedo, on skin that is new and on skin that is known.
    new_skin: f32,
    known_skin: f32,
    // The frame's share of the recent albedo.
    recent: f32,
}

struct UpdateParams {
    camera_from_head: mat4x4f,
    drawn_from_head: mat4x4f,
    window: Pinhole,
    light: Harmonics,
    frame_patch: PatchParams,
    @size(16) rates: Rates,
    last_pixel: vec2f,
}

@group(0) @binding(0) var<uniform> batch: array<UpdateParams, BATCH>;
// For each texel its position in head axes, and its normal: see `pack_normal`.
@group(0) @binding(1) var surface: Packed;
// A sampled texture, because a kernel may have only four storage ones.
@group(0) @binding(2) var window: texture_2d<u32>;
// Below each patch: for each cell of the window, the chance that it is not covered.
@group(0) @binding(3) var frame: Scalars;
// The lasting and the recent albedo, then the weight of each.
@group(0) @binding(4) var before: Vectors;
@group(0) @binding(5) var after: NewVectors;

// Millimetres behind the drawn surface at which a point counts as hidden.
const HIDDEN = 8.0;
// The weight in the lasting albedo from which skin is known, and the most that a texel gathers.
const KNOWN = 1.0 / 3.0;
const MEMORY = 8.0;
// The weight that unseen or shadowed skin borrows from the other side of the face.
const MIRRORED = 0.08;

@compute @workgroup_size(8, 8)
fn update_albedo(@builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let l = batch[thread.z * SHARED];
    let map = corner_of(slot_of(l.frame_patch.gbuffer), MAP_SIDE);
    let half = vec2i(0, i32(MAP_SIDE / 2u));
    var place = vec2i(vec2u(thread.x, min(thread.y, MAP_SIDE / 2u - 1u)));
    let step = rows_apart(groups);
    loop {
        let upper = learned_at(l, map, place);
        let lower = learned_at(l, map, place + half);
        textureStore(after, map + place, upper);
        textureStore(after, map + place + half, lower);
        continuing {
            place.y += step;
            break if place.y >= half.y;
        }
    }
}

fn learned_at(l: UpdateParams, map: vec2i, place: vec2i) -> vec4f {
    let here = map + place;
    let skin = textureLoad(surface, here);
    let head_point = bitcast<vec3f>(skin.xyz);
    let point = move_point(l.camera_from_head, deformed(l.frame_patch, head_point));
    let normal = move_direction(l.camera_from_head, unpack_normal(skin.w));
    let drawn = move_point(l.drawn_from_head, head_point);
    let in_window = clamp(project(l.window, drawn), vec2f(0.0), l.last_pixel);
    let nearest = bitcast<f32>(textureLoad(window, corner_of(l.frame_patch.gbuffer, WINDOW_SIDE) + vec2i(in_window + 0.5), 0).w);
    let observed = observe(l.frame_patch, point);
    let seen = ((nearest == 0.0) | (drawn.z < nearest + HIDDEN)) & (observed >= 0.0);
    let facing = select(0.0, facing_weight(point, normal), seen);
    let in_cells = taps_at((in_window + 0.5) / f32(CELL) - 0.5, floor(l.last_pixel / f32(CELL)));
    let t = taps_from(in_cells, corner_of(l.frame_patch.gbuffer, FRAME_SIDE) + vec2i(0, i32(PATCH_SIDE)));
    let clear = dot(vec4f(textureLoad(frame, t.a).x, textureLoad(frame, t.b).x, textureLoad(frame, t.c).x, textureLoad(frame, t.d).x), t.weights);
    let shading = shade(l.light, normal);
    let albedo = max(observed / shading, 1e-3);
    var texel = textureLoad(before, here);

    let lit = saturate(1.2 * shading / peak_irradiance(l.light));
    let exposed = select(1.0, 0.3, observed > CLIPPED);
    // A cast shadow only darkens, so a sample much darker than what is known counts for less.
    let unshadowed = mix(1.0, saturate(albedo / texel.x), saturate(texel.z));
    let rate = mix(l.rates.new_skin, l.rates.known_skin, saturate(texel.z / KNOWN));
    let weight = rate * saturate(2.0 * clear - 1.0) * facing * lit * lit * exposed * unshadowed;
    texel.x = mix(texel.x, albedo, weight / (texel.z + weight + 1e-3));
    texel.z = min(texel.z + weight, MEMORY);

    let added = l.rates.recent * min(1.0, 4.0 * facing);
    texel.w = texel.w * (1.0 - l.rates.recent) + added;
    texel.y = mix(texel.y, albedo, added / (texel.w + 1e-4));

    let mirrored = textureLoad(before, map + vec2i(i32(MAP_SIDE) - 1 - place.x, place.y));
    let borrowed = max(0.0, MIRRORED * min(mirrored.z, 1.0) - texel.z);
    texel.x = mix(texel.x, mirrored.x, borrowed / (texel.z + borrowed + 1e-4));
    texel.z += borrowed;
    return texel;
}
