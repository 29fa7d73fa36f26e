mod kernels;
mod scripted_detector;

use glam::{DVec3, UVec2};

use crate::face::Face;
use crate::gpu::Gpu;
use crate::register::SevenPoints;
use crate::render::{Renderer, Scene};
use crate::track::{Registration, TrackError, Tracker};
use crate::{Lens, Light, Picture, Pose};

#[test]
fn a_lost_device_is_an_error() {
    let (gpu, lens) = (Gpu::for_one_stream(None).unwrap(), Lens::Focal(400.0));
    let (camera, pose) = (lens.camera(UVec2::new(240, 180)), Pose::from_angles(DVec3::ZERO, DVec3::Z * 550.0));
    let scene = Scene { camera, pose, light: Light::lamp(DVec3::NEG_Z, 1.0) };
    let rgb =
        image::DynamicImage::from(Renderer::new(&gpu, Face::generic()).unwrap().picture(&scene).unwrap()).into_rgb8();
    let points = SevenPoints::of(&Face::generic().mesh.positions, &pose, &camera);
    let [mut running, mut fresh] = [(); 2].map(|()| Tracker::new(&gpu, lens, Registration::Manual(points)).unwrap());
    let picture = Picture::rgb(240, 180, &rgb).unwrap();
    assert!(running.push(&picture, 0.0).unwrap().is_some());

    gpu.lose();
    assert!(matches!(running.push(&picture, 0.1), Err(TrackError::Gpu(_))));
    assert!(matches!(fresh.push(&picture, 0.0), Err(TrackError::Gpu(_))));
}
