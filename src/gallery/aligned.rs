//! Tight frontal crops, whose framing stands in for registration.

use std::path::Path;

use glam::{DVec2, UVec2};
use image::RgbImage;

use crate::gpu::Gpu;
use crate::register::SevenPoints;
use crate::track::{Registration, TrackError, Tracker};
use crate::video::read_upright;
use crate::{Lens, Picture};

/// Where the seven points lie in a tight frontal crop, as shares of its sides: the means over Extended Yale B.
const POINTS: [[f64; 2]; 7] =
    [[0.094, 0.25], [0.345, 0.266], [0.655, 0.266], [0.906, 0.25], [0.5, 0.497], [0.278, 0.774], [0.722, 0.774]];
/// The focal length assumed for such a crop, in widths of it. The camera is then about a metre away.
const FOCAL: f64 = 9.0;
/// The limits on a side of such a crop, in pixels.
const SIDES: std::ops::RangeInclusive<u32> = 16..=2048;

/// A face from brows to chin, framed as in Extended Yale B.
pub(crate) struct AlignedCrop(pub RgbImage);

impl AlignedCrop {
    pub fn read(path: &Path) -> Result<Self, String> {
        let crop = read_upright(path).map_err(|fault| fault.to_string())?.into_rgb8();
        if ![crop.width(), crop.height()].iter().all(|side| SIDES.contains(side)) {
            return Err(format!("an aligned crop has {} to {} pixels a side", SIDES.start(), SIDES.end()));
        }
        Ok(Self(crop))
    }

    pub fn picture(&self) -> Picture<'_> {
        Picture::rgb(self.0.width(), self.0.height(), &self.0).expect("the size was checked")
    }

    /// The lens and the seven points of a crop of this size.
    pub fn framing(size: UVec2) -> (Lens, SevenPoints) {
        let points = SevenPoints(POINTS.map(|shares| DVec2::from(shares) * size.as_dvec2()));
        (Lens::Focal(FOCAL * f64::from(size.x)), points)
    }

    pub fn tracker(&self, gpu: &Gpu) -> Result<Tracker, TrackError> {
        let (lens, points) = Self::framing(self.picture().size());
        Tracker::new(gpu, lens, Registration::Manual(points))
    }
}
