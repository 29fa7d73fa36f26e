//! Where faces were lately lost, and which of them are still waited for.

use crate::Rect;

/// Frames for which a lapse lasts. Among others a face is sought less often, so there it lasts longer.
const LAPSE_FRAMES: u64 = 20;
const CROWD_LAPSE_FRAMES: u64 = 60;
/// How far a lost face may have gone, in its sizes.
pub const REACH: f64 = 3.0;
/// Seconds for which a vigil is kept.
const VIGIL_SECONDS: f64 = 4.0;
/// Frames between looks for a face that is hidden, and for one whose number or place another has taken.
const HIDDEN_INTERVAL: u32 = 3;
const REPLACED_INTERVAL: u32 = 10;
/// Frames for which a face that comes out of hiding may fail to match before it is learned afresh. Learned at once, it
/// would have the last of its cover for skin.
const COMING_OUT: u32 = 6;

/// A face that was lost with no cut in the video. One that soon appears in its place is the same person, however
/// different they look.
struct Lapse {
    /// A bystander has none, nor has a stranger who was seen and not followed.
    id: Option<u32>,
    bounds: Rect,
    frames: u64,
}

/// The wait for a person who was lost in the middle of the picture, and has not been recognised since.
pub struct Vigil {
    pub id: u32,
    pub place: Rect,
    /// Whether they were lost behind someone or something. Their place in the manager is then kept for them.
    pub is_hidden: bool,
    /// Frames since a face that may be theirs was first seen and not recognised.
    unrecognised: Option<u32>,
    seconds: f64,
    /// Frames since the last look.
    waited: u32,
}

#[derive(Default)]
pub struct Absences {
    lapses: Vec<Lapse>,
    vigils: Vec<Vigil>,
}

/// The distance between two faces, in sizes of the smaller. Faces of very different sizes are never near.
pub fn sizes_apart(a: &Rect, b: &Rect) -> f64 {
    let (small, large) = (a.size.y.min(b.size.y), a.size.y.max(b.size.y));
    if large > 2.0 * small { f64::INFINITY } else { a.centre().distance(b.centre()) / small }
}

impl Absences {
    pub fn lapse(&mut self, id: Option<u32>, bounds: Rect) {
        self.lapses.push(Lapse { id, bounds, frames: 0 });
    }

    /// Notes that there may have been a cut, after which nobody inherits a number by their place.
    pub fn cut(&mut self) {
        self.lapses.retain(|lapse| lapse.id.is_none());
    }

    /// Notes that the whole picture has changed, so that whoever is missing is not merely hidden.
    pub fn new_scene(&mut self) {
        self.vigils.clear();
    }

    /// Starts to wait for someone. An earlier wait for that number goes on instead, unless they are hidden now.
    pub fn keep_vigil(&mut self, id: u32, place: Rect, is_hidden: bool) {
        if is_hidden || self.vigil(id).is_none() {
            self.end_vigil(id);
            self.vigils.push(Vigil { id, place, is_hidden, unrecognised: None, seconds: 0.0, waited: 0 });
        }
    }

    pub fn end_vigil(&mut self, id: u32) {
        self.vigils.retain(|vigil| vigil.id != id);
    }

    /// Notes that a face is followed. Once the manager is full, no number is left to be inherited.
    pub fn end_lapse(&mut self, id: Option<u32>, is_full: bool) {
        self.lapses.retain(|lapse| lapse.id != id && !(is_full && id.and(lapse.id).is_some()));
        self.vigils.iter_mut().filter(|vigil| Some(vigil.id) == id).for_each(|vigil| vigil.is_hidden = false);
    }

    /// Counts one frame, `interval` seconds after the last. `is_alone` says that no face is followed.
    pub fn pass(&mut self, interval: f64, is_alone: bool) {
        let longest = if is_alone { LAPSE_FRAMES } else { CROWD_LAPSE_FRAMES };
        let hidden: Vec<_> = self.hidden().filter(|_| !is_alone).map(|vigil| Some(vigil.id)).collect();
        self.lapses.iter_mut().filter(|lapse| !hidden.contains(&lapse.id)).for_each(|lapse| lapse.frames += 1);
        self.lapses.retain(|lapse| lapse.frames < longest);
        // A vigil ends whatever the timestamps do.
        let interval = if interval > 0.0 { interval } else { 1.0 / 30.0 };
        self.vigils.iter_mut().for_each(|vigil| {
            (vigil.seconds, vigil.waited) = (vigil.seconds + interval, vigil.waited + 1);
            vigil.unrecognised = vigil.unrecognised.map(|frames| frames + 1);
        });
        for vigil in self.vigils.extract_if(.., |vigil| vigil.seconds >= VIGIL_SECONDS) {
            self.lapses.retain(|lapse| !(vigil.is_hidden && lapse.id == Some(vigil.id)));
        }
    }

    pub fn vigil(&self, id: u32) -> Option<&Vigil> {
        self.vigils.iter().find(|vigil| vigil.id == id)
    }

    pub fn hidden(&self) -> impl Iterator<Item = &Vigil> {
        self.vigils.iter().filter(|vigil| vigil.is_hidden)
    }

    /// Notes an unknown face at `place`. If that goes on within `reach` sizes of someone hidden, their place is freed.
    pub fn note_unrecognised(&mut self, place: &Rect, reach: f64) {
        let is_near = |vigil: &&mut Vigil| vigil.is_hidden && sizes_apart(&vigil.place, place) < reach;
        if let Some(vigil) = self.vigils.iter_mut().find(is_near) {
            vigil.is_hidden = *vigil.unrecognised.get_or_insert(0) < COMING_OUT;
        }
    }

    /// The place at which to look for someone now, if any is due. It counts as looked at.
    pub fn next_look(&mut self) -> Option<Rect> {
        let is_due =
            |vigil: &&mut Vigil| vigil.waited >= if vigil.is_hidden { HIDDEN_INTERVAL } else { REPLACED_INTERVAL };
        let vigil = self.vigils.iter_mut().filter(is_due).max_by_key(|vigil| vigil.waited)?;
        vigil.waited = 0;
        Some(vigil.place)
    }

    /// The number of a face that has just been lost at this place.
    pub fn lost_at(&self, place: &Rect) -> Option<u32> {
        self.lapses.iter().filter(|lapse| lapse.bounds.overlap(place) > 0.3).find_map(|lapse| lapse.id)
    }

    /// The number of the nearest face that was lately lost, if it may have come to `place`.
    pub fn lost_near(&self, place: &Rect) -> Option<u32> {
        let distances = self.lapses.iter().filter_map(|lapse| Some((sizes_apart(&lapse.bounds, place), lapse.id?)));
        distances.filter(|&(distance, _)| distance < REACH).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
    }

    /// Whether someone with no number was lately seen within this many sizes of `place`.
    pub fn stranger_within(&self, sizes: f64, place: &Rect) -> bool {
        self.lapses.iter().any(|lapse| lapse.id.is_none() && sizes_apart(&lapse.bounds, place) < sizes)
    }
}
