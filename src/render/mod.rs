//! Draws a face with compute shaders: as a picture, as geometry, or as the terms of the bilinear model.
//!
//! ```
//! use ninelight::glam::{DVec3, UVec2};
//! use ninelight::render::{Renderer, Scene};
//! use ninelight::{Camera, Light, Pose, face::Face, gpu::Gpu};
//!
//! let renderer = Renderer::new(&Gpu::new(None)?, Face::generic())?;
//! let scene = Scene {
//!     camera: Camera::centred(UVec2::new(160, 120), 200.0),
//!     pose: Pose::from_angles(DVec3::new(0.0, 0.3, 0.0), DVec3::new(0.0, 0.0, 500.0)),
//!     light: Light::lamp(DVec3::NEG_Z, 1.0),
//! };
//! let basis = renderer.basis_images(&scene)?;
//! assert!(basis.at(80, 60)[0] > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bounds;
mod images;
mod limits;
pub(crate) mod mesh;
pub(crate) mod raster;
pub(crate) mod uv_space;
pub(crate) mod view;

pub(crate) use bounds::pixels_touched;
pub(crate) use images::albedo_texture;
pub use images::{Image, Jacobian, Renderer, SurfacePoint, TriangleId};
pub(crate) use limits::{check_face, check_scene};

use crate::gpu::GpuError;
use crate::{Camera, Light, Pose};

/// Everything that decides a picture of a face, but for the face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scene {
    /// The camera, which sets the picture's size.
    pub camera: Camera,
    /// The head's pose.
    pub pose: Pose,
    /// The light, in camera axes.
    pub light: Light,
}

/// Why a face cannot be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RenderError {
    /// The mesh or its albedo is malformed or past a limit.
    #[error("the face cannot be drawn: {0}")]
    Face(String),
    /// The scene is malformed or past a limit.
    #[error("the scene cannot be drawn: {0}")]
    Scene(String),
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
}
