// The sRGB signal for linear light. Both run from 0 to 1.
fn encode_srgb(radiance: vec3f) -> vec3f {
    let curve = 1.055 * pow(max(radiance, vec3f(0.003)), vec3f(1.0 / 2.4)) - 0.055;
    return select(curve, 12.92 * radiance, radiance < vec3f(0.0031308));
}

// The same for four values, from 0 to 255. A polynomial in the fourth root is quicker, and within 0.01 of a level.
fn srgb_levels(radiance: vec4f) -> vec4f {
    let square_root = sqrt(abs(radiance));
    let root = sqrt(square_root);
    let curve = (20.739304 * radiance - 16.47593) + square_root * 286.28412 + root * (50.014543 - 85.553275 * square_root);
    return select(curve, 12.92 * 255.0 * radiance, radiance < vec4f(0.0031308));
}
