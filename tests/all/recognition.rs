//! Recognition in the library, on made-up people whom the reference ray caster photographs.

use std::sync::LazyLock;

use image::{Rgba, RgbaImage, imageops};
use ninelight::face::{Face, luminance};
use ninelight::gallery::{Evidence, Model, Person, View};
use ninelight::glam::{DVec2, DVec3, UVec2, Vec3};
use ninelight::recognize::{Bootstrap, Comparer, Difference, Manifest, Measure, Method, Part, Probe, Recognizer};
use ninelight::render::Scene;
use ninelight::{Camera, Light, Pose};

use crate::every_gpu;
use crate::reference::{Caster, Hit, encoded, somebody};

const METHODS: [Method; 5] =
    [Method::Default, Method::Synthesis, Method::Relight, Method::Correlation, Method::Quotient];

fn albedo(hit: &Hit) -> f64 {
    luminance(hit.albedo.as_vec3().into()).into()
}

/// A picture under one lamp with a true terminator. The angles are in radians, towards the picture's right.
pub fn photograph(face: &Face, camera: Camera, pose: Pose, azimuth: f64) -> View {
    let lamp = DVec3::new(azimuth.sin(), 0.0, -azimuth.cos());
    let scene = Scene { camera, pose, light: Light::lamp(lamp, 1.0) + Light::ambient(0.1) };
    let caster = Caster::new(face, &scene);
    let picture = RgbaImage::from_fn(camera.size.x, camera.size.y, |x, y| {
        let hit = caster.cast(x.into(), y.into());
        let grey = (255.0 * hit.map_or(0.3, |hit| encoded(albedo(&hit) * (0.1 + hit.normal.dot(lamp).max(0.0))))) as u8;
        Rgba([grey, grey, grey, 255])
    });
    View { picture, scene, shape: face.mesh.positions.clone(), quality: 1.0 }
}

fn view(face: &Face, side: u32, yaw: f64, azimuth: f64) -> View {
    let pose = Pose::from_angles(DVec3::new(0.05, yaw, 0.03), DVec3::new(0.0, -20.0, 600.0));
    photograph(face, Camera::centred(UVec2::splat(side), 2.6 * f64::from(side)), pose, azimuth)
}

fn clip(seed: u64) -> Probe {
    Probe::from_views(
        [(0.2, 0.9), (0.35, -0.5), (0.5, 0.2)].map(|(yaw, azimuth)| view(&somebody(seed), 120, yaw, azimuth)),
    )
}

/// People named `0`, `1` and so on, each enrolled from one frontal picture.
fn gallery(people: usize) -> Recognizer {
    static PEOPLE: LazyLock<Vec<Person>> = LazyLock::new(|| {
        let evidence = |seed| Evidence { views: vec![view(&somebody(seed), 160, 0.0, 0.0)], ..Evidence::default() };
        (0..5).map(|seed| Person::new(&every_gpu()[0], evidence(seed)).unwrap()).collect()
    });
    let mut recognizer = Recognizer::new(&every_gpu()[0]).unwrap();
    (0..people).for_each(|index| recognizer.add(&index.to_string(), PEOPLE[index].clone()).unwrap());
    recognizer
}

/// The local and the plain distance of a frame that is small enough to need no blur.
fn reference_distances(frame: &View, face: &Face) -> [f64; 2] {
    let Scene { camera, light, .. } = frame.scene;
    let window = Scene { camera: camera.cropped(Comparer::window(frame), UVec2::splat(64)), ..frame.scene };
    let caster = Caster::new(face, &window);
    let terms = Light::basis(DVec3::Z);
    let peak = terms[0] * light.0[0] + terms[2] * DVec3::from_slice(&light.0[1..]).length();
    let shade = |hit: Hit| {
        let lit = light.irradiance(hit.normal);
        encoded(albedo(&hit) * 0.5 * (lit + lit.hypot(0.16 * peak)))
    };
    let sample = |pixel: DVec2| {
        let at = camera.project(window.camera.ray(pixel));
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|offset| at.floor() + offset);
        let channel = |k: usize| {
            let value = |c: DVec2| f64::from(frame.picture.get_pixel(c.x as u32, c.y as u32)[k]) / 255.0;
            corners.iter().map(|&c| value(c) * (1.0 - (at - c).abs()).element_product()).sum::<f64>()
        };
        (channel(3) > 0.5).then(|| channel(0))
    };
    let pixels = || (0..64 * 64).map(|index| DVec2::new(f64::from(index % 64), f64::from(index / 64)));
    let (seen, drawn): (Vec<_>, Vec<_>) = pixels().map(|at| (sample(at), caster.cast(at.x, at.y).map(shade))).unzip();
    let at_shift = |quarter: i32, shift: i32| {
        let (mut count, mut correlation, mut squares) = (0.0, 0.0, 0.0);
        for corner in (1..8).flat_map(|y| (1..8).map(move |x| 4 * (64 * (y + quarter / 2 * 7) + x + quarter % 2 * 7))) {
            let places = (0..16).map(|index| corner + index / 4 * 64 + index % 4);
            let pairs: Vec<_> = places.filter_map(|at| seen[at as usize].zip(drawn[(at + shift) as usize])).collect();
            let mean = |of: &dyn Fn(f64, f64) -> f64| {
                pairs.iter().map(|&(a, b)| of(a, b)).sum::<f64>() / pairs.len().max(1) as f64
            };
            let (n, a0, b0) = (pairs.len() as f64, mean(&|a, _| a), mean(&|_, b| b));
            let spread = (mean(&|a, _| (a - a0).powi(2)) + 1.5e-5) * (mean(&|_, b| (b - b0).powi(2)) + 1.5e-5);
            count += n;
            correlation += n * mean(&|a, b| (a - a0) * (b - b0)) / spread.sqrt();
            squares += n * mean(&|a, b| (a - b).powi(2));
        }
        DVec3::new(count, correlation, squares)
    };
    let shifts = || (-3..=3).flat_map(|y| (-3..=3).map(move |x| 64 * y + x));
    let best = |quarter| shifts().map(|shift| at_shift(quarter, shift).y).fold(0.0, f64::max);
    let unshifted: DVec3 = (0..4).map(|quarter| at_shift(quarter, 0)).sum();
    [1.0 - (0..4).map(best).sum::<f64>() / unshifted.x, unshifted.z / unshifted.x]
}

