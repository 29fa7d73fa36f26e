//! Gathers registered views of a person from photographs and video, with the tracker.

use std::path::Path;

use super::{AlignedCrop, EnrollError, Evidence, ViewSelector};
use crate::gpu::Gpu;
use crate::register::FaceFinder;
use crate::track::{Registration, TrackError, TrackedFace, Tracker};
use crate::video::{Frame, Video};
use crate::{Camera, Lens, Picture};

/// Millimetres. If the default lens puts a face nearer than this, the picture is a crop or was taken with a long lens.
const NEAREST: f64 = 300.0;
/// The distance then assumed, since perspective that was not there would distort the shape.
const PORTRAIT_DISTANCE: f64 = 900.0;

/// Finds a person in files.
#[derive(Clone, Debug)]
pub struct Enroller {
    gpu: Gpu,
    lens: Lens,
}

impl Enroller {
    /// An enroller for pictures taken through `lens`.
    pub fn new(gpu: &Gpu, lens: Lens) -> Self {
        Self { gpu: gpu.clone(), lens }
    }

    /// A few varied views of the first person seen in a photograph, a video or a folder of frames.
    ///
    /// A video is tracked twice: to learn the face, then to register the views with all that was learned.
    /// `on_frame` is called after each frame of each pass, with the total expected if that is known.
    pub fn footage(
        &self,
        path: &Path,
        registration: Registration,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<Evidence, EnrollError> {
        let video = Video::open(path)?;
        let lens = video.lens(self.lens);
        let mut selector = self.choose(lens, video, path, registration.clone(), &mut on_frame)?;
        if let Some(lens) = selector.first.and_then(|first| first.longer_lens(lens, path)) {
            selector = self.choose(lens, Video::open(path)?, path, registration, &mut on_frame)?;
        }
        selector.evidence(path)
    }

    fn choose(
        &self,
        lens: Lens,
        mut video: Video,
        path: &Path,
        registration: Registration,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<Pass, EnrollError> {
        let finder = if let Registration::Automatic(finder) = &registration { Some(finder.clone()) } else { None };
        let mut tracker = Tracker::new(&self.gpu, lens, registration)?;
        // A photograph teaches no more the second time.
        let twice = is_rereadable(path) && video.frame_count() != Some(1);
        let expected = video.frame_count().map(|frames| if twice { 2 * frames } else { frames });
        let mut pass = |video: Video, tracker: &mut Tracker| {
            let mut selector = Pass::new(finder.clone());
            for frame in video {
                let frame: Frame = frame?;
                selector.offer(tracker, &frame.picture(), frame.timestamp)?;
                on_frame(expected);
            }
            Ok::<_, EnrollError>(selector)
        };
        let mut selector = pass(video, &mut tracker)?;
        if twice && selector.frames > 1 {
            tracker.rewind();
            video = Video::open(path)?;
            let second = pass(video, &mut tracker)?;
            if second.frames > 0 {
                selector = second;
            }
        }
        Ok(selector)
    }

    /// A tight frontal crop from brows to chin, kept as it is, and as a view of the generic shape. It needs no networks.
    pub fn aligned(&self, path: &Path) -> Result<Evidence, EnrollError> {
        let crop = AlignedCrop::read(path).map_err(|cause| EnrollError::input(path, cause))?;
        let (mut tracker, mut selector) = (crop.tracker(&self.gpu)?, Pass::new(None));
        selector.offer(&mut tracker, &crop.picture(), 0.0)?;
        Ok(Evidence { crops: vec![crop.0], ..selector.evidence(path)? })
    }
}

/// A pipe is not.
fn is_rereadable(path: &Path) -> bool {
    path.is_file() || path.is_dir()
}

/// The first person in a file, as first seen.
#[derive(Clone, Copy)]
pub(crate) struct FirstSight {
    pub id: u32,
    distance: f64,
    focal: f64,
}

impl FirstSight {
    pub fn of(face: &TrackedFace, camera: &Camera) -> Self {
        Self { id: face.id, distance: face.pose.translation.z, focal: camera.focal.x }
    }

    /// The lens to read the file again with, if the default one put the face too near.
    pub fn longer_lens(self, lens: Lens, path: &Path) -> Option<Lens> {
        (self.distance < NEAREST && lens == Lens::default() && is_rereadable(path))
            .then(|| Lens::Focal(self.focal * PORTRAIT_DISTANCE / self.distance))
    }
}

/// One pass through a file.
struct Pass {
    selector: ViewSelector,
    first: Option<FirstSight>,
    /// The frames that showed that person.
    frames: u64,
}

impl Pass {
    fn new(finder: Option<FaceFinder>) -> Self {
        Self { selector: ViewSelector::new(finder), first: None, frames: 0 }
    }

    fn offer(&mut self, tracker: &mut Tracker, picture: &Picture, timestamp: f64) -> Result<(), TrackError> {
        tracker.push(picture, timestamp)?;
        let Some(&seen) = tracker.annotations().first() else { return Ok(()) };
        if self.first.get_or_insert(FirstSight::of(seen.face, &seen.camera)).id == seen.face.id {
            self.frames += 1;
            self.selector.offer(&seen, picture)?;
        }
        Ok(())
    }

    fn evidence(self, path: &Path) -> Result<Evidence, EnrollError> {
        self.selector.evidence().ok_or_else(|| EnrollError::NoFace(path.into()))
    }
}
