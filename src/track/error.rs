//! The tracker's error.

use glam::UVec2;

use crate::gpu::GpuError;
use crate::register::{PointsError, RegisterError};

/// Why a frame cannot be tracked. A frame with no face is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrackError {
    /// The lens is impossible.
    #[error("the focal length must be above 0 pixels, and the field of view between 0 and 180 degrees")]
    Lens,
    /// The calibration is for other pictures.
    #[error("the calibration does not suit pictures of {}x{}: its proportions differ, or its principal point is outside them", .0.x, .0.y)]
    Calibration(UVec2),
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// A network failed.
    #[error(transparent)]
    Register(#[from] RegisterError),
    /// The seven points do not fit a face in the first frame.
    #[error(transparent)]
    Points(#[from] PointsError),
}
