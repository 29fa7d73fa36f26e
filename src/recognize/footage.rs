//! Every face in a video, a photograph or a folder of photographs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::{Probe, RecognizeError};
use crate::gallery::{View, longer_lens, prominence, view};
use crate::gpu::Gpu;
use crate::register::{FaceFinder, Region, RegisterError};
use crate::render::Scene;
use crate::track::{Annotation, Registration, Tracker};
use crate::video::{Frame, Video, photographs_in, separate_photographs};
use crate::{Lens, Picture, Rect};

/// Seconds without a face after which its return is another appearance.
const LONGEST_GAP: f64 = 1.0;
/// A face in fewer frames of a video is a glitch of the search, unless none lasts longer.
const FEWEST_FRAMES: u64 = 3;
/// The views kept of all faces in a video, beyond one each. A view takes up to 0.6 MB.
const MOST_VIEWS: usize = 512;

/// A time for which a face was in view.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Appearance {
    /// The photograph, in a folder of separate ones.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_path")]
    pub file: Option<PathBuf>,
    /// The time of its first frame, in seconds.
    pub start: f64,
    /// The time of its last frame.
    pub end: f64,
    /// The number of its first frame, from 1.
    pub first_frame: u64,
    /// The number of its last frame.
    pub last_frame: u64,
    /// The face in its first frame, in pixels. It is serialised as `box`: x, y, width and height.
    #[serde(rename = "box", serialize_with = "serialize_box")]
    pub bounds: Rect,
}

fn serialize_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

fn serialize_box<S: Serializer>(Rect { corner, size }: &Rect, serializer: S) -> Result<S::Ok, S::Error> {
    [corner.x, corner.y, size.x, size.y].map(|pixels| (100.0 * pixels).round() / 100.0).serialize(serializer)
}

impl Appearance {
    fn new(frame: u64, time: f64, bounds: Rect) -> Self {
        Self { file: None, start: time, end: time, first_frame: frame, last_frame: frame, bounds }
    }

    pub(super) fn shares_a_frame_with(&self, other: &Self) -> bool {
        self.file == other.file && self.first_frame <= other.last_frame && other.first_frame <= self.last_frame
    }
}

/// One face of a photograph, or one `face_id` of a video.
#[derive(Clone, Debug, Default)]
pub(super) struct Sighting {
    pub probe: Probe,
    pub appearances: Vec<Appearance>,
    pub frames: u64,
    /// Every `2^thinning`th of those frames is kept.
    thinning: u32,
    pub prominence: f64,
}

/// The faces of one input, each registered once for all methods.
#[derive(Clone, Debug, Default)]
pub struct Footage {
    /// From the one seen longest. Of those seen equally long, the largest and most central comes first.
    pub(super) sightings: Vec<Sighting>,
}

