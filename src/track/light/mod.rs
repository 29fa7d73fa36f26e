//! Estimates the light from the shading of a face.

mod albedo_grid;
pub mod colour;
mod lamp;
pub mod lamp_filter;
pub mod sh_fit;
pub mod shading;
