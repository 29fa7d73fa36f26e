//! Light, and how pixel values encode it.

pub mod light;
pub mod srgb;