impl Footage {
    /// Tracks up to [`Tracker::MAX_FACES`] at a time through a video, a photograph, or a folder of frames or of separate
    /// photographs.
    ///
    /// `on_frame` is called after each frame, with the total expected if that is known.
    pub fn read(
        gpu: &Gpu,
        path: &Path,
        lens: Lens,
        registration: &Registration,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<Self, RecognizeError> {
        let photographs = registration.finder().and_then(|_| separate_photographs(path));
        let mut sightings = Vec::new();
        for file in photographs.iter().flatten() {
            let mut found = track(gpu, file, lens, registration, &mut |_| {})?;
            let appearances = found.iter_mut().flat_map(|sighting| &mut sighting.appearances);
            appearances.for_each(|appearance| appearance.file = Some(file.clone()));
            sightings.extend(found);
            on_frame(photographs.as_ref().map(|files| files.len() as u64));
        }
        if photographs.is_none() {
            sightings = track(gpu, path, lens, registration, &mut on_frame)?;
        }
        sightings.sort_by(|a, b| b.frames.cmp(&a.frames).then(b.prominence.total_cmp(&a.prominence)));
        Ok(Self { sightings })
    }

    /// A tight frontal crop from brows to chin, or a folder of them, taken as it is. It needs no networks.
    pub fn aligned(path: &Path) -> Result<Self, RecognizeError> {
        let sighting = |file: Option<PathBuf>| {
            let probe = Probe::aligned(file.as_deref().unwrap_or(path))?;
            let whole =
                |view: &View| Appearance { file: file.clone(), ..Appearance::new(1, 0.0, view.scene.camera.bounds()) };
            let appearances = probe.views().iter().map(whole).collect();
            Ok(Sighting { probe, appearances, frames: 1, ..Sighting::default() })
        };
        let files = photographs_in(path).map_or(vec![None], |files| files.into_iter().map(Some).collect());
        Ok(Self { sightings: files.into_iter().map(sighting).collect::<Result<_, RecognizeError>>()? })
    }

    /// The face that was followed longest. Of several in a photograph, it is the largest and most central.
    pub fn into_longest(self) -> Probe {
        self.sightings.into_iter().next().unwrap_or_default().probe
    }
}

fn track(
    gpu: &Gpu,
    path: &Path,
    lens: Lens,
    registration: &Registration,
    on_frame: &mut dyn FnMut(Option<u64>),
) -> Result<Vec<Sighting>, RecognizeError> {
    let video = Video::open(path)?;
    let (lens, expected) = (video.lens(lens), video.frame_count());
    let mut tracker = Tracker::new(gpu, lens, registration.clone())?.with_faces(Tracker::MAX_FACES);
    let mut sightings = BTreeMap::<u32, Sighting>::new();
    for frame in video {
        let frame = frame?;
        tracker.push(&frame.picture(), frame.timestamp)?;
        on_frame(expected);
        for seen in tracker.annotations() {
            let longer = longer_lens(seen.face, &seen.camera, lens, path);
            if let Some(lens) = longer.filter(|_| sightings.is_empty()) {
                return track(gpu, path, lens, registration, on_frame);
            }
            sightings.entry(seen.face.id).or_default().add(&seen, &frame, registration.finder())?;
        }
        if sightings.values().map(|sighting| sighting.probe.frame_count() - 1).sum::<usize>() > MOST_VIEWS {
            sightings
                .values_mut()
                .max_by_key(|sighting| sighting.probe.frame_count())
                .into_iter()
                .for_each(Sighting::thin);
        }
    }
    let least = sightings.values().map(|sighting| sighting.frames).max().unwrap_or_default().min(FEWEST_FRAMES);
    Ok(sightings.into_values().filter(|sighting| sighting.frames >= least).collect())
}

impl Sighting {
    fn add(&mut self, seen: &Annotation, frame: &Frame, finder: Option<&FaceFinder>) -> Result<(), RegisterError> {
        let picture = frame.picture();
        match self.appearances.last_mut() {
            Some(last) if frame.timestamp - last.end < LONGEST_GAP || frame.number == last.last_frame + 1 => {
                (last.end, last.last_frame) = (frame.timestamp, frame.number);
            }
            _ => self.appearances.push(Appearance::new(frame.number, frame.timestamp, seen.face.bounds)),
        }
        if self.probe.frame_count() == Probe::MAX_FRAMES && self.is_due() {
            self.thin();
        }
        if self.is_due() {
            let closer = finder.map(|finder| landmarked(finder, &picture, seen)).transpose()?.flatten();
            self.probe.frames.push(closer.unwrap_or_else(|| View::annotated(seen, &picture)));
        }
        (self.frames, self.prominence) = (self.frames + 1, prominence(&seen.face.bounds, picture.size()));
        Ok(())
    }

    fn is_due(&self) -> bool {
        self.frames.trailing_zeros() >= self.thinning
    }

    fn thin(&mut self) {
        self.probe.frames = std::mem::take(&mut self.probe.frames).into_iter().step_by(2).collect();
        self.thinning += 1;
    }
}

/// A tracked frame, registered again by its own landmarks. They are noisier than the track, but follow expressions,
/// and carry no error over from a first frame that was dark or in profile.
fn landmarked(finder: &FaceFinder, picture: &Picture, seen: &Annotation) -> Result<Option<View>, RegisterError> {
    let Annotation { camera, face, mesh, covered, .. } = seen;
    let region = Region::around(camera.project_all(&face.pose, &mesh.positions));
    // Beside another head the network may be drawn to that one.
    let landmarks = finder.settle(picture, region)?.filter(|landmarks| landmarks.bounds().overlap(&face.bounds) > 0.3);
    Ok(landmarks.map(|landmarks| {
        let (pose, shape) = landmarks.personal_shape(camera);
        let (region, size) = view::framing(camera, landmarks.bounds());
        let (picture, camera) = (view::cut_out(picture, region, size, covered), camera.cropped(region, size));
        let scene = Scene { camera, pose, light: face.light };
        View { picture, scene, shape, quality: view::frontality(&pose).max(1e-3) }
    }))
}
