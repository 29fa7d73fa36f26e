//! Frames of a made-up person from the ray caster: pictures that the product's renderer did not make.
//!
//! The shape is not the generic one, the skin is mottled, and the lamp has a true terminator.

use std::sync::LazyLock;

use glam::{DVec2, DVec3, UVec2, Vec3};
use image::{GrayImage, Luma};

use super::caster::{Caster, samples};
use crate::face::{Face, luminance};
use crate::register::SevenPoints;
use crate::render::Scene;
use crate::track::Registration;
use crate::{Camera, Light, Pose};

/// The irradiance from all sides, beside the lamp's of 1.
const AMBIENT: f64 = 0.15;
/// Up to this many pixels in a picture, each gets four rays.
const SMALL: u32 = 320 * 240;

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

/// One frame of a film.
#[derive(Clone, Copy, Debug)]
pub struct FilmFrame {
    /// The head's pose.
    pub pose: Pose,
    /// The unit vector towards the lamp.
    pub lamp: DVec3,
    /// The factor on all light.
    pub exposure: f64,
    /// The camera, which sets the picture's size.
    pub camera: Camera,
}

impl FilmFrame {
    /// The head turned by `degrees` about its middle, under a lamp near the camera.
    pub fn turned(degrees: DVec3) -> Self {
        let facing = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -15.0, 520.0));
        let pose = facing.moved(DVec3::ZERO, degrees.map(f64::to_radians), DVec3::new(0.0, 40.0, 80.0));
        Self {
            pose,
            lamp: DVec3::new(0.3, -0.3, -1.0).normalize(),
            exposure: 1.0,
            camera: Camera::centred(UVec2::new(200, 160), 300.0),
        }
    }

    /// Frame `index` of a head that looks around.
    pub fn looking_around(index: usize) -> Self {
        let time = index as f64;
        Self::turned(DVec3::new(8.0 * (0.17 * time).sin(), 25.0 * (0.1 * time).sin(), 6.0 * (0.13 * time).sin()))
    }

    /// The person's seven points in this frame.
    pub fn registration(&self) -> Registration {
        Registration::Manual(SevenPoints::of(&PERSON.mesh.positions, &self.pose, &self.camera))
    }

    /// The camera, the pose, and the light as far as nine coefficients hold it.
    pub fn scene(&self) -> Scene {
        let light = Light::lamp(self.lamp, self.exposure) + Light::ambient(AMBIENT * self.exposure);
        Scene { camera: self.camera, pose: self.pose, light }
    }

    /// The picture of the person, with seeded noise.
    pub fn picture(&self) -> GrayImage {
        self.picture_of(&PERSON)
    }

    /// The same of another face.
    pub fn picture_of(&self, face: &Face) -> GrayImage {
        let (caster, size) = (Caster::new(face, &self.scene()), self.camera.size);
        let mut random = fastrand::Rng::with_seed(self.pose.translation.x.to_bits());
        let radiance = |at: DVec2| match caster.cast(at.x, at.y) {
            Some(hit) => {
                f64::from(luminance(hit.albedo.as_vec3().into())) * (AMBIENT + hit.normal.dot(self.lamp).max(0.0))
            }
            None => 0.1 + 0.05 * (0.3 * at.x).sin() * (0.2 * at.y).sin(),
        };
        let side = if size.element_product() <= SMALL { 2 } else { 1 };
        GrayImage::from_fn(size.x, size.y, |x, y| {
            let mean = samples(UVec2::new(x, y), side).map(radiance).sum::<f64>() / f64::from(side * side);
            Luma([(255.0 * (self.exposure * mean).powf(1.0 / 2.2) + 4.0 * (random.f64() - 0.5)).round() as u8])
        })
    }
}
