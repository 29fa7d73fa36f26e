//! The sums for the normal equations, against closed forms in f64: a flat card with waves painted on it.

use glam::{DVec2, DVec3, UVec2};
use image::GrayImage;

use super::{Failure, TimedWork, worst};
use crate::bench::Check;
use crate::bench::reference::{encoded, sheet};
use crate::gpu::Gpu;
use crate::render::Scene;
use crate::track::sums::{CellMeans, Cells, Sums};
use crate::{Camera, Light, Picture, Pose};

/// In millimetres. Cells within the inner square lie wholly on the card.
const HALF_SIDE: f32 = 70.0;
const HALF_INNER_SIDE: f64 = 55.0;
/// Squares along a side, for about as many triangles as a tracked head has.
const SQUARES: u32 = 23;
/// A shift and a turn that move the card by under a pixel of the window.
const MOTION: [DVec3; 2] = [DVec3::new(0.9, -0.7, 2.0), DVec3::new(0.004, -0.006, 0.006)];

pub(crate) struct Card {
    pub scene: Scene,
    pub sums: Sums,
    /// The card where it was learned, and after [`MOTION`].
    pictures: [GrayImage; 2],
    cells: [Cells; 2],
}

fn albedo(point: DVec3) -> f64 {
    0.5 + 0.15 * (0.2 * point.x).sin() + 0.15 * (0.17 * point.y).cos()
}

/// The picture of an endless card, by meeting each ray with its plane.
pub(crate) fn photograph(Scene { camera, pose, light }: &Scene) -> GrayImage {
    let normal = pose.rotation * DVec3::NEG_Z;
    let irradiance = light.irradiance(normal);
    GrayImage::from_fn(camera.size.x, camera.size.y, |x, y| {
        let ray = camera.ray(DVec2::new(x.into(), y.into()));
        let point = pose.head_from_camera(ray * pose.translation.dot(normal) / ray.dot(normal));
        [(255.0 * encoded(albedo(point) * irradiance)).round() as u8].into()
    })
}

impl Card {
    pub fn new(gpu: &Gpu, size: UVec2) -> Result<Self, Failure> {
        let scene = Scene {
            camera: Camera::centred(size, 2.0 * f64::from(size.min_element())),
            pose: Pose::from_angles(DVec3::new(0.2, -0.4, 0.1), DVec3::new(15.0, -10.0, 450.0)),
            light: Light::ambient(0.4) + Light::lamp(DVec3::new(0.6, 0.0, -0.8), 0.6),
        };
        let moved = Scene { pose: scene.pose.moved(MOTION[0], MOTION[1], Sums::PIVOT), ..scene };
        let pictures = [photograph(&scene), photograph(&moved)];
        let mesh = sheet(SQUARES, |uv| ((2.0 * uv - 1.0) * HALF_SIDE).extend(0.0)).mesh;
        let sums = Sums::new(gpu, &mesh, scene, &Picture::grey(size.x, size.y, &pictures[0])?)?;
        Ok(Self { scene, sums, pictures, cells: Default::default() })
    }

    fn check_means(&self, [still, moved]: [Vec<CellMeans>; 2]) -> Check {
        let Scene { camera, pose, light } = self.scene;
        let inner = |cells: Vec<CellMeans>| -> Vec<_> {
            cells.into_iter().filter(|cell| cell.point.abs().max_element() < HALF_INNER_SIDE).collect()
        };
        let (still, moved, normal) = (inner(still), inner(moved), pose.rotation * DVec3::NEG_Z);
        let seen = |cell: &CellMeans, pose: &Pose| camera.project(pose.camera_from_head(cell.point));
        // The size of the window's pixels, in the picture's, from two cells far apart.
        let pixel = still.first().zip(still.last()).map_or(f64::NAN, |(first, last)| {
            seen(first, &pose).distance(seen(last, &pose)) / first.corner.distance(last.corner)
        });
        let flow = |cell: &CellMeans, [shift, turn]: [DVec3; 2]| {
            (seen(cell, &pose) - seen(cell, &pose.moved(shift, turn, Sums::PIVOT))) / pixel
        };
        let cell_error = |cell: &CellMeans| {
            let basis = cell.basis.iter().zip(Light::basis(normal)).map(|(found, exact)| found / cell.albedo - exact);
            let shifts = DVec3::AXES.map(|axis| [1e-4 * axis, DVec3::ZERO]);
            let steps = shifts.into_iter().chain(DVec3::AXES.map(|axis| [DVec3::ZERO, 1e-4 * axis]));
            let flows = steps.map(|step| flow(cell, step) / 1e-4).zip(cell.flows);
            worst([
                cell.point.z / 0.01,
                // A cell averages the waves over about 8 mm.
                (cell.albedo - albedo(cell.point)) / 0.06,
                (cell.intensity / (cell.albedo * light.irradiance(normal)) - 1.0) / 0.04,
                worst(basis) / 1e-4,
                worst(flows.map(|(exact, found)| exact.distance(found) / (2e-3 * exact.length() + 1e-5))),
            ])
        };
        // The solution of the normal equations as a share of the true motion: 1 if they are right.
        let along_truth = |cell| {
            let truth = flow(cell, MOTION);
            DVec2::new(truth.dot(cell.rhs), truth.dot(cell.normal * truth))
        };
        let DVec2 { x: pull, y: stiffness } = moved.iter().map(along_truth).sum();
        let error = worst([worst(still.iter().map(cell_error)), (pull / stiffness - 1.0) / 0.2]);
        // The inner square holds this many cells even in the smallest picture.
        let error = if still.len() < 50 { f64::NAN } else { error };
        Check::new("largest difference from the closed forms, in tolerances", error, 1.0)
    }
}

impl TimedWork for Card {
    fn step(&mut self, index: usize) -> Result<(), Failure> {
        let picture = &self.pictures[index % 2];
        self.cells[index % 2] = self.sums.measure(&Picture::grey(picture.width(), picture.height(), picture)?)?;
        Ok(())
    }

    fn check(&self) -> Check {
        self.check_means(self.cells.each_ref().map(Cells::means))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_hold_the_closed_forms_on_every_adapter_and_wrong_ones_fail() {
        for index in 0..Gpu::adapters().len().max(1) {
            let mut card = Card::new(&Gpu::new(Some(&index.to_string())).unwrap(), UVec2::splat(200)).unwrap();
            (0..2).for_each(|index| card.step(index).unwrap());
            assert!(card.check().passed(), "{:?}", card.check());
            let corruptions: [fn(&mut CellMeans); 5] = [
                |cell| cell.basis[6] *= 1.01,
                |cell| cell.intensity *= 1.1,
                |cell| cell.flows[4] *= 1.01,
                |cell| cell.rhs *= 0.5,
                |cell| cell.point = DVec3::NAN,
            ];
            for corrupt in corruptions {
                let mut means = card.cells.each_ref().map(Cells::means);
                means.iter_mut().flatten().for_each(corrupt);
                assert!(!card.check_means(means).passed());
            }
        }
    }
}
