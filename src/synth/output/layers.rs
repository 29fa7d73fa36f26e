//! The arrays that can be written beside the pictures.

use std::borrow::Cow;

use bytemuck::cast_slice;
use glam::UVec2;

use super::npy::Element;
use crate::gpu::Gpu;
use crate::render::{RenderError, Renderer, Scene, SurfacePoint, pixels_touched};
use crate::synth::{Clip, SynthError};
use crate::{Camera, Rect};

/// An array with a value for each pixel's centre in each frame. It is zero off the face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Layer {
    /// Unit normals in camera axes
    Normals,
    /// z in millimetres
    Depth,
    /// 1 on the head
    Mask,
    /// The nine basis images
    Basis,
    /// A and B for each basis image
    Jacobians,
}

impl Layer {
    /// The end of the file's name, the element's type, and the shape of one pixel.
    pub(super) fn layout(self) -> (&'static str, Element, &'static [usize]) {
        match self {
            Self::Normals => (".normals.npy", Element::Float, &[3]),
            Self::Depth => (".depth.npy", Element::Float, &[]),
            Self::Mask => (".mask.npy", Element::Byte, &[]),
            Self::Basis => (".basis.npy", Element::Float, &[9]),
            Self::Jacobians => (".jacobians.npy", Element::Float, &[9, 6]),
        }
    }

    /// The shape of one pixel. The mask's values are bytes, and all others `f32`.
    pub fn pixel_shape(self) -> &'static [usize] {
        self.layout().2
    }

    fn draw<R>(self, renderer: &Renderer, scene: &Scene, take: impl FnOnce(&[u8]) -> R) -> Result<R, RenderError> {
        fn each<T>(renderer: &Renderer, scene: &Scene, part: fn(&SurfacePoint) -> T) -> Result<Vec<T>, RenderError> {
            Ok(renderer.surface(scene)?.pixels.iter().map(part).collect())
        }
        Ok(match self {
            Self::Normals => take(cast_slice(&each(renderer, scene, |point| point.normal)?)),
            Self::Depth => take(cast_slice(&each(renderer, scene, |point| point.position.z)?)),
            Self::Mask => take(&each(renderer, scene, |point| u8::from(point.triangle().is_some()))?),
            Self::Basis => take(cast_slice(&renderer.basis_images(scene)?.pixels)),
            Self::Jacobians => take(cast_slice(&renderer.jacobians(scene)?.pixels)),
        })
    }
}

/// Draws the layers of one clip.
pub struct LayerRenderer<'a> {
    clip: &'a Clip,
    renderer: Renderer,
    is_neutral: bool,
}

impl<'a> LayerRenderer<'a> {
    /// Puts the clip's face on the device.
    pub fn new(gpu: &Gpu, clip: &'a Clip) -> Result<Self, SynthError> {
        Ok(Self { clip, renderer: Renderer::new(gpu, clip.rig.face())?, is_neutral: true })
    }

    /// [`Renderer::centroid`] in the shot that was drawn last.
    pub fn centroid(&self) -> glam::DVec3 {
        self.renderer.centroid()
    }

    /// Hands `take` the bytes of a layer in the clip's shot of this index, in pieces from the first row to the last.
    pub fn draw<E: From<SynthError>>(
        &mut self,
        layer: Layer,
        camera: &Camera,
        shot: usize,
        take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let shot = &self.clip.shots[shot];
        let mesh = self.clip.rig.mesh(&shot.expression);
        let was_neutral = std::mem::replace(&mut self.is_neutral, matches!(mesh, Cow::Borrowed(_)));
        if !(was_neutral && self.is_neutral) {
            self.renderer.reshape(&mesh).map_err(SynthError::from)?;
        }
        let (corner, size) = pixels_touched(&mesh.positions, camera, &shot.pose);
        let part = camera.cropped(Rect::of_pixels(corner, size), size);
        let scene = Scene { camera: part, pose: shot.pose, light: shot.lighting.grey() };
        layer
            .draw(&self.renderer, &scene, |bytes| pad(camera.size, corner, size, bytes, take))
            .map_err(SynthError::from)?
    }
}

/// Gives `take` a frame that is zero but for the part at `corner`, which has this `size` and these `bytes`.
fn pad<E>(
    frame: UVec2,
    corner: UVec2,
    size: UVec2,
    bytes: &[u8],
    mut take: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (pixel, after) = (bytes.len() / size.element_product() as usize, frame - corner - size);
    let blank = vec![0; frame.x as usize * pixel];
    (0..corner.y).try_for_each(|_| take(&blank))?;
    for row in bytes.chunks(size.x as usize * pixel) {
        let parts = [&blank[..corner.x as usize * pixel], row, &blank[..after.x as usize * pixel]];
        parts.into_iter().try_for_each(&mut take)?;
    }
    (0..after.y).try_for_each(|_| take(&blank))
}
