//! Square pictures of a tracked face, with its features at fixed places.

mod aligned;
mod frontal;

use std::sync::LazyLock;

use glam::DVec2;
use image::RgbImage;

use super::moving_mesh;
use crate::Picture;
use crate::face::Face;
use crate::face::markup::{self, POINTS};
use crate::gpu::Gpu;
use crate::render::{RenderError, Renderer};
use crate::track::{Annotation, Expression};

/// The side of a crop on the generic face, in millimetres. It is OpenFace's: 112 pixels at 0.7 a millimetre.
const SPAN: f64 = 160.0;

/// The generic face's 68 points from the front, in millimetres.
static TEMPLATE: LazyLock<[DVec2; POINTS]> =
    LazyLock::new(|| markup::points(&Face::generic().mesh.positions).map(|point| point.truncate().as_dvec2()));

/// What a [`Cropper`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum CropStyle {
    /// Shifted, turned and scaled as by OpenFace, and black around the face
    Aligned,
    /// The same with the surroundings
    Unmasked,
    /// Turned in 3D to face the camera, with the light removed
    Frontal,
}

impl CropStyle {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["aligned", "unmasked", "frontal"][self as usize]
    }
}

/// Cuts faces out of their frames.
pub struct Cropper {
    renderer: Renderer,
    side: u32,
}

impl Cropper {
    /// The side of OpenFace's aligned pictures, in pixels.
    pub const DEFAULT_SIDE: u32 = 112;
    /// The sides that are possible.
    pub const SIDES: std::ops::RangeInclusive<u32> = 16..=1024;

    /// For pictures of `side` pixels, or the nearest of [`Self::SIDES`]. Only [`CropStyle::Frontal`] runs shaders.
    pub fn new(gpu: &Gpu, side: u32) -> Result<Self, RenderError> {
        let side = side.clamp(*Self::SIDES.start(), *Self::SIDES.end());
        Ok(Self { renderer: Renderer::new(gpu, Face::generic())?, side })
    }

    /// One of the faces that were tracked in `picture`. Without its `expression` it is taken as rigid.
    pub fn crop(
        &mut self,
        style: CropStyle,
        picture: &Picture,
        annotation: &Annotation,
        expression: Option<&Expression>,
    ) -> Result<RgbImage, RenderError> {
        let mesh = moving_mesh(annotation, expression);
        let annotation = &Annotation { mesh: &mesh, ..*annotation };
        match style {
            CropStyle::Frontal => frontal::draw(&mut self.renderer, picture, annotation, self.side),
            _ => Ok(aligned::draw(picture, annotation, self.side, style == CropStyle::Aligned)),
        }
    }
}

fn mean(points: &[DVec2]) -> DVec2 {
    points.iter().sum::<DVec2>() / points.len() as f64
}

fn is_within(picture: &Picture, pixel: DVec2) -> bool {
    (pixel + 0.5).min(picture.size().as_dvec2() - 0.5 - pixel).min_element() >= 0.0
}
