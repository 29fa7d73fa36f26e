//! Coloured light, and the conversions between its coefficients and lamps.

use std::array;

use glam::DVec3;

use crate::Light;
use crate::face::MEAN_ALBEDO;
use crate::track::TrackedFace;

/// What each coefficient is multiplied by to go between camera axes and those of three.js.
const THREE_JS_SIGNS: [f64; 9] = [1.0, -1.0, -1.0, 1.0, -1.0, 1.0, 1.0, -1.0, 1.0];

/// A distant lamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lamp {
    /// The unit vector from the face towards it, in camera axes.
    pub direction: DVec3,
    /// The linear red, green and blue irradiance on a surface that faces it.
    pub colour: DVec3,
}

impl Lamp {
    /// A lamp `azimuth` degrees from the camera towards the picture's right, and `elevation` degrees above.
    pub fn at(azimuth: f64, elevation: f64, colour: DVec3) -> Self {
        let ((right, front), (up, level)) = (azimuth.to_radians().sin_cos(), elevation.to_radians().sin_cos());
        Self { direction: DVec3::new(right * level, -up, -front * level), colour }
    }

    /// The azimuth and elevation that [`Self::at`] takes.
    pub fn angles(&self) -> [f64; 2] {
        let DVec3 { x, y, z } = self.direction;
        [x.atan2(-z), (-y).atan2(x.hypot(z))].map(f64::to_degrees)
    }

    /// The linear colour that sRGB bytes stand for.
    pub fn colour_of(bytes: [u8; 3]) -> DVec3 {
        bytes.map(|byte| f64::from(crate::photometry::srgb::decode_byte(byte))).into()
    }

    fn channels(&self) -> [Light; 3] {
        self.colour.to_array().map(|irradiance| Light::lamp(self.direction, irradiance))
    }
}

/// Nine coefficients for each colour, and the part of them that casts shadows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lighting {
    /// All the red, green and blue light, that of `main` included.
    pub channels: [Light; 3],
    /// The main lamp.
    pub main: Lamp,
}

impl Lighting {
    /// Lamps, and even light that gives every surface the irradiance `ambient`. The brightest is the main lamp.
    pub fn from_lamps(lamps: &[Lamp], ambient: DVec3) -> Self {
        let add = |sum: [Light; 3], lamp: &Lamp| array::from_fn(|c| sum[c] + lamp.channels()[c]);
        let brightest = lamps.iter().max_by(|a, b| luminance(a.colour).total_cmp(&luminance(b.colour)));
        Self {
            channels: lamps.iter().fold(ambient.to_array().map(Light::ambient), add),
            main: brightest.copied().unwrap_or(Lamp::at(0.0, 0.0, DVec3::ZERO)),
        }
    }

    /// Coefficients, with the lamp that best explains their first band. It lies towards `direction` if that is known.
    pub fn from_coefficients(channels: [Light; 3], direction: Option<DVec3>) -> Self {
        let first_band = |light: &Light| DVec3::new(light.0[3], light.0[1], light.0[2]);
        let direction = direction.unwrap_or_else(|| first_band(&grey(&channels))).normalize_or(DVec3::NEG_Z);
        let unit = Light::lamp(direction, 1.0);
        let strength = |light: Light| {
            let fitted = first_band(&light).dot(first_band(&unit)) / first_band(&unit).length_squared();
            // A stronger lamp would leave less than no light for the other directions.
            fitted.min(light.0[0] / unit.0[0]).max(0.0)
        };
        Self { channels, main: Lamp { direction, colour: channels.map(strength).into() } }
    }

    /// The light on a tracked face, on the scale of true albedos. `albedo` is that face's [own](TrackedFace::albedo),
    /// best from its last frame.
    pub fn of_face(face: &TrackedFace, albedo: f64) -> Self {
        Self::from_coefficients(face.colours.unwrap_or([face.light; 3]), Some(face.light_direction))
            .scaled(f64::from(MEAN_ALBEDO) / albedo)
    }

    /// The mean of several lights. `None` if there are none.
    pub fn mean(lights: &[Self]) -> Option<Self> {
        if let [only] = lights {
            return Some(*only);
        }
        let channels = lights.iter().map(|light| light.channels).reduce(|a, b| array::from_fn(|c| a[c] + b[c]))?;
        let direction = lights.iter().map(|light| light.main.direction * luminance(light.main.colour)).sum();
        Some(Self::from_coefficients(channels, Some(direction)).scaled(1.0 / lights.len() as f64))
    }

    /// The luminance of the light.
    pub fn grey(&self) -> Light {
        grey(&self.channels)
    }

    /// The light without its main lamp.
    pub fn fill(&self) -> [Light; 3] {
        let removed = Lamp { colour: -self.main.colour, ..self.main }.channels();
        array::from_fn(|c| self.channels[c] + removed[c])
    }

    /// The mean irradiance of [`Self::fill`] over all directions.
    pub fn ambient(&self) -> DVec3 {
        self.fill().map(|light| light.0[0] / Light::ambient(1.0).0[0]).into()
    }

    /// The nine colours of a three.js `SphericalHarmonics3`, for a camera with no rotation.
    pub fn to_three_js(&self) -> [[f64; 3]; 9] {
        array::from_fn(|k| self.channels.map(|light| THREE_JS_SIGNS[k] * light.0[k]))
    }

    /// The same light, `gain` times as bright.
    pub fn scaled(&self, gain: f64) -> Self {
        let channels = self.channels.map(|light| Light(light.0.map(|value| gain * value)));
        Self { channels, main: Lamp { colour: gain * self.main.colour, ..self.main } }
    }
}

/// A white lamp a little above the camera, and some even light.
impl Default for Lighting {
    fn default() -> Self {
        Self::from_lamps(&[Lamp::at(0.0, 15.0, DVec3::splat(0.6))], DVec3::splat(0.2))
    }
}

/// White light.
impl From<Light> for Lighting {
    fn from(light: Light) -> Self {
        Self::from_coefficients([light; 3], None)
    }
}

fn luminance(colour: DVec3) -> f64 {
    crate::face::luminance(colour.as_vec3().into()).into()
}

fn grey(channels: &[Light; 3]) -> Light {
    Light(array::from_fn(|k| luminance(channels.map(|light| light.0[k]).into())))
}
