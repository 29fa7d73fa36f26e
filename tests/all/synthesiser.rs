//! Batch synthesis against the reference, on every adapter.

use image::{Rgb, Rgb32FImage, RgbImage};
use ninelight::face::{Face, Mesh, Rig};
use ninelight::gallery::Model;
use ninelight::glam::{DVec3, UVec2, Vec3};
use ninelight::gpu::Gpu;
use ninelight::render::Scene;
use ninelight::synth::{Backgrounds, Dataset, Lamp, Lighting, Script, Shot, Style, SynthError, Synthesiser, Variation};
use ninelight::{Camera, Light, Pose};

use crate::every_gpu;
use crate::reference::{Caster, encoded, hill, sheet};

fn frames(gpu: &Gpu, style: Style, faces: &[Face], camera: &Camera, shots: &[Shot]) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    let take = |person, frame, rgb: &[u8]| {
        assert_eq!(person * shots.len() + frame, frames.len(), "frames come in order");
        frames.push(rgb.to_vec());
        Ok::<_, SynthError>(())
    };
    Synthesiser::new(gpu, style).unwrap().render(faces.iter().cloned().map(Ok), camera, shots, take).unwrap();
    assert_eq!(frames.len(), faces.len() * shots.len());
    frames
}

/// Compares every `step`th pixel with the reference, and returns how many show the face.
fn assert_matches(frame: &[u8], face: &Face, camera: &Camera, shot: &Shot, style: Style, step: usize) -> usize {
    let caster = Caster::new(face, &Scene { camera: *camera, pose: shot.pose, light: Light::default() });
    let (mut on_face, mut wrong) = (0, 0);
    for (index, found) in (0..).zip(frame.chunks(3)).step_by(step) {
        let pixel = UVec2::new(index % camera.size.x, index / camera.size.x);
        let colour = caster.colour(pixel, style.samples, &shot.lighting.channels, Lamp::colour_of(style.background));
        let expected = colour.unwrap_or(style.background.map(f64::from).into());
        on_face += usize::from(colour.is_some());
        wrong += usize::from((0..3).any(|channel| (expected[channel] - f64::from(found[channel])).abs() > 1.0));
    }
    // A sample within rounding of a silhouette may fall on either side.
    assert!(wrong <= 1 + on_face / 200, "{wrong} pixels are wrong, with {on_face} on the face");
    on_face
}

/// A sweep that drifts out of the picture, under coloured lamps that move.
fn script(length: usize) -> Vec<Shot> {
    let mut shots = Script::yaw_sweep(-50.0, 50.0, length).shots;
    for (index, shot) in shots.iter_mut().enumerate() {
        let share = index as f64 / length as f64;
        shot.pose.translation.x += 100.0 * share;
        let lamps = [Lamp::at(120.0 * share - 60.0, 20.0, DVec3::new(0.9, 0.6, 0.3)), Lamp::at(30.0, -40.0, DVec3::Z)];
        shot.lighting = Lighting::from_lamps(&lamps, DVec3::splat(0.1));
    }
    shots
}

#[test]
fn people_who_share_batches_match_the_reference() {
    let small =
        Face { albedo: Rgb32FImage::from_fn(5, 3, |x, y| Rgb([0.2 * x as f32, 0.4 * y as f32, 0.5])), ..hill(7) };
    let (faces, shots) = ([Face::generic().clone(), small, hill(12)], script(101));
    let camera = Camera::centred(UVec2::new(75, 49), 160.0);
    for gpu in every_gpu() {
        for samples in 1..=Style::MAX_SAMPLES {
            let style = Style { samples, background: [200, 30, 90], ..Style::default() };
            let frames = frames(gpu, style, &faces, &camera, &shots);
            for index in [0, 64, 100, 101, 170, 202, 302] {
                let (face, shot) = (&faces[index / shots.len()], &shots[index % shots.len()]);
                assert!(
                    assert_matches(&frames[index], face, &camera, shot, style, [3, 7, 11, 11][samples as usize - 1])
                        > 30
                );
            }
        }
    }
}

fn clip_frames(gpu: &Gpu, dataset: &Dataset, names: &[&str], wanted: &[usize]) -> Vec<Vec<u8>> {
    let model = Model { face: Face::generic().clone(), landmarks: Face::generic().mesh.positions.clone() };
    let clips = names.iter().map(|name| dataset.clip(name, model.clone(), wanted.iter().copied()));
    let mut frames = Vec::new();
    let take = |_, _, rgb: &[u8]| {
        frames.push(rgb.to_vec());
        Ok(())
    };
    Synthesiser::new(gpu, dataset.style).unwrap().render_clips(clips, &dataset.camera, take).unwrap();
    frames
}

