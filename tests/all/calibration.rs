//! Calibration files, and tracking through a lens that distorts. OpenCV made the files and the expected pixels.

use std::fs;
use std::path::{Path, PathBuf};

use image::GrayImage;
use ninelight::glam::{DVec2, UVec2};
use ninelight::register::SevenPoints;
use ninelight::track::{Registration, TrackError, Tracker};
use ninelight::{Calibration, Distortion, Lens, Picture};

use crate::every_gpu;
use crate::film::{self, FilmFrame};

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn read_edited(name: &str, edit: impl Fn(String) -> String) -> Result<Calibration, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, edit(fs::read_to_string(sample(name)).unwrap())).unwrap();
    Calibration::read(&file).map_err(|error| error.to_string())
}

#[test]
fn every_format_bends_a_pixel_as_opencv_does() {
    let (pixel, polynomial) = (DVec2::new(20.0, 170.0), DVec2::new(21.854_746_51, 168.399_674_95));
    let files = ["opencv.yml", "opencv.xml", "opencv.json"].map(|name| (name, polynomial));
    for (name, expected) in files.into_iter().chain([("ros.yaml", DVec2::new(24.652_353_04, 166.207_320_89))]) {
        let calibration = Calibration::read(sample(name)).unwrap();
        let (camera, distortion) = (calibration.camera(UVec2::new(240, 180)), calibration.distortion);
        assert!(distortion.apply(&camera, pixel).distance(expected) < 1e-6, "{name}");
        assert!(distortion.remove(&camera, expected).distance(pixel) < 1e-6, "{name}");
        assert_eq!(read_edited(name, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), Ok(calibration));
    }
}

#[test]
fn json_may_escape_any_character() {
    let escaped = read_edited("opencv.json", |text| text.replacen('{', r#"{"camera": "\ud83d\udcf7 \/","#, 1));
    assert_eq!(escaped, Ok(Calibration::read(sample("opencv.json")).unwrap()));
}

#[test]
fn a_calibration_scales_to_pictures_of_its_proportions_only() {
    let calibration = Calibration::read(sample("ros.yaml")).unwrap();
    let camera = calibration.camera(UVec2::new(480, 360));
    assert_eq!((camera.focal, camera.centre), (DVec2::new(800.0, 820.0), DVec2::new(224.5, 190.5)));
    let registration = FilmFrame::looking_around(0).registration();
    let mut tracker = Tracker::new(&every_gpu()[0], Lens::Calibrated(calibration), registration).unwrap();
    let upright = tracker.push(&Picture::grey(180, 240, &[0; 180 * 240]).unwrap(), 0.0);
    assert!(matches!(upright, Err(TrackError::Calibration(_))));
}

#[test]
fn a_wrong_file_names_its_fault() {
    for (from, to, cause) in [
        ("camera_matrix", "other", "no camera_matrix"),
        ("400.", "-400.", "nine numbers"),
        ("410.", ".nan", "expected a number"),
        ("distortion_coefficients", "other", "no entry named distortion_coefficients"),
        ("equidistant", "double_sphere", "double_sphere"),
        (", -0.006000", "", "3 distortion_coefficients"),
        ("image_height: 180", "", "image_height"),
        ("rows: 1", "rows: [1", "not valid YAML"),
        ("narrow_stereo", &"x".repeat(5 << 20), "too large"),
    ] {
        let message = read_edited("ros.yaml", |text| text.replace(from, to)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_distorted_film_gives_the_poses_of_the_clean_one() {
    let (camera, distortion) = (film::camera(), Distortion::Fisheye([-1.5, 0.0, 0.0, 0.0]));
    let last_face = |filmed: Distortion, believed: Distortion| {
        let Registration::Manual(SevenPoints(points)) = FilmFrame::looking_around(0).registration() else {
            unreachable!()
        };
        let points = SevenPoints(points.map(|point| filmed.apply(&camera, point)));
        let lens =
            Lens::Calibrated(Calibration { size: None, focal: camera.focal, centre: None, distortion: believed });
        let mut tracker = Tracker::new(&every_gpu()[0], lens, Registration::Manual(points)).unwrap();
        for index in 0..10 {
            let clean = FilmFrame::looking_around(index).picture();
            let frame = GrayImage::from_fn(clean.width(), clean.height(), |x, y| {
                let source = filmed.remove(&camera, UVec2::new(x, y).as_dvec2()).as_vec2();
                image::imageops::interpolate_bilinear(&clean, source.x, source.y).unwrap_or([0].into())
            });
            tracker.push(&Picture::grey(frame.width(), frame.height(), &frame).unwrap(), index as f64 / 30.0).unwrap();
        }
        tracker.faces()[0]
    };
    let [clean, corrected, ignored] =
        [(Distortion::None, Distortion::None), (distortion, distortion), (distortion, Distortion::None)]
            .map(|(filmed, believed)| last_face(filmed, believed));
    let [small, large] = [corrected, ignored].map(|face| face.pose.translation.distance(clean.pose.translation));
    assert!(small < 3.0 && large > 2.0 * small, "{small} mm corrected, {large} mm ignored");
    assert!(corrected.pose.rotation.angle_between(clean.pose.rotation).to_degrees() < 1.0);
    assert!(corrected.bounds.size.y < clean.bounds.size.y - 2.0, "the box is in the frame's own pixels");
}
