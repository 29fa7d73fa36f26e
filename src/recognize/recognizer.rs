//! A gallery in memory, ranked by any method.

use std::sync::OnceLock;

use glam::Vec3;
use image::GrayImage;
use rayon::prelude::*;

use super::detail::Detail;
use super::explanation::{Explanation, PictureColumn};
use super::frontal::{self, Frontaliser};
use super::matcher::{Matcher, Shifted, Template};
use super::relight::{self, GalleryPicture, Relighter};
use super::{
    Bootstrap, Candidate, Comparer, Difference, Identification, Measure, Method, Probe, RecognizeError, probe, verdict,
};
use crate::face::Face;
use crate::gallery::{Entry, GalleryError, Person, View};
use crate::gpu::Gpu;
use crate::render::{RenderError, Renderer};
use crate::synth::Lighting;

/// Millimetres. Synthesis draws pixels of about this size, so finer texels would only alias.
const TEXEL: f32 = 2.0;

struct Enrolled {
    name: String,
    face: Face,
    template: Template,
    /// The likeness to the generic face.
    typicality: f32,
    /// The best view.
    picture: GalleryPicture,
}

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
    frontaliser: Frontaliser,
    generic: Template,
    members: Vec<Enrolled>,
    /// It is made when first needed.
    relighter: OnceLock<Relighter>,
}

impl Recognizer {
    /// The threshold at which a stranger is seldom named.
    pub const DEFAULT_THRESHOLD: f64 = 0.5;

    /// An empty gallery.
    pub fn new(gpu: &Gpu) -> Result<Self, RecognizeError> {
        let face = Face::generic();
        let renderer = Renderer::new(gpu, face)?;
        let frontaliser = Frontaliser::new(&renderer)?;
        let views = [portrait(&renderer, &face.mesh.positions)?];
        let generic = Template::new(Detail::of(&views, &frontaliser.frontals(&views)));
        Ok(Self {
            threshold: Self::DEFAULT_THRESHOLD,
            difference: Difference::default(),
            measure: Measure::default(),
            gpu: gpu.clone(),
            frontaliser,
            generic,
            members: Vec::new(),
            relighter: OnceLock::new(),
        })
    }

    /// Adds a person. A scan is known by a rendering of it, beside any pictures.
    pub fn add(&mut self, name: &str, person: Person) -> Result<(), RecognizeError> {
        self.members.push(self.member(name, person)?);
        Ok(())
    }

    /// Reads and adds people in order, on all cores. Each entry's outcome says whether its file could be read; those
    /// that could not are left out.
    pub fn load(&mut self, entries: &[Entry]) -> Result<Vec<Result<(), GalleryError>>, RecognizeError> {
        let read = |entry: &Entry| entry.person().map(|person| self.member(entry.name(), person));
        let people: Vec<_> = entries.par_iter().map(read).collect();
        let add = |person: Result<Result<_, RenderError>, _>| match person {
            Ok(member) => Ok(member.map(|member| self.members.push(member)).map(Ok)?),
            Err(unreadable) => Ok(Err(unreadable)),
        };
        people.into_iter().map(add).collect()
    }

    /// The people's names, in the order in which they were added.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }

    /// Replaces [`Bootstrap::generic`] as the set that relighting learns light from.
    pub fn set_bootstrap(&mut self, bootstrap: &Bootstrap) {
        self.relighter = self.relighter_of(bootstrap).into();
        self.members.iter_mut().for_each(|member| member.picture.forget_quotients());
    }

