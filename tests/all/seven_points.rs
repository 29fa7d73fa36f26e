//! Registration by hand: reading the points and fitting a pose to them.

use ninelight::Pose;
use ninelight::face::Face;
use ninelight::glam::{DVec2, DVec3};
use ninelight::register::{PointsError, SevenPoints};

use crate::landmark_fit::{camera, poses};

const FILE: &str = "name,x,y\nleft_eye_outer,281.5,200\nleft_eye_inner,305,201\nright_eye_inner,335,201\n\
    right_eye_outer,359,200\nnose_tip,320,232\nmouth_left,298,262\nmouth_right,342,262.25\n";

fn points() -> SevenPoints {
    let (x, y) =
        ([281.5, 305.0, 335.0, 359.0, 320.0, 298.0, 342.0], [200.0, 201.0, 201.0, 200.0, 232.0, 262.0, 262.25]);
    SevenPoints(std::array::from_fn(|point| DVec2::new(x[point], y[point])))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<SevenPoints, PointsError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    SevenPoints::read(&file)
}

#[test]
fn exact_points_give_the_exact_pose() {
    let upside_down = Pose::from_angles(DVec3::new(0.1, 0.8, 3.0), 500.0 * DVec3::Z);
    for truth in poses(100).chain([upside_down]) {
        let pose = SevenPoints::of(&Face::generic().mesh.positions, &truth, &camera()).fit(&camera()).unwrap();
        assert!(pose.rotation.angle_between(truth.rotation) < 1e-5, "{truth:?}");
        assert!(pose.translation.distance(truth.translation) < 1e-3, "{truth:?}");
    }
}

#[test]
fn points_clicked_a_pixel_off_give_a_close_pose() {
    let mut random = fastrand::Rng::with_seed(3);
    for truth in poses(100) {
        let exact = SevenPoints::of(&Face::generic().mesh.positions, &truth, &camera());
        let clicked = SevenPoints(exact.0.map(|point| point + 2.0 * DVec2::new(random.f64(), random.f64()) - 1.0));
        assert!(clicked.fit(&camera()).unwrap().rotation.angle_between(truth.rotation) < 6_f64.to_radians());
    }
}

#[test]
fn points_that_are_no_face_are_refused_with_the_reason() {
    let moved = |change: fn(DVec2) -> DVec2| SevenPoints(points().0.map(change)).fit(&camera());
    assert!(matches!(moved(|p| p.with_y(200.0)), Err(PointsError::Flat)));
    assert!(matches!(moved(|p| p / 640.0), Err(PointsError::Flat)));
    assert!(matches!(moved(|p| p.with_x(640.0 - p.x)), Err(PointsError::Mirrored)));
    assert!(matches!(moved(|p| p * 1.8), Err(PointsError::Outside { name: "right_eye_outer", .. })));
    assert!(matches!(moved(|p| p * f64::NAN), Err(PointsError::Outside { .. })));
    for (a, b) in [(0, 1), (1, 2), (5, 6), (4, 5)] {
        let mut swapped = points();
        swapped.0.swap(a, b);
        assert!(matches!(swapped.fit(&camera()), Err(PointsError::Misfit { .. })), "{a} and {b}");
    }
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let reorder = |line: &str| line.split(',').rev().collect::<Vec<_>>().join(",") + "\n";
    let texts = [
        FILE.into(),
        FILE.replace(',', ";").replace('.', ",").replace('\n', "\r\n"),
        FILE.replace(',', "\t").to_uppercase(),
        FILE.replace(',', "   ").replace('\n', "\r"),
        FILE.replace(',', " , ").replace('_', " ").replace('\n', "\n\n,,\n"),
        FILE.replace("281.5", "\"281,5\"").replace("left_eye_outer", "\"Left eye, outer corner\""),
        format!("\u{feff}FilmFrame 2, frame 1 of 300\n# by eye\n{FILE}"),
        FILE.lines().skip(1).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n"),
        FILE.lines().map(reorder).collect(),
    ];
    for text in texts {
        assert_eq!(read(&text).unwrap(), points(), "{text}");
    }
    let utf16: Vec<_> = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap(), points());
}

#[test]
fn a_bad_file_gives_the_line_and_the_cause() {
    let cases = [
        (FILE.replace("nose_tip", "nose"), "line 6 of the points: \"nose\" is not one of"),
        (FILE.replace("232", "n/a"), "line 6 of the points: \"n/a\" is not a number"),
        (FILE.replace('.', ","), "line 2 of the points: left_eye_outer needs two values"),
        (FILE.replace(',', ";").replace("320", "1,320"), "line 6 of the points: 1,320 may be 1320 or 1.320"),
        (FILE.replace("mouth_right", "mouth_left"), "line 8 of the points: mouth_left is given twice"),
        (FILE.replace("nose_tip,320,232", ""), "lack nose_tip:"),
        (FILE.repeat(1000), "too large"),
    ];
    for (text, expected) in cases {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
