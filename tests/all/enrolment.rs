//! `enroll`, `list`, `remove` and `export`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use image::{GrayImage, imageops};
use ninelight::face::{Face, MEAN_ALBEDO, anatomy, luminance};
use ninelight::gallery::{Enroller, Evidence, Gallery, Person, View};
use ninelight::glam::{DQuat, DVec3, UVec2, Vec3};
use ninelight::gpu::Gpu;
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::render::{Renderer, Scene};
use ninelight::synth::{Lamp, Script, Style, SynthError, Synthesiser, TrackFile};
use ninelight::track::Registration;
use ninelight::video::Video;
use ninelight::{Camera, Lens, Light, Pose};

use crate::clips::Studio;
use crate::command_line::{column, ended_with, read, run, studio};
use crate::every_gpu;

const ENROLL: &str = "enroll people Ada --points points.csv --focal 400";

pub fn enrolled(studio: &Studio, name: &str) -> Person {
    Gallery::open(studio.path("people")).unwrap().entry(name).unwrap().person().unwrap()
}

/// The mean difference from the generic face's albedo at the landmarks, as a share of the mean albedo.
fn albedo_error(person: &Person) -> f32 {
    let face = &person.model.clone().mask();
    let at = |face: &Face, vertex: usize| {
        let texel = (face.mesh.uvs[vertex] * UVec2::from(face.albedo.dimensions()).as_vec2()).as_uvec2();
        Vec3::from(face.albedo.get_pixel(texel.x, texel.y).0)
    };
    let errors =
        (0..anatomy::LANDMARKS).map(|vertex| luminance((at(face, vertex) - at(Face::generic(), vertex)).abs().into()));
    errors.sum::<f32>() / anatomy::LANDMARKS as f32 / MEAN_ALBEDO
}

#[test]
fn fusion_removes_the_light_and_ignores_what_is_covered() {
    for gpu in every_gpu() {
        let renderer = Renderer::new(gpu, Face::generic()).unwrap();
        let view = |yaw: f64, azimuth: f64| {
            let scene = Scene {
                camera: Camera::centred(UVec2::splat(380), 1000.0),
                pose: Pose::from_angles(DVec3::Y * yaw, DVec3::new(0.0, -25.0, 600.0)),
                light: Light::lamp(Lamp::at(azimuth, 20.0, DVec3::ONE).direction, 0.7) + Light::ambient(0.1),
            };
            View {
                picture: renderer.picture(&scene).unwrap(),
                scene,
                shape: Face::generic().mesh.positions.clone(),
                quality: 1.0,
            }
        };
        let mut covered = view(0.0, 0.0);
        covered.picture.rows_mut().skip(200).flatten().for_each(|pixel| pixel.0 = [0, 255, 0, 0]);
        for (views, most) in [(vec![covered, view(0.5, -50.0), view(-0.5, 50.0)], 0.08), (vec![view(0.0, 60.0)], 0.1)] {
            let error = albedo_error(&Person::new(gpu, Evidence { views, ..Evidence::default() }).unwrap());
            assert!(error < most, "{error} on {}", gpu.adapter());
        }
    }
}

#[test]
fn a_name_is_kept_added_to_replaced_and_removed_only_when_asked() {
    let studio = studio();
    run(&studio, 0, &format!("{ENROLL} clip.mkv"));
    let first = enrolled(&studio, "Ada");
    assert!(albedo_error(&first) < 0.25, "{}", albedo_error(&first));
    assert!(run(&studio, 1, &format!("{ENROLL} frames/1.png")).1.contains("--add or --replace"));
    run(&studio, 1, &format!("{ENROLL} --replace points.csv"));
    run(&studio, 2, &format!("{ENROLL} --add frames/0.png frames/1.png"));
    assert_eq!(enrolled(&studio, "Ada"), first);

    run(&studio, 0, &format!("{ENROLL} --add frames/1.png"));
    run(&studio, 0, "enroll people Ada --add");
    assert!(run(&studio, 1, "enroll people Bo --add").1.contains("nobody"));
    assert_eq!(enrolled(&studio, "Ada").views.len(), first.views.len() + 1);
    let crop = image::open(studio.path("frames/0.png")).unwrap().crop_imm(80, 50, 80, 92);
    crop.save(studio.path("crop.png")).unwrap();
    run(&studio, 0, "enroll people Ada --replace --aligned crop.png");
    assert_eq!(enrolled(&studio, "Ada").crops, [crop.into_rgb8()]);
    assert_eq!(run(&studio, 0, "list people --long").0, "Ada\t1 view, 1 aligned crop\n");
    run(&studio, 0, "remove people Ada");
    assert!(run(&studio, 1, "remove people Ada").1.contains("nobody"));
    assert_eq!(run(&studio, 0, "list people").0, "");
}

