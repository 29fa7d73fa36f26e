//! Each person's skin colour, and the colour of the light on them.

use std::collections::BTreeMap;

use glam::Vec3;

use crate::face::{Mesh, luminance, skin};
use crate::photometry::skin_filter::{Sighting, SkinEstimate, SkinFilter, SkinSample, uncovered};
use crate::render::Scene;
use crate::track::Tracker;
use crate::track::frame::CameraFrame;
use crate::track::light::sh_fit::{LightEquation, solve_light};
use crate::track::linearise::normal_equations::Row;
use crate::{Light, Rect};

/// Seconds between the frames that skin is learned from.
const INTERVAL: f64 = 0.33;
/// How many people are remembered.
const REMEMBERED: usize = 8 * Tracker::MAX_FACES;
/// How strongly each band is held to one hue for all directions. A flushed cheek also looks like red light.
const STIFFNESS: [f64; 3] = [0.3, 0.1, 0.3];

#[derive(Default)]
struct Skin {
    filter: SkinFilter,
    estimate: SkinEstimate,
    /// Seconds until it is next learned from.
    wait: f64,
}

#[derive(Default)]
pub struct Colours {
    /// Whether each frame's light is wanted in colour.
    pub of_light: bool,
    /// By `face_id`.
    skins: BTreeMap<u32, Skin>,
}

impl Colours {
    /// The skin of the face with this number, and the light on it if that is wanted.
    pub fn measure(
        &mut self,
        frame: &CameraFrame,
        id: u32,
        scene: Scene,
        mesh: &Mesh,
        covered: &[Rect],
    ) -> (SkinEstimate, Option<[Light; 3]>) {
        let sighting = Sighting { scene, mesh, pixel: &uncovered(frame.picture, covered) };
        if self.skins.len() > REMEMBERED {
            self.skins.pop_first();
        }
        let skin = self.skins.entry(id).or_default();
        skin.wait -= frame.interval;
        if skin.wait <= 0.0 {
            skin.filter.observe(&sighting);
            (skin.estimate, skin.wait) = (skin.filter.estimate().unwrap_or_default(), INTERVAL);
        }
        (skin.estimate, self.of_light.then(|| in_colour(&scene.light, &sighting.skin(), skin.estimate.colour)))
    }
}

/// The red, green and blue light that gives skin of this `albedo` the hues of the samples. Its luminance is `grey`.
fn in_colour(grey: &Light, samples: &[SkinSample], albedo: Vec3) -> [Light; 3] {
    let tint = |colour: Vec3| {
        let light = colour / albedo + 1e-4;
        (light / luminance(light.into())).as_dvec3()
    };
    let Some(mean) = skin::typical(samples.iter().map(|sample| (sample.colour, sample.hue_weight()))).map(tint) else {
        return [*grey; 3];
    };
    [0, 1, 2].map(|channel| {
        let equations = samples.iter().map(|sample| {
            let own = tint(sample.colour);
            // A dark pixel's hue is mostly noise, and one far from the rest may not be skin.
            let sureness = f64::from(sample.colour.element_sum()).min(0.3) / (1.0 + own.distance_squared(mean));
            LightEquation {
                basis: Row::new(&Light::basis(sample.normal)),
                intensity: grey.irradiance(sample.normal) * own[channel],
                weight: f64::from(sample.hue_weight()) * sureness,
            }
        });
        solve_light(equations, &Light(grey.0.map(|value| value * mean[channel])), STIFFNESS)
    })
}
