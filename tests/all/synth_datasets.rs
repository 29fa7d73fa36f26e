//! `synth` as a maker of training data runs it: random draws, backgrounds, expressions and labels.

use std::fs;

use image::{Rgb, RgbImage};
use ninelight::face::expression::weight_names;

use crate::clips::Studio;
use crate::command_line::{column, read, run};
use crate::synth_command::{npy, studio, tree};

const RANDOM: &str = "synth people --random pose,light,expression --frames 6 --size 40x30 --format npy";

/// A studio with the folder `walls`, of pictures in one red each.
fn studio_with_walls() -> Studio {
    let studio = studio();
    fs::create_dir(studio.path("walls")).unwrap();
    for (index, size) in [(1, [40, 30]), (2, [7, 90]), (3, [200, 9])] {
        let wall = RgbImage::from_pixel(size[0], size[1], Rgb([50 * index, 0, 0]));
        wall.save(studio.path(format!("walls/{index}.png"))).unwrap();
    }
    fs::write(studio.path("walls/notes.txt"), "no picture").unwrap();
    studio
}

#[test]
fn draws_depend_on_the_seed_the_name_and_the_frame_alone() {
    let studio = studio_with_walls();
    let synth = |more: &str| run(&studio, 0, &format!("{RANDOM} --background walls --shadows --layers mask {more}")).1;
    synth("--seed 7 -o single");
    for shard in [3, 1, 2] {
        synth(&format!("--seed 7 -o shards --shard {shard}/3"));
    }
    assert!(tree(&studio.path("shards")) == tree(&studio.path("single")));
    assert!(!studio.path("single/poses-and-lights.csv").exists(), "it would be nobody's");

    let labels = |name: &str| read(&studio, &format!("{name}.csv"));
    fs::remove_file(studio.path("people/Ada.face")).unwrap();
    synth("--seed 7 -o fewer");
    assert!(npy(&studio, "fewer/Bo.npy") == npy(&studio, "single/Bo.npy"));
    assert_ne!(labels("single/Bo"), labels("single/Ed"));
    assert!(synth("--seed 8 -o fewer").contains("; 0 up to date"));
    assert_ne!(labels("fewer/Bo"), labels("single/Bo"));
    // Users rebuild a data set from its seed, so no release may change the draws.
    let first =
        ["pose_Ry", "sh_0", "eyeLookInLeft", "eyeLookOutLeft"].map(|name| column(&labels("single/Bo"), name)[0]);
    assert_eq!(first, [-0.115434, 0.605831, 0.0, 0.253125]);
}

#[test]
fn sweeps_and_random_poses_keep_to_their_ranges() {
    let studio = studio();
    let degrees = |file: &str, name: &str| {
        Vec::from_iter(column(&read(&studio, file), name).iter().map(|angle| angle.to_degrees().round()))
    };
    run(&studio, 0, "synth people --pitch -2:2 --roll 8:4 --size 8x8 --format npy -o swept");
    let swept = ["pose_Rx", "pose_Ry", "pose_Rz"].map(|name| degrees("swept/poses-and-lights.csv", name));
    assert_eq!(swept, [[-2.0, -1.0, 0.0, 1.0, 2.0], [0.0; 5], [8.0, 7.0, 6.0, 5.0, 4.0]]);

    run(&studio, 0, "synth people --random pose --yaw 20:70 --roll 0 --size 32x32 --format npy --layers mask -o drawn");
    for (name, low, high) in [("pose_Rx", -20.0, 20.0), ("pose_Ry", 20.0, 70.0), ("pose_Rz", 0.0, 0.0)] {
        let mut drawn = degrees("drawn/Ada.csv", name);
        drawn.sort_by(f64::total_cmp);
        assert!((low..low + 4.0).contains(&drawn[0]) && (high - 4.0..=high).contains(&drawn[99]), "{drawn:?}");
    }
    let mask = npy(&studio, "drawn/Ada.mask.npy").1;
    assert!(mask.chunks(32).all(|row| row[0] + row[31] == 0) && mask.contains(&1), "no face leaves the picture");
}

#[test]
fn labels_lie_on_the_face_and_play_again() {
    let studio = studio();
    let common = "synth people --size 120x120 --focal 330 --format npy --layers depth";
    run(&studio, 0, &format!("{common} --random pose,light,expression --yaw -20:20 --frames 12 -o drawn"));
    let (labels, depth) = (read(&studio, "drawn/Ada.csv"), npy(&studio, "drawn/Ada.depth.npy").1);
    let depth: Vec<f32> = bytemuck::pod_collect_to_vec(&depth);
    assert!(column(&labels, "jawOpen").iter().any(|&weight| weight > 0.3));
    assert!(weight_names().all(|name| column(&labels, name).iter().all(|weight| (0.0..=1.0).contains(weight))));
    // A brow, the nose and the lower lip.
    for point in [21, 29, 57] {
        let [x, y, z] = ["x", "y", "Z"].map(|axis| column(&labels, &format!("{axis}_{point}")));
        for frame in 0..12 {
            let found = depth[(frame * 120 + y[frame].round() as usize) * 120 + x[frame].round() as usize];
            assert!((f64::from(found) - z[frame]).abs() < 2.5, "point {point} of frame {frame}: {found}");
        }
    }

    let changed = |folder: &str| {
        let [drawn, again] = ["drawn", folder].map(|folder| npy(&studio, &format!("{folder}/Ada.npy")).1);
        drawn.iter().zip(again).filter(|&(drawn, again)| drawn.abs_diff(again) > 1).count()
    };
    run(&studio, 0, &format!("{common} --motion drawn/Ada.csv -o again"));
    run(&studio, 0, &format!("{common} --motion drawn/Ada.csv --neutral -o neutral"));
    assert!(changed("again") < 30 && changed("neutral") > 3000, "{} {}", changed("again"), changed("neutral"));
    assert!(
        run(&studio, 2, &format!("{common} --motion drawn/Ada.csv --labels -o drawn")).1.contains("overwrite an input")
    );
}

