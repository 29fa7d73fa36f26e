//! Options and kinds of value that several commands take.

use ninelight::glam::UVec2;
use ninelight::render::Renderer;
use ninelight::{Lens, Picture};

#[derive(clap::Args)]
pub struct LensOptions {
    /// The focal length, in pixels of the picture as it is displayed
    #[arg(long, value_name = "PX", conflicts_with = "fov", value_parser = |text: &str| number_within(text, 1.0, 1e6))]
    focal: Option<f64>,
    /// The field of view across the picture's longer side [default: from the file's metadata, else estimated]
    #[arg(long, value_name = "DEGREES", value_parser = |text: &str| number_within(text, 0.1, 170.0))]
    fov: Option<f64>,
}

impl LensOptions {
    pub fn lens(&self) -> Lens {
        self.focal.map(Lens::Focal).or(self.fov.map(Lens::FieldOfView)).unwrap_or_default()
    }
}

pub fn number_within(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("expected a number from {least} to {most}"))
}

/// Six hexadecimal digits, with or without `#`.
pub fn colour(text: &str) -> Result<[u8; 3], String> {
    let digits = text.trim().trim_start_matches('#');
    let value = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 6);
    let [_, colour @ ..] = value.ok_or("expected a colour such as ffd8b0")?.to_be_bytes();
    Ok(colour)
}

pub fn size(text: &str) -> Result<UVec2, String> {
    let (side, pixels) = (Picture::MAX_SIDE, Renderer::MAX_PIXELS);
    let length = |text: &str| text.trim().parse().ok().filter(|length| (1..=side).contains(length));
    let size =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some(UVec2::new(length(width)?, length(height)?)));
    size.filter(|size| u64::from(size.element_product()) <= pixels)
        .ok_or_else(|| format!("expected a size such as 640x480, of up to {side} a side and {pixels} pixels"))
}
