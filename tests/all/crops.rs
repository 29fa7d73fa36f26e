//! `track --crops` and `--smooth` as a user runs them.

use std::fs;

use crate::clips::{Studio, cut_short};
use crate::command_line::{FRAMES, TRACK, column, run, studio};
use crate::opentrack::Listener;

fn names(studio: &Studio, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(studio.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn side(studio: &Studio, folder: &str) -> u32 {
    image::open(studio.path(format!("{folder}/frame_det_00_000001.bmp"))).unwrap().width()
}

#[test]
fn each_input_and_style_gets_a_folder_with_openfaces_names() {
    let studio = studio();
    run(&studio, 0, &format!("{TRACK} clip.mkv frames -o rows --crops faces --crop-style Frontal,aligned,frontal"));
    let folders = ["clip_aligned", "clip_frontal", "frames_aligned", "frames_frontal"];
    assert_eq!(names(&studio, "faces"), folders);
    let expected: Vec<_> = (1..=FRAMES).map(|frame| format!("frame_det_00_{frame:06}.bmp")).collect();
    for folder in folders.map(|folder| format!("faces/{folder}")) {
        assert_eq!((names(&studio, &folder), side(&studio, &folder)), (expected.clone(), 112));
    }
}

#[test]
fn only_a_complete_run_replaces_crops_and_only_its_own() {
    let studio = studio();
    run(&studio, 0, &format!("{TRACK} clip.mkv --crops faces"));
    let crop = |frame: u32| studio.path(format!("faces/clip_aligned/frame_det_00_{frame:06}.bmp"));
    fs::copy(crop(1), crop(99)).unwrap();
    fs::copy(crop(1), studio.path("faces/clip_aligned/frame_det_00_000001 best.bmp")).unwrap();
    run(&studio, 0, &format!("{TRACK} clip.mkv --crops faces --crop-size 64"));
    assert_eq!((side(&studio, "faces/clip_aligned"), names(&studio, "faces/clip_aligned").len()), (64, FRAMES + 1));
    assert!(!crop(99).exists() && names(&studio, "faces") == ["clip_aligned"]);

    let (_, message) = run(&studio, 2, &format!("{TRACK} clip.mkv faces/clip_aligned -o rows --crops faces"));
    assert!(message.contains("would overwrite an input"), "{message}");

    fs::rename(cut_short(&studio.path("clip.mkv"), 0.6), studio.path("clip.mkv")).unwrap();
    let (_, message) = run(&studio, 1, &format!("{TRACK} clip.mkv --crops faces"));
    assert!(message.contains("clip_aligned.partial"), "{message}");
    assert_eq!(["faces/clip_aligned", "faces/clip_aligned.partial"].map(|folder| side(&studio, folder)), [64, 112]);

    image::open(crop(2)).unwrap().save(crop(2)).unwrap();
    let (_, message) = run(&studio, 2, &format!("{TRACK} clip.mkv --crops faces"));
    assert!(message.contains("frame_det_00_000002.bmp exists and is not an earlier output"), "{message}");
}

#[test]
fn rows_are_smoothed_unless_poses_are_sent() {
    let (studio, listener) = (studio(), Listener::new());
    let yaw = |options: &str| column(&run(&studio, 0, &format!("{TRACK} clip.mkv {options}")).0, "pose_Ry");
    let (raw, smooth) = (yaw(""), yaw("--smooth"));
    assert!(smooth[0] == raw[0] && (0.002..0.05).contains(&(raw[5] - smooth[5])), "{raw:?} {smooth:?}");
    let sent = format!("--smooth --opentrack {}", listener.0.local_addr().unwrap());
    assert_eq!([yaw(&sent), yaw(&format!("{sent} --smooth-rows"))], [raw, smooth]);
}
