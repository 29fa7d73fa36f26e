//! Cameras, lenses and rigid motion.

pub mod calibration;
pub mod camera;
pub mod pose;
pub mod ramp;
