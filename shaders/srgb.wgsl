// The sRGB signal for linear light. Both run from 0 to 1.
fn encode_srgb(radiance: vec3f) -> vec3f {
    let curve = 1.055 * pow(max(radiance, vec3f(0.003)), vec3f(1.0 / 2.4)) - 0.055;
    return select(curve, 12.92 * radiance, radiance < vec3f(0.0031308));
}

