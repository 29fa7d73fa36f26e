//! Cameras that have been measured: focal lengths, principal point and distortion.

mod distortion;
mod entries;
mod file;
mod undistort;

use glam::{DVec2, UVec2};

pub use distortion::Distortion;
pub use file::CalibrationError;
pub(crate) use undistort::Undistorter;

use crate::Camera;

/// A camera's intrinsics, in pixels of the picture as it is displayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The size of the pictures that it was measured on, if known. It is scaled to others of the same proportions.
    pub size: Option<UVec2>,
    /// Focal lengths along x and y.
    pub focal: DVec2,
    /// The principal point. `None` is the centre of the picture.
    pub centre: Option<DVec2>,
    /// How the lens bends straight lines.
    pub distortion: Distortion,
}

impl Calibration {
    /// The pinhole camera for undistorted pictures of `size` pixels.
    pub fn camera(&self, size: UVec2) -> Camera {
        let centred = Camera::centred(self.size.unwrap_or(size), 1.0);
        let measured = Camera { focal: self.focal, centre: self.centre.unwrap_or(centred.centre), ..centred };
        measured.cropped(measured.bounds(), size)
    }

    /// Whether pictures of `size` have its proportions, within 1%, and hold its principal point.
    pub fn suits(&self, size: UVec2) -> bool {
        let (zoom, centre) = (size.as_dvec2() / self.size.unwrap_or(size).as_dvec2(), self.camera(size).centre);
        zoom.max_element() < 1.01 * zoom.min_element() && centre == centre.clamp(DVec2::NEG_ONE, size.as_dvec2())
    }
}
