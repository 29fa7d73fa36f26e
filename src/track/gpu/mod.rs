//! The tracker's work on the device: draws faces, compares them with frames, and updates their albedos.

pub mod albedo_maps;
pub mod atlas;
pub mod batcher;
pub mod kernels;
pub mod window;
