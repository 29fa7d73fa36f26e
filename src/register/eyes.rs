//! Finds one eye's lids and iris with MediaPipe's iris network.

use std::sync::Arc;

use glam::DVec2;

use super::crop::{Border, Crop};
use super::network::Network;
use super::{FetchProgress, NetworkStore, Region, RegisterError};
use crate::Picture;

/// The side of the network's input, in samples.
const SAMPLES: usize = 64;
/// The network's points on the rims of the lids, in the order of [`EYES`](crate::face::anatomy::EYES).
const RIM: [usize; 16] = [0, 9, 10, 11, 12, 13, 14, 15, 8, 7, 6, 5, 4, 3, 2, 1];

/// The network for the eyes. Clones share it, and any number of threads may use one at once.
#[derive(Clone)]
pub struct EyeFinder(Arc<Network>);

impl std::fmt::Debug for EyeFinder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("EyeFinder").finish_non_exhaustive()
    }
}

/// The part of a picture around one eye, owned so that it can go to another thread.
pub(crate) struct EyeCrop {
    crop: Crop,
    side: usize,
}

/// One eye in one picture, in pixels.
#[derive(Clone, Debug)]
pub(crate) struct EyeLandmarks {
    /// Its place in [`EYES`](crate::face::anatomy::EYES).
    pub side: usize,
    pub rim: [DVec2; 16],
    pub iris: DVec2,
}

impl EyeCrop {
    /// The side of the region that the network was trained on, in millimetres: 2.3 times the width of an eye.
    pub const MILLIMETRES: f64 = 62.0;

    pub fn new(picture: &Picture, region: Region, side: usize) -> Self {
        Self { crop: Crop::new(picture, region, SAMPLES), side }
    }

    /// The gamma-encoded luma at a pixel of the picture, from 0 to 1, averaged over about a millimetre.
    pub fn luma(&self, pixel: DVec2) -> f32 {
        self.crop.luma(pixel)
    }
}

impl EyeFinder {
    /// Loads the network, first fetching it if the store's folder lacks it. `progress` is told how that is going.
    pub fn from_store(store: &NetworkStore, mut progress: impl FnMut(FetchProgress)) -> Result<Self, RegisterError> {
        Ok(Self(Arc::new(Network::load(&store.eye_network(&mut progress)?)?)))
    }

    pub(crate) fn landmarks_in(&self, &EyeCrop { ref crop, side }: &EyeCrop) -> Result<EyeLandmarks, RegisterError> {
        // The network knows only the eye on the picture's left, so it sees the other in a mirror.
        let (image, is_mirrored) = (crop.image(Border::Repeat), side == 1);
        let [around, iris] = self.0.run(if is_mirrored { image.mirrored() } else { image });
        let pixel = |point: &[f32]| {
            let place = DVec2::new(point[0].into(), point[1].into()) / SAMPLES as f64;
            crop.region.pixel(if is_mirrored { place.with_x(1.0 - place.x) } else { place })
        };
        Ok(EyeLandmarks { side, rim: RIM.map(|point| pixel(&around[3 * point..])), iris: pixel(&iris) })
    }
}
