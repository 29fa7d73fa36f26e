//! The program as a user runs it, on a few rendered frames that are registered by hand.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use image::{DynamicImage, RgbImage};
use ninelight::face::Face;
use ninelight::glam::{DVec3, UVec2};
use ninelight::gpu::Gpu;
use ninelight::register::{NetworkSource, SevenPoints};
use ninelight::render::{Renderer, Scene};
use ninelight::video::Video;
use ninelight::{Camera, Light, Pose};

use crate::clips::{Studio, cut_short};

pub const FRAMES: usize = 10;
/// Enough of a header to pass for an earlier output.
pub const EARLIER_ROWS: &str = "frame,face_id,occlusion,light_x,sh_8\n";
pub const TRACK: &str = "track --points points.csv --focal 400";
/// Radians of yaw in each frame.
const TURN: f64 = 0.02;

pub fn scene(index: usize) -> Scene {
    Scene {
        camera: Camera::centred(UVec2::new(240, 180), 400.0),
        pose: Pose::from_angles(DVec3::Y * TURN * index as f64, DVec3::new(0.0, -20.0, 550.0)),
        light: Light::lamp(DVec3::NEG_Z, 0.9) + Light::ambient(0.2),
    }
}

/// A folder with `frames/`, the same as `clip.mkv`, and `points.csv`.
pub fn studio() -> Studio {
    static PICTURES: LazyLock<Vec<RgbImage>> = LazyLock::new(|| {
        let renderer = Renderer::new(&Gpu::new(None).unwrap(), Face::generic()).unwrap();
        (0..FRAMES).map(|index| DynamicImage::from(renderer.picture(&scene(index)).unwrap()).into_rgb8()).collect()
    });
    let studio = Studio::new();
    fs::create_dir(studio.path("frames")).unwrap();
    for (index, picture) in PICTURES.iter().enumerate() {
        picture.save(studio.path(format!("frames/{index}.png"))).unwrap();
    }
    studio.ffmpeg("-i frames/%d.png -pix_fmt yuv420p -c:v ffv1", "clip.mkv");
    write_points(&studio, SevenPoints::of(&Face::generic().mesh.positions, &scene(0).pose, &scene(0).camera));
    studio
}

pub fn write_points(studio: &Studio, SevenPoints(points): SevenPoints) {
    let rows = SevenPoints::NAMES.iter().zip(points).map(|(name, point)| format!("{name},{},{}\n", point.x, point.y));
    fs::write(studio.path("points.csv"), rows.collect::<String>()).unwrap();
}

