//! A gallery in memory, ranked by any method.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use image::GrayImage;
use rayon::prelude::*;

use super::explanation::{Explanation, PictureColumn};
use super::features::Features;
use super::member::{Member, Portrayal};
use super::relight::{self, GalleryPicture, Relighter};
use super::{
    Bootstrap, Candidate, Comparer, Difference, Identification, Measure, Method, Probe, RecognizeError, grey_view,
    probe, verdict,
};
use crate::gallery::{Entry, Gallery, GalleryError, Person};
use crate::gpu::Gpu;
use crate::register::{Embedder, RegisterError};
use crate::render::Renderer;

/// The most frames of a probe that the network sees.
const EMBEDDED_FRAMES: usize = 4;
/// People loaded at a time. A thread that waits for the network takes up another, and this bounds how many.
const LOADED_TOGETHER: usize = 32;

/// Holds the enrolled people, and compares probes with them.
pub struct Recognizer {
    /// Whichever method ranks, the first person is named only if their default distance is at most this.
    /// At 1 the nearest is always named.
    pub threshold: f64,
    /// How [`Method::Synthesis`] compares a frame.
    pub difference: Difference,
    /// How [`Method::Synthesis`] combines the frames.
    pub measure: Measure,
    gpu: Gpu,
    pub(super) embedder: Option<Embedder>,
    members: Vec<Member>,
    /// It is made when first needed.
    relighter: OnceLock<Relighter>,
}

impl Recognizer {
    /// The threshold at which a stranger is seldom named.
    pub const DEFAULT_THRESHOLD: f64 = 0.5;

    /// An empty gallery that needs no network. It knows few people in everyday photographs.
    pub fn new(gpu: &Gpu) -> Result<Self, RecognizeError> {
        Ok(Self::with_embedder(gpu, None))
    }

    /// An empty gallery whose default method also asks dlib's network, if that is given.
    pub fn with_embedder(gpu: &Gpu, embedder: Option<Embedder>) -> Self {
        Self {
            threshold: Self::DEFAULT_THRESHOLD,
            difference: Difference::default(),
            measure: Measure::default(),
            gpu: gpu.clone(),
            embedder,
            members: Vec::new(),
            relighter: OnceLock::new(),
        }
    }

    /// Adds a person. A scan is known by a rendering of it, beside any pictures.
    pub fn add(&mut self, name: &str, person: Person) -> Result<(), RecognizeError> {
        self.members.push(Member::new(&self.gpu, self.embedder.as_ref(), name, person)?);
        Ok(())
    }

    /// Reads and adds people in order, on all cores. Each entry's outcome says whether its file could be read; those
    /// that could not are left out.
    ///
    /// What is worked out for a person is kept in the gallery's folder `.ninelight-cache`, so a second load is far
    /// quicker.
    pub fn load(&mut self, entries: &[Entry]) -> Result<Vec<Result<(), GalleryError>>, RecognizeError> {
        self.load_with_progress(entries, || {})
    }

    /// As [`Self::load`], and calls `on_person` after each.
    pub fn load_with_progress(
        &mut self,
        entries: &[Entry],
        mut on_person: impl FnMut(),
    ) -> Result<Vec<Result<(), GalleryError>>, RecognizeError> {
        let folders: BTreeSet<_> = entries.iter().filter_map(|entry| entry.path().parent()).collect();
        folders.into_iter().flat_map(Gallery::open).for_each(|gallery| _ = gallery.prune_cache());
        let mut outcomes = Vec::new();
        for entries in entries.chunks(LOADED_TOGETHER) {
            let load = |entry| Member::load(&self.gpu, self.embedder.as_ref(), entry);
            for member in entries.par_iter().map(load).collect::<Vec<_>>() {
                outcomes.push(match member.map(|member| self.members.push(member)) {
                    Err(RecognizeError::Gallery(unreadable)) => Err(unreadable),
                    added => Ok(added?),
                });
                on_person();
            }
        }
        Ok(outcomes)
    }

    /// How many of the people loaded could not be cached, as in a folder that is read-only.
    pub fn uncached(&self) -> usize {
        self.members.iter().filter(|member| member.is_uncached).count()
    }

    /// The people's names, in the order in which they were added.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }

    /// Replaces [`Bootstrap::generic`] as the set that relighting learns light from.
    pub fn set_bootstrap(&mut self, bootstrap: &Bootstrap) {
        self.relighter = relighter_of(bootstrap).into();
        self.members.iter_mut().for_each(Member::forget_quotients);
    }

    /// Ranks everyone, and names the first unless the probe seems to be a stranger.
    pub fn identify(&self, probe: &Probe, method: Method) -> Result<Identification, RecognizeError> {
        let Some(features) = self.features(probe)? else { return Ok(Identification::default()) };
        self.rank(probe, &features, method)
    }

