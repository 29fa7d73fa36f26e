//! Calibration files as OpenCV's `FileStorage` and ROS write them.

use std::path::{Path, PathBuf};

use glam::{DVec2, UVec2};

use super::entries::Entries;
use super::{Calibration, Distortion};
use crate::Picture;
use crate::io::text;

const MATRIX: [&str; 4] = ["cameramatrix", "k", "mtx", "intrinsicmatrix"];
const COEFFICIENTS: [&str; 8] =
    ["distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs", "distortion", "dist", "d"];

/// Why a calibration file cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CalibrationError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl Calibration {
    /// The largest file accepted. It leaves room for the image points that OpenCV's sample program adds.
    pub const MAX_FILE_BYTES: u64 = 4 << 20;

    /// Reads OpenCV's YAML, XML or JSON, or ROS's YAML.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, CalibrationError> {
        let path = path.as_ref();
        let text = text::read(path, Self::MAX_FILE_BYTES).map_err(|error| error.to_string());
        text.and_then(|text| parse(&text)).map_err(|cause| CalibrationError { path: path.into(), cause })
    }
}

fn parse(text: &str) -> Result<Calibration, String> {
    let entries = Entries::parse(text)?;
    let (focal, centre) = match numbers(&entries, &MATRIX)?[..] {
        [] => return Err("it has no camera_matrix; give OpenCV's YAML, XML or JSON, or ROS's YAML".into()),
        [fx, skew, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] if fx.min(fy) >= 1.0 && skew.abs() < 0.002 * fx => {
            (DVec2::new(fx, fy), DVec2::new(cx, cy))
        }
        _ => return Err("camera_matrix must be the nine numbers fx, 0, cx, 0, fy, cy, 0, 0, 1".into()),
    };
    Ok(Calibration { size: size(&entries)?, focal, centre: Some(centre), distortion: distortion(&entries)? })
}

fn numbers(entries: &Entries, names: &[&str]) -> Result<Vec<f64>, String> {
    let entry = names.iter().find(|name| !entries.words(&[name]).is_empty()).unwrap_or(&names[0]);
    let number = |word: &str| {
        let value = word.parse().ok().filter(|value: &f64| value.abs() < 1e6);
        value.ok_or_else(|| format!("expected a number below a million in {entry}, but found {word:?}"))
    };
    entries.words(names).into_iter().map(number).collect()
}

fn size(entries: &Entries) -> Result<Option<UVec2>, String> {
    let mut sides =
        [numbers(entries, &["imagewidth", "width"])?, numbers(entries, &["imageheight", "height"])?].concat();
    if sides.is_empty() {
        sides = numbers(entries, &["imagesize", "cameraresolution"])?;
    }
    let is_side = |side: f64| side.fract() == 0.0 && (1.0..=Picture::MAX_SIDE.into()).contains(&side);
    match sides[..] {
        [] => Ok(None),
        [width, height] if is_side(width) && is_side(height) => Ok(Some(DVec2::new(width, height).as_uvec2())),
        _ => Err(format!("image_width and image_height must each be one whole number from 1 to {}", Picture::MAX_SIDE)),
    }
}

fn distortion(entries: &Entries) -> Result<Distortion, String> {
    let given = numbers(entries, &COEFFICIENTS)?;
    let fisheye = match entries.words(&["distortionmodel", "fisheyemodel"]).concat().to_lowercase().as_str() {
        "" | "0" | "false" | "plumb_bob" | "rational_polynomial" => false,
        "1" | "true" | "equidistant" | "fisheye" => true,
        other => {
            return Err(format!("the distortion_model {other:?} is not plumb_bob, rational_polynomial or equidistant"));
        }
    };
    match given[..] {
        [k1, k2, k3, k4] if fisheye => Ok(Distortion::Fisheye([k1, k2, k3, k4])),
        [] => Err("it has no entry named distortion_coefficients, dist_coeffs or D".into()),
        _ if fisheye || ![4, 5, 8, 12, 14].contains(&given.len()) => Err(format!(
            "it has {} distortion_coefficients, where a fisheye lens has 4 and any other 4, 5, 8, 12 or 14",
            given.len()
        )),
        _ if given.iter().skip(12).any(|&tilt| tilt != 0.0) => {
            Err("a tilted sensor is not supported; calibrate without CALIB_TILTED_MODEL".into())
        }
        _ if given.iter().all(|&value| value == 0.0) => Ok(Distortion::None),
        _ => Ok(Distortion::Polynomial(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0.0)))),
    }
}
