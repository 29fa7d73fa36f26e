//! Light from an equirectangular environment map.

use std::f64::consts::PI;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use glam::{DVec3, Vec3};
use image::{ColorType, Rgb32FImage};

use super::{Lamp, Lighting};
use crate::Light;
use crate::photometry::srgb;
use crate::synth::SynthError;
use crate::video::{Video, read_upright};

impl Lighting {
    /// Reads an equirectangular map: Radiance HDR or floating-point TIFF as linear light, other images as sRGB.
    pub fn read_environment(path: impl AsRef<Path>) -> Result<Self, SynthError> {
        let path = path.as_ref();
        let map = read_linear(path).map_err(|cause| SynthError::input(path, cause))?;
        let (width, height) = map.dimensions();
        if width.abs_diff(2 * height) > 1 + width / 50 {
            let cause = format!("it is {width}x{height}, but an equirectangular map is twice as wide as it is high");
            return Err(SynthError::input(path, cause));
        }
        Ok(Self::from_environment(&map))
    }

    /// The light of an equirectangular map of linear values. Its centre is what the camera sees behind the face, and
    /// its top is up. A map of ones gives every surface an irradiance of 1.
    pub fn from_environment(map: &Rgb32FImage) -> Self {
        let (width, height) = (f64::from(map.width()), f64::from(map.height()));
        let mut sums = [DVec3::ZERO; 9];
        for (x, y, colour) in map.enumerate_pixels() {
            let elevation = 90.0 - 180.0 * (f64::from(y) + 0.5) / height;
            let azimuth = 360.0 - 360.0 * (f64::from(x) + 0.5) / width;
            let solid_angle = elevation.to_radians().cos() * (2.0 * PI / width) * (PI / height);
            let texel = Light::lamp(Lamp::at(azimuth, elevation, DVec3::ONE).direction, solid_angle / PI);
            sums.iter_mut().zip(texel.0).for_each(|(sum, term)| *sum += term * Vec3::from(colour.0).as_dvec3());
        }
        Self::from_coefficients([0, 1, 2].map(|channel| Light(sums.map(|sum| sum[channel]))), None)
    }
}

fn read_linear(path: &Path) -> Result<Rgb32FImage, Box<dyn std::error::Error>> {
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(b"#?") {
        let loader = radiant::Loader::new(file)?;
        if loader.width.saturating_mul(loader.height) > Video::MAX_PIXELS as usize {
            return Err(format!("it has over {} pixels", Video::MAX_PIXELS).into());
        }
        let map = loader.load_image()?;
        let values = map.data.iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
        return Ok(Rgb32FImage::from_raw(map.width as u32, map.height as u32, values).ok_or("it is cut short")?);
    }
    let image = read_upright(path)?;
    let is_linear = matches!(image.color(), ColorType::Rgb32F | ColorType::Rgba32F);
    let mut map = image.into_rgb32f();
    if !is_linear {
        map.iter_mut().for_each(|value| *value = srgb::decode(*value));
    }
    Ok(map)
}
