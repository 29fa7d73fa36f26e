//! One workload at one frame size, mesh size and batch size.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::Picture;
use crate::face::Face;
use crate::render::Renderer;

/// A stage that can be timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Workload {
    /// The nearest triangle at each pixel
    Raster,
    /// The nine basis images
    Basis,
    /// A and B for each basis image
    Jacobians,
    /// The sums for the normal equations, in one round trip
    Sums,
    /// Tracking a decoded frame; a batch is of streams
    Track,
    /// Synthesis of RGB frames; a batch is of frames
    Synth,
    /// Scoring frames against a gallery; a batch is of people
    Score,
}

impl Workload {
    pub(super) const ALL: &[Self] =
        &[Self::Raster, Self::Basis, Self::Jacobians, Self::Sums, Self::Track, Self::Synth, Self::Score];
}

impl Display for Workload {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What one measurement is of. A size that the workload does not have is `None`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Case {
    /// The stage.
    pub workload: Workload,
    /// The frame's width and height.
    pub size: Option<[u32; 2]>,
    /// The triangles in each mesh.
    pub triangles: Option<u32>,
    /// The streams, frames or people in a batch.
    pub batch: Option<u32>,
    /// The name of the user's video, without its folder.
    pub video: Option<String>,
}

impl Case {
    /// The shortest side of a frame. In a smaller one the face is too small to track.
    pub const LEAST_SIDE: u32 = 96;
    /// The most streams tracked at once.
    pub const MAX_STREAMS: u32 = 256;
    /// The most frames or people in a batch.
    pub const MAX_BATCH: u32 = 4096;
    /// The most triangles in a gallery, all of which is held in memory.
    const MAX_GALLERY_TRIANGLES: u64 = 20_000_000;

    /// The cases that stand for the three uses, by name. A default run has them all.
    pub(super) fn scores() -> [(&'static str, Self); 3] {
        let case =
            |workload, size, triangles, batch| Self { workload, size, triangles, batch: Some(batch), video: None };
        let triangles = Some(Face::generic().mesh.triangles.len() as u32);
        [
            ("tracking", case(Workload::Track, Some([640, 480]), None, 1)),
            ("synthesis", case(Workload::Synth, Some([128, 128]), triangles, 512)),
            ("recognition", case(Workload::Score, None, triangles, 32)),
        ]
    }

    pub(super) fn score_name(&self) -> Option<&'static str> {
        Self::scores().into_iter().find_map(|(name, case)| (case == *self).then_some(name))
    }

    /// Says which limit the case is past, if any.
    pub(super) fn check_limits(&self) -> Result<(), String> {
        let ([width, height], least) = (self.size.unwrap_or([Self::LEAST_SIDE; 2]), Self::LEAST_SIDE);
        let (triangles, batch) = (self.triangles.unwrap_or(1), self.batch.unwrap_or(1));
        let most = if self.workload == Workload::Track { Self::MAX_STREAMS } else { Self::MAX_BATCH };
        let (side, pixels) = (Picture::MAX_SIDE, Renderer::MAX_PIXELS);
        let fits = width.min(height) >= least && width.max(height) <= side && u64::from(width * height) <= pixels;
        if !fits && self.video.is_none() {
            Err(format!(
                "a frame of {width}x{height} is outside the limits of {least} to {side} a side and {pixels} pixels"
            ))
        } else if triangles as usize > Renderer::MAX_TRIANGLES {
            Err(format!("a mesh of {triangles} triangles is past the limit of {}", Renderer::MAX_TRIANGLES))
        } else if !(1..=most).contains(&batch) {
            Err(format!("a batch of {batch} is outside the limit of 1 to {most} for {}", self.workload))
        } else if self.workload == Workload::Score
            && u64::from(triangles) * u64::from(batch) > Self::MAX_GALLERY_TRIANGLES
        {
            Err(format!(
                "{batch} people of {triangles} triangles are past the limit of {} in all",
                Self::MAX_GALLERY_TRIANGLES
            ))
        } else {
            Ok(())
        }
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let counted = |count: u32, [one, many]: [&str; 2]| format!("{count} {}", if count == 1 { one } else { many });
        let members = match self.workload {
            Workload::Track => ["stream", "streams"],
            Workload::Score => ["person", "people"],
            _ => ["frame", "frames"],
        };
        let parts = [
            self.video.clone(),
            self.size.map(|[width, height]| format!("{width}x{height}")),
            self.triangles.map(|count| counted(count, ["triangle", "triangles"])),
            self.batch.map(|count| counted(count, members)),
        ];
        write!(f, "{} {}", self.workload, parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
