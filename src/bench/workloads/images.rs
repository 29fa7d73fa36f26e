//! Rasterising, basis images and Jacobians, each from a scene to an image in memory.

use glam::{DVec2, DVec3, UVec2};

use super::{Failure, TimedWork, pixel_check, swinging_head, with_finer_mesh, worst, wrong_share};
use crate::bench::Check;
use crate::bench::reference::Caster;
use crate::face::Face;
use crate::gpu::Gpu;
use crate::render::{Image, Jacobian, RenderError, Renderer, Scene, TriangleId};

type Draw<T> = fn(&Renderer, &Scene) -> Result<Image<T>, RenderError>;
/// Whether a pixel's value is right, given the point that the head turns about.
type PixelTest<T> = fn(&T, &Caster, DVec2, DVec3) -> bool;

pub struct ImageWork<T> {
    face: Face,
    renderer: Renderer,
    draw: Draw<T>,
    is_right: PixelTest<T>,
    scene: Scene,
    image: Option<Image<T>>,
}

pub fn raster(gpu: &Gpu, size: UVec2, cuts: u32) -> Result<ImageWork<TriangleId>, RenderError> {
    ImageWork::new(gpu, size, cuts, Renderer::triangles, |found, caster, at, _| {
        caster.may_show(at.x, at.y, found.index())
    })
}

pub fn basis(gpu: &Gpu, size: UVec2, cuts: u32) -> Result<ImageWork<[f32; 9]>, RenderError> {
    ImageWork::new(gpu, size, cuts, Renderer::basis_images, |found, caster, at, _| {
        worst(caster.basis(at.x, at.y).iter().zip(found).map(|(expected, &found)| expected - f64::from(found))) < 3e-3
    })
}

pub fn jacobians(gpu: &Gpu, size: UVec2, cuts: u32) -> Result<ImageWork<[Jacobian; 9]>, RenderError> {
    ImageWork::new(gpu, size, cuts, Renderer::jacobians, |found, caster, at, pivot| {
        let expected = caster.jacobians(at.x, at.y, pivot);
        // A and B have different units, so each is held to a hundredth of its own largest row. The floors allow for
        // the 1/256 of a pixel by which triangles grow.
        [(0, 2e-4), (1, 0.01)].into_iter().all(|(part, floor)| {
            let found = found.iter().map(|row| [row.a, row.b][part].as_dvec3());
            let error = worst(found.zip(&expected).map(|(found, row)| found.distance(row[part])));
            error <= floor + 0.01 * worst(expected.iter().map(|row| row[part].length()))
        })
    })
}

impl<T> ImageWork<T> {
    fn new(gpu: &Gpu, size: UVec2, cuts: u32, draw: Draw<T>, is_right: PixelTest<T>) -> Result<Self, RenderError> {
        let face = with_finer_mesh(Face::generic().clone(), cuts);
        let renderer = Renderer::new(gpu, &face)?;
        Ok(Self { face, renderer, draw, is_right, scene: swinging_head(size, 0.0).scene(), image: None })
    }
}

impl<T> TimedWork for ImageWork<T> {
    fn step(&mut self, index: usize) -> Result<(), Failure> {
        self.scene = swinging_head(self.scene.camera.size, [-0.9, 0.3, 1.0, -0.4][index % 4]).scene();
        self.image = None;
        self.image = Some((self.draw)(&self.renderer, &self.scene)?);
        Ok(())
    }

    fn check(&self) -> Check {
        let caster = Caster::new(&self.face, &self.scene);
        pixel_check(wrong_share(self.scene.camera.size, |pixel| {
            let (found, at) = (self.image.as_ref()?.at(pixel.x, pixel.y), pixel.as_dvec2());
            let is_right = (self.is_right)(found, &caster, at, self.renderer.centroid());
            (!is_right || caster.cast(at.x, at.y).is_some()).then_some(is_right)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::assert_check_catches;
    use super::*;

    const SIZE: UVec2 = UVec2::new(120, 90);

    fn pixels<T>(work: &mut ImageWork<T>) -> &mut [T] {
        &mut work.image.as_mut().unwrap().pixels
    }

    #[test]
    fn wrong_images_fail() {
        assert_check_catches::<ImageWork<TriangleId>>(
            |gpu| raster(gpu, SIZE, 2).unwrap(),
            &[|work| pixels(work).rotate_left(1), |work| pixels(work).fill(bytemuck::Zeroable::zeroed())],
        );
        assert_check_catches::<ImageWork<[f32; 9]>>(
            |gpu| basis(gpu, SIZE, 1).unwrap(),
            &[
                |work| pixels(work).iter_mut().for_each(|terms| terms[8] *= 1.05),
                |work| pixels(work).iter_mut().for_each(|terms| terms[4] = f32::NAN),
                |work| pixels(work)[..SIZE.x as usize].fill([0.5; 9]),
            ],
        );
        assert_check_catches::<ImageWork<[Jacobian; 9]>>(
            |gpu| jacobians(gpu, SIZE, 1).unwrap(),
            &[
                |work| pixels(work).as_flattened_mut().iter_mut().for_each(|row| row.a *= 1.03),
                |work| pixels(work).iter_mut().for_each(|rows| rows[7].b.z *= -1.0),
            ],
        );
    }
}
