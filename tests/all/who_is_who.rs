//! Several people in real pictures: who is enrolled, and who is reported where.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::clips::Studio;
use crate::command_line::ended_with;

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(path)
}

/// Runs the program with all networks. An argument that starts with `@` is a file of the shared data.
fn run(studio: &Studio, status: i32, arguments: &str) -> (String, String) {
    let arguments = arguments.split(' ').map(|word| word.strip_prefix('@').map_or_else(|| word.into(), data));
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    command.env("NINELIGHT_NETWORKS", data("networks")).current_dir(studio.path(""));
    ended_with(status, command.args(arguments).output().unwrap())
}

fn identify(studio: &Studio, arguments: &str) -> Value {
    serde_json::from_str(&run(studio, 0, &format!("identify people {arguments} --json")).0).unwrap()
}

fn names(answer: &Value) -> Vec<Option<&str>> {
    answer["people"].as_array().unwrap().iter().map(|person| person["name"].as_str()).collect()
}

/// Copies photographs of the shared data to a new folder.
fn album(studio: &Studio, folder: &str, photographs: &[&str]) {
    fs::create_dir(studio.path(folder)).unwrap();
    for (index, name) in photographs.iter().enumerate() {
        fs::copy(data(&format!("photos/{name}.jpg")), studio.path(format!("{folder}/{index}.jpg"))).unwrap();
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn of_two_people_one_must_be_chosen_and_both_are_reported() {
    let studio = Studio::new();
    let (_, err) = run(&studio, 1, "enroll people Left @faults/two_people.jpg");
    assert!(err.contains("face 2 is at") && err.contains("--face") && !studio.path("people").exists(), "{err}");
    assert!(run(&studio, 1, "enroll people Left @faults/two_people.jpg --face 3").1.contains("no face 3"));
    run(&studio, 0, "enroll people Left @faults/two_people.jpg --face 1");
    let answer = identify(&studio, "@faults/two_people.jpg");
    let mut people = answer["people"].as_array().unwrap().clone();
    people.sort_by_key(|person| person["appearances"][0]["box"][0].as_f64().unwrap() as i64);
    assert_eq!(Vec::from_iter(people.iter().map(|person| person["name"].as_str())), [Some("Left"), None]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_photograph_is_added_only_to_its_own_person() {
    let studio = Studio::new();
    run(&studio, 0, "enroll people A @photos/lfw/p000_0.jpg");
    assert!(run(&studio, 1, "enroll people A --add @photos/lfw/p001_0.jpg").1.contains("--force"));
    run(&studio, 0, "enroll people A --add @photos/lfw/p000_1.jpg");
    assert_eq!(identify(&studio, "@photos/lfw/p000_2.jpg")["name"], "A");
    assert_eq!(identify(&studio, "@photos/lfw/p001_1.jpg")["name"], Value::Null);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_folder_is_read_as_photographs_or_as_frames() {
    let studio = Studio::new();
    album(&studio, "one", &["lfw/p001_0", "lfw/p000_0", "lfw/p000_1", "lfw/p000_2"]);
    let (_, err) = run(&studio, 0, "enroll people A one");
    assert!(err.contains("left out: one/0.jpg") && err.contains("3 views"), "{err}");
    album(&studio, "mixed", &["pointing/p01", "pointing/p02", "pointing/p03", "pointing/p01+15"]);
    run(&studio, 1, "enroll people B mixed");
    assert!(run(&studio, 1, "enroll people B one --face 1").1.contains("separate photographs"));
    album(&studio, "bursts", &[["pointing/p01"; 2].as_slice(), &["pointing/p02"; 6]].concat());
    assert!(run(&studio, 0, "enroll others B bursts").1.contains("left out: bursts/1.jpg"));

    run(&studio, 0, "enroll people B @photos/pointing/p02.jpg");
    let answer = identify(&studio, "mixed");
    assert_eq!(names(&answer).iter().flatten().collect::<Vec<_>>(), [&"B"]);
    assert_eq!((names(&answer).len(), &answer["people"][0]["appearances"][1]["file"]), (3, &"mixed/3.jpg".into()));

    fs::create_dir(studio.path("frames")).unwrap();
    fs::copy(data("real/identify/probe/broadcast_01.mp4"), studio.path("clip.mp4")).unwrap();
    studio.ffmpeg("-i clip.mp4", "frames/%d.jpg");
    assert_eq!(identify(&studio, "frames")["people"][0]["appearances"][0]["last_frame"], 25);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_version_1_gallery_gains_from_the_network_and_works_without_it() {
    let studio = Studio::new();
    for folder in ["people", "few"] {
        fs::create_dir(studio.path(folder)).unwrap();
    }
    for name in ["video", "scan", "photo", "aligned"].map(|name| format!("{name}.face")) {
        fs::copy(data("gallery_version_1").join(&name), studio.path("people").join(name)).unwrap();
    }
    for file in fs::read_dir(data("networks")).unwrap().map(Result::unwrap) {
        if file.path().extension().is_some_and(|extension| extension == "tflite") {
            fs::copy(file.path(), studio.path("few").join(file.file_name())).unwrap();
        }
    }
    let (out, err) = run(&studio, 0, "identify people @real/identify/probe/brbk7n.mp4 --networks few");
    assert!(out.contains(": video\n") && err.contains("warning: cannot get dlib's network"), "{out}{err}");
    for (probe, name) in [
        ("real/identify/probe/brbk7n.mp4", "video"),
        ("real/identify/probe/lbax4n.mp4", "scan"),
        ("photos/pointing/p01+60.jpg", "photo"),
        ("yale_b/yaleB02/yaleB02_P00A+000E+20.png", "aligned"),
    ] {
        assert_eq!(identify(&studio, &format!("@{probe}"))["name"], name);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn like_spectacles_name_no_stranger() {
    let (studio, subjects) = (Studio::new(), || (1..=15).map(|number| format!("@yale_a/subject{number:02}.glasses")));
    for (number, file) in subjects().enumerate() {
        run(&studio, 0, &format!("enroll half{} {number} {file}", number % 2));
    }
    for half in 0..2 {
        let others: Vec<_> = subjects().skip(1 - half).step_by(2).collect();
        let (out, _) = run(&studio, 0, &format!("identify half{half} {}", others.join(" ")));
        assert_eq!(out.matches("(nobody matches").count(), others.len(), "{out}");
    }
}

/// A clip in which each of these people of `real/identify` fades into the next, in 0.4 s, or follows at a cut.
fn montage(studio: &Studio, people: &[&str], fades: bool, name: &str) {
    let (mut inputs, mut graph) = (String::new(), String::new());
    for (index, person) in people.iter().enumerate() {
        fs::copy(data(&format!("real/identify/probe/{person}.mp4")), studio.path(format!("{index}.mp4"))).unwrap();
        inputs += &format!("-r 25 -i {index}.mp4 ");
        graph += &format!("[{index}]scale=360:288,setsar=1,split[a{index}][b{index}];[b{index}]reverse[r{index}];");
        graph += &format!("[a{index}][r{index}]concat,setpts=N/25/TB,fps=25,trim=end_frame=50[p{index}];");
        let join = if fades { format!("xfade=duration=0.4:offset={}", 1.6 * index as f64) } else { "concat".into() };
        graph +=
            &if index == 0 { "[p0]null[j0];".into() } else { format!("[j{}][p{index}]{join}[j{index}];", index - 1) };
    }
    studio.ffmpeg(
        &format!(
            "{inputs} -filter_complex {graph}[j{}]format=yuv420p -t {} -preset ultrafast",
            people.len() - 1,
            2 * people.len()
        ),
        name,
    );
}

/// The values of a field in the rows with a face, without repeats.
fn story(rows: &str, field: &str) -> Vec<String> {
    let rows = rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()).filter(|row| row["success"] == 1);
    let mut story: Vec<_> = rows.map(|row| row[field].to_string()).collect();
    story.dedup();
    story
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_person_of_a_montage_has_one_number_one_name_and_their_own_times() {
    let (studio, people) = (Studio::new(), ["pwij3p", "bbaf2n", "sbia1a", "broadcast_05", "lwbsza", "pwij3p"]);
    for person in &people[..4] {
        run(&studio, 0, &format!("enroll people {person} @real/identify/gallery/{person}.mp4"));
    }
    for (fades, clip, seconds) in [(true, "fades.mp4", 1.6), (false, "cuts.mp4", 2.0)] {
        montage(&studio, &people, fades, clip);
        let rows = run(&studio, 0, &format!("track {clip} --gallery people --format jsonl")).0;
        assert_eq!(story(&rows, "face_id"), ["0", "1", "2", "3", "4", "0"], "{clip}");
        let mut named = story(&rows, "name");
        named.retain(|name| name != "null");
        named.dedup();
        assert_eq!(named, [0, 1, 2, 3, 0].map(|id| format!("{:?}", people[id])), "{clip}");

        let answer = identify(&studio, clip);
        assert_eq!((&answer["name"], names(&answer).len()), (&people[0].into(), 5), "{answer}");
        for person in answer["people"].as_array().unwrap() {
            let place = people.iter().position(|&name| person["name"] == name).unwrap_or(4);
            let late = person["appearances"][0]["start"].as_f64().unwrap() - seconds * place as f64;
            assert!((-0.01..0.8).contains(&late), "{person}");
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn only_the_first_person_of_a_video_is_enrolled() {
    let studio = Studio::new();
    for (index, pair) in [["brbk7n", "lbbc2a"], ["sbwe5n", "swiz3n"], ["carphone", "broadcast_13"]].iter().enumerate() {
        montage(&studio, pair, true, &format!("fade{index}.mp4"));
        studio.ffmpeg(&format!("-i fade{index}.mp4 -t 1.9"), &format!("unfinished{index}.mp4"));
        for clip in ["fade", "unfinished"] {
            let (_, err) = run(&studio, 0, &format!("enroll people First {clip}{index}.mp4 --replace"));
            assert!((clip, index) != ("fade", 0) || err.contains("someone else takes"), "{err}");
            let [first, second] = pair.map(|person| identify(&studio, &format!("@real/identify/gallery/{person}.mp4")));
            assert!(
                first["name"] == "First" && second["ranking"][0]["distance"].as_f64() > Some(0.7),
                "{first} {second}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn someone_who_takes_anothers_place_gets_a_new_number() {
    let studio = Studio::new();
    let ids = |arguments: &str| story(&run(&studio, 0, &format!("track {arguments} --format jsonl")).0, "face_id");
    assert_eq!(ids("@faults/cross_fade.mp4"), ["0", "1"]);
    assert_eq!(ids("@faults/swap.mp4 --faces 2").iter().max().unwrap(), "2");
}
