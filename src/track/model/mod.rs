//! What is learned about a face: its shape, and the schedule of its albedos.

pub mod bundle_adjustment;
pub mod head_mesh;
pub mod keyframes;
pub mod learning_rate;
pub mod shape_prior;
