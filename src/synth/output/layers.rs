//! The arrays that can be written beside the pictures.

use std::io::{self, Write};
use std::path::Path;

use bytemuck::cast_slice;
use glam::UVec2;

use super::bulk_file::BulkFile;
use super::npy::{self, Element};
use crate::face::Mesh;
use crate::render::{RenderError, Renderer, Scene, SurfacePoint, pixels_touched};
use crate::synth::{Shot, SynthError};
use crate::{Camera, Rect};

/// An array with a value for each pixel's centre in each frame. It is zero off the face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
    pub(super) fn layout(self) -> (&'static str, Element, &'static [usize]) {
        match self {
            Self::Normals => (".normals.npy", Element::Float, &[3]),
            Self::Depth => (".depth.npy", Element::Float, &[]),
            Self::Mask => (".mask.npy", Element::Byte, &[]),
            Self::Basis => (".basis.npy", Element::Float, &[9]),
            Self::Jacobians => (".jacobians.npy", Element::Float, &[9, 6]),
        }
    }

    /// Writes the array of the `mesh` that the `renderer` holds, and calls `tick` after each frame.
    pub(super) fn write(
        self,
        path: &Path,
        (renderer, mesh): (&Renderer, &Mesh),
        camera: &Camera,
        shots: &[Shot],
        mut tick: impl FnMut() -> Result<(), SynthError>,
    ) -> Result<(), SynthError> {
        let ((_, element, pixel), failed) = (self.layout(), SynthError::writing(path));
        let shape = [&[shots.len(), camera.size.y as usize, camera.size.x as usize], pixel].concat();
        let mut file = npy::create(path, element, &shape).map_err(failed)?;
        for shot in shots {
            let (corner, size) = pixels_touched(&mesh.positions, camera, &shot.pose);
            let part = camera.cropped(Rect::of_pixels(corner, size), size);
            let scene = Scene { camera: part, pose: shot.pose, light: shot.lighting.grey() };
            self.draw(renderer, &scene, |bytes| write_frame(&mut file, camera.size, corner, size, bytes))?
                .map_err(failed)?;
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

/// Writes a frame that is zero but for the part at `corner`, which has this `size` and these `bytes`.
fn write_frame(file: &mut BulkFile, frame: UVec2, corner: UVec2, size: UVec2, bytes: &[u8]) -> io::Result<()> {
    let (pixel, after) = (bytes.len() / size.element_product() as usize, frame - corner - size);
    let blank = vec![0; frame.x as usize * pixel];
    (0..corner.y).try_for_each(|_| file.write_all(&blank))?;
    for row in bytes.chunks(size.x as usize * pixel) {
        let parts = [&blank[..corner.x as usize * pixel], row, &blank[..after.x as usize * pixel]];
        parts.iter().try_for_each(|part| file.write_all(part))?;
    }
    (0..after.y).try_for_each(|_| file.write_all(&blank))
}
