//! From linear light to the bytes of an sRGB picture.

/// The sRGB signal for linear light. Both run from 0 to 1.
pub fn encode(linear: f32) -> f32 {
    if linear <= 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The nearest byte to a signal from 0 to 1. Signals outside are clipped.
pub fn to_byte(signal: f32) -> u8 {
    (255.0 * signal + 0.5) as u8
}
