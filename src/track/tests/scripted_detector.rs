//! The whole pipeline on films from the ray caster, with scripted answers in place of the networks.

use std::sync::{Arc, Mutex};

use glam::DVec3;
use image::GrayImage;

use crate::bench::reference::FilmFrame;
use crate::face::Face;
use crate::gpu::Gpu;
use crate::register::{Landmarks, Region, RegisterError, Sweep};
use crate::track::TrackError;
use crate::track::detection::detector::{Detector, LandmarkJob};
use crate::track::frame::{CameraFrame, USUAL_INTERVAL};
use crate::track::gpu::batcher::Batcher;
use crate::track::gpu::kernels::Split;
use crate::track::lifecycle::shot_boundary::Continuity;
use crate::track::lifecycle::tracks::State;
use crate::track::pipeline::Pipeline;
use crate::{Picture, Rect};

/// What the networks see in the present frame. With `None` they fail.
struct ScriptedDetector(Mutex<Option<Landmarks>>);

impl ScriptedDetector {
    fn answer(&self) -> Result<Landmarks, RegisterError> {
        self.0.lock().unwrap().clone().ok_or_else(|| RegisterError::network("a scripted failure"))
    }
}

impl Detector for ScriptedDetector {
    fn search(&self, _: &Picture, _: &Sweep, taken: Vec<Rect>) -> Result<Vec<Landmarks>, RegisterError> {
        Ok(Some(self.answer()?).filter(|face| face.is_face() && taken.is_empty()).into_iter().collect())
    }

    fn landmark_job(&self, _: &Picture, _: Region, _: bool) -> LandmarkJob {
        let answer = self.answer();
        Box::new(move || answer)
    }
}

/// The landmarks of a frame, turned by `degrees` of yaw too far.
fn landmarks(film: &FilmFrame, degrees: f64, log_odds: f64) -> Option<Landmarks> {
    let pose = film.pose.moved(DVec3::ZERO, DVec3::Y * degrees.to_radians(), DVec3::new(0.0, 25.0, 0.0));
    let points = Face::generic().mesh.positions.iter().map(|vertex| pose.camera_from_head(vertex.as_dvec3()));
    let points =
        points.map(|point| film.camera.project(point).extend(point.z * film.camera.focal.x / pose.translation.z));
    Some(Landmarks { points: points.collect(), presence: 1.0 / (1.0 + (-log_odds).exp()) })
}

struct Rig(Pipeline, Arc<ScriptedDetector>);

impl Rig {
    fn new() -> Self {
        Self::on(Batcher::new(&Gpu::new(None).unwrap()))
    }

    fn on(batcher: Batcher) -> Self {
        let script = Arc::new(ScriptedDetector(Mutex::new(None)));
        Self(Pipeline::new(Arc::new(batcher), Some(script.clone())), script)
    }

    fn show(&mut self, image: &GrayImage, seen: Option<Landmarks>) -> Result<(), TrackError> {
        *self.1.0.lock().unwrap() = seen;
        let (picture, camera) = (Picture::grey(200, 160, image).unwrap(), FilmFrame::looking_around(0).camera);
        self.0.advance(&CameraFrame { picture: &picture, camera, interval: USUAL_INTERVAL }, None)
    }

    /// Shows a frame of the film, and gives the error of the rotation in degrees and the confidence.
    fn play(&mut self, index: usize, degrees_off: f64, log_odds: f64) -> (f64, f64) {
        let film = FilmFrame::looking_around(index);
        self.show(&film.picture(), landmarks(&film, degrees_off, log_odds)).unwrap();
        let face = &self.0.tracks.followed().next().expect("a face").face;
        (face.pose().rotation.angle_between(film.pose.rotation).to_degrees(), face.confidence(&self.0.parameters))
    }

    fn states(&self) -> Vec<(Option<u32>, State)> {
        self.0.tracks.all.iter().map(|track| (track.id, track.state)).collect()
    }
}

