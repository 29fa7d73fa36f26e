//! Weights that rise from 0 to 1 between two bounds.

/// Rises evenly from 0 at `low` to 1 at `high`.
pub fn ramp(value: f64, low: f64, high: f64) -> f64 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

/// The same with level ends: WGSL's `smoothstep`.
pub fn smooth_ramp(value: f64, low: f64, high: f64) -> f32 {
    let share = ramp(value, low, high) as f32;
    share * share * (3.0 - 2.0 * share)
}
