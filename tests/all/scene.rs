//! `track --scene`, as its file, Khronos's validator and Blender show it.

use std::fs;
use std::path::Path;
use std::process::Command;

use image::{RgbImage, RgbaImage, imageops};
use ninelight::face::luminance;
use ninelight::glam::{DQuat, DVec2, DVec3, DVec4};
use ninelight::synth::Lamp;
use ninelight::video::Video;
use ninelight::{Camera, Pose};
use serde_json::Value;

use crate::clips::Studio;
use crate::command_line::{FRAMES, TRACK, column, ended_with, read, run, scene, studio};

struct SceneFile {
    json: Value,
    buffer: Vec<u8>,
}

impl SceneFile {
    fn open(studio: &Studio, name: &str) -> Self {
        let bytes = fs::read(studio.path(name)).unwrap();
        let glb = gltf::Glb::from_slice(&bytes).unwrap();
        Self { json: serde_json::from_slice(&glb.json).unwrap(), buffer: glb.bin.unwrap_or_default().into() }
    }

    fn heads(&self) -> usize {
        self.json["meshes"].as_array().map_or(0, Vec::len)
    }

    /// The times and the values of the first channel whose target mentions `property`.
    fn keys(&self, property: &str) -> [Vec<f64>; 2] {
        let (animation, index) = (&self.json["animations"][0], |value: &Value| value.as_u64().unwrap() as usize);
        let mut channels = animation["channels"].as_array().unwrap().iter();
        let channel = channels.find(|channel| channel["target"].to_string().contains(property)).unwrap();
        ["input", "output"].map(|side| {
            let accessor = &self.json["accessors"][index(&animation["samplers"][index(&channel["sampler"])][side])];
            let view = &self.json["bufferViews"][index(&accessor["bufferView"])];
            let bytes = &self.buffer[index(&view["byteOffset"])..][..index(&view["byteLength"])];
            bytemuck::pod_collect_to_vec::<_, f32>(bytes).into_iter().map(f64::from).collect()
        })
    }
}

#[test]
fn the_head_moves_through_the_scenes_camera_as_through_the_videos() {
    let studio = studio();
    // The principal point is off centre, which glTF cannot say.
    for lens in ["--focal 400", "--fx 400 --cx 140 --cy 70"] {
        run(&studio, 0, &format!("track --points points.csv {lens} clip.mkv -o rows.csv --scene out.glb"));
        let (file, rows) = (SceneFile::open(&studio, "out.glb"), read(&studio, "rows.csv"));
        let lens = |name: &str| file.json["cameras"][0]["perspective"][name].as_f64().unwrap();
        let camera = Camera::centred(scene(0).camera.size, 90.0 / (lens("yfov") / 2.0).tan());
        assert!((camera.focal.x - 400.0).abs() < 0.01 && (lens("aspectRatio") - 240.0 / 180.0).abs() < 1e-9);
        let ([times, places], [_, turns]) = (file.keys("translation"), file.keys("rotation"));
        assert!(
            times.len() == FRAMES && times.iter().zip(column(&rows, "timestamp")).all(|(a, b)| (a - b).abs() < 1e-5)
        );

        let flip = DVec3::new(1.0, -1.0, -1.0);
        for frame in [0, FRAMES - 1] {
            let rotation = DQuat::from_vec4(DVec4::from_slice(&turns[4 * frame..]) * flip.extend(1.0));
            let pose = Pose { rotation, translation: 1000.0 * flip * DVec3::from_slice(&places[3 * frame..]) };
            let truth = scene(frame);
            for point in [DVec3::new(0.0, 33.0, -38.0), DVec3::new(-45.0, 0.0, 5.0), DVec3::new(0.0, 113.0, 0.0)] {
                let miss = camera.project(pose.camera_from_head(point))
                    - truth.camera.project(truth.pose.camera_from_head(point));
                assert!(miss.length() < 2.0, "{miss} pixels in frame {frame}");
            }
        }
        assert_eq!(file.json["meshes"][0]["extras"]["targetNames"][0], "jawOpen");
        assert_eq!([file.keys("weights")[1].len(), file.keys("intensity")[1].len()], [25 * FRAMES, FRAMES]);
    }
}

