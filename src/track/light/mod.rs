//! Estimates the light from the shading of a face.

pub mod dominant_light;
pub mod sh_fit;
