//! The tracker through the library, registered by hand, on pictures from the reference ray caster.

use std::sync::LazyLock;

use image::GrayImage;
use ninelight::glam::DVec3;
use ninelight::gpu::Gpu;
use ninelight::track::{TrackError, TrackedFace, Tracker};
use ninelight::{Lens, Picture};

use crate::every_gpu;
use crate::film::{FilmFrame, LENS};

const FRAMES: usize = 64;

static LOOKING_AROUND: LazyLock<Vec<(FilmFrame, GrayImage)>> = LazyLock::new(|| film(FilmFrame::looking_around));

fn film(take: impl Fn(usize) -> FilmFrame) -> Vec<(FilmFrame, GrayImage)> {
    (0..FRAMES).map(take).map(|take| (take, take.picture())).collect()
}

fn tracker(gpu: &Gpu, film: &[(FilmFrame, GrayImage)]) -> Tracker {
    Tracker::new(gpu, LENS, film[0].0.registration()).unwrap()
}

fn push(tracker: &mut Tracker, index: usize, frame: &GrayImage) -> Option<TrackedFace> {
    tracker.push(&Picture::grey(frame.width(), frame.height(), frame).unwrap(), index as f64 / 30.0).unwrap()
}

fn play(tracker: &mut Tracker, film: &[(FilmFrame, GrayImage)]) -> Vec<Option<TrackedFace>> {
    film.iter().enumerate().map(|(index, (_, frame))| push(tracker, index, frame)).collect()
}

fn track(film: &[(FilmFrame, GrayImage)]) -> Vec<TrackedFace> {
    play(&mut tracker(&every_gpu()[0], film), film).into_iter().map(Option::unwrap).collect()
}

/// Each frame's error of rotation in degrees, once the first frame's is removed.
fn errors(film: &[(FilmFrame, GrayImage)], faces: &[TrackedFace]) -> Vec<f64> {
    let offset = |i: usize| film[i].0.pose.rotation.inverse() * faces[i].pose.rotation;
    (0..faces.len()).map(|i| offset(i).angle_between(offset(0)).to_degrees()).collect()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
fn assert_below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}

#[test]
fn pose_and_light_are_tracked_on_every_adapter() {
    let film = &*LOOKING_AROUND;
    for gpu in every_gpu() {
        let faces: Vec<_> = play(&mut tracker(gpu, film), film).into_iter().map(Option::unwrap).collect();
        assert_below(mean(errors(film, &faces)), 1.0);
        for ((take, _), face) in film.iter().zip(&faces) {
            assert_below(face.pose.translation.distance(take.pose.translation), 25.0);
            assert_below(face.light_direction.angle_between(take.lamp).to_degrees(), 10.0);
            // The lamp gives 1 to a surface that faces it, and the sky 0.15.
            assert_below((face.light.irradiance(take.lamp) - 1.15).abs(), 0.2);
            assert!(face.confidence > 0.7 && face.occlusion < 0.05 && face.id == 0, "{face:?}");
        }
    }
}

#[test]
fn the_same_frames_give_the_same_results() {
    assert_eq!(track(&LOOKING_AROUND), track(&LOOKING_AROUND));
}

#[test]
fn a_second_pass_is_more_accurate() {
    let film = &*LOOKING_AROUND;
    let mut tracker = tracker(&every_gpu()[0], film);
    let [first, second] = [(); 2].map(|()| {
        let faces: Vec<_> = play(&mut tracker, film).into_iter().map(Option::unwrap).collect();
        tracker.rewind();
        mean(errors(film, &faces))
    });
    assert_below(second, first);
}

#[test]
fn switched_lamps_and_exposure_do_not_pull_the_pose() {
    let lamps = [(0.0, 0.0, 1.0), (1.5, 0.0, 0.5), (-1.5, -0.5, 1.6), (0.0, -1.0, 0.15)];
    let film = film(|index| {
        let (x, y, exposure) = lamps[index / 8 % 4];
        FilmFrame { lamp: DVec3::new(x, y, -1.0).normalize(), exposure, ..FilmFrame::looking_around(index) }
    });
    let faces = track(&film);
    assert_below(mean(errors(&film, &faces)), 1.5);
    assert_below(
        mean(film.iter().zip(&faces).map(|((take, _), face)| face.light_direction.angle_between(take.lamp))),
        0.15,
    );
    assert_below(mean(faces.iter().map(|face| face.occlusion)), 0.05);
}

