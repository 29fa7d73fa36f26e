//! A video or a still, registered once for all methods.

use std::borrow::Cow;
use std::path::Path;

use image::DynamicImage;

use super::{Footage, RecognizeError};
use crate::face::Face;
use crate::gallery::{AlignedCrop, View, view};
use crate::gpu::Gpu;
use crate::render::Scene;
use crate::synth::Lighting;
use crate::track::{Registration, TrackError};
use crate::{Lens, Light};

/// The frames of one face that recognition looks at.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    pub(super) frames: Vec<View>,
    /// The only frame is an aligned crop, whose light has not been estimated.
    is_crop: bool,
}

/// A part of a probe, as in the experiments of Roy-Chowdhury and Xu, section 6.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Every frame.
    Whole,
    /// The first frame that shows the face.
    FirstFrame,
    /// The frames from the middle one on.
    SecondHalf,
    /// The middle frame.
    MiddleFrame,
}

impl Part {
    /// Each video, then the single frame that it starts with.
    pub const ALL: [Self; 4] = [Self::Whole, Self::FirstFrame, Self::SecondHalf, Self::MiddleFrame];

    /// Its name in tables.
    pub fn label(self) -> &'static str {
        ["whole", "first frame", "second half", "middle frame"][self as usize]
    }
}

impl Probe {
    /// The most frames kept. Those of a longer video are spread evenly over it.
    pub const MAX_FRAMES: usize = 64;

    /// Tracks a video, a folder of frames or a photograph. Of several people, the one followed longest is kept;
    /// [`Footage`] keeps them all.
    ///
    /// `on_frame` is called after each frame, with the total expected if that is known.
    pub fn track(
        gpu: &Gpu,
        path: &Path,
        lens: Lens,
        registration: &Registration,
        on_frame: impl FnMut(Option<u64>),
    ) -> Result<Self, RecognizeError> {
        Footage::read(gpu, path, lens, registration, on_frame).map(Footage::into_longest)
    }

    /// A tight frontal crop from brows to chin, taken as it is. It needs no networks.
    pub fn aligned(path: &Path) -> Result<Self, RecognizeError> {
        let AlignedCrop(crop) = AlignedCrop::read(path).map_err(|cause| RecognizeError::input(path, cause))?;
        let (lens, points) = AlignedCrop::framing(crop.dimensions().into());
        let camera = lens.camera(crop.dimensions().into());
        let scene = Scene { camera, pose: points.fit(&camera).map_err(TrackError::from)?, light: Light::default() };
        let (picture, shape) = (DynamicImage::from(crop).into_rgba8(), Face::generic().mesh.positions.clone());
        Ok(Self { is_crop: true, ..Self::from_views([View { picture, scene, shape, quality: 1.0 }]) })
    }

    /// Frames that are registered already, such as those of [`View::tracked`]. The first [`Self::MAX_FRAMES`] count.
    pub fn from_views(views: impl IntoIterator<Item = View>) -> Self {
        Self { frames: views.into_iter().take(Self::MAX_FRAMES).collect(), is_crop: false }
    }

    /// The number of frames kept. It is 0 if no face was found.
    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// A probe of some of the frames.
    pub fn part(&self, part: Part) -> Self {
        let (middle, all) = (self.frames.len() / 2, self.frames.len());
        let (first, count) = match part {
            Part::Whole => (0, all),
            Part::FirstFrame => (0, 1),
            Part::SecondHalf => (middle, all),
            Part::MiddleFrame => (middle, 1),
        };
        Self { frames: self.frames.iter().skip(first).take(count).cloned().collect(), ..*self }
    }

    pub(super) fn is_crop(&self) -> bool {
        self.is_crop
    }

    pub(super) fn views(&self) -> &[View] {
        &self.frames
    }

    /// The frames, with the light of a crop estimated too. That takes a tracker, which most methods can spare.
    pub(super) fn lit_views(&self, gpu: &Gpu) -> Result<Cow<'_, [View]>, TrackError> {
        let mut views = Cow::Borrowed(self.views());
        if self.is_crop {
            for view in views.to_mut() {
                let crop = AlignedCrop(DynamicImage::from(view.picture.clone()).into_rgb8());
                let face = crop.tracker(gpu)?.push(&crop.picture(), 0.0)?;
                view.scene.light = face.map_or(Lighting::default().grey(), |face| face.light);
            }
        }
        Ok(views)
    }
}

/// The index of the first of the views that are best in quality and exposure.
pub(super) fn best(views: &[View]) -> Option<usize> {
    let merit = |index: usize| views[index].quality * view::exposure(&views[index].scene.light);
    (0..views.len()).reduce(|best, index| if merit(index) > merit(best) { index } else { best })
}
