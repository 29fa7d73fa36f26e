// The sRGB levels, from 0 to 255, for four values of linear light from 0 to 1. This polynomial in the fourth root is
// quicker than the standard's power, and within 0.01 of a level.
fn srgb_levels(radiance: vec4f) -> vec4f {
    let square_root = sqrt(abs(radiance));
    let root = sqrt(square_root);
    let curve = (20.739304 * radiance - 16.47593) + square_root * 286.28412 + root * (50.014543 - 85.553275 * square_root);
    return select(curve, 12.92 * 255.0 * radiance, radiance < vec4f(0.0031308));
}