#[test]
fn frame_distances_match_the_reference() {
    let faces = [somebody(0), somebody(1)];
    // Ten frames reach the second row of windows.
    let mut frames: Vec<_> =
        (0..10).map(|k| view(&faces[0], 80, 0.1 * f64::from(k - 4), 0.3 * f64::from(3 - k))).collect();
    frames[1]
        .picture
        .enumerate_pixels_mut()
        .filter(|(x, ..)| *x < 35)
        .for_each(|(.., pixel)| *pixel = Rgba([9, 9, 9, 0]));
    frames[2].scene.pose.translation += DVec3::new(5.0, -3.0, 0.0);
    let of_face = |face| frames.iter().map(|frame| reference_distances(frame, face)).collect::<Vec<_>>();
    let expected: Vec<_> = faces.iter().flat_map(of_face).collect();
    for gpu in every_gpu() {
        for (k, difference) in [Difference::Local, Difference::Plain].into_iter().enumerate() {
            let found = Comparer::new(gpu).distances(&frames, &faces, difference).unwrap().concat();
            assert_eq!(found.len(), expected.len());
            // The rasteriser and the ray caster disagree on a pixel or two of the silhouette.
            for (found, expected) in found.iter().zip(&expected) {
                assert!(
                    (found / expected[k] - 1.0).abs() < 0.03,
                    "{difference:?} on {}: {found} for {expected:?}",
                    gpu.adapter()
                );
            }
        }
    }
}

#[test]
fn the_measures_are_those_of_the_paper() {
    let distances = [4.0, 1.0, 8.0, 2.0, 16.0, 32.0];
    let measures = [Measure::Min, Measure::LowPercentile, Measure::HighPercentile, Measure::Max, Measure::Vote];
    for (measure, expected) in measures.into_iter().zip([1.0, 2.0, 16.0, 32.0, 6.0 * 32.0 / 63.0]) {
        assert!((measure.combine(&distances) - expected).abs() < 1e-9, "{measure:?}");
        assert_eq!(measure.combine(&[0.5]), 0.5);
    }
}

#[test]
fn every_method_finds_a_turned_face_in_other_light() {
    let recognizer = gallery(5);
    for seed in [1, 3] {
        let probe = clip(seed);
        for method in METHODS.into_iter().filter(|&method| method != Method::Correlation) {
            for part in [Part::Whole, Part::MiddleFrame] {
                let answer = recognizer.identify(&probe.part(part), method).unwrap();
                assert_eq!(answer.name, Some(seed.to_string()), "{method:?} {part:?} {answer:?}");
                assert!(answer.ranking.len() == 5 && answer.ranking.is_sorted_by_key(|candidate| candidate.distance));
            }
        }
    }
}

#[test]
fn relighting_removes_most_of_the_distance_that_light_makes() {
    let (recognizer, probe) = (gallery(1), Probe::from_views([view(&somebody(0), 120, 0.0, 1.1)]));
    let distance = |method| recognizer.identify(&probe, method).unwrap().ranking[0].distance;
    assert!(distance(Method::Relight) < 0.2 * distance(Method::Correlation));
    let relit = &recognizer.relit(&probe).unwrap()[0];
    assert!(relit.get_pixel(76, 60)[0] > 2 * relit.get_pixel(12, 60)[0]);
}

