//! Pictures of what the tracker knows: normals, basis images, the synthesis and its residual.

use glam::{DVec2, DVec3, UVec2};
use image::{Rgb, RgbImage};

use crate::face::{Face, luminance};
use crate::gpu::Gpu;
use crate::photometry::srgb;
use crate::render::{RenderError, Renderer, Scene};
use crate::track::Annotation;
use crate::{Light, Picture, Rect};

/// The side of the square shown, over the face's longer side.
const MARGIN: f64 = 1.4;
/// The difference of encoded values that is shown at full strength.
const FULL_RESIDUAL: f32 = 0.3;
/// The value of a basis image that is shown at full strength.
const FULL_BASIS: f32 = 0.5;

/// What an [`Inspector`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inspection {
    /// Red for right, green for up and blue for towards the camera.
    Normals,
    /// The nine in reading order, orange where positive and blue where negative.
    BasisImages,
    /// The learned face under the estimated light.
    Synthesis,
    /// The frame less the synthesis, in the colours of the basis images.
    Residual,
}

/// Draws a tracked face close up.
pub struct Inspector(Renderer);

impl Inspector {
    /// Pixels across each picture.
    pub const SIDE: u32 = 240;

    /// Its shaders are compiled when first needed.
    pub fn new(gpu: &Gpu) -> Result<Self, RenderError> {
        Renderer::new(gpu, Face::generic()).map(Self)
    }

    /// Draws the `learned` face as it was tracked in `picture`.
    pub fn draw(
        &mut self,
        inspection: Inspection,
        picture: &Picture,
        Annotation { camera, distortion, face, .. }: &Annotation,
        learned: &Face,
    ) -> Result<RgbImage, RenderError> {
        self.0.replace(learned)?;
        let side = if inspection == Inspection::BasisImages { Self::SIDE / 3 } else { Self::SIDE };
        let middle = camera.project(face.pose.camera_from_head(DVec3::new(0.0, 15.0, 20.0)));
        let region = Rect::square(middle, MARGIN * face.bounds.size.max_element());
        let scene = Scene { camera: camera.cropped(region, UVec2::splat(side)), pose: face.pose, light: face.light };
        let paint = |colour: &dyn Fn(u32, u32) -> [f32; 3]| {
            RgbImage::from_fn(Self::SIDE, Self::SIDE, |x, y| Rgb(colour(x, y).map(srgb::to_byte)))
        };
        if inspection == Inspection::Normals {
            let surface = self.0.surface(&scene)?;
            return Ok(paint(&|x, y| {
                let point = surface.at(x, y);
                point.triangle().map_or([0.0; 3], |_| (0.5 + point.normal * glam::vec3(0.5, -0.5, -0.5)).into())
            }));
        }
        let basis = self.0.basis_images(&scene)?;
        let Light(light) = face.light;
        let synthesis = |x, y| {
            let linear: f32 = basis.at(x, y).iter().zip(light).map(|(value, term)| value * term as f32).sum();
            srgb::encode(linear.clamp(0.0, 1.0))
        };
        let seen = |x: u32, y: u32| {
            let pixel = distortion.apply(camera, camera.project(scene.camera.ray(DVec2::new(x.into(), y.into()))));
            let nearest = pixel.round().as_uvec2().min(picture.size() - 1);
            luminance(picture.colour(nearest.x, nearest.y)) / 255.0
        };
        Ok(paint(&|x, y| match inspection {
            Inspection::BasisImages => {
                signed(basis.at(x % side, y % side)[(y / side * 3 + x / side) as usize] / FULL_BASIS)
            }
            Inspection::Residual if basis.at(x, y)[0] > 0.0 => signed((seen(x, y) - synthesis(x, y)) / FULL_RESIDUAL),
            _ => [synthesis(x, y); 3],
        }))
    }
}

fn signed(value: f32) -> [f32; 3] {
    let colour = if value > 0.0 { [1.0, 0.6, 0.2] } else { [0.25, 0.55, 1.0] };
    colour.map(|channel| channel * value.abs().min(1.0))
}
