// The frames of a probe lie side by side in one texture, each in a square window, with four pixels of a row in each
// texel. A pixel is a gamma-encoded grey from 0 to 1, or negative where there is nothing to compare.

const SIDE = 64u;
const WINDOWS_PER_ROW = 8u;

fn window_corner(frame: u32) -> vec2u {
    return vec2u(frame % WINDOWS_PER_ROW, frame / WINDOWS_PER_ROW) * vec2u(SIDE / 4u, SIDE);
}
