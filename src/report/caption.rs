//! Lines of text on a picture.

use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use glam::UVec2;
use image::{Rgb, RgbImage};

/// A letter's cell at a scale of 1. Each glyph is 8 dots square, and drawn twice as tall as wide.
const CELL: UVec2 = UVec2::new(8, 20);

/// Writes in white on a darkened strip, which is moved into the picture as far as it fits.
pub fn draw_caption(image: &mut RgbImage, corner: UVec2, scale: u32, text: &str) {
    let (text, cell) = (format!(" {text} "), CELL * scale);
    let size = cell * UVec2::new(text.chars().count() as u32, 1);
    let corner = corner.min(UVec2::from(image.dimensions()).saturating_sub(size));
    for (index, letter) in (0..).zip(text.chars()) {
        let glyph = BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter));
        let glyph = glyph.or(BASIC_FONTS.get('?')).unwrap_or_default();
        for (x, y) in (0..cell.y).flat_map(|y| (0..cell.x).map(move |x| (x, y))) {
            let row = (y / (2 * scale)).checked_sub(1).and_then(|row| glyph.get(row as usize));
            let is_ink = row.is_some_and(|row| row >> (x / scale) & 1 == 1);
            if let Some(pixel) = image.get_pixel_mut_checked(corner.x + index * cell.x + x, corner.y + y) {
                *pixel = Rgb(if is_ink { [255; 3] } else { pixel.0.map(|value| value / 3) });
            }
        }
    }
}
