//! One picture with a row for each person and a column for each of a few frames.

use image::{RgbImage, imageops};

use crate::Camera;
use crate::face::Face;
use crate::synth::{Script, SynthError, Synthesiser};

/// The most people on a sheet.
pub(super) const ROWS: usize = 32;
const COLUMNS: usize = 8;
/// The longer side of a cell, in pixels.
const CELL: f64 = 160.0;

/// Whether a file is a sheet. No other program, not even an editor that a sheet went through, gives the same bytes.
pub(super) fn is_sheet(png: &[u8]) -> bool {
    image::load_from_memory(png).is_ok_and(|picture| crate::io::png::encode(&picture.into_rgb8()) == png)
}

pub(super) fn draw(
    synthesiser: &Synthesiser,
    faces: impl ExactSizeIterator<Item = Result<Face, SynthError>>,
    camera: &Camera,
    Script { shots }: &Script,
) -> Result<RgbImage, SynthError> {
    let columns = COLUMNS.min(shots.len());
    let spread: Vec<_> = (0..columns).map(|column| shots[column * (shots.len() - 1) / (columns - 1).max(1)]).collect();
    let cell = (camera.size.as_dvec2() * CELL / f64::from(camera.size.max_element())).ceil().as_uvec2();
    let mut sheet = RgbImage::new(cell.x * columns as u32, cell.y * faces.len() as u32);
    synthesiser.render(faces, &camera.cropped(camera.bounds(), cell), &spread, |row, column, rgb| {
        let frame = image::ImageBuffer::from_raw(cell.x, cell.y, rgb).expect("a frame has the camera's size");
        imageops::replace(&mut sheet, &frame, column as i64 * i64::from(cell.x), row as i64 * i64::from(cell.y));
        Ok(())
    })?;
    Ok(sheet)
}
