//! Distant light as nine spherical-harmonic coefficients.

use std::array;
use std::f64::consts::PI;

use glam::DVec3;

/// The factors r that turn each coefficient of radiance into one of irradiance.
const BAND_FACTORS: [f64; 9] = {
    let (first, second) = (2.0 * PI / 3.0, PI / 4.0);
    [PI, first, first, first, second, second, second, second, second]
};

/// As in `shaders/common/shading.wgsl`: a share of the irradiance facing the light.
const SHADE_FLOOR: f64 = 0.08;

/// Linear radiance in camera axes, as the coefficients of the first nine spherical harmonics.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Light(pub [f64; 9]);

impl Light {
    /// Light from all sides that gives every surface `irradiance`.
    pub fn ambient(irradiance: f64) -> Self {
        let mut light = Self::default();
        light.0[0] = irradiance / Self::basis(DVec3::Z)[0];
        light
    }

    /// A distant lamp in the unit `direction` that gives a surface facing it `irradiance`.
    pub fn lamp(direction: DVec3, irradiance: f64) -> Self {
        Self(harmonics(direction).map(|y| y * irradiance))
    }

    /// The irradiance that each coefficient gives a surface with this unit normal: `r·Y(n)`.
    pub fn basis(normal: DVec3) -> [f64; 9] {
        let y = harmonics(normal);
        array::from_fn(|k| BAND_FACTORS[k] * y[k])
    }

    /// The irradiance on a surface with this unit normal. Times the albedo, it is the linear pixel value.
    pub fn irradiance(&self, normal: DVec3) -> f64 {
        Self::basis(normal).iter().zip(&self.0).map(|(b, l)| b * l).sum()
    }

    /// The irradiance that albedo is divided by. Nine terms ring around zero in shadow, so it is held smoothly above
    /// a floor. It is `shade` in the shaders.
    pub(crate) fn shading(&self, normal: DVec3) -> f64 {
        let (irradiance, floor) = (self.irradiance(normal), 2.0 * SHADE_FLOOR * self.peak_irradiance());
        0.5 * (irradiance + (irradiance * irradiance + floor * floor + 1e-12).sqrt())
    }

    /// The irradiance facing the light, from the first two bands: a measure of its strength.
    pub(crate) fn peak_irradiance(&self) -> f64 {
        let basis = Self::basis(DVec3::Z);
        basis[0] * self.0[0] + basis[2] * DVec3::from_slice(&self.0[1..4]).length()
    }
}

impl std::ops::Add for Light {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

fn harmonics(DVec3 { x, y, z }: DVec3) -> [f64; 9] {
    [
        0.282095,
        0.488603 * y,
        0.488603 * z,
        0.488603 * x,
        1.092548 * x * y,
        1.092548 * y * z,
        0.315392 * (3.0 * z * z - 1.0),
        1.092548 * x * z,
        0.546274 * (x * x - y * y),
    ]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_shading_floor_matches_wgsl() {
        let declaration = format!("const SHADE_FLOOR = {};", super::SHADE_FLOOR);
        assert!(include_str!("../../shaders/common/shading.wgsl").contains(&declaration));
    }
}
