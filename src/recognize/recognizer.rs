//! A gallery in memory, ranked by any method.

use std::sync::OnceLock;

use image::GrayImage;
use serde::Serialize;

use super::detail::Detail;
use super::explanation::{Column, Explanation};
use super::frontal::{self, Chart, Frontal};
use super::matcher::Matcher;
use super::relight::{self, Relighter};
use super::{Bootstrap, Comparer, Difference, Measure, Method, Probe, RecognizeError, probe, verdict};
use crate::face::Face;
use crate::gallery::{Model, Person, View};
use crate::gpu::Gpu;
use crate::render::{RenderError, Renderer};
use crate::synth::Lighting;

/// Millimetres. Synthesis draws pixels of about this size, so finer texels would only alias.
const TEXEL: f32 = 2.0;

/// One enrolled person's distance from a probe.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// The name.
    pub name: String,
    /// Smaller is more alike. The scale is the method's own.
    pub distance: f64,
}

/// Who a probe shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Identification {
    /// The first of the ranking, if they match well enough.
    pub name: Option<String>,
    /// Everyone, best first. It is empty if the probe shows no face.
    pub ranking: Vec<Candidate>,
}

struct Member {
    name: String,
    face: Face,
    /// The likeness to the generic face.
    typicality: f32,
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
    chart: Chart,
    generic: Matcher,
    members: Vec<Member>,
    details: Matcher,
    /// Each member's best view.
    frontals: Vec<Frontal>,
    // Each is made when first needed.
    comparer: OnceLock<Comparer>,
    relighter: OnceLock<Relighter>,
}

impl Recognizer {
    /// The threshold at which a stranger is seldom named.
    pub const DEFAULT_THRESHOLD: f64 = 0.5;

    /// An empty gallery.
    pub fn new(gpu: &Gpu) -> Result<Self, RecognizeError> {
        let (chart, mut generic, face) = (Chart::new(gpu)?, Matcher::new(), Face::generic().clone());
        generic.add(&Detail::of(&chart, &[portrait(gpu, &Model { landmarks: face.mesh.positions.clone(), face })?]));
        Ok(Self {
            threshold: Self::DEFAULT_THRESHOLD,
            difference: Difference::default(),
            measure: Measure::default(),
            gpu: gpu.clone(),
            chart,
            generic,
            members: Vec::new(),
            details: Matcher::new(),
            frontals: Vec::new(),
            comparer: OnceLock::new(),
            relighter: OnceLock::new(),
        })
    }

    /// Adds a person. A scan is known by a rendering of it, beside any pictures.
    pub fn add(&mut self, name: &str, person: Person) -> Result<(), RecognizeError> {
        let Person { model, is_scan, mut views, .. } = person;
        if is_scan || views.is_empty() {
            views.push(portrait(&self.gpu, &model)?);
        }
        let detail = Detail::of(&self.chart, &views);
        self.frontals.extend(probe::best(&views).map(|view| self.chart.frontal(view)));
        self.details.add(&detail);
        let (face, typicality) = (model.face.with_texels_up_to(TEXEL), self.generic.likeness(&detail)[0]);
        self.members.push(Member { name: name.into(), face, typicality });
        Ok(())
    }

    /// The people's names, in the order in which they were added.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }

    /// Replaces [`Bootstrap::generic`] as the set that relighting learns light from.
    pub fn set_bootstrap(&mut self, bootstrap: &Bootstrap) {
        self.relighter = self.relighter_of(bootstrap).into();
    }

    /// Ranks everyone, and names the first unless the probe seems to be a stranger.
    pub fn identify(&self, probe: &Probe, method: Method) -> Result<Identification, RecognizeError> {
        let Some(best) = probe::best(probe.views()) else { return Ok(Identification::default()) };
        let verdicts = self.default_distances(probe);
        let distances = match method {
            Method::Default => verdicts.clone(),
            Method::Synthesis => self.synthesis_distances(probe)?,
            Method::Relight => self.relighter()?.relit_distances(&self.chart.frontal(best), &self.frontals),
            Method::Correlation => relight::plain_distances(&self.chart.frontal(best), &self.frontals),
            Method::Quotient => self.relighter()?.quotient_distances(&self.chart.frontal(best), &self.frontals),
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
        Ok(self.relighter()?.relit_pictures(&self.chart.frontal(best), &self.frontals))
    }

    /// The probe's best frame beside the first few of a ranking, synthesised to match it. None if it shows no face.
    pub fn explain(
        &self,
        title: &str,
        probe: &Probe,
        answer: &Identification,
    ) -> Result<Option<Explanation>, RecognizeError> {
        let views = probe.lit_views(&self.gpu)?;
        let Some(view) = probe::best(&views) else { return Ok(None) };
        let mut columns = vec![Column::of_probe(view, &Detail::of(&self.chart, probe.views()))];
        for candidate in answer.ranking.iter().take(Explanation::CANDIDATES) {
            let Some(index) = self.names().position(|name| name == candidate.name) else { continue };
            let synthesis = Renderer::new(&self.gpu, &self.members[index].face)?.picture(&view.scene)?;
            columns.push(Column::of_candidate(candidate, view, synthesis, &self.details.detail(index)));
        }
        Ok(Some(Explanation::new(title, answer, columns)))
    }

    fn default_distances(&self, probe: &Probe) -> Vec<f64> {
        let detail = Detail::of(&self.chart, probe.views());
        let typicalities = self.members.iter().map(|member| member.typicality);
        let people: Vec<_> = self.details.compare(&detail).into_iter().zip(typicalities).collect();
        verdict::distances(self.generic.likeness(&detail)[0], &people)
    }

    fn synthesis_distances(&self, probe: &Probe) -> Result<Vec<f64>, RecognizeError> {
        let comparer = self.comparer.get_or_init(|| Comparer::new(&self.gpu));
        let faces = self.members.iter().map(|member| &member.face);
        let distances = comparer.distances(&probe.lit_views(&self.gpu)?, faces, self.difference)?;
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
        Relighter::new(&views.iter().map(|view| self.chart.frontal(view)).collect::<Vec<_>>())
    }
}

/// A model from the front, under a plain light.
fn portrait(gpu: &Gpu, Model { face, landmarks }: &Model) -> Result<View, RenderError> {
    let scene = frontal::scene(3, Lighting::default().grey());
    Ok(View { picture: Renderer::new(gpu, face)?.picture(&scene)?, scene, shape: landmarks.clone(), quality: 1.0 })
}
