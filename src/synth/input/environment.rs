//! Light from and to an equirectangular environment map.

use std::f64::consts::PI;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use glam::{DVec3, UVec2, Vec3};
use image::{ColorType, Rgb, Rgb32FImage};
use nalgebra::{SMatrix, SVector};

use super::{Lamp, Lighting};
use crate::Light;
use crate::photometry::srgb;
use crate::synth::SynthError;
use crate::video::{Video, read_upright};

const MAP_SIZE: UVec2 = UVec2::new(256, 128);
/// The spread of the main lamp in a map, in radians.
const LAMP_RADIUS: f64 = 0.07;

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
        let mut sums = [DVec3::ZERO; 9];
        for ((direction, share), colour) in texels(map.dimensions().into()).zip(map.pixels()) {
            let texel = Light::lamp(direction, 4.0 * share);
            sums.iter_mut().zip(texel.0).for_each(|(sum, term)| *sum += term * Vec3::from(colour.0).as_dvec3());
        }
        Self::from_coefficients([0, 1, 2].map(|channel| Light(sums.map(|sum| sum[channel]))), None)
    }

    /// A map of this light, 256 by 128, laid out as for [`Self::from_environment`]. The main lamp is a spot that casts
    /// shadows. No value is negative.
    pub fn to_environment(&self) -> Rgb32FImage {
        let unit = |radiance: &dyn Fn(DVec3) -> f64| -> Vec<f64> {
            let mean: f64 = texels(MAP_SIZE).map(|(direction, share)| share * radiance(direction)).sum();
            texels(MAP_SIZE).map(|(direction, _)| radiance(direction) / mean).collect()
        };
        let spot = unit(&|direction| ((direction.dot(self.main.direction) - 1.0) / LAMP_RADIUS.powi(2)).exp());
        let fills = self.fill().map(|light| {
            let exponents = smoothest(&light);
            unit(&|direction| exponents.dot(&bands(direction)).exp())
        });
        let (lamp, ambient) = (self.main.colour / 4.0, self.ambient().max(DVec3::ZERO));
        Rgb32FImage::from_fn(MAP_SIZE.x, MAP_SIZE.y, |x, y| {
            let index = (y * MAP_SIZE.x + x) as usize;
            let fill = DVec3::from(fills.each_ref().map(|fill| fill[index]));
            (lamp * spot[index] + ambient * fill).as_vec3().to_array().into()
        })
    }

    /// That map as a Radiance HDR file.
    pub fn to_radiance_hdr(&self) -> Vec<u8> {
        let header = format!("{}FORMAT=32-bit_rle_rgbe\n\n-Y {} +X {}\n", Self::HDR_START, MAP_SIZE.y, MAP_SIZE.x);
        let rgbe = |&Rgb(colour): &Rgb<f32>| {
            let exponent = (Vec3::from(colour).max_element().log2().floor() + 1.0).min(100.0);
            if exponent < -100.0 {
                return [0; 4];
            }
            let [red, green, blue] = colour.map(|value| (value * (8.0 - exponent).exp2()).round() as u8);
            [red, green, blue, (exponent + 128.0) as u8]
        };
        header.bytes().chain(self.to_environment().pixels().flat_map(rgbe)).collect()
    }

    /// How such a file starts.
    pub const HDR_START: &str = "#?RADIANCE\n# ninelight\n";
}

/// The direction of each texel of a map, and its share of the sphere.
fn texels(size: UVec2) -> impl Iterator<Item = (DVec3, f64)> {
    (0..size.y).flat_map(move |y| {
        let elevation = 90.0 - 180.0 * (f64::from(y) + 0.5) / f64::from(size.y);
        let share = elevation.to_radians().cos() * PI / 2.0 / size.as_dvec2().element_product();
        let azimuth = move |x: u32| 360.0 - 360.0 * (f64::from(x) + 0.5) / f64::from(size.x);
        (0..size.x).map(move |x| (Lamp::at(azimuth(x), elevation, DVec3::ONE).direction, share))
    })
}

/// The coefficients after the first, as multiples of it.
fn relative(Light(terms): &Light) -> SVector<f64, 8> {
    SVector::from_column_slice(&terms[1..]) / terms[0]
}

fn bands(direction: DVec3) -> SVector<f64, 8> {
    relative(&Light::lamp(direction, 1.0))
}

/// The θ for which a radiance of `exp(θ · bands)` has the light's coefficients: of all that do, it has the greatest entropy.
/// Summing the harmonics instead would give negative light. Found by Newton's method.
fn smoothest(light: &Light) -> SVector<f64, 8> {
    /// A pull towards even light, since a track's coefficients may be those of no real light.
    const RIDGE: f64 = 0.02;
    let (wanted, mut exponents) = (relative(light), SVector::<f64, 8>::zeros());
    // No light has a longer vector than one lamp's.
    let wanted = wanted.cap_magnitude(bands(DVec3::Z).norm());
    for _ in 0..if light.0[0] > 1e-9 { 40 } else { 0 } {
        let (mut total, mut mean, mut moments) = (0.0, SVector::<f64, 8>::zeros(), SMatrix::<f64, 8, 8>::zeros());
        for (terms, share) in texels(UVec2::new(48, 24)).map(|(direction, share)| (bands(direction), share)) {
            let weight = share * exponents.dot(&terms).exp();
            (total, mean, moments) =
                (total + weight, mean + weight * terms, moments + weight * terms * terms.transpose());
        }
        mean /= total;
        let hessian = moments / total - mean * mean.transpose() + RIDGE * SMatrix::identity();
        let Some(factors) = hessian.cholesky() else { break };
        exponents += factors.solve(&(wanted - mean - RIDGE * exponents)).cap_magnitude(0.5);
    }
    exponents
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
