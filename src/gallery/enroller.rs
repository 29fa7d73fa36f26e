//! Gathers registered views of a person from photographs and video, with the tracker.

use std::path::Path;

use glam::{DVec2, UVec2};

use super::{EnrollError, Evidence, View, view};
use crate::face::anatomy::LANDMARKS;
use crate::gpu::Gpu;
use crate::register::SevenPoints;
use crate::render::Scene;
use crate::track::{Registration, TrackedFace, Tracker};
use crate::video::{Frame, Video, read_upright};
use crate::{Lens, Picture};

/// The most views taken from one video.
const VIEWS_PER_VIDEO: usize = 8;
/// The height of a face, in pixels, from which more pixels add nothing to the albedo.
const SHARP: f64 = 256.0;
/// A frame replaces a view like it only if it is this many times better, which saves copying most frames.
const BETTER: f64 = 1.02;
/// Millimetres. If the default lens puts a face nearer than this, the picture is a crop or was taken with a long lens.
const NEAREST: f64 = 300.0;
/// The distance then assumed, since perspective that was not there would distort the shape.
const PORTRAIT_DISTANCE: f64 = 900.0;
/// Where the seven points lie in a tight frontal crop, as shares of its sides: the means over Extended Yale B.
const ALIGNED_POINTS: [[f64; 2]; 7] =
    [[0.094, 0.25], [0.345, 0.266], [0.655, 0.266], [0.906, 0.25], [0.5, 0.497], [0.278, 0.774], [0.722, 0.774]];
/// The focal length assumed for such a crop, in widths of it. The camera is then about a metre away.
const ALIGNED_FOCAL: f64 = 9.0;
/// The limits on a side of such a crop, in pixels.
const ALIGNED_SIDES: std::ops::RangeInclusive<u32> = 16..=2048;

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
        let mut chooser = self.choose(self.lens, path, registration.clone(), &mut on_frame)?;
        if let Some(FirstSight { distance, focal, .. }) = chooser.first
            && distance < NEAREST
            && self.lens == Lens::default()
            && is_rereadable(path)
        {
            let lens = Lens::Focal(focal * PORTRAIT_DISTANCE / distance);
            chooser = self.choose(lens, path, registration, &mut on_frame)?;
        }
        chooser.evidence(path)
    }

    fn choose(
        &self,
        lens: Lens,
        path: &Path,
        registration: Registration,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<Chooser, EnrollError> {
        let mut video = Video::open(path)?;
        let mut tracker = Tracker::new(&self.gpu, lens, registration)?;
        // A photograph teaches no more the second time.
        let twice = is_rereadable(path) && video.frame_count() != Some(1);
        let expected = video.frame_count().map(|frames| if twice { 2 * frames } else { frames });
        let mut pass = |video: Video, tracker: &mut Tracker| {
            let mut chooser = Chooser::default();
            for frame in video {
                let frame: Frame = frame?;
                chooser.offer(tracker, &frame.picture(), frame.timestamp)?;
                on_frame(expected);
            }
            Ok::<_, EnrollError>(chooser)
        };
        let mut chooser = pass(video, &mut tracker)?;
        if twice && chooser.frames > 1 {
            tracker.rewind();
            video = Video::open(path)?;
            let second = pass(video, &mut tracker)?;
            if second.frames > 0 {
                chooser = second;
            }
        }
        Ok(chooser)
    }

    /// A tight frontal crop from brows to chin, kept as it is, and as a view of the generic shape. It needs no networks.
    pub fn aligned(&self, path: &Path) -> Result<Evidence, EnrollError> {
        let crop = read_upright(path).map_err(|fault| EnrollError::input(path, fault))?.into_rgb8();
        let size = UVec2::from(crop.dimensions());
        if !size.to_array().iter().all(|side| ALIGNED_SIDES.contains(side)) {
            let (least, most) = ALIGNED_SIDES.into_inner();
            return Err(EnrollError::input(path, format!("an aligned crop has {least} to {most} pixels a side")));
        }
        let points = SevenPoints(ALIGNED_POINTS.map(|shares| DVec2::from(shares) * size.as_dvec2()));
        let lens = Lens::Focal(ALIGNED_FOCAL * f64::from(size.x));
        let (mut tracker, mut chooser) =
            (Tracker::new(&self.gpu, lens, Registration::Manual(points))?, Chooser::default());
        let picture = Picture::rgb(size.x, size.y, &crop).map_err(|error| EnrollError::input(path, error))?;
        chooser.offer(&mut tracker, &picture, 0.0)?;
        Ok(Evidence { crops: vec![crop], ..chooser.evidence(path)? })
    }
}

/// A pipe is not.
fn is_rereadable(path: &Path) -> bool {
    path.is_file() || path.is_dir()
}

/// The person who is being enrolled, as first seen.
#[derive(Clone, Copy)]
struct FirstSight {
    id: u32,
    distance: f64,
    focal: f64,
}

/// Keeps the best view of each pose and light so far.
#[derive(Default)]
struct Chooser {
    views: Vec<View>,
    first: Option<FirstSight>,
    /// The frames that showed that person.
    frames: u64,
}

impl Chooser {
    fn offer(&mut self, tracker: &mut Tracker, picture: &Picture, timestamp: f64) -> Result<(), EnrollError> {
        let face = tracker.push(picture, timestamp)?;
        let (Some(face), Some(camera), Some(mesh)) = (face, tracker.camera(), tracker.mesh()) else { return Ok(()) };
        let sight = FirstSight { id: face.id, distance: face.pose.translation.z, focal: camera.focal.x };
        if self.first.get_or_insert(sight).id != face.id {
            return Ok(());
        }
        self.frames += 1;
        let (region, size) = view::framing(&camera, face.bounds);
        let scene = Scene { camera: camera.cropped(region, size), pose: face.pose, light: face.light };
        let quality = quality(&face);
        let is_alike = |view: &View| view::novelty(&view.scene, &scene) < 1.0;
        if self.views.iter().any(|view| is_alike(view) && quality < BETTER * view.quality) {
            return Ok(());
        }
        self.views.retain(|view| !is_alike(view));
        let picture = view::cut_out(picture, region, size, &tracker.covered());
        self.views.push(View { picture, scene, shape: mesh.positions[..LANDMARKS].into(), quality });
        view::keep_varied(&mut self.views, VIEWS_PER_VIDEO);
        Ok(())
    }

    fn evidence(self, path: &Path) -> Result<Evidence, EnrollError> {
        let found = (!self.views.is_empty()).then(|| Evidence { views: self.views, ..Evidence::default() });
        found.ok_or_else(|| EnrollError::NoFace(path.into()))
    }
}

fn quality(face: &TrackedFace) -> f64 {
    let frontal = (-view::viewpoint(&face.pose).z).max(0.0);
    let sharp = (face.bounds.size.y / SHARP).min(1.0);
    // A dark frame is mostly noise.
    let exposed = (face.light.peak_irradiance() / 0.2).min(1.0);
    (face.confidence.powi(2) * (1.0 - face.occlusion).powi(4) * frontal.powi(2) * sharp * exposed).max(1e-6)
}
