//! One face under many lights: the bootstrap set of Wang and Wang.

use std::fs;
use std::path::Path;

use glam::DVec3;
use image::{DynamicImage, RgbImage};

use super::{Probe, RecognizeError, probe};
use crate::Light;
use crate::face::Face;
use crate::gallery::View;
use crate::gpu::Gpu;
use crate::matching::frontal;
use crate::synth::{Lamp, Lighting, Shot, Style, SynthError, Synthesiser};
use crate::video::Video;

/// The lamps of the rendered set, in degrees. They span about what those of the Yale dome do.
const AZIMUTHS: [f64; 13] = [-120.0, -95.0, -70.0, -50.0, -30.0, -15.0, 0.0, 15.0, 30.0, 50.0, 70.0, 95.0, 120.0];
const ELEVATIONS: [f64; 5] = [-40.0, -15.0, 10.0, 35.0, 65.0];
/// The irradiance of the lamp, and that of the room, which keeps shadows from being black.
const IRRADIANCE: [f64; 2] = [1.0, 0.02];

/// Registered pictures of one face under many lights.
#[derive(Clone, Debug)]
pub struct Bootstrap(pub(super) Vec<View>);

impl Bootstrap {
    /// How many photographs a folder may hold.
    pub const PHOTOGRAPHS: std::ops::RangeInclusive<usize> = 3..=512;

    /// The images in a folder, each registered by `read`. Those in which it finds no face are left out.
    pub fn from_folder(
        folder: &Path,
        mut read: impl FnMut(&Path) -> Result<Probe, RecognizeError>,
    ) -> Result<Self, RecognizeError> {
        let listed = fs::read_dir(folder).and_then(|items| items.map(|item| Ok(item?.path())).collect());
        let mut paths: Vec<_> = listed.map_err(|error| RecognizeError::input(folder, error))?;
        paths.retain(|path| Video::is_folder_frame(path));
        paths.sort();
        let check = |count: usize| {
            let (least, most) = Self::PHOTOGRAPHS.into_inner();
            let cause = format!("a bootstrap set needs {least} to {most} photographs of a face, and it has {count}");
            if Self::PHOTOGRAPHS.contains(&count) { Ok(()) } else { Err(RecognizeError::input(folder, cause)) }
        };
        check(paths.len())?;
        let mut views = Vec::new();
        for path in &paths {
            let photograph = read(path)?;
            views.extend(probe::best(photograph.views()).map(|best| photograph.views()[best].clone()));
        }
        check(views.len()).map(|()| Self(views))
    }

    /// The generic face under 65 lamps, with cast shadows.
    pub fn generic(gpu: &Gpu) -> Result<Self, RecognizeError> {
        let (face, scene, mut views) = (Face::generic(), frontal::scene(1, Light::default()), Vec::new());
        let [strength, ambient] = IRRADIANCE.map(DVec3::splat);
        let lamps = AZIMUTHS.iter().flat_map(|&right| ELEVATIONS.map(|up| Lamp::at(right, up, strength)));
        let lightings = lamps.map(|lamp| Lighting::from_lamps(&[lamp], ambient));
        let shots: Vec<_> = lightings.map(|lighting| Shot::new(scene.pose, lighting)).collect();
        let synthesiser = Synthesiser::new(gpu, Style { shadows: true, ..Style::default() })?;
        synthesiser.render([Ok(face.clone())], &scene.camera, &shots, |_, _, rgb| {
            let frame = RgbImage::from_raw(frontal::SIZE.x, frontal::SIZE.y, rgb.into());
            let picture = DynamicImage::from(frame.expect("a frame has the camera's size")).into_rgba8();
            views.push(View { picture, scene, shape: face.mesh.positions.clone(), quality: 1.0 });
            Ok::<_, SynthError>(())
        })?;
        Ok(Self(views))
    }
}
