//! The settings that all frames of a run share.

/// How frames are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// Samples along each side of a pixel, from 1 to [`Self::MAX_SAMPLES`]. They are averaged in linear light.
    pub samples: u32,
    /// Whether the main lamp casts shadows.
    pub shadows: bool,
    /// The sRGB colour behind the face.
    pub background: [u8; 3],
}

impl Style {
    /// The most samples along a pixel's side.
    pub const MAX_SAMPLES: u32 = 4;
}

/// Four samples a pixel, no cast shadows, on black.
impl Default for Style {
    fn default() -> Self {
        Self { samples: 2, shadows: false, background: [0; 3] }
    }
}
