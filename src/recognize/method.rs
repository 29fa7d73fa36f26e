//! The ways to rank a gallery.

/// How a probe is compared with the enrolled people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// dlib's network together with the fine contrast of the skin; the most accurate
    #[default]
    Default,
    /// Roy-Chowdhury and Xu: each face is synthesised under the probe's pose and light
    Synthesis,
    /// Wang and Wang: each picture is relit to the probe's light, and correlated with it
    Relight,
    /// Their first baseline: correlation of the pictures as they are
    Correlation,
    /// Their second baseline: correlation of quotient images, with three lights
    Quotient,
}

impl Method {
    /// Whether it uses a [`Bootstrap`](super::Bootstrap) set.
    pub fn uses_bootstrap(self) -> bool {
        matches!(self, Self::Relight | Self::Quotient)
    }
}
