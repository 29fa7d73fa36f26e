//! All that the default method keeps of a person or a probe.

use bytemuck::{cast_slice, pod_read_unaligned};
use glam::{DVec3, UVec2};
use rayon::prelude::*;

use super::grey_view;
use crate::gallery::{Model, View};
use crate::gpu::Gpu;
use crate::matching::detail::Detail;
use crate::matching::frontal::{self, Frontal};
use crate::matching::matcher::Template;
use crate::register::{Embedder, Embedding, RegisterError};
use crate::render::{RenderError, Renderer, Scene};
use crate::synth::{Lamp, Lighting};
use crate::{Camera, Picture, PixelFormat, Plane};

/// The side of a portrait, in pixels: about 210 mm, which holds all that the network looks at.
const PORTRAIT: u32 = 480;
/// Degrees by which its lamp is raised. The network knows faces best in light from above.
const PORTRAIT_LAMP: f64 = 35.0;

/// What one view adds.
#[derive(Clone)]
pub(crate) struct ViewFeatures {
    frontal: Frontal,
    pub quality: f64,
    /// The angle between the face's direction and the camera's, in radians.
    turn: f64,
    embedding: Option<Embedding>,
}

impl ViewFeatures {
    pub fn new(view: &View, embedder: Option<&Embedder>) -> Result<Self, RegisterError> {
        let (Scene { camera, pose, .. }, (width, height)) = (view.scene, view.picture.dimensions());
        let embed = |embedder: &Embedder| {
            let plane = Plane { bytes: &view.picture, stride: PixelFormat::Rgba.bytes() * width as usize };
            let picture = Picture::packed(width, height, plane, PixelFormat::Rgba).map_err(RegisterError::network)?;
            embedder.embed(&picture, &camera, &pose, &view.shape)
        };
        let (frontal, turn) = (grey_view::frontal(view), (-pose.viewpoint().z).clamp(-1.0, 1.0).acos());
        Ok(Self { frontal, quality: view.quality, turn, embedding: embedder.map(embed).transpose()? })
    }
}

/// The mean over some views.
#[derive(Clone)]
pub(crate) struct Features {
    pub template: Template,
    pub turn: f32,
    /// Its length is 1 for one view, and a little less for views that differ.
    pub embedding: Option<Embedding>,
}

impl Features {
    /// `views` is not empty. The network sees the best of each of `most` runs of them.
    pub fn of(views: &[View], embedder: Option<&Embedder>, most: usize) -> Result<Self, RegisterError> {
        let length = views.len().div_ceil(most);
        let of_view = |(index, view)| {
            let run = views.chunks(length).nth(index / length).unwrap_or_default();
            ViewFeatures::new(view, embedder.filter(|_| super::probe::best(run) == Some(index % length)))
        };
        let each: Vec<_> = views.par_iter().enumerate().map(of_view).collect::<Result<_, _>>()?;
        Ok(Self::mean(&each))
    }

    /// `views` is not empty.
    pub fn mean(views: &[ViewFeatures]) -> Self {
        let frontals: Vec<_> = views.iter().map(|view| (&view.frontal, view.quality)).collect();
        let total: f64 = views.iter().map(|view| view.quality).sum();
        let turn = views.iter().map(|view| view.turn * view.quality).sum::<f64>() / total;
        let embedded = views.iter().filter_map(|view| Some((view.embedding?, view.quality as f32)));
        let sums =
            embedded.map(|(embedding, weight)| (embedding * weight, weight)).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
        // A mean is nearer to everyone than its views are. Halfway to unit length, strangers match as often as ever.
        let embedding = sums.map(|(sum, weight)| sum / (sum.norm() * weight).sqrt());
        Self { template: Template::new(&Detail::of(&frontals)), turn: turn as f32, embedding }
    }

    /// For the gallery's cache. Raise [`Self::VERSION`] when the same views come to give other bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let embedding = self.embedding.as_ref().map_or([].as_slice(), Embedding::as_slice);
        [self.turn.to_le_bytes().as_slice(), &self.template.to_bytes(), cast_slice(embedding)].concat()
    }

    pub const VERSION: u32 = 1;

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (turn, rest) = bytes.split_first_chunk()?;
        let (template, rest) = Template::from_bytes(rest)?;
        let embedding = (rest.len() == size_of::<Embedding>()).then(|| pod_read_unaligned::<[f32; 128]>(rest).into());
        Some(Self { template, turn: f32::from_le_bytes(*turn), embedding })
    }
}

/// The views that a person is known by. A scan adds a picture of it from the front, under a plain light.
pub(crate) fn known_views(gpu: &Gpu, mut views: Vec<View>, scan: Option<&Model>) -> Result<Vec<View>, RenderError> {
    if let Some(Model { face, landmarks }) = scan {
        let lamp = Lamp::at(0.0, PORTRAIT_LAMP, DVec3::splat(0.6));
        let scene = frontal::scene(3, Lighting::from_lamps(&[lamp], DVec3::splat(0.2)).grey());
        let scene = Scene { camera: Camera::centred(UVec2::splat(PORTRAIT), scene.camera.focal.x), ..scene };
        let shape = landmarks.clone();
        views.push(View { picture: Renderer::new(gpu, face)?.picture(&scene)?, scene, shape, quality: 1.0 });
    }
    Ok(views)
}
