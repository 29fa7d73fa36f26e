//! All that is kept of one person.

use glam::{Vec3, Vec4};
use image::RgbImage;

use super::{EnrollError, Model, View, fuse, tone, view};
use crate::face::anatomy::LANDMARKS;
use crate::face::{MEAN_ALBEDO, luminance};
use crate::gpu::Gpu;

/// What files show of a person. [`Enroller`](super::Enroller) and [`Scan`](super::Scan) gather it.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Registered pictures.
    pub views: Vec<View>,
    /// Tight frontal crops.
    pub crops: Vec<RgbImage>,
    /// A registered scan.
    pub scan: Option<Model>,
    /// The albedo of [plain skin](crate::track::TrackedFace::skin), if more than the views has told it.
    pub skin: Option<Vec3>,
}

impl Evidence {
    /// Adds more. Of over [`Person::MAX_VIEWS`] views, the best and most varied stay.
    pub fn merge(&mut self, more: Self) -> Result<(), EnrollError> {
        if self.scan.is_some() && more.scan.is_some() {
            return Err(EnrollError::SecondScan);
        }
        self.skin = shared_skin([self, &more]);
        self.scan = self.scan.take().or(more.scan);
        extend_with_new(&mut self.views, more.views);
        extend_with_new(&mut self.crops, more.crops);
        view::keep_varied(&mut self.views, Person::MAX_VIEWS, |view| (&view.scene, view.quality));
        Ok(())
    }

    fn skin_colour(&self) -> Option<Vec3> {
        self.skin.or_else(|| tone::skin_colour(&self.views))
    }
}

/// The geometric mean, by the quality of the views. A monochrome picture has a say in luminance alone.
fn shared_skin(parts: [&Evidence; 2]) -> Option<Vec3> {
    let (mut tones, mut hues) = (Vec4::ZERO, Vec4::ZERO);
    for (part, skin) in parts.into_iter().filter_map(|part| Some((part, part.skin_colour()?))) {
        let (weight, tone) = (part.views.iter().map(|view| view.quality as f32).sum::<f32>(), luminance(skin.into()));
        let hue = (skin / tone).max(Vec3::splat(1e-3)).ln();
        tones += Vec3::splat(tone.max(1e-3).ln()).extend(1.0) * weight;
        hues += hue.extend(1.0) * weight * if hue.length() < 0.02 { 1e-4 } else { 1.0 };
    }
    (tones.w > 0.0).then(|| (tones / tones.w + hues / hues.w).truncate().exp())
}

fn extend_with_new<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}

/// An enrolled person.
#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    /// The 3D face.
    pub model: Model,
    /// Whether the model is a scan. If not, it was fused from the views.
    pub is_scan: bool,
    /// The registered pictures.
    pub views: Vec<View>,
    /// Tight frontal crops, as they were given.
    pub crops: Vec<RgbImage>,
    /// The tag and content of each section that a later release stored. They are written back as they were.
    pub(super) unknown_sections: Vec<([u8; 4], Vec<u8>)>,
}

impl Person {
    /// The most views kept.
    pub const MAX_VIEWS: usize = 16;

    /// The person whose model is the evidence's scan, or else is fused from its views.
    pub fn new(gpu: &Gpu, evidence: Evidence) -> Result<Self, EnrollError> {
        let skin = evidence.skin_colour().unwrap_or(Vec3::splat(MEAN_ALBEDO));
        let Evidence { views, crops, scan, .. } = evidence;
        let is_scan = scan.is_some();
        let model = scan.map_or_else(|| fuse::model(gpu, &views, skin), Ok)?;
        Ok(Self { model, is_scan, views, crops, unknown_sections: Vec::new() })
    }

    /// The model, unless it was fused from the views and so shows nothing more than they do.
    pub(crate) fn scan(&self) -> Option<&Model> {
        (self.is_scan || self.views.is_empty()).then_some(&self.model)
    }

    /// This person, built again with more evidence.
    pub fn with(self, gpu: &Gpu, more: Evidence) -> Result<Self, EnrollError> {
        let skin =
            (!self.is_scan && self.model.face.mesh.uvs.len() >= LANDMARKS).then(|| self.model.face.skin_colour());
        let mut evidence =
            Evidence { views: self.views, crops: self.crops, scan: self.is_scan.then_some(self.model), skin };
        evidence.merge(more)?;
        Ok(Self { unknown_sections: self.unknown_sections, ..Self::new(gpu, evidence)? })
    }
}

/// A person with a ready-made model and no pictures, kept as a scan is.
impl From<Model> for Person {
    fn from(model: Model) -> Self {
        Self { model, is_scan: true, views: Vec::new(), crops: Vec::new(), unknown_sections: Vec::new() }
    }
}
