//! Decides who a detected face is: nowhere else is a number given to a face.

use crate::Rect;
use crate::register::is_same_face;
use crate::track::Parameters;
use crate::track::lifecycle::shot_boundary::Continuity;
use crate::track::lifecycle::tracks::{State, Track, Tracks};
use crate::track::occlusion::other_heads::Silhouette;

/// How far a lost face may have gone, and within what it is still in its place, in [`sizes_apart`].
const REACH: f64 = 3.0;
const IN_PLACE: f64 = 0.8;
/// Someone who was hidden is judged only once a smaller share of them is behind other heads.
const COME_OUT: f64 = 0.4;
const MOST_BYSTANDERS: usize = 3;

/// What to do with a detection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assignment {
    Ignore,
    /// Follow the track with this index again.
    Resume(usize),
    /// Learn the face afresh under this number, or as a bystander.
    Start(Option<u32>),
}

/// Assigns the face in the box `here`. `is_certain` says that it is surely a face, and `zncc_with` compares it with a
/// remembered one.
pub fn associate<F, E>(
    tracks: &mut Tracks<F>,
    here: &Rect,
    is_certain: bool,
    mut zncc_with: impl FnMut(usize, &mut F) -> Result<f64, E>,
    p: &Parameters,
) -> Result<Assignment, E> {
    let is_near_hidden = |track: &Track<F>| track.is_hidden() && sizes_apart(&track.bounds, here) < REACH;
    let may_be_hidden = tracks.all.iter().any(is_near_hidden) && !is_stranger_within(tracks, IN_PLACE, here);
    let is_behind = tracks.followed().any(|track| Silhouette(track.bounds).share_of(here) > COME_OUT);
    if tracks.followed().any(|track| may_be_own(track, here, p)) || (may_be_hidden && is_behind) {
        return Ok(Assignment::Ignore);
    }

    // By appearance: the remembered face that matches best, of those that match well enough.
    let has_room = tracks.has_room(is_certain);
    let mut best = (None, 0.0);
    for index in 0..tracks.all.len() {
        if let Some(least) = least_zncc(tracks, &tracks.all[index], here, has_room, p) {
            let zncc = zncc_with(index, &mut tracks.all[index].face)?;
            best = if zncc > least.max(best.1) { (Some(index), zncc) } else { best };
        }
    }
    if let Some(index) = best.0 {
        return Ok(Assignment::Resume(index));
    }

    // By place. A hidden person may have a new pose, or the last of the cover on them, so they get time to match.
    if may_be_hidden {
        let reach = if tracks.bystanders() > 0 { IN_PLACE } else { REACH };
        let is_here = |track: &&mut Track<F>| is_near_hidden(track) && sizes_apart(&track.bounds, here) < reach;
        if let Some(Track { state: State::Hidden { unrecognised }, age, id, .. }) = tracks.all.iter_mut().find(is_here)
            && *age - *unrecognised.get_or_insert(*age) >= p.coming_out_time
        {
            return Ok(Assignment::Start(*id));
        }
        return Ok(Assignment::Ignore);
    }
    if has_room {
        return Ok(Assignment::Start(Some(heir(tracks, here, p).unwrap_or_else(|| tracks.new_id()))));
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

/// The number that a face `here` inherits, however it looks, from the nearest one that was lately lost.
fn heir<F>(tracks: &Tracks<F>, here: &Rect, p: &Parameters) -> Option<u32> {
    let reach = if tracks.followed().next().is_some() { REACH } else { 1.5 * IN_PLACE };
    let is_linked = |track: &&Track<F>| match track.continuity {
        Continuity::Smooth => true,
        // A face that hardly matched itself, as in blur, cannot be told by its looks.
        Continuity::Jump => track.usual_zncc < p.awaited_zncc,
        Continuity::None => false,
    };
    let lost = tracks.all.iter().filter(|track| matches!(track.state, State::Lost { .. })).filter(is_linked);
    let near = lost.filter_map(|track| Some((sizes_apart(&track.bounds, here), track.id?)));
    near.filter(|&(apart, _)| apart < reach).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
}

/// The ZNCC that would show a face `here` to be that of `track`, unless it cannot be.
fn least_zncc<F>(tracks: &Tracks<F>, track: &Track<F>, here: &Rect, has_room: bool, p: &Parameters) -> Option<f64> {
    if track.is_followed() {
        return None;
    }
    if track.id.is_none() {
        return (!has_room && is_stranger_within(tracks, REACH, here)).then_some(p.resume_zncc);
    }
    let apart = sizes_apart(&track.bounds, here);
    let as_anyone = match heir(tracks, here, p) {
        _ if !has_room || tracks.followed().any(|other| other.id == track.id) => None,
        // Of several memories of the heir, only the last and the awaited ones are worth trying.
        Some(heir) => (track.id == Some(heir) && track.continuity != Continuity::None).then_some(p.resume_zncc),
        None if tracks.is_rewound => Some(p.resume_zncc),
        None if track.continuity == Continuity::Jump && apart < REACH => {
            Some(p.same_person_zncc * (track.usual_zncc / 0.9).min(1.0))
        }
        None => Some(p.same_person_zncc),
    };
    // Unless whoever hid them is followed, this may be that person.
    let is_unrivalled = tracks.bystanders() > 0 && !is_stranger_within(tracks, IN_PLACE, here);
    let as_awaited = track.is_awaited().then_some(match apart {
        ..IN_PLACE if track.is_hidden() && is_unrivalled => p.resume_zncc,
        ..REACH => p.awaited_zncc,
        _ => p.same_person_zncc,
    });
    as_anyone.into_iter().chain(as_awaited).reduce(f64::min)
}