#[test]
fn expressions_on_a_background_picture_match_the_reference_in_any_order() {
    let (folder, background) = (tempfile::tempdir().unwrap(), [30, 220, 140]);
    RgbImage::from_pixel(9, 9, Rgb(background)).save(folder.path().join("wall.png")).unwrap();
    let backgrounds = Some(Backgrounds::open(&folder).unwrap());
    let variation = Variation { expression: true, each_frame: true, backgrounds, ..Variation::default() };
    let (script, camera) = (Script::yaw_sweep(-40.0, 40.0, 5), Camera::centred(UVec2::new(91, 130), 400.0));
    let dataset = Dataset { script, variation, camera, style: Style::default() };
    let (rig, names) = (Rig::new(Face::generic().clone(), &Face::generic().mesh.positions), ["Ada", "Bo"]);
    for gpu in every_gpu() {
        let frames = clip_frames(gpu, &dataset, &names, &[0, 1, 2, 3, 4]);
        for index in [0, 3, 7] {
            let shot = dataset.variation.shot(&dataset.script, names[index / 5], index % 5);
            let face = Face { mesh: rig.mesh(&shot.expression).into_owned(), albedo: rig.face().albedo.clone() };
            assert!(
                assert_matches(&frames[index], &face, &camera, &shot, Style { background, ..dataset.style }, 3) > 1000
            );
        }
        assert!(clip_frames(gpu, &dataset, &["Bo"], &[4, 1]) == [&*frames[9], &*frames[6]]);
    }
}

#[test]
fn closed_surfaces_match_from_outside_from_inside_and_inside_out() {
    let ring = |turn: f32| {
        sheet(12, |uv| {
            let [around, across] = (uv.fract() * std::f32::consts::TAU).to_array();
            (ninelight::glam::Vec2::from_angle(turn * around) * (60.0 + 25.0 * across.cos()))
                .extend(25.0 * across.sin())
        })
    };
    assert!(ring(1.0).mesh.is_closed() != ring(-1.0).mesh.is_closed() && !Face::generic().mesh.is_closed());
    for face in [ring(1.0), ring(-1.0)] {
        for place in [DVec3::Z * 500.0, DVec3::X * 60.0] {
            let pose = Pose::from_angles(DVec3::X, place);
            assert!(assert_matches_from(face.clone(), Camera::centred(UVec2::splat(64), 170.0), pose, 1, 1) > 500);
        }
    }
}

#[test]
fn frames_larger_than_a_batch_and_faces_out_of_view_match() {
    let (face, mut shots) = ([hill(9)], script(3));
    shots[1].pose.translation.x = 5000.0;
    shots[2].pose.translation.z = -500.0;
    let (camera, style) = (Camera::centred(UVec2::new(1100, 1300), 5000.0), Style::default());
    for gpu in every_gpu() {
        let frames = frames(gpu, style, &face, &camera, &shots);
        assert!(assert_matches(&frames[0], &face[0], &camera, &shots[0], style, 499) > 1500);
        assert!(frames[1..].iter().flatten().all(|&byte| byte == 0));
    }
}

fn assert_matches_from(face: Face, camera: Camera, pose: Pose, samples: u32, step: usize) -> usize {
    let (face, shots) = ([face], [Shot { pose, ..script(1)[0] }]);
    let style = Style { samples, background: [0, 0, 255], ..Style::default() };
    let on_face =
        |gpu| assert_matches(&frames(gpu, style, &face, &camera, &shots)[0], &face[0], &camera, &shots[0], style, step);
    every_gpu().iter().map(on_face).min().unwrap()
}

#[test]
fn a_scan_with_many_triangles_in_each_pixel_matches() {
    let pose = Pose::from_angles(DVec3::new(0.2, 0.4, 0.1), DVec3::Z * 600.0);
    for samples in [1, 4] {
        assert!(assert_matches_from(hill(220), Camera::centred(UVec2::splat(15), 80.0), pose, samples, 2) > 100);
    }
}

#[test]
fn a_floor_that_passes_behind_the_camera_matches() {
    let floor = sheet(9, |uv| Vec3::new(4000.0 * uv.x - 2000.0, 0.0, 4000.0 * uv.y - 1000.0));
    let pose = Pose::from_angles(DVec3::new(0.02, 0.3, 0.1), DVec3::Y * 100.0);
    assert!(assert_matches_from(floor, Camera::centred(UVec2::new(1920, 1080), 900.0), pose, 1, 397) > 1500);
}

#[test]
fn crossing_triangles_of_every_size_match() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut soup = hill(1);
    let mut within = |reach: f32| (Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5) * reach;
    let mut positions = Vec::new();
    for index in 0..900 {
        let middle = within(200.0);
        positions.extend([(); 3].map(|()| middle + within(300.0 / (1.0 + 0.2 * index as f32))));
    }
    let uvs = positions.iter().map(|_| within(0.1).truncate() + 0.5).collect();
    soup.mesh = Mesh::new(positions, uvs, (0..900).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect());
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::Z * 700.0);
    for samples in [1, 2] {
        assert!(
            assert_matches_from(soup.clone(), Camera::centred(UVec2::new(601, 450), 1500.0), pose, samples, 41) > 1000
        );
    }
}

