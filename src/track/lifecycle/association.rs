//! Decides who a detected face is: nowhere else is a number given to a face.

use crate::Rect;
use crate::geometry::ramp::ramp;
use crate::register::is_same_face;
use crate::track::Parameters;
use crate::track::lifecycle::looks::{FreshLook, Resemblance};
use crate::track::lifecycle::shot_boundary::Continuity;
use crate::track::lifecycle::tracks::{Loss, State, Track, Tracks};
use crate::track::occlusion::other_heads::Silhouette;

/// How far a lost face may have gone, and within what it is still in its place, in [`sizes_apart`].
const REACH: f64 = 3.0;
const IN_PLACE: f64 = 0.8;
/// Sizes a second by which the reach of a face that was alone grows.
const SPEED: f64 = 8.0;
/// Someone who was hidden is judged only once a smaller share of them is behind other heads.
const COME_OUT: f64 = 0.4;
const MOST_BYSTANDERS: usize = 3;
/// The log odds of landmarks that can be relied on.
const PLAIN_ODDS: f64 = 12.0;

/// The unaided margin that shows any one of many people. It is strict, because a second number for one person
/// does less harm than one number for two.
const ANYWHERE: f64 = 0.05;
/// What continuity adds to the margin: always, and as far as looks cannot tell.
const CONTINUITY: [f64; 2] = [0.02, 0.14];
/// A jump takes this off, as the repeatability goes between these. In so good a video the person would match well.
const JUMP: (f64, [f64; 2]) = (0.08, [0.3, 0.5]);

/// A face that the search has found.
pub struct Detected<'a> {
    pub bounds: Rect,
    pub look: &'a FreshLook,
    /// Whether it is surely a face, and the network's log odds for that.
    pub is_certain: bool,
    pub log_odds: f64,
    /// Whether one shot is dissolving into another, so that it may be a blend of two faces.
    pub is_dissolving: bool,
}

/// What to do with a detection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assignment {
    Ignore,
    /// Follow the track with this index again.
    Resume(usize),
    /// Learn the face afresh under this number, or as a bystander.
    Start(Option<u32>),
}

/// Assigns a face. `zncc_with` aligns a remembered model with it.
pub fn associate<F, E>(
    tracks: &mut Tracks<F>,
    &Detected { bounds: ref here, look, is_certain, log_odds, is_dissolving }: &Detected,
    mut zncc_with: impl FnMut(usize, &mut F) -> Result<f64, E>,
    p: &Parameters,
) -> Result<Assignment, E> {
    // A plain face under a lone mesh in whose pose the network sees none shows that the mesh has slipped.
    let has_slipped = |track: &Track<F>| track.is_followed() && track.is_unseen && track.bounds.overlap(here) > 0.3;
    let is_alone = tracks.followed().count() == 1 && log_odds > PLAIN_ODDS;
    if let Some(index) = tracks.all.iter().position(has_slipped).filter(|_| is_alone) {
        tracks.lose(index, Loss { continuity: Continuity::Smooth, has_left: false, is_covered: false });
    }

    let is_near_hidden = |track: &Track<F>| track.is_hidden() && sizes_apart(&track.bounds, here) < REACH;
    let may_be_hidden = tracks.all.iter().any(is_near_hidden) && !is_stranger_within(tracks, IN_PLACE, here);
    let is_behind = tracks.followed().any(|track| Silhouette(track.bounds).share_of(here) > COME_OUT);
    if tracks.followed().any(|track| may_be_own(track, here, p)) || (may_be_hidden && is_behind) {
        return Ok(Assignment::Ignore);
    }

    // Who it is: of the people who could be reported, the one for whom looks and continuity speak most.
    let has_room = tracks.has_room(is_certain);
    let may_return = |id: u32| {
        let is_awaited = tracks.all.iter().any(|track| track.id == Some(id) && track.is_awaited());
        is_awaited || (has_room && tracks.followed().all(|track| track.id != Some(id)))
    };
    let people = tracks.people.iter().filter(|person| may_return(person.id));
    let found: Vec<_> = people.map(|person| (person.id, person.looks.compare(look))).collect();
    let absent = found.iter().filter(|(id, _)| tracks.followed().all(|track| track.id != Some(*id)));
    let supports = absent.map(|(id, found)| (*id, support(found, link(tracks, *id, here))));
    let who = supports.filter(|&(_, support)| support > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id);
    let is_refuted = |track: &Track<F>| {
        found.iter().any(|(id, found)| track.id == Some(*id) && support(found, Continuity::Smooth) < 0.0)
    };

    // The best of the remembered models that fit well enough: that person's, or one that is awaited.
    let mut best = (None, 0.0);
    for index in 0..tracks.all.len() {
        let track = &tracks.all[index];
        if let Some(least) = least_zncc(tracks, track, here, who, has_room, p).filter(|_| !is_refuted(track)) {
            let zncc = zncc_with(index, &mut tracks.all[index].face)?;
            best = if zncc > least.max(best.1) { (Some(index), zncc) } else { best };
        }
    }
    if let Some(index) = best.0 {
        return Ok(Assignment::Resume(index));
    }
    if who.is_some() {
        return Ok(Assignment::Start(who));
    }

    if is_dissolving {
        return Ok(Assignment::Ignore);
    }

    // By place. A hidden person may have a new pose, or the last of the cover on them, so they get time to match.
    if may_be_hidden {
        let reach = if tracks.bystanders() > 0 { IN_PLACE } else { REACH };
        let is_here = |track: &&mut Track<F>| {
            is_near_hidden(track) && sizes_apart(&track.bounds, here) < reach && !is_refuted(track)
        };
        if let Some(Track { state: State::Hidden { unrecognised }, age, id, .. }) = tracks.all.iter_mut().find(is_here)
            && *age - *unrecognised.get_or_insert(*age) >= p.coming_out_time
        {
            return Ok(Assignment::Start(*id));
        }
        return Ok(Assignment::Ignore);
    }
    if has_room {
        return Ok(Assignment::Start(Some(tracks.new_id())));
    }

    // With no room, a stranger is followed only if they are in the way.
    let is_close =
        |track: &&Track<F>| track.bounds.centre().distance(here.centre()) < track.bounds.size.y + here.size.y;
    let close: Vec<_> =
        tracks.all.iter().filter(|track| track.is_reported() || track.is_hidden()).filter(is_close).collect();
    if close.iter().any(|track| track.is_reported() && track.zncc < 0.75 * p.resume_zncc) {
        // Beside a mesh that has slipped, this may be its own face.
        return Ok(Assignment::Ignore);
    }
    if !close.is_empty() && tracks.bystanders() < MOST_BYSTANDERS {
        return Ok(Assignment::Start(None));
    }
    tracks.strangers.push((*here, 0.0));
    Ok(Assignment::Ignore)
}

