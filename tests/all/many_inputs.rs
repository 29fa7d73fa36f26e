//! Several videos at once: through `TrackerGroup`, and through the command line.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::Barrier;

use image::DynamicImage;
use ninelight::face::Face;
use ninelight::glam::DVec3;
use ninelight::register::SevenPoints;
use ninelight::render::{Renderer, Scene};
use ninelight::track::{Registration, TrackedFace, Tracker, TrackerGroup};
use ninelight::{Lens, Picture, Pose};

use crate::clips::Studio;
use crate::command_line::{ninelight, scene, studio};

const LENS: Lens = Lens::Focal(400.0);

#[test]
fn trackers_of_a_group_share_dispatches_and_find_what_each_would_alone() {
    // More faces than the group expects, at different sizes and speeds, so that seats, levels and sheets are mixed.
    const STREAMS: usize = 15;
    let shown = |stream: usize, frame: usize| {
        let (pace, frame) = (stream as f64 - 7.0, frame as f64);
        let place = DVec3::new(0.5 * pace * frame * (frame % 3.0), -20.0, 500.0 + 60.0 * stream as f64);
        Scene { pose: Pose::from_angles(DVec3::Y * 0.004 * pace * frame, place), ..scene(0) }
    };
    for gpu in crate::every_gpu() {
        let renderer = Renderer::new(gpu, Face::generic()).unwrap();
        let film = |stream| {
            let picture = |frame| DynamicImage::from(renderer.picture(&shown(stream, frame)).unwrap()).into_rgb8();
            let Scene { pose, camera, .. } = shown(stream, 0);
            let points = SevenPoints::of(&Face::generic().mesh.positions, &pose, &camera);
            (Registration::Manual(points), (0..8).map(picture).collect::<Vec<_>>())
        };
        let films: Vec<_> = (0..STREAMS).map(film).collect();
        let track = |mut tracker: Tracker, pictures: &[image::RgbImage], each_frame: &dyn Fn()| -> Vec<TrackedFace> {
            let push = |(frame, rgb): (u32, &image::RgbImage)| {
                each_frame();
                tracker.push(&Picture::rgb(240, 180, rgb).unwrap(), f64::from(frame) / 30.0)
            };
            // Nothing is unwrapped until the end, so that no thread leaves the others at the barrier.
            let results: Vec<_> = (0..).zip(pictures).map(push).collect();
            results.into_iter().filter_map(Result::unwrap).collect()
        };
        // A device of its own, since the counts are a device's.
        let own = ninelight::gpu::Gpu::open(gpu.adapter().clone()).unwrap();
        let group = TrackerGroup::new(&own, 7);
        let member = |registration: &Registration| group.tracker(LENS, registration.clone()).unwrap();
        let alone: Vec<_> =
            films.iter().map(|(registration, pictures)| track(member(registration), pictures, &|| ())).collect();
        let in_turn = own.traffic();
        let barrier = Barrier::new(STREAMS);
        let together: Vec<_> = std::thread::scope(|scope| {
            let start = |(registration, pictures)| {
                let (tracker, barrier) = (member(registration), &barrier);
                scope.spawn(move || track(tracker, pictures, &|| _ = barrier.wait()))
            };
            let threads: Vec<_> =
                films.iter().map(|(registration, pictures)| (registration, &pictures[..])).map(start).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(together, alone);
        assert!(own.traffic().dispatches - in_turn.dispatches < in_turn.dispatches);

        let (registration, pictures) = &films[3];
        let single = track(Tracker::new(gpu, LENS, registration.clone()).unwrap(), pictures, &|| ());
        assert_eq!((single.len(), together[3].len()), (8, 8));
        assert!(single[7].pose.rotation.angle_between(together[3][7].pose.rotation) < 1e-3);
        assert!(single[7].pose.rotation.angle_between(shown(3, 7).pose.rotation) < 0.04);
    }
}

/// The exit status and the messages.
fn track(studio: &Studio, arguments: &str) -> (i32, String) {
    let output = ninelight(studio, &format!("track --points points.csv --focal 400 {arguments}")).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn each_input_gets_its_own_files_and_a_bad_one_stops_no_other() {
    let studio = studio();
    for copy in ["a/take.mkv", "b/c/Take.mkv", "b/c/take.avi", "..mkv"] {
        fs::create_dir_all(studio.path(copy).parent().unwrap()).unwrap();
        fs::copy(studio.path("clip.mkv"), studio.path(copy)).unwrap();
    }
    let inputs = "missing.mp4 clip.mkv frames a/take.mkv b/c/Take.mkv a/../b/c/take.avi ..mkv";
    let (status, messages) = track(&studio, &format!("{inputs} -o out --plot plots -j 2"));
    assert_eq!(status, 1);
    assert!(messages.contains("missing.mp4") && messages.contains("1 of 7 inputs failed"), "{messages}");
    let read = |name: &str| fs::read_to_string(studio.path(name)).unwrap();
    assert_eq!([read("out/clip.csv").lines().count(), read("out/frames.csv").lines().count()], [11, 11]);
    for name in ["a/take.mkv", "b/c/Take.mkv", "b/c/take.avi"] {
        assert_eq!(read(&format!("out/{name}.csv")), read("out/clip.csv"));
        assert!(read(&format!("plots/{name}.svg")).contains("<svg"));
    }

    assert_eq!(read("out/..csv"), read("out/clip.csv"));

    // A pattern that matches a single file gives the same layout.
    assert_eq!(track(&studio, "clip.mkv -o one.v2/ --format jsonl").0, 0);
    assert!(read("one.v2/clip.jsonl").starts_with("{\"frame\":1,"));
}

#[test]
fn several_inputs_that_cannot_be_meant_are_refused_before_anything_is_written() {
    let studio = studio();
    studio.ffmpeg("-i clip.mkv", "take.mp4");
    for (arguments, cause) in [
        ("clip.mkv out.csv", "add -o FOLDER"),
        ("clip.mkv frames -o out.csv", "out.csv names a file"),
        ("clip.mkv frames -o out --overlay check.mp4", "check.mp4 names a file"),
        ("clip.mkv - -o out", "only one input"),
        ("clip.mkv frames -o out --live", "only one input"),
        ("clip.mkv clip.mkv -o out", "overwrite another output"),
        ("clip.mkv take.mp4 -o out --overlay .", "overwrite an input"),
        ("clip.mkv take.mp4 -o out --overlay new/../", "overwrite an input"),
    ] {
        let (status, messages) = track(&studio, arguments);
        assert!(status == 2 && messages.contains(cause), "{arguments}: {messages}");
    }
    assert!(!studio.path("out").exists() && !studio.path("out.csv").exists());
}

#[cfg(unix)]
#[test]
fn an_interrupted_batch_is_no_clean_finish() {
    let studio = studio();
    studio.ffmpeg("-stream_loop 9999 -i clip.mkv -c copy", "long.mkv");
    let arguments = "track --points points.csv --focal 400 clip.mkv long.mkv frames -o out -j 1";
    let mut child = ninelight(&studio, arguments).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(messages.next().unwrap().starts_with("clip.mkv: tracked"));
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    assert!(messages.last().unwrap().starts_with("error: interrupted"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(studio.path("out/clip.csv").exists() && !studio.path("out/frames.csv").exists());
}