#[test]
fn no_labels_of_an_earlier_run_stay_beside_other_frames() {
    let studio = studio();
    let synth =
        |status, options: &str| run(&studio, status, &format!("synth people --size 8x8 --format npy {options}"));
    synth(0, "--yaw 0 -o out");
    synth(0, "--random pose --frames 3 -o out");
    assert!(!studio.path("out/poses-and-lights.csv").exists());
    assert!(synth(2, "--motion out/Ada.csv -o out").1.contains("overwrite an input"));
    synth(0, "--yaw 0 -o out");
    assert_eq!(column(&read(&studio, "out/Ada.csv"), "pose_Ry"), [0.0]);

    // A track that only has a person's name is not labels.
    fs::copy(studio.path("out/Ada.csv"), studio.path("Ada.csv")).unwrap();
    synth(0, "--motion Ada.csv -o .");
    assert!(!studio.path("Bo.csv").exists());
}

#[test]
fn no_layers_of_an_earlier_run_stay_beside_other_frames() {
    let studio = studio();
    let synth = |options: &str| run(&studio, 0, &format!("synth people --size 16x16 --format npy {options}"));
    synth("--yaw 0 --layers mask,depth -o out");
    synth("--yaw 40:42 --layers normals -o out");
    synth("--yaw 40:42 --layers mask,depth,normals -o fresh");
    assert!(tree(&studio.path("out")) == tree(&studio.path("fresh")));

    // Nor do frames in another format.
    synth("--yaw 0 -o both");
    run(&studio, 0, "synth people --size 16x16 --format png --yaw 40:42 -o both");
    assert_eq!(npy(&studio, "both/Ada.npy"), npy(&studio, "fresh/Ada.npy"));

    // A file that only has a layer's name is the user's.
    fs::write(studio.path("out/Ada.basis.npy"), "mine").unwrap();
    synth("--yaw 0 -o out");
    assert_eq!(npy(&studio, "out/Ada.mask.npy").1.len(), 16 * 16);
    assert!(read(&studio, "out/Ada.basis.npy") == "mine" && !studio.path("out/Bo.basis.npy").exists());
}

#[test]
fn a_damaged_background_is_refused_before_anything_is_written_if_the_run_would_use_it() {
    let studio = studio_with_walls();
    let synth = |status, options: &str| {
        run(
            &studio,
            status,
            &format!("synth people --random pose --size 40x30 --format npy --background walls {options}"),
        )
        .1
    };
    let first_frame = "--frames 1 --shard 2/5";
    synth(0, &format!("{first_frame} -o whole"));
    let used = npy(&studio, "whole/Ada.npy").1[0] / 50;
    let unused = format!("{}.png", used % 3 + 1);
    let path = studio.path(format!("walls/{unused}"));
    fs::write(&path, &fs::read(&path).unwrap()[..60]).unwrap();

    synth(0, &format!("{first_frame} -o spared"));
    let message = synth(1, "--frames 20 -o out");
    assert!(message.contains(&unused) && !studio.path("out").exists(), "{message}");
}

#[test]
fn a_track_keeps_one_draw_for_each_person_and_loose_frames_do_not() {
    let studio = studio_with_walls();
    let walls = |file: &str| {
        let mut corners = Vec::from_iter(npy(&studio, file).1.into_iter().step_by(40 * 30 * 3));
        corners.sort();
        corners.dedup();
        corners
    };
    run(&studio, 0, "synth people --random light --frames 20 --size 40x30 --format npy --background walls -o loose");
    assert_eq!(walls("loose/Ada.npy"), [50, 100, 150]);

    let filmed =
        "synth people --motion loose/Ada.csv --random light --size 40x30 --format npy --background walls -o film";
    run(&studio, 0, filmed);
    let [ada, bo] = ["Ada", "Bo"].map(|name| column(&read(&studio, &format!("film/{name}.csv")), "sh_0"));
    assert!(ada == [ada[0]; 20] && ada != bo && walls("film/Ada.npy").len() == 1);

    for index in 1..=3 {
        RgbImage::from_pixel(3, 3, Rgb([9, 0, 0])).save(studio.path(format!("walls/{index}.png"))).unwrap();
    }
    run(&studio, 0, filmed);
    assert_eq!(walls("film/Ada.npy"), [9]);
}

#[test]
fn wrong_draws_and_backgrounds_are_named() {
    let studio = studio_with_walls();
    fs::create_dir(studio.path("empty")).unwrap();
    fs::write(studio.path("cut.png"), &fs::read(studio.path("walls/1.png")).unwrap()[..60]).unwrap();
    for (options, status, cause) in [
        ("--random pose --motion a.csv", 2, "both give the pose"),
        ("--random light --lamp 0,0", 2, "another light"),
        ("--yaw 0 --background 80808", 2, "a colour such as"),
        ("--yaw 0 --background empty", 1, "empty"),
        ("--yaw 0 --background cut.png", 1, "cut.png"),
    ] {
        let message = run(&studio, status, &format!("synth people --size 8x8 --format npy -o out {options}")).1;
        assert!(message.contains(cause) && !studio.path("out/Ada.npy").exists(), "{message}");
    }
}
