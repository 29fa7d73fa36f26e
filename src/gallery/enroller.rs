//! Gathers registered views of one person from a photograph or a video, with the tracker.

use std::num::NonZeroUsize;
use std::path::Path;

use glam::UVec2;

use super::subject::subject;
use super::{AlignedCrop, EnrollError, Evidence, ViewSelector};
use crate::gpu::Gpu;
use crate::track::{Registration, TrackedFace, Tracker};
use crate::video::Video;
use crate::{Camera, Lens, Rect};

/// Millimetres. If the default lens puts a face nearer than this, the picture is a crop or was taken with a long lens.
const NEAREST: f64 = 300.0;
/// The distance then assumed, since perspective that was not there would distort the shape.
const PORTRAIT_DISTANCE: f64 = 900.0;
/// Someone whose box overlaps by this much with the one that the subject had has taken their place.
const SAME_PLACE: f64 = 0.15;
/// Someone new within these seconds of the subject's last frame may have come by a cross-fade. The subject's last
/// seconds are then left out: so many, or this share of their time.
const FADE_GAP: f64 = 2.0;
const FADE_TIME: f64 = 3.0;
const FADE_SHARE: f64 = 0.75;

/// Finds a person in files.
#[derive(Clone, Debug)]
pub struct Enroller {
    pub(super) gpu: Gpu,
    lens: Lens,
    pub(super) face: Option<NonZeroUsize>,
}

impl Enroller {
    /// An enroller for pictures taken through `lens`.
    pub fn new(gpu: &Gpu, lens: Lens) -> Self {
        Self { gpu: gpu.clone(), lens, face: None }
    }

    /// Takes this face, counted from the left of the first frame that shows any, whoever else is there.
    #[must_use]
    pub fn with_face(self, face: Option<NonZeroUsize>) -> Self {
        Self { face, ..self }
    }