#[test]
fn no_sample_falls_between_triangles() {
    let (wall, camera) =
        ([sheet(50, |uv| ((uv - 0.5) * 1000.0).extend(0.0))], Camera::centred(UVec2::splat(501), 1000.0));
    // In the first pose, every edge runs through the centres of pixels.
    let shots = [0.0, 0.013, 0.3].map(|angle| Shot {
        pose: Pose::from_angles(DVec3::splat(angle), DVec3::Z * 1000.0),
        lighting: Lighting::from_lamps(&[], DVec3::ONE),
        ..script(1)[0]
    });
    for gpu in every_gpu() {
        let frames = frames(gpu, Style { samples: 1, ..Style::default() }, &wall, &camera, &shots);
        assert!(frames.iter().flatten().all(|&byte| byte > 0), "on {}", gpu.adapter());
    }
}

#[test]
fn a_ridge_casts_a_shadow_as_long_as_it_is_high() {
    let ridge = |x: f32| if x.abs() < 1.0 { -30.0 } else { 0.0 };
    let mut wall = sheet(40, |uv| Vec3::new(160.0 * uv.x - 80.0, 160.0 * uv.y - 80.0, ridge(160.0 * uv.x - 80.0)));
    wall.albedo.fill(0.5);
    let lighting = Lighting::from_lamps(&[Lamp::at(45.0, 0.0, DVec3::ONE)], DVec3::splat(0.1));
    let pose = Pose::from_angles(DVec3::Z * 0.001, DVec3::Z * 2000.0);
    let shots = [Shot::new(pose, lighting); 40];
    // One pixel is one millimetre.
    let camera = Camera::centred(UVec2::new(121, 9), 2000.0);
    for gpu in every_gpu() {
        let frames = frames(gpu, Style { shadows: true, ..Style::default() }, &[wall.clone()], &camera, &shots);
        for (x, lamp) in [(-55, 1.0), (-34, 1.0), (-26, 0.0), (-10, 0.0), (10, 1.0), (26, 1.0)] {
            let expected = 255.0 * encoded(0.5 * (0.1 + lamp * 0.5_f64.sqrt()));
            let found = frames[39][3 * (4 * 121 + 60 + x) as usize];
            assert!((f64::from(found) - expected).abs() < 1.5, "{found} at {x} mm on {}", gpu.adapter());
        }
    }
}

#[test]
fn the_edge_of_a_long_shadow_has_no_steps() {
    let mut wall = sheet(40, |uv| ((uv - 0.5) * 160.0).extend(if uv.x == 0.75 { -20.0 } else { 0.0 }));
    wall.albedo.fill(1.0);
    let lighting = Lighting::from_lamps(&[Lamp::at(70.0, 0.0, DVec3::ONE)], DVec3::ZERO);
    let rolls = [0.05, 0.2, 0.35];
    let shots = rolls.map(|roll| Shot::new(Pose::from_angles(DVec3::Z * roll, DVec3::Z * 2000.0), lighting));
    let (camera, style) = (Camera::centred(UVec2::new(160, 120), 4000.0), Style { shadows: true, ..Style::default() });
    for (frame, roll) in frames(&every_gpu()[0], style, &[wall], &camera, &shots).iter().zip(rolls) {
        // The light in the left of a row, in lit pixels, is where the edge lies.
        let lit =
            |row: &[u8]| row[..3 * 110].iter().map(|&byte| Lamp::colour_of([byte; 3]).x).sum::<f64>() / 3.0 / 0.342;
        let upright = (0..).zip(frame.chunks(3 * 160)).map(|(y, row)| lit(row) + f64::from(y) * roll.tan());
        let edge = nalgebra::DVector::from_iterator(120, upright);
        // A sample of the map is stretched to 3.5 pixels here, and steps of that size would deviate by 1.
        assert!((50.0..90.0).contains(&edge.mean()) && edge.variance().sqrt() < 0.7, "{edge}");
    }
}

#[test]
fn the_chosen_camera_shows_the_whole_motion_and_little_else() {
    let script = Script { shots: script(20) };
    let camera = script.framing(UVec2::new(200, 100));
    let shape = &ninelight::face::head::generic().positions;
    let points = script.shots.iter().flat_map(|shot| shape.iter().map(|p| shot.pose.camera_from_head(p.as_dvec3())));
    let path = ninelight::Rect::around(points.map(|point| camera.project(point)));
    assert!(path.shared_area(&camera.bounds()) > 0.9999 * path.area() && path.size.y > 70.0, "{path:?}");
}
