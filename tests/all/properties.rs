//! Seeded properties of rotations, and of the readers under damage.

use std::f64::consts::{FRAC_PI_2, PI};
use std::fs;
use std::path::Path;

use fastrand::Rng;
use ninelight::gallery::{Gallery, Scan};
use ninelight::glam::{DMat3, DVec3, UVec2};
use ninelight::recognize::Manifest;
use ninelight::register::SevenPoints;
use ninelight::report::OpenTrack;
use ninelight::synth::{Lighting, TrackFile};
use ninelight::{Calibration, Pose};

use crate::calibration::sample;

fn random_pose(random: &mut Rng) -> Pose {
    let mut within = |most: DVec3| most * (2.0 * DVec3::new(random.f64(), random.f64(), random.f64()) - 1.0);
    Pose::from_angles(within(DVec3::new(PI, FRAC_PI_2, PI)), within(DVec3::splat(900.0)))
}

#[test]
fn angles_motions_and_opentrack_all_describe_the_same_rotation() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let [from, to, pivot] = [(); 3].map(|()| random_pose(&mut random));
        let (matrix, angles) = (DMat3::from_quat(from.rotation), from.angles());
        let [x, y, z] = [DMat3::from_rotation_x, DMat3::from_rotation_y, DMat3::from_rotation_z];
        assert!((x(angles.x) * y(angles.y) * z(angles.z)).abs_diff_eq(matrix, 1e-7), "{from:?}");
        let [.., yaw, pitch, roll] = OpenTrack::values(&from).map(f64::to_radians);
        assert!((y(yaw) * x(-pitch) * z(roll)).abs_diff_eq(matrix, 1e-7), "{from:?}");

        let pivot = pivot.translation;
        assert!(from.head_from_camera(from.camera_from_head(pivot)).distance(pivot) < 1e-9);
        let (shift, turn) = from.motion_to(&to, pivot);
        let moved = from.moved(shift, turn, pivot);
        assert!(turn.length() <= PI + 1e-9 && moved.translation.distance(to.translation) < 1e-4, "{from:?} {to:?}");
        assert!(moved.rotation.angle_between(to.rotation) < 1e-6);
    }
}

/// Damages `whole` in 1,000 ways. `read` must accept it whole, must never panic, and must refuse some.
fn damage(name: &str, whole: &[u8], read: impl Fn(&Path) -> bool) {
    const WORDS: [&str; 14] =
        ["NaN", "inf", "-1", "0", "1e308", "99999999999", "\"", "\n", ",", ";", "[", "<", "\u{feff}", "é"];
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(2));
    let path = folder.path().join(name);
    let accepts = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        read(&path)
    };
    assert!(accepts(whole), "{name}");
    let refused = (0..1000).filter(|_| {
        let mut bytes = whole.to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let span = start..bytes.len().min(start + random.usize(..8));
            match random.u8(..8) {
                0 => bytes.truncate(start),
                1 => bytes.extend_from_within(span),
                2 | 3 => bytes[span].fill(random.u8(..)),
                _ => drop(bytes.splice(span, WORDS[random.usize(..WORDS.len())].bytes())),
            }
        }
        !accepts(&bytes)
    });
    assert!(refused.count() > 0, "{name}");
}

#[test]
fn damaged_calibrations_and_points_give_finite_numbers_or_an_error() {
    for name in ["opencv.yml", "opencv.xml", "opencv.json", "ros.yaml"] {
        damage(name, &fs::read(sample(name)).unwrap(), |path| {
            let camera = Calibration::read(path).map(|calibration| calibration.camera(UVec2::new(640, 480)));
            camera.inspect(|camera| assert!(camera.centre.is_finite() && camera.focal.min_element() > 0.0)).is_ok()
        });
    }
    let rows = SevenPoints::NAMES.iter().zip(10..).map(|(name, x)| format!("{name},{x}1.5,2{x}\n"));
    damage("points.csv", rows.collect::<String>().as_bytes(), |path| {
        SevenPoints::read(path).inspect(|points| assert!(points.0.iter().all(|point| point.is_finite()))).is_ok()
    });
}

#[test]
fn damaged_tables_meshes_and_galleries_never_panic() {
    let track = "frame,timestamp,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz\n\
                 1,0,1,0,0,500,0,0.1,0\n2,0.04,0,,,,,,\n3,0.08,1,1,2,510,0.1,0.2,0\n";
    damage("track.csv", track.as_bytes(), |path| TrackFile::read(path).is_ok());
    damage("list.csv", b"role,name,path\ngallery,Ada,a.png\nprobe,Ada,b.png\n", |path| Manifest::read(path).is_ok());
    let texture = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/generic_face.png");
    let mesh = "v 0 0 0\nv 90 0 0\nv 0 90 0\nv 90 90 9\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\nf 2/2 4/1 3/3\n";
    damage("scan.obj", mesh.as_bytes(), |path| Scan::read(path, Some(&texture)).is_ok());
    let gltf = fs::read(sample("triangle.gltf")).unwrap();
    damage("scan.gltf", &gltf, |path| Scan::read(path, Some(&texture)).is_ok());
    let sky = [b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n".as_slice(), &[128; 32]].concat();
    damage("sky.hdr", &sky, |path| Lighting::read_environment(path).is_ok());
    damage("Ada.face", &fs::read(sample("version-1.face")).unwrap(), |path| {
        let entries = Gallery::open(path.parent().unwrap()).unwrap().entries().unwrap();
        entries[0].person().is_ok()
    });
}

#[test]
fn a_gallery_file_that_is_wrong_under_a_right_checksum_is_refused_or_sound() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(3));
    let whole = fs::read(sample("version-1.face")).unwrap();
    let body = &whole[..whole.len() - 4];
    // Each section is a tag, a length and that many bytes, and keeps its counts at its start.
    let next = |&start: &usize| Some(start + 8 + u32::from_le_bytes(*body.get(start + 4..)?.first_chunk()?) as usize);
    let sections: Vec<_> = std::iter::successors(Some(12), next).filter(|&start| start < body.len()).collect();
    let refused = (0..1000).filter(|_| {
        let mut bytes = body.to_vec();
        let in_header = sections[random.usize(..sections.len())] + 4 * random.usize(..8);
        let place = if random.bool() { in_header } else { random.usize(12..body.len()) }.min(body.len() - 4);
        let word = [0, 1, u32::MAX, f32::INFINITY.to_bits(), random.u32(..1000), random.u32(..)][random.usize(..6)];
        bytes[place..place + 4].copy_from_slice(&word.to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        fs::write(folder.path().join("Ada.face"), bytes).unwrap();
        let Ok(person) = Gallery::open(folder.path()).unwrap().entries().unwrap()[0].person() else { return true };
        let mesh = &person.model.face.mesh;
        assert!(mesh.triangles.as_flattened().iter().all(|&vertex| mesh.positions[vertex as usize].is_finite()));
        false
    });
    assert!((100..900).contains(&refused.count()));
}
