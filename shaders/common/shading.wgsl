// The shading that is divided out of a frame to learn albedo, and multiplied back to predict one.

// As a share of the irradiance facing the light.
const SHADE_FLOOR = 0.08;

fn peak_irradiance(light: Harmonics) -> f32 {
    return BAND_0 * light.low.x + BAND_1 * length(light.low.yzw);
}

// Nine terms ring around zero in shadow, so the irradiance is held smoothly above a floor.
fn shade(light: Harmonics, normal: vec3f) -> f32 {
    let e = irradiance(light, normal);
    let floor = 2.0 * SHADE_FLOOR * peak_irradiance(light);
    return 0.5 * (e + sqrt(e * e + floor * floor + 1e-12));
}

// Falls to 0 towards the silhouette, where a small error of shape lets in the background.
fn facing_weight(point: vec3f, normal: vec3f) -> f32 {
    return smoothstep(0.08, 0.48, -dot(normalize(point), normal));
}

// Added before taking a logarithm, so that noise in dark pixels does not count as contrast.
fn dark_level(light: Harmonics) -> f32 {
    return 0.002 + 0.08 * peak_irradiance(light);
}