    /// `None` if the probe shows no face.
    pub(super) fn features(&self, probe: &Probe) -> Result<Option<Features>, RegisterError> {
        // A crop lacks much of what the network looks at.
        let embedder = self.embedder.as_ref().filter(|_| !probe.is_crop());
        (probe.frame_count() > 0).then(|| Features::of(probe.views(), embedder, EMBEDDED_FRAMES)).transpose()
    }

    pub(super) fn rank(
        &self,
        probe: &Probe,
        features: &Features,
        method: Method,
    ) -> Result<Identification, RecognizeError> {
        let best = || grey_view::frontal(&probe.views()[probe::best(probe.views()).expect("it has features")]);
        let distances = match method {
            Method::Default => None,
            Method::Synthesis => Some(self.synthesis_distances(probe)?),
            Method::Relight => Some(self.relighter()?.relit_distances(&best(), &self.pictures()?)),
            Method::Correlation => Some(relight::plain_distances(&best(), &self.pictures()?)),
            Method::Quotient => Some(self.relighter()?.quotient_distances(&best(), &self.pictures()?)),
        };
        Ok(self.answer(features, distances))
    }

    /// Ranks by the `distances` of another method, or else by the default's.
    pub(super) fn answer(&self, features: &Features, distances: Option<Vec<f64>>) -> Identification {
        let people: Vec<_> = self.members.iter().map(|member| &member.features).collect();
        let verdicts = verdict::distances(features, &people);
        let distances = distances.as_ref().unwrap_or(&verdicts);
        let mut order: Vec<_> = (0..distances.len()).collect();
        order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let name = |index: usize| self.members[index].name.clone();
        Identification {
            name: order.first().filter(|&&first| verdicts[first] <= self.threshold).map(|&first| name(first)),
            ranking: order.iter().map(|&index| Candidate { name: name(index), distance: distances[index] }).collect(),
        }
    }

    /// Each person's picture in the light of the probe, in the order of [`Self::names`]. None if it shows no face.
    pub fn relit(&self, probe: &Probe) -> Result<Vec<GrayImage>, RecognizeError> {
        let Some(best) = probe::best(probe.views()) else { return Ok(Vec::new()) };
        Ok(self.relighter()?.relit_pictures(&grey_view::frontal(&probe.views()[best]), &self.pictures()?))
    }

    /// The probe's best frame beside the first few of a ranking, synthesised to match it. None if it shows no face.
    pub fn explain(
        &self,
        title: &str,
        probe: &Probe,
        answer: &Identification,
    ) -> Result<Option<Explanation>, RecognizeError> {
        let views = probe.lit_views(&self.gpu)?;
        let Some(view) = probe::best(&views).map(|best| &views[best]) else { return Ok(None) };
        let mut columns = vec![PictureColumn::of_probe(view, &Features::of(probe.views(), None, 1)?.template.detail())];
        for candidate in answer.ranking.iter().take(Explanation::CANDIDATES) {
            let Some(member) = self.members.iter().find(|member| member.name == candidate.name) else { continue };
            let synthesis = Renderer::new(&self.gpu, &member.portrayal(&self.gpu)?.face)?.picture(&view.scene)?;
            columns.push(PictureColumn::of_candidate(candidate, view, synthesis, &member.features.template.detail()));
        }
        Ok(Some(Explanation::new(title, answer, columns)))
    }

    fn portrayals(&self) -> Result<Vec<&Portrayal>, RecognizeError> {
        self.members.par_iter().map(|member| member.portrayal(&self.gpu)).collect()
    }

    fn pictures(&self) -> Result<Vec<&GalleryPicture>, RecognizeError> {
        Ok(self.portrayals()?.into_iter().map(|portrayal| &portrayal.picture).collect())
    }

    fn synthesis_distances(&self, probe: &Probe) -> Result<Vec<f64>, RecognizeError> {
        let faces = self.portrayals()?.into_iter().map(|portrayal| &portrayal.face);
        let distances = Comparer::new(&self.gpu).distances(&probe.lit_views(&self.gpu)?, faces, self.difference)?;
        Ok(distances.iter().map(|frames| self.measure.combine(frames)).collect())
    }

    fn relighter(&self) -> Result<&Relighter, RecognizeError> {
        if let Some(relighter) = self.relighter.get() {
            return Ok(relighter);
        }
        let generic = relighter_of(&Bootstrap::generic(&self.gpu)?);
        Ok(self.relighter.get_or_init(|| generic))
    }
}

fn relighter_of(Bootstrap(views): &Bootstrap) -> Relighter {
    Relighter::new(&views.par_iter().map(grey_view::frontal).collect::<Vec<_>>())
}
