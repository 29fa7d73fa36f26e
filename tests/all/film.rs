//! Frames of a made-up person from the reference ray caster: pictures that the product's renderer did not make.
//!
//! The shape is not the generic one, the skin is mottled, and the lamp has a true terminator.

use std::sync::LazyLock;

use image::{GrayImage, Luma};
use ninelight::face::{Face, luminance};
use ninelight::glam::{DVec2, DVec3, UVec2, Vec3};
use ninelight::register::SevenPoints;
use ninelight::render::Scene;
use ninelight::track::Registration;
use ninelight::{Camera, Lens, Light, Pose};

use crate::reference::Caster;

pub const LENS: Lens = Lens::Focal(300.0);
const SIZE: UVec2 = UVec2::new(200, 160);

static PERSON: LazyLock<Face> = LazyLock::new(|| {
    let mut face = Face::generic().clone();
    face.mesh.set_positions(face.mesh.positions.iter().map(|&p| p * Vec3::new(1.0, 1.03, 1.1)).collect());
    for (x, y, texel) in face.albedo.enumerate_pixels_mut() {
        let (x, y) = (x as f32, y as f32);
        let mottle = (0.31 * x + 2.0 * (0.11 * y).sin()).sin() * (0.27 * y + 2.0 * (0.07 * x).cos()).sin();
        texel.0 = texel.0.map(|value| value * (1.0 + 0.15 * mottle));
    }
    face
});

#[derive(Clone, Copy)]
pub struct Take {
    pub pose: Pose,
    /// The unit vector towards the lamp.
    pub lamp: DVec3,
    pub exposure: f64,
}

pub fn camera() -> Camera {
    LENS.camera(SIZE)
}

impl Take {
    /// The head turned by `degrees` about its middle, under a lamp near the camera.
    pub fn turned(degrees: DVec3) -> Self {
        let facing = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -15.0, 520.0));
        let pose = facing.moved(DVec3::ZERO, degrees.map(f64::to_radians), DVec3::new(0.0, 40.0, 80.0));
        Self { pose, lamp: DVec3::new(0.3, -0.3, -1.0).normalize(), exposure: 1.0 }
    }

    /// Frame `index` of a head that looks around.
    pub fn looking_around(index: usize) -> Self {
        let time = index as f64;
        Self::turned(DVec3::new(8.0 * (0.17 * time).sin(), 25.0 * (0.1 * time).sin(), 6.0 * (0.13 * time).sin()))
    }

    pub fn registration(&self) -> Registration {
        Registration::Manual(SevenPoints::of(&PERSON.mesh.positions, &self.pose, &camera()))
    }

    /// The picture, with four rays a pixel and seeded noise.
    pub fn picture(&self) -> GrayImage {
        let caster = Caster::new(&PERSON, &Scene { camera: camera(), pose: self.pose, light: Light::default() });
        let mut random = fastrand::Rng::with_seed(self.pose.translation.x.to_bits());
        let radiance = |at: DVec2| match caster.cast(at.x, at.y) {
            Some(hit) => {
                f64::from(luminance(hit.albedo.as_vec3().into())) * (0.15 + hit.normal.dot(self.lamp).max(0.0))
            }
            None => 0.1 + 0.05 * (0.3 * at.x).sin() * (0.2 * at.y).sin(),
        };
        GrayImage::from_fn(SIZE.x, SIZE.y, |x, y| {
            let rays = [(-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25)];
            let mean =
                rays.map(|ray| radiance(UVec2::new(x, y).as_dvec2() + DVec2::from(ray))).iter().sum::<f64>() / 4.0;
            Luma([(255.0 * (self.exposure * mean).powf(1.0 / 2.2) + 4.0 * (random.f64() - 0.5)).round() as u8])
        })
    }
}
