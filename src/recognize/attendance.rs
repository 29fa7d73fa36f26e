//! Who appears in some footage, and when.

use serde::Serialize;

use super::features::Features;
use super::footage::Sighting;
use super::{Appearance, Footage, Identification, Method, Probe, RecognizeError, Recognizer, verdict};

/// Someone with a name comes before a stranger if they are seen for this share of the time, and are less prominent by
/// under this: a quarter smaller, or further off by a seventh of the picture.
const AS_LONG: f64 = 0.9;
const AS_PROMINENT: f64 = 0.3;

/// Everyone in one input.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Attendance {
    /// The answer for the person seen longest.
    #[serde(flatten)]
    pub longest: Identification,
    /// The frames that it rests on.
    #[serde(skip)]
    pub probe: Probe,
    /// From the person seen longest to the one seen least.
    pub people: Vec<Attendee>,
}

/// One person in an input.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attendee {
    /// `None` for a stranger.
    pub name: Option<String>,
    /// From the nearest enrolled person.
    pub distance: f64,
    /// The frames or photographs that show them.
    pub frames: u64,
    /// When and where, in order.
    pub appearances: Vec<Appearance>,
}

/// A face, and what was made of it.
struct Answered {
    /// Its place in the footage's order.
    index: usize,
    sighting: Sighting,
    features: Features,
    answer: Identification,
}

impl Answered {
    fn distance(&self) -> f64 {
        self.answer.ranking.first().map_or(1.0, |nearest| nearest.distance)
    }

    /// Nobody is in two places at once.
    fn is_beside(&self, person: &[Self]) -> bool {
        let mut others = person.iter().flat_map(|other| &other.sighting.appearances);
        others.any(|other| self.sighting.appearances.iter().any(|own| own.shares_a_frame_with(other)))
    }
}

impl Recognizer {
    /// Identifies each face. Those that get one name are one person, and so are strangers who match each other.
    pub fn identify_everyone(&self, footage: Footage, method: Method) -> Result<Attendance, RecognizeError> {
        let mut faces = Vec::new();
        for (index, sighting) in footage.sightings.into_iter().enumerate() {
            let Some(features) = self.features(&sighting.probe)? else { continue };
            let answer = self.rank(&sighting.probe, &features, method)?;
            faces.push(Answered { index, sighting, features, answer });
        }
        let mut people = gathered(faces);
        people.iter_mut().for_each(|person| person.sort_by_key(|face| face.index));
        let frames = |person: &[Answered]| person.iter().map(|face| face.sighting.frames).sum::<u64>();
        people.sort_by_key(|person| (std::cmp::Reverse(frames(person)), person[0].index));
        let is_named_peer = |person: &Vec<Answered>| {
            person[0].answer.name.is_some()
                && frames(person) as f64 >= AS_LONG * frames(&people[0]) as f64
                && person[0].sighting.prominence > people[0][0].sighting.prominence - AS_PROMINENT
        };
        if let Some(peer) = people.iter().position(is_named_peer) {
            people[..=peer].rotate_right(1);
        }
        let attendee = |person: &Vec<Answered>| {
            let mut appearances: Vec<_> = person.iter().flat_map(|face| face.sighting.appearances.clone()).collect();
            appearances.sort_by(|a, b| (&a.file, a.first_frame).cmp(&(&b.file, b.first_frame)));
            Attendee {
                name: person[0].answer.name.clone(),
                distance: person[0].distance(),
                frames: frames(person),
                appearances,
            }
        };
        let attendees = people.iter().map(attendee).collect();
        let Some(longest) = people.into_iter().flatten().next() else { return Ok(Attendance::default()) };
        Ok(Attendance { longest: longest.answer, probe: longest.sighting.probe, people: attendees })
    }
}

/// The faces of each person. Of two in one frame that get the same name, the nearer keeps it.
fn gathered(mut faces: Vec<Answered>) -> Vec<Vec<Answered>> {
    faces.sort_by(|a, b| a.distance().total_cmp(&b.distance()));
    let (mut named, mut strangers) = (Vec::<Vec<Answered>>::new(), Vec::<Vec<Answered>>::new());
    for mut face in faces {
        match named.iter_mut().find(|person| person[0].answer.name == face.answer.name) {
            Some(person) if !face.is_beside(person) => person.push(face),
            None if face.answer.name.is_some() => named.push(vec![face]),
            _ => {
                face.answer.name = None;
                let known: Vec<_> = strangers.iter().map(|person| &person[0].features).collect();
                let distances = verdict::distances(&face.features, &known);
                let may_be = |(person, distance): &(&mut Vec<_>, f64)| {
                    *distance <= Recognizer::DEFAULT_THRESHOLD && !face.is_beside(person)
                };
                match strangers.iter_mut().zip(distances).filter(may_be).min_by(|a, b| a.1.total_cmp(&b.1)) {
                    Some((person, _)) => person.push(face),
                    None => strangers.push(vec![face]),
                }
            }
        }
    }
    named.into_iter().chain(strangers).collect()
}
