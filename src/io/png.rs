//! PNG files in memory.

use image::{ImageBuffer, ImageFormat, PixelWithColorType};

/// The bytes of a PNG file. The image must not be empty.
pub fn encode<P: PixelWithColorType<Subpixel = u8>>(image: &ImageBuffer<P, Vec<u8>>) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Png).expect("PNG holds any image of bytes");
    bytes.into_inner()
}
