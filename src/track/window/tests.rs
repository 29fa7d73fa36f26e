//! The tracker's kernels against closed forms in f64: a flat card with waves painted on it.

use glam::{DVec2, DVec3, Vec2};

use super::*;
use crate::srgb;
use crate::track::cell::{LASTING, Motion, RECENT};
use crate::track::motion::{apply, between};
use crate::track::solve::{System, alternate};

const HALF_SIDE: f32 = 70.0;

fn albedo(point: DVec3) -> f64 {
    0.5 + 0.15 * (0.2 * point.x).sin() + 0.15 * (0.17 * point.y).cos()
}

fn scene() -> Scene {
    Scene {
        camera: Camera::centred(UVec2::splat(200), 400.0),
        pose: Pose::from_angles(DVec3::new(0.2, -0.4, 0.1), DVec3::new(15.0, -10.0, 450.0)),
        light: Light::ambient(0.4) + Light::lamp(DVec3::new(0.6, 0.0, -0.8), 0.6),
    }
}

/// The picture of an endless card, by meeting each ray with its plane.
fn photograph(Scene { camera, pose, light }: &Scene) -> image::GrayImage {
    let normal = pose.rotation * DVec3::NEG_Z;
    image::GrayImage::from_fn(200, 200, |x, y| {
        let ray = camera.ray(DVec2::new(x.into(), y.into()));
        let point = pose.head_from_camera(ray * pose.translation.dot(normal) / ray.dot(normal));
        [srgb::to_byte(srgb::encode((albedo(point) * light.irradiance(normal)) as f32))].into()
    })
}

fn measure(window: &mut Window, shown: &Scene, level: usize) -> Vec<Cell> {
    let Scene { camera, pose, .. } = scene();
    let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)].map(|corner| Vec2::from(corner) * HALF_SIDE);
    window.aim(scene(), Rect::around(corners.map(|c| camera.project(pose.camera_from_head(c.as_dvec2().extend(0.0))))));
    window.measure(&Picture::grey(200, 200, &photograph(shown)).unwrap(), level, &pose).unwrap()
}

/// A window on each adapter that has learned the card.
fn windows() -> impl Iterator<Item = Window> {
    (0..Gpu::adapters().len().max(1)).map(|index| {
        let kernels = Arc::new(Kernels::new(&Gpu::new(Some(&index.to_string())).unwrap()));
        let uvs = vec![Vec2::ZERO, Vec2::Y, Vec2::X, Vec2::ONE];
        let positions = uvs.iter().map(|uv| ((2.0 * uv - 1.0) * HALF_SIDE).extend(0.0)).collect();
        let mut window = Window::new(&kernels, &Mesh::new(positions, uvs, vec![[0, 1, 2], [2, 1, 3]]));
        let cells = measure(&mut window, &scene(), FINE);
        window.learn(&scene().pose, &scene().light, Rates::FIRST_FRAME, &cells, &vec![1.0; cells.len()]);
        window
    })
}

#[test]
fn cells_hold_the_basis_the_intensity_and_the_jacobians() {
    let Scene { camera, pose, light } = scene();
    let normal = pose.rotation * DVec3::NEG_Z;
    for mut window in windows() {
        let cells = measure(&mut window, &scene(), FINE);
        let inner: Vec<_> = cells.iter().filter(|cell| cell.point.abs().max_element() < 55.0).collect();
        assert!(inner.len() > 100);
        for cell in inner {
            // A cell averages the waves over about 8 mm.
            assert!(cell.point.z.abs() < 0.01 && (cell.albedo() - albedo(cell.point)).abs() < 0.05);
            for (found, expected) in cell.basis.iter().zip(Light::basis(normal)) {
                assert!((found / cell.albedo() - expected).abs() < 1e-4);
            }
            assert!((cell.intensity / cell.lit_by(&light) - 1.0).abs() < 0.03);
            let pixel = window.cell_bounds(cell).size.x / f64::from(CELL_SIDE);
            let seen = |pose: &Pose| camera.project(pose.camera_from_head(cell.point)) / pixel;
            for axis in 0..6 {
                let step = Motion::ith(axis, 1e-4);
                let (flow, expected) = (cell.flow(&step), seen(&pose) - seen(&apply(&pose, &step)));
                assert!(DVec2::new(flow.x, flow.y).distance(expected) < 1e-3 * expected.length() + 1e-9, "axis {axis}");
            }
        }
    }
}

#[test]
fn one_dispatch_gives_a_small_motion_and_a_change_of_light() {
    let before = scene();
    let pose = before.pose.moved(DVec3::new(0.5, -0.4, 2.0), DVec3::new(0.004, -0.006, 0.006), DVec3::ZERO);
    let after = Scene { pose, light: before.light + Light::ambient(0.1), ..before };
    let normal = pose.rotation * DVec3::NEG_Z;
    for mut window in windows() {
        for (level, layer) in [(FINE, LASTING), (FINE, RECENT), (COARSE, LASTING)] {
            let cells = measure(&mut window, &after, level);
            let gains = [LASTING, RECENT].map(|each| f64::from(each == layer));
            let solution = alternate(&cells, &vec![1.0; cells.len()], gains, &before.light, &System::default());
            let left = between(&apply(&before.pose, &solution.motion), &pose);
            let moved = |motion: &Motion| cells.iter().map(|cell| cell.flow(motion).norm()).sum::<f64>();
            assert!(moved(&left) < 0.2 * moved(&between(&before.pose, &pose)), "{level} {layer}: {left}");
            assert!((solution.light.irradiance(normal) / after.light.irradiance(normal) - 1.0).abs() < 0.02);
        }
    }
}
