// The face's part of a frame, in linear light. The stage declares `frame: Scalars`.

struct PatchParams {
    camera: Pinhole,
    // The last texel that holds pixels of this frame.
    last: vec2f,
    @size(8) gbuffer: u32,
}

// Pixels across a cell of the window.
const CELL: i32 = 4;

// Values from here up may have been cut off by the sensor.
const CLIPPED = 0.92;

// The value that a point in camera axes has in the frame; negative outside it.
fn observe(frame_patch: PatchParams, point: vec3f) -> f32 {
    let at = project(frame_patch.camera, point);
    let t = taps_from(taps_at(at, frame_patch.last), corner_of(frame_patch.gbuffer, FRAME_SIDE));
    let texels = vec4f(textureLoad(frame, t.a).x, textureLoad(frame, t.b).x, textureLoad(frame, t.c).x, textureLoad(frame, t.d).x);
    return select(-1.0, dot(texels, t.weights), all(at >= vec2f(0.0)) & all(at <= frame_patch.last));
}

// The field of expression lies to the right of each patch: see `linearise/deformation.rs`.
const FIELD_LAST = vec2f(19.0, 25.0);
const FIELD_ORIGIN = vec2f(-76.0, -72.0);
const FIELD_SPACING = 8.0;

// A point of the skin at rest, in head axes, after the expression has moved it.
fn deformed(frame_patch: PatchParams, point: vec3f) -> vec3f {
    let corner = corner_of(frame_patch.gbuffer, FRAME_SIDE) + vec2i(i32(PATCH_SIDE), 0);
    let t = taps_from(taps_at((point.xy - FIELD_ORIGIN) / FIELD_SPACING, FIELD_LAST), corner);
    let texels = vec4i(vec4f(textureLoad(frame, t.a).x, textureLoad(frame, t.b).x, textureLoad(frame, t.c).x, textureLoad(frame, t.d).x));
    let bytes = mat3x4f(vec4f(texels & vec4i(255)), vec4f((texels >> vec4u(8u)) & vec4i(255)), vec4f(texels >> vec4u(16u)));
    return point + 0.25 * (t.weights * bytes) - 32.0;
}