/// A limit on file sizes stops the write part of the way: with a signal that kills, or as a full disk does.
#[cfg(unix)]
#[test]
fn a_write_that_is_cut_off_loses_nothing() {
    let studio = studio();
    run(&studio, 0, &format!("{ENROLL} frames/0.png"));
    let before = enrolled(&studio, "Ada");
    let script = format!("ulimit -f 300; exec \"$0\" {ENROLL} --replace frames/1.png");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_ninelight")]).env("MESA_SHADER_CACHE_DISABLE", "true");
    let output = shell.current_dir(studio.path("")).output().unwrap();
    assert_eq!((output.status.code(), studio.path("people/.draft").exists()), (Some(1), false), "{output:?}");
    // What a killed process leaves.
    fs::write(studio.path("people/.draft"), "half a face").unwrap();
    assert_eq!((enrolled(&studio, "Ada"), run(&studio, 0, "list people").0.as_str()), (before, "Ada\n"));
    run(&studio, 0, &format!("{ENROLL} --replace frames/1.png"));
}

#[test]
fn an_export_is_upright_in_metres_and_spares_a_photograph() {
    let studio = studio();
    Gallery::create(studio.path("people")).unwrap().insert("Ada", &crate::gallery::person([0.5, 0.2, 0.1])).unwrap();
    run(&studio, 0, "export people Ada -o ada.obj");
    let (models, materials) = tobj::load_obj(studio.path("ada.obj"), &Default::default()).unwrap();
    let vertex = |index: usize| Vec3::from_slice(&models[0].mesh.positions[3 * index..]);
    let bounds =
        (0..anatomy::LANDMARKS).map(vertex).fold((Vec3::MAX, Vec3::MIN), |(low, high), p| (low.min(p), high.max(p)));
    assert!((0.14..0.22).contains(&(bounds.1 - bounds.0).y), "{bounds:?}");
    let triangles =
        models[0].mesh.indices.as_chunks().0.iter().map(|corners: &[u32; 3]| corners.map(|i| vertex(i as usize)));
    assert!(triangles.map(|[a, b, c]| (b - a).cross(c - a)).sum::<Vec3>().normalize().z > 0.9);
    assert!(
        read(&studio, "ada.obj").contains(&format!("{:.6}", -Face::generic().mesh.positions[anatomy::CHIN].y / 1000.0))
    );
    let texture = image::open(studio.path(materials.unwrap()[0].diffuse_texture.as_ref().unwrap())).unwrap();
    assert_eq!(texture.into_rgb8().get_pixel(0, 0).0, [188, 124, 89]);
    assert!(run(&studio, 1, "export people Ada -o frames/0.obj").1.contains("0.png"));
}

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(path)
}

pub fn finder() -> FaceFinder {
    FaceFinder::new(&NetworkSource::from_env().unwrap()).unwrap()
}

/// Runs the program with the real networks. An argument that starts with `@` is a file of the shared data.
pub fn run_on_data(studio: &Studio, arguments: &str) {
    let arguments = arguments.split(' ').map(|word| word.strip_prefix('@').map_or_else(|| word.into(), data));
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    ended_with(0, command.current_dir(studio.path("")).args(arguments).output().unwrap());
}

