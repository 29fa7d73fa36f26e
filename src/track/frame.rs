//! A frame as the tracker sees it.

use crate::picture::KeptPicture;
use crate::{Camera, Picture};

/// Seconds between frames whose timestamps do not tell.
pub const USUAL_INTERVAL: f64 = 1.0 / 30.0;

/// A frame and the camera that took it.
pub struct CameraFrame<'a> {
    pub picture: &'a Picture<'a>,
    pub camera: Camera,
    /// Seconds since the frame before. It is above 0.
    pub interval: f64,
}

impl CameraFrame<'_> {
    pub fn keep(&self) -> KeptFrame {
        KeptFrame { picture: self.picture.keep(), camera: self.camera }
    }
}

/// A copy of a frame that another thread looks at.
pub struct KeptFrame {
    pub picture: KeptPicture,
    pub camera: Camera,
}

impl KeptFrame {
    pub fn with_frame<T>(&self, work: impl FnOnce(&CameraFrame) -> T) -> T {
        work(&CameraFrame { picture: &self.picture.view(), camera: self.camera, interval: USUAL_INTERVAL })
    }
}