    /// Ranks everyone, and names the first unless the probe seems to be a stranger.
    pub fn identify(&self, probe: &Probe, method: Method) -> Result<Identification, RecognizeError> {
        let Some(best) = probe::best(probe.views()) else { return Ok(Identification::default()) };
        let frontals = self.frontaliser.frontals(probe.views());
        let (verdicts, best) = (self.default_distances(&Detail::of(probe.views(), &frontals)), &frontals[best]);
        let distances = match method {
            Method::Default => verdicts.clone(),
            Method::Synthesis => self.synthesis_distances(probe)?,
            Method::Relight => self.relighter()?.relit_distances(best, &self.pictures()),
            Method::Correlation => relight::plain_distances(best, &self.pictures()),
            Method::Quotient => self.relighter()?.quotient_distances(best, &self.pictures()),
        };
        let mut order: Vec<_> = (0..distances.len()).collect();
        order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let name = |index: usize| self.members[index].name.clone();
        Ok(Identification {
            name: order.first().filter(|&&first| verdicts[first] <= self.threshold).map(|&first| name(first)),
            ranking: order.iter().map(|&index| Candidate { name: name(index), distance: distances[index] }).collect(),
        })
    }

    /// Each person's picture in the light of the probe, in the order of [`Self::names`]. None if it shows no face.
    pub fn relit(&self, probe: &Probe) -> Result<Vec<GrayImage>, RecognizeError> {
        let Some(best) = probe::best(probe.views()) else { return Ok(Vec::new()) };
        Ok(self.relighter()?.relit_pictures(&self.frontaliser.frontal(&probe.views()[best]), &self.pictures()))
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
        let mut columns =
            vec![PictureColumn::of_probe(view, &Detail::of(probe.views(), &self.frontaliser.frontals(probe.views())))];
        for candidate in answer.ranking.iter().take(Explanation::CANDIDATES) {
            let Some(index) = self.names().position(|name| name == candidate.name) else { continue };
            let synthesis = Renderer::new(&self.gpu, &self.members[index].face)?.picture(&view.scene)?;
            columns.push(PictureColumn::of_candidate(candidate, view, synthesis, &self.members[index].template.detail));
        }
        Ok(Some(Explanation::new(title, answer, columns)))
    }

    fn member(&self, name: &str, person: Person) -> Result<Enrolled, RenderError> {
        let Person { model, is_scan, mut views, .. } = person;
        if is_scan || views.is_empty() {
            views.push(portrait(&Renderer::new(&self.gpu, &model.face)?, &model.landmarks)?);
        }
        let mut frontals = self.frontaliser.frontals(&views);
        let detail = Detail::of(&views, &frontals);
        let picture = GalleryPicture::new(frontals.swap_remove(probe::best(&views).expect("there is a view")));
        let (face, typicality) = (model.mask().with_texels_up_to(TEXEL), Shifted::new(&detail).score(&self.generic));
        Ok(Enrolled { name: name.into(), face, template: Template::new(detail), typicality, picture })
    }

    fn default_distances(&self, detail: &Detail) -> Vec<f64> {
        let matcher = Matcher::new(detail);
        let people: Vec<_> =
            self.members.par_iter().map(|member| (matcher.likeness(&member.template), member.typicality)).collect();
        verdict::distances(matcher.direct.score(&self.generic), &people)
    }

    fn pictures(&self) -> Vec<&GalleryPicture> {
        self.members.iter().map(|member| &member.picture).collect()
    }

    fn synthesis_distances(&self, probe: &Probe) -> Result<Vec<f64>, RecognizeError> {
        let faces = self.members.iter().map(|member| &member.face);
        let distances = Comparer::new(&self.gpu).distances(&probe.lit_views(&self.gpu)?, faces, self.difference)?;
        Ok(distances.iter().map(|frames| self.measure.combine(frames)).collect())
    }

    fn relighter(&self) -> Result<&Relighter, RecognizeError> {
        if let Some(relighter) = self.relighter.get() {
            return Ok(relighter);
        }
        let generic = self.relighter_of(&Bootstrap::generic(&self.gpu)?);
        Ok(self.relighter.get_or_init(|| generic))
    }

    fn relighter_of(&self, Bootstrap(views): &Bootstrap) -> Relighter {
        Relighter::new(&self.frontaliser.frontals(views))
    }
}

/// A face from the front, under a plain light.
fn portrait(renderer: &Renderer, landmarks: &[Vec3]) -> Result<View, RenderError> {
    let scene = frontal::scene(3, Lighting::default().grey());
    Ok(View { picture: renderer.picture(&scene)?, scene, shape: landmarks.into(), quality: 1.0 })
}
