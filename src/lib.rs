//! Tracks a face's 3D pose and its lighting through video, with compute shaders.

pub mod bench;
mod calibration;
mod camera;
pub mod face;
pub mod gallery;
pub mod gpu;
mod light;
mod pending_file;
mod picture;
mod png;
mod pose;
mod ramp;
pub mod recognize;
pub mod register;
pub mod render;
pub mod report;
mod srgb;
pub mod synth;
mod table;
mod text;
pub mod track;
pub mod video;

pub use calibration::{Calibration, CalibrationError, Distortion};
pub use camera::{Camera, Lens, Rect};
pub use glam;
pub use light::Light;
pub use pending_file::PendingFile;
pub use picture::{Picture, PictureError, Plane, YuvMatrix, YuvRange};
pub use pose::Pose;