    /// A few varied views of the first person seen in a photograph, a video or a folder of frames, until someone else
    /// takes their place. Several faces of which none is plainly the subject are an error.
    ///
    /// A video is tracked twice: to learn the face, then to register the views with all that was learned.
    /// `on_frame` is called after each frame of each pass, with the total expected if that is known.
    pub fn footage(
        &self,
        path: &Path,
        registration: Registration,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<Evidence, EnrollError> {
        Ok(self.first_person(path, &registration, &mut on_frame)?.0)
    }

    /// As [`Self::footage`], with the time at which someone else takes their place.
    pub(super) fn first_person(
        &self,
        path: &Path,
        registration: &Registration,
        on_frame: &mut dyn FnMut(Option<u64>),
    ) -> Result<(Evidence, Option<f64>), EnrollError> {
        self.first_person_through(self.lens, path, registration, on_frame)
    }

    fn first_person_through(
        &self,
        lens: Lens,
        path: &Path,
        registration: &Registration,
        on_frame: &mut dyn FnMut(Option<u64>),
    ) -> Result<(Evidence, Option<f64>), EnrollError> {
        let video = Video::open(path)?;
        let lens = video.lens(lens);
        let mut tracker = Tracker::new(&self.gpu, lens, registration.clone())?.with_faces(Tracker::MAX_FACES);
        // A photograph teaches no more the second time.
        let twice = is_rereadable(path) && video.frame_count() != Some(1);
        let expected = video.frame_count().map(|frames| if twice { 2 * frames } else { frames });
        let (mut selector, mut presence) = (ViewSelector::new(registration.finder().cloned()), None::<Presence>);
        let mut replaced_at = None;
        for frame in video {
            let frame = frame?;
            tracker.push(&frame.picture(), frame.timestamp)?;
            on_frame(expected);
            if let Some(camera) = tracker.camera().filter(|_| presence.is_none() && !tracker.faces().is_empty()) {
                let face = self.choose(tracker.faces(), camera.size, path)?;
                if let Some(lens) = longer_lens(&face, &camera, lens, path) {
                    return self.first_person_through(lens, path, registration, on_frame);
                }
                presence = Some(Presence::new(&face, frame.timestamp));
            }
            let Some(presence) = &mut presence else { continue };
            if !presence.lasts(tracker.faces(), frame.timestamp) {
                replaced_at = Some(frame.timestamp);
                break;
            }
            // The second pass chooses the views. One is kept in case that finds none.
            let seen = tracker.annotations().into_iter().find(|seen| seen.face.id == presence.id);
            seen.filter(|_| !twice || selector.is_empty())
                .map(|seen| selector.offer(&seen, &frame.picture()))
                .transpose()?;
        }
        let mut presence = presence.ok_or_else(|| EnrollError::NoFace(path.into()))?;
        // It may end before the other person shows.
        presence.may_have_faded |= tracker.is_in_dissolve();
        let mut second = ViewSelector::new(registration.finder().cloned());
        if twice && (presence.may_have_faded || presence.last > presence.first) {
            tracker.rewind();
            // Nobody else need be sought again if nobody else was found.
            tracker = tracker.with_faces(presence.newest as usize + 1);
            for frame in Video::open(path)? {
                let frame = frame?;
                if frame.timestamp > presence.surely_alone_until() {
                    break;
                }
                tracker.push(&frame.picture(), frame.timestamp)?;
                on_frame(expected);
                let seen = tracker.annotations().into_iter().find(|seen| seen.face.id == presence.id);
                seen.map(|seen| second.offer(&seen, &frame.picture())).transpose()?;
            }
        }
        let unblended = || selector.evidence().filter(|_| !presence.may_have_faded);
        let cause = "it changes from one person to another; give a file, or a part that shows one person";
        Ok((second.evidence().or_else(unblended).ok_or_else(|| EnrollError::input(path, cause))?, replaced_at))
    }

    fn choose(&self, faces: &[TrackedFace], size: UVec2, path: &Path) -> Result<TrackedFace, EnrollError> {
        let mut faces = faces.to_vec();
        faces.sort_by(|a, b| a.bounds.centre().x.total_cmp(&b.bounds.centre().x));
        let boxes: Vec<_> = faces.iter().map(|face| face.bounds).collect();
        match self.face {
            None => {
                subject(&boxes, size).map(|index| faces[index]).ok_or(EnrollError::SeveralFaces(path.into(), boxes))
            }
            Some(number) => faces.get(number.get() - 1).copied().ok_or_else(|| {
                EnrollError::input(path, format!("it has no face {number}; the last one found is face {}", faces.len()))
            }),
        }
    }

    /// A tight frontal crop from brows to chin, kept as it is, and as a view of the generic shape. It needs no networks.
    pub fn aligned(&self, path: &Path) -> Result<Evidence, EnrollError> {
        let crop = AlignedCrop::read(path).map_err(|cause| EnrollError::input(path, cause))?;
        let (mut tracker, mut selector) = (crop.tracker(&self.gpu)?, ViewSelector::new(None));
        tracker.push(&crop.picture(), 0.0)?;
        tracker.annotations().iter().try_for_each(|seen| selector.offer(seen, &crop.picture()))?;
        Ok(Evidence { crops: vec![crop.0], ..selector.evidence().ok_or_else(|| EnrollError::NoFace(path.into()))? })
    }
}

/// A pipe is not.
fn is_rereadable(path: &Path) -> bool {
    path.is_file() || path.is_dir()
}

/// The lens to read a file again with, if the default one put its first face too near.
pub(crate) fn longer_lens(face: &TrackedFace, camera: &Camera, lens: Lens, path: &Path) -> Option<Lens> {
    let distance = face.pose.translation.z;
    (distance < NEAREST && lens == Lens::default() && is_rereadable(path))
        .then(|| Lens::Focal(camera.focal.x * PORTRAIT_DISTANCE / distance))
}

/// The time for which the subject is in a video.
struct Presence {
    id: u32,
    /// The times of their first and last frame, and their box in the last.
    first: f64,
    last: f64,
    bounds: Rect,
    /// The highest number that was in view with them.
    newest: u32,
    may_have_faded: bool,
}

impl Presence {
    fn new(face: &TrackedFace, time: f64) -> Self {
        Self { id: face.id, first: time, last: time, bounds: face.bounds, newest: face.id, may_have_faded: false }
    }

    /// Takes in a frame. Gives `false` once someone else is in their place.
    fn lasts(&mut self, faces: &[TrackedFace], time: f64) -> bool {
        if let Some(face) = faces.iter().find(|face| face.id == self.id) {
            (self.last, self.bounds, self.may_have_faded) = (time, face.bounds, false);
            self.newest = faces.iter().map(|face| face.id).fold(self.newest, u32::max);
            return true;
        }
        let is_replaced = faces.iter().any(|face| face.bounds.overlap(&self.bounds) > SAME_PLACE);
        let has_newcomer = faces.iter().any(|face| face.id > self.newest);
        self.may_have_faded |= (is_replaced || has_newcomer) && time - self.last < FADE_GAP;
        !is_replaced
    }

    /// The tracker notices a cross-fade only near its end.
    fn surely_alone_until(&self) -> f64 {
        self.last - if self.may_have_faded { FADE_TIME.min(FADE_SHARE * (self.last - self.first)) } else { 0.0 }
    }
}
