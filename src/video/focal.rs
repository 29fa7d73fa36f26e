//! The focal length that a photograph or a phone's video states.

use std::io::{BufRead, Seek};

use exif::{Exif, In, Tag, Value};
use glam::UVec2;

/// The diagonal of 35 mm film, in millimetres, by which an equivalent focal length is defined.
const FILM_DIAGONAL: f64 = 43.267;
/// The equivalent focal lengths that are believed, in millimetres.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 10.0..=1200.0;
/// The proportions that cameras write. A picture with others has been cropped, by an unknown amount.
const CAMERA_ASPECTS: [f64; 4] = [5.0 / 4.0, 4.0 / 3.0, 3.0 / 2.0, 16.0 / 9.0];

fn aspect(size: UVec2) -> f64 {
    f64::from(size.max_element()) / f64::from(size.min_element())
}

fn is_same_aspect(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 0.01
}

/// The sensor's diagonal in the picture's pixels, unless the picture has been cropped.
fn sensor_diagonal(size: UVec2) -> Option<f64> {
    let aspect = CAMERA_ASPECTS.into_iter().find(|&usual| is_same_aspect(aspect(size), usual))?;
    // A 16:9 picture is the full width of a 4:3 sensor, whose equivalent focal length is the one stated.
    let sensor_aspect = if aspect > 1.5 { 4.0 / 3.0 } else { aspect };
    Some(f64::from(size.max_element()) * sensor_aspect.recip().hypot(1.0))
}

/// A 35 mm-equivalent focal length, in pixels of a picture of `size`, whichever way up that is.
pub(super) fn from_equivalent(millimetres: f64, size: UVec2) -> Option<f64> {
    PLAUSIBLE.contains(&millimetres).then_some(millimetres / FILM_DIAGONAL * sensor_diagonal(size)?)
}

/// The focal length in pixels from the EXIF of a photograph of `size`. It may have been scaled, but not cropped.
pub(super) fn from_exif(photograph: &mut (impl BufRead + Seek), size: UVec2) -> Option<f64> {
    // Makers' own entries are often malformed.
    let exif = exif::Reader::new().continue_on_error(true).read_from_container(photograph);
    let exif = exif.or_else(|error| error.distill_partial_result(drop)).ok()?;
    let number = |tag| number(&exif, tag);
    let stated_size = number(Tag::PixelXDimension).zip(number(Tag::PixelYDimension));
    let original = stated_size.map_or(size, |(width, height)| UVec2::new(width as u32, height as u32));
    // Apple counts digital zoom in the equivalent focal length, and others may or may not.
    let is_apple =
        exif.get_field(Tag::Make, In::PRIMARY).is_some_and(|make| make.display_value().to_string().contains("Apple"));
    let is_zoomed = !is_apple && number(Tag::DigitalZoomRatio).is_some_and(|zoom| zoom > 1.05);
    if is_zoomed || !is_same_aspect(aspect(original), aspect(size)) {
        return None;
    }
    let from_focal_plane = || {
        let millimetres_per_unit = match number(Tag::FocalPlaneResolutionUnit).unwrap_or(2.0) as u32 {
            2 => 25.4,
            3 => 10.0,
            4 => 1.0,
            _ => return None,
        };
        let pixels = number(Tag::FocalLength)? * number(Tag::FocalPlaneXResolution)? / millimetres_per_unit;
        // An editor that scales a picture rewrites its stated size, and leaves the resolution as it was.
        let is_edited = exif.get_field(Tag::Software, In::PRIMARY).is_some();
        (!is_edited).then_some(pixels * FILM_DIAGONAL / sensor_diagonal(original)?)
    };
    from_equivalent(number(Tag::FocalLengthIn35mmFilm).or_else(from_focal_plane)?, size)
}

/// EXIF writes zero for unknown.
fn number(exif: &Exif, tag: Tag) -> Option<f64> {
    let number = match &exif.get_field(tag, In::PRIMARY)?.value {
        Value::Rational(ratios) => ratios.first()?.to_f64(),
        other => other.get_uint(0)?.into(),
    };
    number.is_normal().then_some(number)
}
