//! Between linear light and the bytes of an sRGB picture.

/// The sRGB signal for linear light. Both run from 0 to 1.
pub fn encode(linear: f32) -> f32 {
    if linear <= 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The linear light for an sRGB signal. Both run from 0 to 1.
pub fn decode(signal: f32) -> f32 {
    if signal <= 0.04045 { signal / 12.92 } else { ((signal + 0.055) / 1.055).powf(2.4) }
}

/// The linear light for a byte of an sRGB picture.
pub fn decode_byte(byte: u8) -> f32 {
    static TABLE: std::sync::LazyLock<[f32; 256]> =
        std::sync::LazyLock::new(|| std::array::from_fn(|byte| decode(byte as f32 / 255.0)));
    TABLE[usize::from(byte)]
}

/// The nearest byte to a signal from 0 to 1. Signals outside are clipped.
pub fn to_byte(signal: f32) -> u8 {
    (255.0 * signal + 0.5) as u8
}
