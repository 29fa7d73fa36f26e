//! Names a tracker's faces as the frames come.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::features::{Features, ViewFeatures};
use super::{Candidate, RecognizeError, Recognizer, verdict};
use crate::Picture;
use crate::gallery::View;
use crate::register::RegisterError;
use crate::track::Tracker;

/// Seconds between snapshots of a face: for each that it has so far, and at most.
const INTERVAL: [f64; 2] = [0.2, 1.0];
/// A name comes from this many snapshots, which are the best. With each new one the older count this much.
const SNAPSHOTS: usize = 6;
const AGEING: f64 = 0.9;
/// The distance from the earlier snapshots at which a new one shows someone else.
const SOMEONE_ELSE: f64 = 0.9;
/// Seconds for which a face that has gone keeps its snapshots.
const MEMORY: f64 = 60.0;

type Snapshots = Vec<ViewFeatures>;
type Answer = Result<(Snapshots, Option<Candidate>), RegisterError>;

#[derive(Default)]
struct NamedFace {
    person: Option<Candidate>,
    snapshots: Snapshots,
    /// The time of the last snapshot.
    taken: Option<f64>,
    task: Option<blocking::Task<Answer>>,
}

/// Names the faces of one [`Tracker`] by the default method, from a few snapshots of each.
pub struct Namer {
    recognizer: Arc<Recognizer>,
    faces: BTreeMap<u32, NamedFace>,
    is_live: bool,
}

impl Namer {
    /// A namer that has each answer in the frame that it is of, so the same frames give the same names.
    pub fn new(recognizer: Arc<Recognizer>) -> Self {
        Self { recognizer, faces: BTreeMap::new(), is_live: false }
    }

    /// For frames that arrive in real time: [`Self::update`] never waits, and a name comes a few frames late.
    #[must_use]
    pub fn live(self) -> Self {
        Self { is_live: true, ..self }
    }

    /// Takes in the frame that `tracker` saw last, and gives the name of each of its [faces](Tracker::faces). `None` is
    /// a stranger. Of two faces that match one person, only the nearer has the name.
    pub fn update(
        &mut self,
        picture: &Picture,
        timestamp: f64,
        tracker: &Tracker,
    ) -> Result<Vec<Option<String>>, RecognizeError> {
        let since = |face: &NamedFace| face.taken.map_or(f64::INFINITY, |taken| (timestamp - taken).abs());
        self.faces.retain(|_, face| since(face) < MEMORY);
        for seen in tracker.annotations() {
            let face = self.faces.entry(seen.face.id).or_default();
            if face.task.is_none() && since(face) >= INTERVAL[1].min(INTERVAL[0] * face.snapshots.len() as f64) {
                let (recognizer, view) = (self.recognizer.clone(), View::annotated(&seen, picture));
                let snapshots = std::mem::take(&mut face.snapshots);
                face.task = Some(blocking::unblock(move || named(&recognizer, snapshots, &view)));
                face.taken = Some(timestamp);
            }
        }
        for face in self.faces.values_mut() {
            if let Some(task) = face.task.take_if(|task| !self.is_live || task.is_finished()) {
                (face.snapshots, face.person) = pollster::block_on(task)?;
            }
        }
        let people: Vec<_> = tracker.faces().iter().map(|face| self.faces.get(&face.id)?.person.as_ref()).collect();
        Ok(each_name_once(&people))
    }
}

fn each_name_once(people: &[Option<&Candidate>]) -> Vec<Option<String>> {
    let name = |person: &Option<&Candidate>| {
        let person = (*person)?;
        let namesakes = people.iter().flatten().filter(|other| other.name == person.name);
        let nearest = namesakes.min_by(|a, b| a.distance.total_cmp(&b.distance))?;
        std::ptr::eq(*nearest, person).then(|| person.name.clone())
    };
    people.iter().map(name).collect()
}

fn named(recognizer: &Recognizer, mut snapshots: Snapshots, view: &View) -> Answer {
    let newest = [ViewFeatures::new(view, recognizer.embedder.as_ref())?];
    if !snapshots.is_empty() && verdict::distance(&Features::mean(&newest), &Features::mean(&snapshots)) > SOMEONE_ELSE
    {
        snapshots.clear();
    }
    snapshots.iter_mut().for_each(|snapshot| snapshot.quality *= AGEING);
    snapshots.extend(newest);
    snapshots.sort_by(|a, b| b.quality.total_cmp(&a.quality));
    snapshots.truncate(SNAPSHOTS);
    let answer = recognizer.answer(&Features::mean(&snapshots), None);
    Ok((snapshots, answer.name.and(answer.ranking.into_iter().next())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_is_in_two_places() {
        let [far, near, other] =
            [("Ada", 0.4), ("Ada", 0.1), ("Bo", 0.3)].map(|(name, distance)| Candidate { name: name.into(), distance });
        let names = each_name_once(&[Some(&far), None, Some(&near), Some(&other)]);
        assert_eq!(names, [None, None, Some("Ada".into()), Some("Bo".into())]);
    }
}
