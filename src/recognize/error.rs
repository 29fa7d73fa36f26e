//! What can go wrong in recognition.

use std::path::{Path, PathBuf};

use crate::gallery::GalleryError;
use crate::gpu::GpuError;
use crate::register::RegisterError;
use crate::render::RenderError;
use crate::synth::SynthError;
use crate::track::TrackError;
use crate::video::VideoError;

/// Why a probe cannot be identified. One that shows no face is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecognizeError {
    /// A crop, a manifest or a bootstrap folder cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it, and where.
        cause: String,
    },
    /// A person's file cannot be read.
    #[error(transparent)]
    Gallery(#[from] GalleryError),
    /// A picture or video cannot be read.
    #[error(transparent)]
    Video(#[from] VideoError),
    /// The tracker failed.
    #[error(transparent)]
    Track(#[from] TrackError),
    /// A network failed.
    #[error(transparent)]
    Register(#[from] RegisterError),
    /// A face cannot be drawn.
    #[error(transparent)]
    Render(#[from] RenderError),
    /// The generic bootstrap set cannot be drawn.
    #[error(transparent)]
    Synth(#[from] SynthError),
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
}

impl RecognizeError {
    pub(super) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { path: path.into(), cause: cause.to_string() }
    }
}