#[test]
#[ignore = "needs the face networks and the scan in ../shared/data"]
fn a_scan_registers_alike_in_any_units_and_orientation() {
    let studio = Studio::new();
    run_on_data(&studio, "enroll people Lee @scan/LeePerrySmith.glb");
    let first = enrolled(&studio, "Lee").model;
    let nose = first.landmarks[anatomy::NOSE_TIP];
    assert!(nose.distance(Face::generic().mesh.positions[anatomy::NOSE_TIP]) < 10.0, "{nose}");

    let (mut turned, turn) = (first.face.clone(), DQuat::from_euler(Default::default(), 2.0, 1.4, -0.3).as_quat());
    turned.mesh.positions.iter_mut().for_each(|position| *position = 37.0 * (turn * *position) + 900.0);
    ninelight::gallery::export_obj(&turned, &studio.path("turned.obj")).unwrap();
    run_on_data(&studio, "enroll people Turned turned.obj");
    let second = enrolled(&studio, "Turned").model;
    let apart = first.landmarks.iter().zip(&second.landmarks).map(|(a, b)| a.distance(*b)).sum::<f32>() / 468.0;
    assert!(apart < 2.0, "{apart} mm");
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn the_motion_of_one_clip_and_the_light_of_another_carry_over() {
    let studio = Studio::new();
    run_on_data(&studio, "enroll people A @rendered/identify/gallery/lbax4n.mp4");
    run_on_data(&studio, "track @rendered/track/talk.mp4 --focal 550 -o talk.csv");
    run_on_data(&studio, "track @rendered/track/side_lamp.mp4 -o lamp.csv");
    run_on_data(&studio, "synth people --motion talk.csv --size 640x480 --focal 550 -o moved");
    let (finder, truth) = (finder(), fs::read_to_string(data("rendered/track/talk.csv")).unwrap());
    let [rx, ry, rz] = ["rx", "ry", "rz"].map(|name| column(&truth, name));
    let camera = Camera::centred(UVec2::new(640, 480), 550.0);
    let errors = Video::open(studio.path("moved/A.mp4")).unwrap().enumerate().step_by(5).map(|(index, frame)| {
        let (pose, _) = finder.find(&frame.unwrap().picture()).unwrap().expect("a face").personal_shape(&camera);
        pose.rotation
            .angle_between(Pose::from_angles(DVec3::new(rx[index], ry[index], rz[index]), DVec3::ZERO).rotation)
    });
    let errors: Vec<_> = errors.map(f64::to_degrees).collect();
    assert!(errors.iter().sum::<f64>() < 4.0 * errors.len() as f64, "{errors:?}");

    let sides = column(&fs::read_to_string(data("rendered/track/side_lamp.csv")).unwrap(), "light_x");
    let script =
        Script::yaw_sweep(0.0, 0.0, 1).lit_by(&TrackFile::read(studio.path("lamp.csv")).unwrap().lights().unwrap());
    let synthesiser = Synthesiser::new(&Gpu::new(None).unwrap(), Style::default()).unwrap();
    let (face, mut compared) = (enrolled(&studio, "A").model.face, 0);
    let check = |_, frame: usize, rgb: &[u8]| {
        let halves = rgb.chunks(3 * 32).map(|half| half.iter().map(|&byte| f64::from(byte)).sum::<f64>());
        let right_over_left: f64 = halves.zip([-1.0, 1.0].iter().cycle()).map(|(sum, sign)| sum * sign).sum();
        compared += usize::from(sides[frame].abs() > 0.3);
        assert!(sides[frame].abs() <= 0.3 || right_over_left * sides[frame] > 0.0, "frame {frame}");
        Ok::<_, SynthError>(())
    };
    synthesiser.render([Ok(face)], &script.framing(UVec2::splat(64)), &script.shots, check).unwrap();
    assert!(compared > 50);
}

pub fn correlation(pairs: &[(f64, f64)]) -> f64 {
    let mean = |part: fn(&(f64, f64)) -> f64| pairs.iter().map(part).sum::<f64>() / pairs.len() as f64;
    let (a, b) = (mean(|p| p.0), mean(|p| p.1));
    (mean(|p| p.0 * p.1) - a * b) / ((mean(|p| p.0 * p.0) - a * a) * (mean(|p| p.1 * p.1) - b * b)).sqrt()
}

/// Prints its figures with `--nocapture`.
#[test]
#[ignore = "needs the face networks and the photographs in ../shared/data"]
fn relit_yale_faces_are_closer_to_the_real_photographs() {
    let (gpu, finder) = (Gpu::new(None).unwrap(), finder());
    let enroller = Enroller::new(&gpu, Lens::default());
    let files = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|item| item.unwrap().path());
    for aligned in [true, false] {
        let mut closer = Vec::new();
        for folder in files(data("yale_b")).filter(|path| path.is_dir()) {
            let frontal = files(folder.clone()).find(|path| path.to_string_lossy().contains("A+000E+00")).unwrap();
            let evidence = match aligned {
                true => enroller.aligned(&frontal),
                false => enroller.footage(&frontal, Registration::Automatic(finder.clone()), |_| {}),
            };
            let person = Person::new(&gpu, evidence.unwrap()).unwrap();
            let (renderer, gallery) =
                (Renderer::new(&gpu, &person.model.face).unwrap(), image::open(&frontal).unwrap().into_luma8());
            let lens = Lens::Focal(person.views[0].scene.camera.focal.x);
            let scene = Scene { camera: lens.camera(gallery.dimensions().into()), ..person.views[0].scene };
            for path in files(folder).filter(|path| !path.to_string_lossy().contains("Ambient")) {
                // As in yaleB01_P00A+020E-10.png, where a positive azimuth is to the left.
                let name = path.file_name().unwrap().to_string_lossy();
                let direction =
                    Lamp::at(-name[12..16].parse::<f64>().unwrap(), name[17..20].parse().unwrap(), DVec3::ONE)
                        .direction;
                if (19.9..50.1).contains(&direction.angle_between(DVec3::NEG_Z).to_degrees()) {
                    let relit = renderer.picture(&Scene { light: Light::lamp(direction, 0.7), ..scene }).unwrap();
                    let real = image::open(&path).unwrap().into_luma8();
                    let likeness = |picture: &GrayImage| {
                        let on_face =
                            picture.iter().zip(real.iter()).zip(relit.pixels()).filter(|(_, mask)| mask[3] > 0);
                        correlation(&on_face.map(|((&a, &b), _)| (a.into(), b.into())).collect::<Vec<_>>())
                    };
                    closer.push(likeness(&imageops::grayscale(&relit)) > likeness(&gallery));
                }
            }
        }
        let wins = closer.iter().filter(|&&closer| closer).count();
        println!("aligned {aligned}: closer in {wins} of {}", closer.len());
        assert!(closer.len() > 300 && 100 * wins >= 95 * closer.len());
    }
}
