//! One enrolled person in a recogniser's memory.

use std::sync::OnceLock;

use super::features::{Features, known_views};
use super::relight::GalleryPicture;
use super::{RecognizeError, grey_view, probe};
use crate::face::Face;
use crate::gallery::{CacheSlot, Entry, Model, Person, View};
use crate::gpu::Gpu;
use crate::register::Embedder;

/// Millimetres. Synthesis draws pixels of about this size, so finer texels would only alias.
const TEXEL: f32 = 2.0;

pub(super) struct Member {
    pub name: String,
    pub features: Features,
    /// Whether the features could not be cached.
    pub is_uncached: bool,
    /// With a file, the portrayal is read when a method first needs it.
    file: Option<Entry>,
    portrayal: OnceLock<Portrayal>,
}

/// What the papers' methods compare. It takes twenty times the memory of the features.
pub(super) struct Portrayal {
    pub face: Face,
    /// The best view.
    pub picture: GalleryPicture,
}

impl Member {
    pub fn new(gpu: &Gpu, embedder: Option<&Embedder>, name: &str, person: Person) -> Result<Self, RecognizeError> {
        let (model, views) = model_and_views(gpu, person)?;
        let (features, portrayal) =
            (Features::of(&views, embedder, views.len())?, Portrayal::new(model, &views).into());
        Ok(Self { name: name.into(), features, is_uncached: false, file: None, portrayal })
    }

    /// Takes the features from the gallery's cache, or puts them there.
    pub fn load(gpu: &Gpu, embedder: Option<&Embedder>, entry: &Entry) -> Result<Self, RecognizeError> {
        let slot = CacheSlot::of(entry).ok();
        let cached = slot.as_ref().and_then(|slot| Features::from_bytes(&slot.read(entry, Features::VERSION)?));
        let (features, is_uncached) = match cached.filter(|cached| cached.embedding.is_some() || embedder.is_none()) {
            Some(features) => (features, false),
            None => {
                let (_, views) = model_and_views(gpu, entry.person()?)?;
                let features = Features::of(&views, embedder, views.len())?;
                let written = slot.map(|slot| slot.write(entry, Features::VERSION, &features.to_bytes()));
                (features, !matches!(written, Some(Ok(()))))
            }
        };
        Ok(Self {
            name: entry.name().into(),
            features,
            is_uncached,
            file: Some(entry.clone()),
            portrayal: OnceLock::new(),
        })
    }

    pub fn portrayal(&self, gpu: &Gpu) -> Result<&Portrayal, RecognizeError> {
        if let Some(entry) = self.file.as_ref().filter(|_| self.portrayal.get().is_none()) {
            let (model, views) = model_and_views(gpu, entry.person()?)?;
            _ = self.portrayal.set(Portrayal::new(model, &views));
        }
        Ok(self.portrayal.get().expect("a member has a file or a portrayal"))
    }

    pub fn forget_quotients(&mut self) {
        self.portrayal.get_mut().into_iter().for_each(|portrayal| portrayal.picture.forget_quotients());
    }
}

impl Portrayal {
    fn new(model: Model, views: &[View]) -> Self {
        let picture = GalleryPicture::new(grey_view::frontal(&views[probe::best(views).expect("there is a view")]));
        Self { face: model.mask().with_texels_up_to(TEXEL), picture }
    }
}

fn model_and_views(gpu: &Gpu, person: Person) -> Result<(Model, Vec<View>), RecognizeError> {
    let views = known_views(gpu, person.views.clone(), person.scan())?;
    Ok((person.model, views))
}