#[test]
fn a_new_bootstrap_set_leaves_nothing_of_the_last() {
    let (folder, mut azimuths) = (tempfile::tempdir().unwrap(), [-1.0, -0.3, 0.3, 1.0].into_iter());
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|name| RgbaImage::new(1, 1).save(folder.path().join(format!("{name}.png"))).unwrap());
    let read = |_: &_| Ok(Probe::from_views([view(&somebody(99), 120, 0.0, azimuths.next().unwrap())]));
    let (bootstrap, probe) = (Bootstrap::from_folder(folder.path(), read).unwrap(), clip(1));
    let answers = |recognizer: &Recognizer| {
        [Method::Relight, Method::Quotient].map(|method| recognizer.identify(&probe, method).unwrap())
    };
    let [mut used, mut fresh] = [gallery(2), gallery(2)];
    let before = answers(&used);
    used.set_bootstrap(&bootstrap);
    fresh.set_bootstrap(&bootstrap);
    assert_eq!(answers(&used), answers(&fresh));
    assert_ne!(answers(&used), before);
}

#[test]
fn strangers_get_no_name_in_a_gallery_of_any_size() {
    for mut recognizer in [gallery(1), gallery(2), gallery(5)] {
        assert_eq!(recognizer.identify(&clip(0), Method::Default).unwrap().name.as_deref(), Some("0"));
        for (seed, method) in (10..).zip(METHODS) {
            let answer = recognizer.identify(&clip(seed), method).unwrap();
            assert!(answer.name.is_none() && !answer.ranking.is_empty(), "{answer:?}");
        }
        recognizer.threshold = 1.0;
        assert!(recognizer.identify(&clip(10), Method::Default).unwrap().name.is_some());
    }
}

#[test]
fn a_mirror_image_a_half_covered_face_and_a_scan_are_known() {
    let mut recognizer = gallery(3);
    let name =
        |recognizer: &Recognizer, view| recognizer.identify(&Probe::from_views([view]), Method::Default).unwrap().name;
    let mut mirrored = somebody(2);
    imageops::flip_horizontal_in_place(&mut mirrored.albedo);
    assert_eq!(name(&recognizer, view(&mirrored, 120, 0.2, 0.5)).as_deref(), Some("2"));

    let (mut covered, other) = (view(&somebody(1), 120, 0.0, 0.3), view(&somebody(0), 120, 0.0, 0.3));
    for (x, y, pixel) in covered.picture.enumerate_pixels_mut().filter(|(_, y, _)| *y > 55) {
        *pixel = *other.picture.get_pixel(x, y);
        pixel[3] = 0;
    }
    assert_eq!(name(&recognizer, covered).as_deref(), Some("1"));

    let landmarks: Vec<Vec3> = Face::generic().mesh.positions.clone();
    recognizer.add("scan", Model { face: somebody(7), landmarks }.into()).unwrap();
    assert_eq!(name(&recognizer, view(&somebody(7), 120, 0.3, -0.6)).as_deref(), Some("scan"));
}

#[test]
fn a_blank_probe_gets_finite_distances_and_no_name() {
    let recognizer = gallery(2);
    for (method, colour) in METHODS.into_iter().flat_map(|m| [[0, 0, 0, 255], [255; 4], [0; 4]].map(|c| (m, c))) {
        let mut blank = view(&somebody(0), 40, 0.0, 0.0);
        blank.picture.pixels_mut().for_each(|pixel| pixel.0 = colour);
        let answer = recognizer.identify(&Probe::from_views([blank]), method).unwrap();
        assert!(answer.name.is_none() && answer.ranking.iter().all(|one| one.distance.is_finite()), "{answer:?}");
        assert!(recognizer.identify(&Probe::default(), method).unwrap().ranking.is_empty());
    }
}

#[test]
fn manifests_are_read_as_spreadsheets_save_them() {
    let folder = tempfile::TempDir::new().unwrap();
    let read = |content: &[u8]| {
        std::fs::write(folder.path().join("list.csv"), content).unwrap();
        Manifest::read(&folder.path().join("list.csv")).map_err(|error| error.to_string())
    };
    let plain = read(b"role,name,path,group\ngallery,\"Lee, A\",a/1.png,\nprobe,007,b.png,dark\n").unwrap();
    assert_eq!((plain.gallery[0].name.as_str(), &plain.gallery[0].path), ("Lee, A", &folder.path().join("a/1.png")));
    assert_eq!((plain.probes[0].name.as_str(), plain.probes[0].group.as_str()), ("007", "dark"));
    let saved = "\u{feff}Trial 2\r\n\r\nPath;Name;Role;Note;Group\r\na\\1.png;Lee, A;Gallery\r\n;;;;\r\nb.png; 007 ;PROBE;x;dark";
    assert_eq!(read(saved.as_bytes()).unwrap(), plain);
    for (rows, cause) in [
        (b"galery,A,a.png".as_slice(), "line 2: the role is \"galery\""),
        (b"gallery,Lee, A,a.png", "line 2 has more cells"),
        (b"gallery,A", "line 2 needs"),
        (b"gallery,Zo\xeb,a.png", "line 2 is not in UTF-8"),
        (b"gallery,A,a.png", "one probe row"),
    ] {
        let message = read(&[b"role,name,path\n", rows].concat()).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
