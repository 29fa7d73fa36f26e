//! All that decides the frames of a person, and those frames made ready to draw.

use std::sync::Arc;

use glam::{DVec3, UVec2};
use image::RgbImage;

use super::input::track_file::to_csv;
use super::{Backgrounds, Script, Shot, Style, SynthError, Variation};
use crate::Camera;
use crate::face::markup::{self, POINTS};
use crate::face::{Face, Rig};
use crate::gallery::Model;
use crate::render::{RenderError, check_face};

/// The frames in which everyone is drawn.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The poses, lights and expressions.
    pub script: Script,
    /// What is drawn at random in their place.
    pub variation: Variation,
    /// The camera, which sets the frames' size.
    pub camera: Camera,
    /// How frames are drawn.
    pub style: Style,
}

impl Dataset {
    /// These frames, from 0, of the person with this name. A frame is the same whichever others are asked for.
    pub fn clip(&self, name: &str, model: Model, frames: impl IntoIterator<Item = usize>) -> Result<Clip, SynthError> {
        self.clip_of(name, self.rig(model)?, frames)
    }

    /// A person as these frames need them. Keep it for [`Self::clip_of`] where few frames are drawn at a time.
    pub fn rig(&self, model: Model) -> Result<Rig, SynthError> {
        let Self { script, variation, .. } = self;
        check_face(&model.face).map_err(RenderError::Face)?;
        // Finer texels would alias even in the nearest frame.
        let nearest = script.shots.iter().map(|shot| shot.pose.translation.z).fold(f64::INFINITY, f64::min);
        let sample_side = nearest / (self.camera.focal.max_element() * f64::from(self.style.samples));
        let face = model.face.with_texels_up_to(sample_side as f32);
        let rig = if variation.expression || script.has_expressions() { Rig::new } else { Rig::rigid };
        Ok(rig(face, &model.landmarks))
    }

    /// [`Self::clip`] of a person whose [`Self::rig`] is at hand.
    pub fn clip_of(&self, name: &str, rig: Rig, frames: impl IntoIterator<Item = usize>) -> Result<Clip, SynthError> {
        let (Self { script, variation, .. }, frames) = (self, Vec::from_iter(frames));
        if let Some(frame) = frames.iter().find(|&&frame| frame >= script.shots.len()) {
            return Err(SynthError::Setting(format!("there is no frame {frame} among {}", script.shots.len())));
        }
        let choose = |all: &Backgrounds| {
            (all.clone(), frames.iter().map(|&frame| variation.background(name, frame, all.count())).collect())
        };
        Ok(Clip {
            shots: frames.iter().map(|&frame| variation.shot(script, name, frame)).collect(),
            rig,
            backgrounds: variation.backgrounds.as_ref().map(choose),
        })
    }
}

/// Some frames of one person.
#[derive(Clone, Debug)]
pub struct Clip {
    pub(super) shots: Vec<Shot>,
    pub(super) rig: Rig,
    /// With the index of each shot's.
    backgrounds: Option<(Backgrounds, Vec<usize>)>,
}

impl Clip {
    /// A face whose landmarks are not known, so that it can show no expression.
    pub(super) fn rigid(face: Face, shots: &[Shot]) -> Result<Self, SynthError> {
        check_face(&face).map_err(RenderError::Face)?;
        Ok(Self { shots: shots.into(), rig: Rig::rigid(face, &Face::generic().mesh.positions), backgrounds: None })
    }

    /// The pose, light and expression of each frame.
    pub fn shots(&self) -> &[Shot] {
        &self.shots
    }

    /// OpenFace's 68 points in one of the shots, in camera axes and millimetres.
    pub fn landmarks(&self, shot: usize) -> [DVec3; POINTS] {
        let Shot { pose, expression, .. } = &self.shots[shot];
        self.rig.points(expression).map(|point| pose.camera_from_head(point.as_dvec3()))
    }

    /// [`Script::to_csv`] of the shots, with the columns of `track --with landmarks` after the others.
    pub fn labels(&self, camera: &Camera) -> String {
        to_csv(&self.shots, &markup::column_names(), |shot| {
            let points = self.landmarks(shot);
            markup::column_values(&points.map(|point| camera.project(point)), &points)
        })
    }

    pub(super) fn background(&self, shot: usize, size: UVec2) -> Result<Option<Arc<RgbImage>>, SynthError> {
        self.backgrounds.as_ref().map(|(all, indices)| all.fitted(&indices[shot..], size)).transpose()
    }
}