/// The program, in the studio. Its source of networks is that folder, so that nothing is fetched.
pub fn ninelight(studio: &Studio, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    command.current_dir(studio.path("")).env(NetworkSource::VARIABLE, ".").args(arguments.split_whitespace());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Standard output and standard error.
pub fn ended_with(status: i32, output: Output) -> (String, String) {
    let [data, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{messages}");
    (data, messages)
}

pub fn run(studio: &Studio, status: i32, arguments: &str) -> (String, String) {
    ended_with(status, ninelight(studio, arguments).output().unwrap())
}

pub fn read(studio: &Studio, name: &str) -> String {
    fs::read_to_string(studio.path(name)).unwrap()
}

pub fn column(csv: &str, name: &str) -> Vec<f64> {
    let index = csv.lines().next().unwrap().split(',').position(|cell| cell == name).unwrap();
    csv.lines().skip(1).map(|row| row.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

fn assert_follows_the_turn(csv: &str) {
    assert_eq!(column(csv, "frame"), (1..=FRAMES).map(|frame| frame as f64).collect::<Vec<_>>());
    for (index, yaw) in column(csv, "pose_Ry").into_iter().enumerate() {
        assert!((yaw - TURN * index as f64).abs() < 0.03, "frame {index} has yaw {yaw}");
    }
}

pub fn frame_count(path: &Path) -> usize {
    Video::open(path).unwrap().map(Result::unwrap).count()
}

#[test]
fn files_folders_pipes_and_refining_all_follow_the_face() {
    let studio = studio();
    for input in ["clip.mkv", "frames", "clip.mkv --refine"] {
        assert_follows_the_turn(&run(&studio, 0, &format!("{TRACK} {input}")).0);
    }
    let mut child = ninelight(&studio, &format!("{TRACK} -")).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&fs::read(studio.path("clip.mkv")).unwrap()).unwrap();
    assert_follows_the_turn(&ended_with(0, child.wait_with_output().unwrap()).0);
}

#[test]
fn every_output_is_written_and_replaces_the_earlier_one() {
    let studio = studio();
    fs::write(studio.path("out.jsonl"), EARLIER_ROWS).unwrap();
    let (data, _) = run(&studio, 0, &format!("{TRACK} clip.mkv -o out.jsonl --overlay out.mp4 --plot out.svg"));
    assert_eq!(data, "");
    let rows: Vec<serde_json::Value> = read(&studio, "out.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((rows.len(), &rows[1]["timestamp"], &rows[1]["success"]), (FRAMES, &0.04.into(), &1.into()));
    assert_eq!(frame_count(&studio.path("out.mp4")), FRAMES);
    assert!(read(&studio, "out.svg").contains(">clip.mkv</text>"));
}

#[test]
fn wrong_usage_is_status_2_and_touches_nothing() {
    let studio = studio();
    let before = ["clip.mkv", "points.csv", "frames/3.png"].map(|name| (name, fs::read(studio.path(name)).unwrap()));
    for (arguments, complaint) in [
        ("clip.mkv -o frames/../clip.mkv", "would overwrite an input"),
        ("clip.mkv --plot out.png", "written as .svg"),
        ("clip.mkv -o points.csv", "would overwrite an input"),
        ("frames -o frames/3.png", "would overwrite an input"),
        ("clip.mkv -o out --plot ./out", "would overwrite another output"),
        ("- --refine", "twice"),
        ("clip.mkv --fov 60", "cannot be used with"),
    ] {
        let (_, message) = run(&studio, 2, &format!("{TRACK} {arguments}"));
        assert!(message.contains(complaint), "{arguments}: {message}");
    }
    run(&studio, 2, "track clip.mkv --focal nan");
    assert!(before.iter().all(|(name, bytes)| fs::read(studio.path(name)).unwrap() == *bytes));
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_earlier_output() {
    let studio = studio();
    fs::write(studio.path("out.csv"), EARLIER_ROWS).unwrap();
    for (arguments, complaint) in [
        (format!("{TRACK} missing.mp4"), "missing.mp4"),
        (format!("{TRACK} clip.mkv --plot nowhere/out.svg"), "nowhere/out.svg"),
        (format!("{TRACK} clip.mkv --adapter abacus"), "abacus"),
        ("track clip.mkv --points missing.csv".into(), "missing.csv"),
        ("track clip.mkv".into(), ".tflite"),
    ] {
        let (_, message) = run(&studio, 1, &format!("{arguments} -o out.csv"));
        assert!(message.contains(complaint), "{arguments}: {message}");
    }
    assert_eq!(read(&studio, "out.csv"), EARLIER_ROWS);
    assert_eq!(fs::read_dir(studio.path("")).unwrap().count(), 4, "a temporary file was left");
}

#[test]
fn a_damaged_input_keeps_its_rows_without_replacing_a_whole_output() {
    let studio = studio();
    cut_short(&studio.path("clip.mkv"), 0.6);
    let (_, message) = run(&studio, 1, &format!("{TRACK} clip.cut.mkv -o out.csv"));
    assert!(message.contains("clip.cut.mkv: damaged or cut short"), "{message}");
    let kept = read(&studio, "out.csv");
    assert!((3..FRAMES).contains(&column(&kept, "frame").len()));

    fs::write(studio.path("out.csv"), EARLIER_ROWS).unwrap();
    let (_, message) = run(&studio, 1, &format!("{TRACK} clip.cut.mkv -o out.csv"));
    assert!(message.contains("out.partial.csv"), "{message}");
    assert_eq!([read(&studio, "out.csv"), read(&studio, "out.partial.csv")], [EARLIER_ROWS.into(), kept]);
}

#[test]
fn a_closed_pipe_is_quiet_and_the_files_are_still_written() {
    let studio = studio();
    for options in ["", "--plot out.svg"] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = ninelight(&studio, &format!("{TRACK} clip.mkv {options}"));
        let (_, message) = ended_with(0, command.stdout(closed).output().unwrap());
        assert!(!message.contains("error"), "{message}");
    }
    assert!(read(&studio, "out.svg").ends_with("</svg>\n"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_finishes_every_file_while_the_input_is_silent() {
    let studio = studio();
    let stream = fs::read(studio.ffmpeg("-i clip.mkv", "clip.y4m")).unwrap();
    let mut command = ninelight(&studio, &format!("{TRACK} - --overlay out.mp4 --plot out.svg"));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut still_open = child.stdin.take().unwrap();
    still_open.write_all(&stream).unwrap();
    let mut rows = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(rows.nth(3).unwrap().unwrap().starts_with("3,"));

    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let frames = 3 + rows.count();
    ended_with(0, child.wait_with_output().unwrap());
    assert_eq!(frame_count(&studio.path("out.mp4")), frames);
    assert!(read(&studio, "out.svg").ends_with("</svg>\n"));
}

#[test]
fn the_demo_tracks_within_a_degree_and_writes_its_files() {
    let studio = Studio::new();
    let (report, _) = run(&studio, 0, "demo -o shown");
    let rotation = report.lines().find_map(|line| line.strip_prefix("rotation (degrees)")).unwrap();
    assert!(rotation.split_whitespace().next().unwrap().parse::<f64>().unwrap() < 1.0, "{report}");
    assert!(report.starts_with("tracked 121 of 121 frames"), "{report}");
    assert_eq!(frame_count(&studio.path("shown/overlay.mp4")), 121);
    assert!(read(&studio, "shown/plot.svg").contains(r#"class="truth""#));
}

#[test]
fn adapters_are_listed_by_the_numbers_that_choose_them() {
    let listed = run(&Studio::new(), 0, "adapters").0;
    assert_eq!(listed.lines().next().unwrap(), format!("0: {}", Gpu::new(Some("0")).unwrap().adapter()));
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn the_face_is_found_without_points_and_its_absence_is_no_failure() {
    let studio = Studio::new();
    let clip = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/real/wild/speech.mpg");
    let (rows, _) = ended_with(0, ninelight(&studio, "track --networks pip").arg(clip).output().unwrap());
    assert_eq!(column(&rows, "success"), [1.0; 75]);

    studio.ffmpeg("-f lavfi -i color=gray:d=0.2", "wall.mp4");
    assert_eq!(column(&run(&studio, 0, "track --networks pip wall.mp4").0, "success"), [0.0; 5]);
}
