//! One picture with a row for each person and a column for each of a few frames.

use image::{RgbImage, imageops};

use crate::gallery::Entry;
use crate::gpu::Gpu;
use crate::synth::{Dataset, Style, SynthError, Synthesiser};

/// The most people on a sheet.
pub(super) const ROWS: usize = 32;
const COLUMNS: usize = 8;
/// The longer side of a cell, in pixels.
const CELL: f64 = 160.0;

/// Whether a file is a sheet. No other program, not even an editor that a sheet went through, gives the same bytes.
pub(super) fn is_sheet(png: &[u8]) -> bool {
    image::load_from_memory(png).is_ok_and(|picture| crate::io::png::encode(&picture.into_rgb8()) == png)
}

/// The frame in each column, of so many `frames`.
pub(super) fn frames_shown(frames: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let columns = COLUMNS.min(frames);
    (0..columns).map(move |column| column * (frames - 1) / (columns - 1).max(1))
}

pub(super) fn draw(gpu: &Gpu, people: &[&Entry], dataset: &Dataset) -> Result<RgbImage, SynthError> {
    let (Dataset { camera, style, .. }, spread) = (dataset, frames_shown(dataset.script.shots.len()));
    let cell = (camera.size.as_dvec2() * CELL / f64::from(camera.size.max_element())).ceil().as_uvec2();
    let (camera, style) = (camera.cropped(camera.bounds(), cell), Style { samples: Style::MAX_SAMPLES, ..*style });
    let small = Dataset { camera, style, ..dataset.clone() };
    let clips = people.iter().map(|person| small.clip(person.name(), person.model()?, spread.clone()));
    let mut sheet = RgbImage::new(cell.x * spread.len() as u32, cell.y * people.len() as u32);
    Synthesiser::new(gpu, style)?.render_clips(clips, &camera, |row, column, rgb| {
        let frame = image::ImageBuffer::from_raw(cell.x, cell.y, rgb).expect("a frame has the camera's size");
        imageops::replace(&mut sheet, &frame, column as i64 * i64::from(cell.x), row as i64 * i64::from(cell.y));
        Ok(())
    })?;
    Ok(sheet)
}
