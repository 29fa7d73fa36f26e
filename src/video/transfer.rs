//! The HDR transfer functions of ITU-R BT.2100. Light is linear, in units of diffuse white.

/// The share of diffuse white above which highlights are compressed.
const KNEE: f32 = 0.75;

/// Diffuse white is 203 cd/m².
pub(super) fn pq_to_linear(signal: f32) -> f32 {
    let power = signal.powf(1.0 / 78.84375);
    ((power - 0.8359375).max(0.0) / (18.851563 - 18.6875 * power)).powf(1.0 / 0.15930176) * 10_000.0 / 203.0
}

/// Scene light. Diffuse white is a signal of 0.75.
pub(super) fn hlg_to_linear(signal: f32) -> f32 {
    let scene = if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.5599107) / 0.17883277).exp() + 0.28466892) / 12.0
    };
    scene / 0.26496
}

/// Compresses the highlights to below 1.
pub(super) fn rolled_off(linear: f32) -> f32 {
    if linear <= KNEE { linear } else { KNEE + (1.0 - KNEE) * ((linear - KNEE) / (1.0 - KNEE)).tanh() }
}