/// The distance between two faces, in sizes of the smaller. Faces of very different sizes are never near.
fn sizes_apart(a: &Rect, b: &Rect) -> f64 {
    let (small, large) = (a.size.y.min(b.size.y), a.size.y.max(b.size.y));
    if large > 2.0 * small { f64::INFINITY } else { a.centre().distance(b.centre()) / small }
}

fn is_stranger_within<F>(tracks: &Tracks<F>, sizes: f64, here: &Rect) -> bool {
    tracks.strangers.iter().any(|(bounds, _)| sizes_apart(bounds, here) < sizes)
}

/// Whether a detection may be of a face that is followed. The worse that matches, the further off it may be.
fn may_be_own<F>(track: &Track<F>, here: &Rect, p: &Parameters) -> bool {
    let overlaps = track.bounds.shared_area(here) > 0.4 * track.bounds.area().min(here.area());
    is_same_face(&track.bounds, here) || (overlaps && track.zncc < p.resume_zncc)
}

/// What links a face `here` to the last one that this person was followed as.
fn link<F>(tracks: &Tracks<F>, id: u32, here: &Rect) -> Continuity {
    let is_alone = tracks.followed().next().is_none();
    let link = |track: &Track<F>| {
        let reach = if is_alone { REACH.min(2.0 * IN_PLACE + SPEED * track.age) } else { REACH };
        let is_near = sizes_apart(&track.bounds, here) < reach;
        match track.continuity {
            // What comes out there may be whoever hid them.
            _ if track.is_hidden() => is_near.then_some(Continuity::Apart),
            Continuity::None => None,
            continuity => Some(if is_near { continuity } else { Continuity::Apart }),
        }
    };
    tracks.all.iter().filter(|track| track.id == Some(id)).find_map(link).unwrap_or(Continuity::None)
}

/// Above 0 if the face is to be taken for the person. Looks alone count for more than any continuity.
fn support(found: &Resemblance, link: Continuity) -> f64 {
    let continuous = found.margin() + CONTINUITY[0] + CONTINUITY[1] * (1.0 - found.reliability);
    let linked = match link {
        Continuity::Smooth => continuous,
        Continuity::Jump => continuous - JUMP.0 * found.reliability * ramp(found.repeatability, JUMP.1[0], JUMP.1[1]),
        Continuity::Apart => found.unaided_margin(),
        Continuity::None => 0.0,
    };
    if found.unaided_margin() > ANYWHERE {
        1.0 + found.excess
    } else if link == Continuity::None {
        -1.0
    } else {
        linked
    }
}

/// The ZNCC at which the model of `track` would be resumed on a face `here`, who is taken for `who`.
fn least_zncc<F>(
    tracks: &Tracks<F>,
    track: &Track<F>,
    here: &Rect,
    who: Option<u32>,
    has_room: bool,
    p: &Parameters,
) -> Option<f64> {
    if track.is_followed() {
        return None;
    }
    if who.is_some() {
        // Of several models of one person, only the last and the awaited ones are worth trying.
        let is_last = tracks.all.iter().rfind(|other| other.id == who).is_some_and(|last| std::ptr::eq(last, track));
        return (track.id == who && (is_last || track.is_awaited() || tracks.is_rewound)).then_some(p.resume_zncc);
    }
    if track.id.is_none() {
        return (!has_room && is_stranger_within(tracks, REACH, here)).then_some(p.resume_zncc);
    }
    // Unless whoever hid them is followed, this may be that person.
    let is_unrivalled = tracks.bystanders() > 0 && !is_stranger_within(tracks, IN_PLACE, here);
    track.is_awaited().then_some(match sizes_apart(&track.bounds, here) {
        ..IN_PLACE if track.is_hidden() && is_unrivalled => p.resume_zncc,
        ..REACH => p.awaited_zncc,
        _ => p.same_person_zncc,
    })
}