#[test]
fn a_head_is_hidden_while_it_is_lost() {
    let studio = studio();
    (6..FRAMES).for_each(|frame| RgbImage::new(240, 180).save(studio.path(format!("frames/{frame}.png"))).unwrap());
    run(&studio, 0, &format!("{TRACK} frames -o rows.csv --scene out.glb"));
    let found = column(&read(&studio, "rows.csv"), "success").iter().sum::<f64>();
    let [times, scales] = SceneFile::open(&studio, "out.glb").keys("scale");
    assert!(scales == [1.0, 1.0, 1.0, 0.0, 0.0, 0.0] && (30.0 * times[1] - (found - 0.5)).abs() < 1e-3, "{times:?}");
}

#[test]
fn a_scene_replaces_only_a_scene() {
    let studio = studio();
    let mut other = b"glTF\x02\0\0\0\0\0\0\0\0\0\0\0JSON".to_vec();
    other.extend(br#"{"asset":{"generator":"Khronos glTF Blender I/O"}}"#);
    fs::write(studio.path("mine.glb"), &other).unwrap();
    assert!(run(&studio, 2, &format!("{TRACK} clip.mkv --scene mine.glb")).1.contains("not an earlier output"));
    assert!(run(&studio, 2, &format!("{TRACK} clip.mkv --scene out.gltf")).1.contains("written as .glb"));
    assert_eq!(fs::read(studio.path("mine.glb")).unwrap(), other);
    run(&studio, 0, &format!("{TRACK} clip.mkv --scene scenes/"));
    assert_eq!(SceneFile::open(&studio, "scenes/clip.glb").heads(), 1);
}

/// Tracks a file of the test data into `rows.csv` and `scene.glb`, and validates the scene.
fn validated(clip: &Path, options: &[&str]) -> Studio {
    let studio = Studio::new();
    let mut track = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    track.current_dir(studio.path("")).arg("track").arg(clip).args(["-o", "rows.csv", "--scene", "scene.glb"]);
    ended_with(0, track.args(options).output().unwrap());
    let script = "require('gltf-validator').validateBytes(require('fs').readFileSync('scene.glb'))
        .then(report => console.log(JSON.stringify(report.issues)))";
    let output = Command::new("node").current_dir(studio.path("")).args(["-e", script]).output();
    let issues: Value = serde_json::from_str(&ended_with(0, output.expect("the test needs Node.js")).0).unwrap();
    assert!(issues["numErrors"] == 0 && issues["numWarnings"] == 0, "{}: {issues:#}", clip.display());
    studio
}

fn data(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

#[test]
#[ignore = "needs ../shared, the networks, and gltf-validator in NODE_PATH"]
fn scenes_of_nobody_of_a_photograph_and_of_a_late_arrival_are_valid() {
    for (file, heads) in [("wheel.jpg", 0), ("two_people.jpg", 2), ("noise_then_person.mp4", 1)] {
        let studio = validated(&data("faults").join(file), &["--faces", "2"]);
        assert_eq!(SceneFile::open(&studio, "scene.glb").heads(), heads, "{file}");
    }
}

fn linear(pixel: &[u8]) -> DVec3 {
    Lamp::colour_of([pixel[0], pixel[1], pixel[2]])
}

/// The linear colours of the render and of the video, moved by `shift`, within the ellipse that fills `bounds`.
fn pairs(render: &RgbaImage, video: &RgbImage, bounds: DVec4, shift: [i32; 2]) -> Vec<[DVec3; 2]> {
    let (corner, size) = (DVec2::new(bounds.x, bounds.y), DVec2::new(bounds.z, bounds.w));
    let inside = render
        .enumerate_pixels()
        .filter(|&(x, y, _)| ((DVec2::new(x.into(), y.into()) - corner) / size - 0.5).length() < 0.4);
    let pair = |(x, y, pixel): (u32, u32, &image::Rgba<u8>)| {
        [
            linear(&pixel.0),
            linear(&video.get_pixel(x.saturating_add_signed(shift[0]), y.saturating_add_signed(shift[1])).0),
        ]
    };
    inside.map(pair).collect()
}

fn correlation(pairs: &[[DVec3; 2]]) -> f64 {
    let [a, b] = [0, 1].map(|side| {
        let values = pairs.iter().map(|pair| luminance(pair[side].as_vec3().into()).sqrt());
        let values = nalgebra::DVector::from_iterator(pairs.len(), values);
        values.add_scalar(-values.mean()).normalize()
    });
    a.dot(&b).into()
}

/// The direction to the lamp on a sphere, from the linear fit of its brightness to its normals.
fn lamp_on(sphere: &RgbaImage) -> DVec3 {
    let disc: Vec<_> = sphere.enumerate_pixels().filter(|(.., pixel)| pixel[3] == 255).collect();
    let place = |x: u32, y: u32| DVec2::new(x.into(), y.into());
    let centre = disc.iter().map(|&(x, y, _)| place(x, y)).sum::<DVec2>() / disc.len() as f64;
    let radius = (disc.len() as f64 / std::f64::consts::PI).sqrt() + 1.0;
    let (mut squares, mut sums) = (nalgebra::Matrix4::zeros(), nalgebra::Vector4::zeros());
    for (x, y, pixel) in disc {
        let across = (place(x, y) - centre) / radius;
        let terms = nalgebra::Vector4::new(across.x, across.y, -(1.0 - across.length_squared()).sqrt(), 1.0);
        (squares, sums) = (squares + terms * terms.transpose(), sums + terms * linear(&pixel.0).element_sum());
    }
    DVec3::from_slice((squares.try_inverse().unwrap() * sums).as_slice()).normalize()
}

#[test]
#[ignore = "needs ../shared, the networks, Blender, and gltf-validator in NODE_PATH"]
fn in_blender_the_head_lies_on_the_face_and_a_sphere_is_lit_from_the_right_side() {
    for (clip, frames) in [("rendered/track/still", [20, 110]), ("rendered/lively/colours_1", [30, 150])] {
        let (video, truth) = (data(&format!("{clip}.mp4")), fs::read_to_string(data(&format!("{clip}.csv"))).unwrap());
        let studio = validated(&video, &["--with", "expressions"]);
        let mut blender = Command::new("blender");
        blender.args(["--background", "--factory-startup", "--python-exit-code", "1", "--python"]);
        blender.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/render_scene.py"));
        blender.arg("--").arg(studio.path("scene.glb")).arg("30").args(frames.map(|frame| frame.to_string()));
        let (log, rows) =
            (ended_with(0, blender.output().expect("the test needs Blender")).0, read(&studio, "rows.csv"));

        for frame in frames {
            let [head, sphere] = ["head", "sphere"]
                .map(|name| image::open(studio.path(format!("scene.glb.{name}.{frame}.png"))).unwrap().into_rgba8());
            let filmed = Video::open(&video).unwrap().nth(frame - 1).unwrap().unwrap().picture().to_rgb();
            let filmed = imageops::thumbnail(&filmed, head.width(), head.height());
            let bounds =
                DVec4::from(["box_x", "box_y", "box_w", "box_h"].map(|name| column(&rows, name)[frame - 1] / 2.0));
            let on_face = pairs(&head, &filmed, bounds, [0, 0]);
            let beside =
                [[-3, 0], [3, 0], [0, -3], [0, 3]].map(|shift| correlation(&pairs(&head, &filmed, bounds, shift)));
            let [drawn, seen] = [0, 1].map(|side| on_face.iter().map(|pair| pair[side]).sum::<DVec3>());
            let lamp = DVec3::from(["light_x", "light_y", "light_z"].map(|name| column(&truth, name)[frame - 1]));
            let (alike, off) = (correlation(&on_face), lamp_on(&sphere).angle_between(lamp).to_degrees());
            println!(
                "{clip} {frame}: alike {alike:.2}, beside {beside:.2?}, exposure {:.2}, {off:.0}° from {lamp:.2}",
                drawn / seen
            );
            assert!(alike > 0.7 && beside.iter().all(|&beside| beside < alike));
            assert!((drawn.element_sum() / seen.element_sum() - 1.0).abs() < 0.25 && off < 20.0);
            // This Blender shows only the mean colour, so the file's keys are compared.
            if truth.contains("colour_r") {
                let colour = ["colour_r", "colour_g", "colour_b"].map(|name| column(&truth, name)[frame - 1]);
                let keys = &SceneFile::open(&studio, "scene.glb").keys("color")[1];
                let tint = DVec3::from_slice(&keys[3 * (frame - 1)..]);
                assert!(tint.angle_between(colour.into()).to_degrees() < 12.0, "{tint} for {colour:?}");
            }

            let jaw = log.lines().find_map(|line| line.strip_prefix(&format!("jawOpen {frame} "))).unwrap();
            assert!((jaw.parse::<f64>().unwrap() - column(&rows, "jawOpen")[frame - 1]).abs() < 1e-3);
        }
    }
}
