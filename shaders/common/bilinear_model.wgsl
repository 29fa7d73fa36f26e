// The model of Roy-Chowdhury and Xu: an image is bilinear in nine terms of light and six of motion.

// The constants of the harmonics Y, times the band factors r: π, 2π/3 and π/4.
const BAND_0 = 0.282095 * 3.14159265;
const BAND_1 = 0.488603 * 2.09439510;
const BAND_2 = vec4f(1.092548, 1.092548, 0.315392, 1.092548) * 0.78539816;
const BAND_2_LAST = 0.546274 * 0.78539816;

// Equation 2: the nine basis images ρ·r·Y(n) at one pixel.
fn basis(albedo: f32, n: vec3f) -> Harmonics {
    return Harmonics(
        albedo * vec4f(BAND_0, BAND_1 * n.yzx),
        albedo * BAND_2 * vec4f(n.x * n.y, n.y * n.z, 3.0 * n.z * n.z - 1.0, n.x * n.z),
        albedo * BAND_2_LAST * (n.x * n.x - n.y * n.y),
    );
}

// Equation 1, for an albedo of 1.
fn irradiance(light: Harmonics, n: vec3f) -> f32 {
    let b = basis(1.0, n);
    return dot(light.low, b.low) + dot(light.high, b.high) + light.last * b.last;
}

// The derivative of `irradiance` by the normal.
fn irradiance_gradient(light: Harmonics, n: vec3f) -> vec3f {
    let l = light.high * BAND_2;
    let last = 2.0 * light.last * BAND_2_LAST;
    return BAND_1 * light.low.wyz + vec3f(
        l.x * n.y + l.w * n.z + last * n.x,
        l.x * n.x + l.y * n.z - last * n.y,
        l.y * n.y + l.w * n.x + 6.0 * l.z * n.z,
    );
}

// The change of a pixel for each millimetre of translation (A) and each radian of rotation (B).
struct Jacobian {
    a: vec3f,
    b: vec3f,
}

// Equation 4, contracted with a light. `slope` is the image gradient under that light, a pixel, and `shading`
// the pixel's derivative by the normal. A light with a single 1 gives the rows of one basis image.
fn jacobian(camera: Pinhole, centroid: vec3f, point: vec3f, normal: vec3f, slope: vec2f, shading: vec3f) -> Jacobian {
    let across = camera.focal * slope / point.z;
    let along_slope = vec3f(across, -dot(across, point.xy) / point.z);
    return Jacobian(-along_slope, cross(normal, shading) - cross(point - centroid, along_slope));
}
