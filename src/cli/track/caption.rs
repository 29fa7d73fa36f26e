//! Lines of text on the window's picture.

use font8x8::{BASIC_FONTS, GREEK_FONTS, LATIN_FONTS, UnicodeFonts};
use image::{Rgb, RgbImage};
use ninelight::glam::UVec2;

/// Each glyph is 8 dots square, and drawn twice as tall as wide.
const DOT: UVec2 = UVec2::new(1, 2);
pub const LINE_HEIGHT: u32 = 10 * DOT.y;

/// Writes in white on a darkened strip. What falls outside the picture is left out.
pub fn write(image: &mut RgbImage, corner: UVec2, text: &str) {
    for (index, letter) in (0..).zip(format!(" {text} ").chars()) {
        let glyph = BASIC_FONTS.get(letter).or(LATIN_FONTS.get(letter)).or(GREEK_FONTS.get(letter));
        let glyph = glyph.or(BASIC_FONTS.get('?')).unwrap_or_default();
        for (x, y) in (0..LINE_HEIGHT).flat_map(|y| (0..8 * DOT.x).map(move |x| (x, y))) {
            let row = (y / DOT.y).checked_sub(1).and_then(|row| glyph.get(row as usize));
            let is_ink = row.is_some_and(|row| row >> (x / DOT.x) & 1 == 1);
            if let Some(pixel) = image.get_pixel_mut_checked(corner.x + index * 8 * DOT.x + x, corner.y + y) {
                *pixel = Rgb(if is_ink { [255; 3] } else { pixel.0.map(|value| value / 3) });
            }
        }
    }
}
