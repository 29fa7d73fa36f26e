//! The arrays that can be written beside the pictures.

use std::io::Write;
use std::path::Path;

use bytemuck::cast_slice;

use super::{Shot, SynthError, npy};
use crate::Camera;
use crate::render::{RenderError, Renderer, Scene, SurfacePoint};

/// An array with a value for each pixel's centre in each frame. It is zero off the face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Layer {
    /// Unit normals in camera axes
    Normals,
    /// z in millimetres
    Depth,
    /// 1 on the face
    Mask,
    /// The nine basis images
    Basis,
    /// A and B for each basis image
    Jacobians,
}

impl Layer {
    /// The end of the file's name, the element's type, and the shape of one pixel.
    pub(super) fn layout(self) -> (&'static str, &'static str, &'static [usize]) {
        match self {
            Self::Normals => (".normals.npy", "<f4", &[3]),
            Self::Depth => (".depth.npy", "<f4", &[]),
            Self::Mask => (".mask.npy", "|u1", &[]),
            Self::Basis => (".basis.npy", "<f4", &[9]),
            Self::Jacobians => (".jacobians.npy", "<f4", &[9, 6]),
        }
    }

    /// Writes the array, and calls `tick` after each frame.
    pub(super) fn write(
        self,
        path: &Path,
        renderer: &Renderer,
        camera: &Camera,
        shots: &[Shot],
        mut tick: impl FnMut() -> Result<(), SynthError>,
    ) -> Result<(), SynthError> {
        let ((_, kind, pixel), failed) = (self.layout(), SynthError::writing(path));
        let shape = [&[shots.len(), camera.size.y as usize, camera.size.x as usize], pixel].concat();
        let mut file = npy::create(path, kind, &shape).map_err(failed)?;
        for shot in shots {
            let scene = Scene { camera: *camera, pose: shot.pose, light: shot.lighting.grey() };
            self.draw(renderer, &scene, |bytes| file.write_all(bytes))?.map_err(failed)?;
            tick()?;
        }
        file.flush().map_err(failed)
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