#[test]
fn a_bad_start_has_a_low_confidence_and_is_mended_by_a_better_view() {
    let mut rig = Rig::new();
    let (error, confidence) = rig.play(0, 15.0, 4.0);
    assert!(error > 12.0 && confidence < 0.7, "{error} {confidence}");
    assert_eq!(rig.states(), [(Some(0), State::Tentative)]);
    let later: Vec<_> = (1..30).map(|index| rig.play(index, 0.0, 25.0)).collect();
    assert!(later[7..].iter().all(|&(error, confidence)| error < 3.5 && confidence > 0.75), "{later:?}");
    assert_eq!(rig.states(), [(Some(0), State::Tracked)]);
}

#[test]
fn a_wrong_start_that_seemed_sure_is_mended_within_a_second() {
    let mut rig = Rig::new();
    assert!(rig.play(0, 15.0, 25.0).0 > 12.0);
    let later: Vec<_> = (1..45).map(|index| rig.play(index, 0.0, 25.0).0).collect();
    // What is left is taken for the zero of the angles.
    assert!(later[25..].iter().all(|&error| error < 7.0), "{later:?}");
}

#[test]
fn a_mesh_on_something_that_the_network_never_sees_again_is_let_go() {
    let (mut rig, film) = (Rig::new(), FilmFrame::looking_around(0));
    rig.play(0, 0.0, 25.0);
    let image = film.picture();
    (0..270).for_each(|_| rig.show(&image, landmarks(&film, 0.0, -8.0)).unwrap());
    assert_eq!(rig.0.tracks.followed().count(), 0);
}

#[test]
fn a_face_that_leaves_and_returns_keeps_its_number() {
    let mut rig = Rig::new();
    (0..5).for_each(|index| _ = rig.play(index, 0.0, 25.0));
    (0..30).for_each(|_| {
        rig.show(&GrayImage::new(200, 160), landmarks(&FilmFrame::looking_around(0), 0.0, -8.0)).unwrap()
    });
    assert_eq!(rig.states(), [(Some(0), State::Lost { is_awaited: false })]);
    assert!(rig.play(8, 0.0, 25.0).0 < 3.0);
    assert_eq!(rig.states(), [(Some(0), State::Tracked)]);
}

#[test]
fn an_error_in_a_frame_drops_no_face() {
    let mut rig = Rig::new();
    (0..3).for_each(|index| _ = rig.play(index, 0.0, 25.0));
    // The jolt makes the tracker ask the network at once.
    let mut random = fastrand::Rng::with_seed(1);
    assert!(rig.show(&GrayImage::from_fn(200, 160, |_, _| [random.u8(..)].into()), None).is_err());
    assert_eq!(rig.states(), [(Some(0), State::Tracked)]);
    assert!(rig.play(3, 0.0, 25.0).0 < 3.0);
}

#[test]
fn the_first_frame_after_a_rewind_is_no_cut() {
    let mut rig = Rig::new();
    rig.play(0, 0.0, 25.0);
    let continuity = |rig: &Rig| rig.0.shot_boundary.continuity(true, USUAL_INTERVAL, &rig.0.parameters);
    let other_scene = GrayImage::from_fn(200, 160, |x, _| [if x < 40 { 255 } else { 20 }].into());
    rig.show(&other_scene, landmarks(&FilmFrame::looking_around(0), 0.0, -8.0)).unwrap();
    assert_eq!(continuity(&rig), Continuity::None);
    rig.0.rewind();
    rig.play(0, 0.0, 25.0);
    assert_eq!((continuity(&rig), rig.states()), (Continuity::Smooth, vec![(Some(0), State::Tracked)]));
}

#[test]
fn both_splits_of_the_work_give_the_same_poses() {
    for adapter in Gpu::adapters() {
        let [narrow, wide] = [Split::NARROW, Split::WIDE].map(|split| {
            let mut batcher = Batcher::new(&Gpu::open(adapter.clone()).unwrap());
            batcher.split = split;
            let mut rig = Rig::on(batcher);
            (0..12).map(|index| rig.play(index, 0.0, 25.0).0).collect::<Vec<_>>()
        });
        assert!(narrow.iter().zip(&wide).all(|(a, b)| (a - b).abs() < 0.02), "{adapter}: {narrow:?} {wide:?}");
    }
}
