//! The two networks, on pictures of the generic face and on real clips.

use std::sync::LazyLock;

use image::{Rgb, RgbImage};
use ninelight::face::Face;
use ninelight::glam::{DMat2, DVec2, DVec3};
use ninelight::register::{Effort, FaceFinder, LandmarkCrop, NetworkSource};
use ninelight::{Picture, Pose};

use crate::landmark_fit::camera;

static FINDER: LazyLock<FaceFinder> = LazyLock::new(|| FaceFinder::new(&NetworkSource::from_env().unwrap()).unwrap());

/// Nearly frontal generic faces, whose triangles hide none of one another, lit from above the camera.
fn portrait(poses: &[Pose], exposure: f32) -> RgbImage {
    let Face { mesh, albedo } = Face::generic();
    let encode = |linear: f32| (255.0 * (exposure * linear).powf(1.0 / 2.2)) as u8;
    let mut image = RgbImage::from_pixel(camera().size.x, camera().size.y, Rgb([encode(0.05); 3]));
    for (pose, triangle) in poses.iter().flat_map(|pose| mesh.triangles.iter().map(move |triangle| (pose, triangle))) {
        let vertices = triangle.map(|vertex| vertex as usize);
        let [a, b, c] = vertices.map(|v| camera().project(pose.camera_from_head(mesh.positions[v].as_dvec3())));
        let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).as_uvec2());
        for (x, y) in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| (x, y))) {
            let shares = (DMat2::from_cols(b - a, c - a).inverse() * (DVec2::new(x.into(), y.into()) - a)).as_vec2();
            let corners = vertices.into_iter().zip([1.0 - shares.element_sum(), shares.x, shares.y]);
            if corners.clone().all(|(_, share)| share >= 0.0) {
                let uv: ninelight::glam::Vec2 = corners.clone().map(|(v, share)| share * mesh.uvs[v]).sum();
                let shade: f32 =
                    corners.map(|(v, share)| share * (0.2 - 0.7 * mesh.normals[v].z - 0.2 * mesh.normals[v].y)).sum();
                let colour = image::imageops::sample_bilinear(albedo, uv.x, uv.y).unwrap();
                image.put_pixel(x, y, Rgb(colour.0.map(|value| encode(value * shade))));
            }
        }
    }
    image
}

fn picture(image: &RgbImage) -> Picture<'_> {
    Picture::rgb(image.width(), image.height(), image).unwrap()
}

#[test]
#[ignore = "needs the face networks"]
fn near_far_rolled_and_dark_faces_are_found_in_their_pose() {
    for (roll, x, z, exposure) in
        [(0.0, 0.0, 500.0, 1.0), (0.5, 150.0, 700.0, 1.0), (0.0, -700.0, 2000.0, 1.0), (0.0, 0.0, 600.0, 0.01)]
    {
        let truth = Pose::from_angles(roll * DVec3::Z, DVec3::new(x, -20.0, z));
        let landmarks = FINDER.find(&picture(&portrait(&[truth], exposure))).unwrap().expect("a face");
        let pose = landmarks.fit(&camera(), &Face::generic().mesh.positions);
        assert!(pose.rotation.angle_between(truth.rotation) < 10_f64.to_radians(), "{pose:?} for {truth:?}");
        assert!(pose.translation.distance(truth.translation) < 0.1 * z, "{pose:?} for {truth:?}");
    }
}

#[test]
#[ignore = "needs the face networks"]
fn tiles_add_the_small_faces_and_count_each_face_once() {
    let poses = [(-100.0, 600.0), (700.0, 2000.0)].map(|(x, z)| Pose::from_angles(DVec3::ZERO, DVec3::new(x, 0.0, z)));
    let image = portrait(&poses, 1.0);
    let sides = |effort| {
        let faces = FINDER.detect(&picture(&image), effort).unwrap();
        faces.iter().map(|face| face.region.centre.x > 320.0).collect::<Vec<_>>()
    };
    assert_eq!(sides(Effort::Glance), [false]);
    assert_eq!(sides(Effort::Thorough), [false, true]);
}

#[test]
#[ignore = "needs the face networks"]
fn a_crop_gives_the_same_landmarks_on_another_thread() {
    let image = portrait(&[Pose::from_angles(DVec3::ZERO, 500.0 * DVec3::Z)], 1.0);
    let region = FINDER.find(&picture(&image)).unwrap().unwrap().region();
    let (crop, finder) = (LandmarkCrop::new(&picture(&image), region), FINDER.clone());
    let elsewhere = std::thread::spawn(move || finder.landmarks_in(&crop).unwrap());
    assert_eq!(FINDER.landmarks(&picture(&image), region).unwrap(), elsewhere.join().unwrap());
}