#[test]
fn a_jolt_of_the_camera_is_followed() {
    let mut film = LOOKING_AROUND.clone();
    for (take, frame) in &mut film[20..] {
        take.pose.translation += DVec3::new(35.0, -20.0, 0.0);
        *frame = take.picture();
    }
    assert_below(mean(errors(&film, &track(&film))), 1.0);
}

/// Paints a striped card over the picture, left of the column `edge`.
fn cover(frame: &mut GrayImage, edge: u32) {
    for (x, y, pixel) in frame.enumerate_pixels_mut().filter(|&(x, ..)| x < edge) {
        pixel.0 = [if (x + 300 - edge + 2 * y) % 9 < 4 { 90 } else { 200 }];
    }
}

#[test]
fn slow_and_sudden_cover_is_reported_and_not_learned() {
    for arrives_in in [1, 12] {
        let mut film = film(|index| FilmFrame::turned(DVec3::Y * 6.0 * (0.15 * index as f64).sin()));
        for (since, (_, frame)) in film[10..56].iter_mut().enumerate() {
            cover(frame, 58 + 36 * (since as u32 + 1).min(arrives_in) / arrives_in);
        }
        let faces = track(&film);
        assert_below(errors(&film, &faces).into_iter().fold(0.0, f64::max), 2.5);
        assert!(faces[24..56].iter().all(|face| (0.2..0.6).contains(&face.occlusion)), "{:?}", faces[40]);
        // Had the card been learned, the skin behind it would now look like cover.
        assert!(faces[61].occlusion < 0.05, "{:?}", faces[61]);
        assert_below(faces[50].confidence, faces[9].confidence - 0.01);
    }
}

#[test]
fn confidence_falls_with_noise() {
    let mut film = LOOKING_AROUND[..30].to_vec();
    let clean = track(&film);
    let mut random = fastrand::Rng::with_seed(1);
    for (_, frame) in &mut film[1..] {
        frame.iter_mut().for_each(|code| *code = code.saturating_add_signed(random.i8(-25..=25)));
    }
    assert_below(track(&film)[29].confidence, clean[29].confidence - 0.015);
}

#[test]
fn frames_without_the_face_give_none_until_it_returns() {
    let film = &LOOKING_AROUND[..12];
    let mut random = fastrand::Rng::with_seed(2);
    let noise = GrayImage::from_fn(200, 160, |_, _| [random.u8(..)].into());
    let white = GrayImage::from_pixel(200, 160, [255].into());
    let mut tracker = tracker(&every_gpu()[0], film);
    let before = play(&mut tracker, film)[11].unwrap();
    for (index, empty) in
        [GrayImage::new(200, 160), white, noise, GrayImage::new(1, 1), GrayImage::new(3, 900)].iter().enumerate()
    {
        assert_eq!(push(&mut tracker, 12 + index, empty), None);
        assert!(tracker.mesh().is_none());
    }
    let after = push(&mut tracker, 20, &film[11].1).unwrap();
    assert_below(after.pose.rotation.angle_between(before.pose.rotation).to_degrees(), 1.5);
}

#[test]
fn odd_timestamps_give_finite_results() {
    let film = &LOOKING_AROUND[..8];
    let mut tracker = tracker(&every_gpu()[0], film);
    for ((_, frame), time) in film.iter().zip([0.0, 0.0, -5.0, f64::NAN, 1.0, 1e300, f64::INFINITY, 2.0]) {
        let face = tracker.push(&Picture::grey(200, 160, frame).unwrap(), time).unwrap().unwrap();
        assert!(face.pose.rotation.is_finite() && face.pose.translation.is_finite(), "at {time}");
    }
}

#[test]
fn impossible_lenses_are_refused() {
    for lens in [Lens::Focal(0.0), Lens::Focal(f64::NAN), Lens::FieldOfView(-3.0), Lens::FieldOfView(180.0)] {
        let made = Tracker::new(&every_gpu()[0], lens, FilmFrame::looking_around(0).registration());
        assert!(matches!(made, Err(TrackError::Lens)), "{lens:?}");
    }
}
