//! Light, and how pixel values encode it.

pub mod light;
pub mod skin_filter;
pub mod srgb;