#[test]
#[ignore = "needs the face networks"]
fn blank_and_noisy_pictures_of_any_size_hold_no_face() {
    let mut random = fastrand::Rng::with_seed(5);
    for (width, height, levels) in [(1, 1, 255), (700, 2, 255), (320, 240, 0), (320, 240, 4), (320, 240, 255)] {
        let image = RgbImage::from_fn(width, height, |_, _| Rgb([random.u8(..=levels); 3]));
        assert_eq!(FINDER.find(&picture(&image)).unwrap(), None);
    }
}

#[test]
#[ignore = "needs the face networks"]
fn wheels_are_no_faces() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut detected = 0;
    for _ in 0..150 {
        let (holes, turn, reach, radius) = (random.u32(2..8), random.f64(), random.u32(22..38), random.u32(5..11));
        let (wall, metal, rim) = (random.u8(30..230), random.u8(120..240), random.u32(1..9));
        let hole =
            |n| f64::from(reach) * DVec2::from_angle(std::f64::consts::TAU * (turn + f64::from(n) / f64::from(holes)));
        let image = RgbImage::from_fn(160, 160, |x, y| {
            let at = DVec2::new(x.into(), y.into()) - 80.0;
            let is_dark = at.length() > f64::from(60 - rim) || (0..holes).any(|n| at.distance(hole(n)) < radius.into());
            Rgb([if at.length() > 60.0 {
                wall
            } else if is_dark {
                30
            } else {
                metal
            }; 3])
        });
        let image = image::imageops::fast_blur(&image, 1.0);
        detected += usize::from(!FINDER.detect(&picture(&image), Effort::Glance).unwrap().is_empty());
        assert_eq!(FINDER.find(&picture(&image)).unwrap(), None, "{holes} holes");
    }
    assert!(detected > 50, "{detected}");
}

#[test]
#[ignore = "needs the face networks"]
fn a_small_face_is_found_in_a_picture_that_never_rests() {
    let gpu = ninelight::gpu::Gpu::new(None).unwrap();
    let registration = ninelight::track::Registration::Automatic(FINDER.clone());
    let mut tracker = ninelight::track::Tracker::new(&gpu, ninelight::Lens::default(), registration).unwrap();
    let far = portrait(&[Pose::from_angles(DVec3::ZERO, DVec3::new(-1300.0, 800.0, 3300.0))], 1.0);
    let found = (0..220).position(|frame| {
        // The wall flickers, and the face comes once the saved runs are spent.
        let mut image = far.clone();
        let is_wall = |pixel: &&mut Rgb<u8>| frame < 110 || **pixel == far[(0, 0)];
        image.pixels_mut().filter(is_wall).for_each(|pixel| *pixel = Rgb([30 + (frame % 7 * 20) as u8; 3]));
        tracker.push(&picture(&image), f64::from(frame) / 30.0).unwrap().is_some()
    });
    assert!(found.is_some_and(|frame| frame >= 110), "{found:?}");
}

#[cfg(feature = "ffmpeg")]
#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_face_that_is_upside_down_gets_the_landmarks_of_the_upright_one() {
    for clip in ["real/wild/webcam.wmv", "real/wild/speech.mpg", "rendered/track/talk.mp4"] {
        let clip = format!("{}/../shared/data/{clip}", env!("CARGO_MANIFEST_DIR"));
        let upright = ninelight::video::Video::open(&clip).unwrap().next().unwrap().unwrap().picture().to_rgb();
        let [up, down] = [&upright, &image::imageops::rotate180(&upright)]
            .map(|image| FINDER.find(&picture(image)).unwrap().unwrap());
        let corner = picture(&upright).size().as_dvec2() - 1.0;
        let worst = up.pixels().zip(down.pixels()).map(|(up, down)| up.distance(corner - down)).fold(0.0, f64::max);
        assert!(worst < 0.06 * up.bounds().size.y, "{clip}: {worst} px");
    }
}

#[cfg(feature = "ffmpeg")]
#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn landmarks_agree_with_mediapipe() {
    // MediaPipe 0.10.14's Face Mesh on the first frame, moved to pixel centres at integers.
    let (x, y) = ([181.0, 218.1, 265.8, 302.4, 243.7, 204.5, 278.4], [214.0, 214.5, 213.9, 212.7, 252.2, 303.6, 303.1]);
    let clip = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/real/wild/webcam.wmv");
    let frame = ninelight::video::Video::open(clip).unwrap().next().unwrap().unwrap();
    let landmarks = FINDER.find(&frame.picture()).unwrap().unwrap();
    for (point, vertex) in ninelight::register::SevenPoints::VERTICES.into_iter().enumerate() {
        assert!(landmarks.points[vertex].truncate().distance(DVec2::new(x[point], y[point])) < 2.0, "{vertex}");
    }
}
