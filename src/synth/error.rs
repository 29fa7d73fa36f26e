//! What can go wrong in synthesis.

use std::io;
use std::path::{Path, PathBuf};

use crate::gallery::GalleryError;
use crate::gpu::GpuError;
use crate::render::RenderError;
use crate::video::VideoError;

/// Why frames cannot be synthesised.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SynthError {
    /// A track or an environment map cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Input {
        /// The file.
        path: PathBuf,
        /// What is wrong with it, and where.
        cause: String,
    },
    /// A setting is impossible or past a limit.
    #[error("{0}")]
    Setting(String),
    /// An output cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// The caller asked to stop.
    #[error("interrupted; run the same command again to do the rest")]
    Stopped,
    /// A person cannot be read.
    #[error(transparent)]
    Gallery(#[from] GalleryError),
    /// A face or a scene cannot be drawn.
    #[error(transparent)]
    Render(#[from] RenderError),
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// A video cannot be encoded.
    #[error(transparent)]
    Video(#[from] VideoError),
}

impl SynthError {
    pub(super) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { path: path.into(), cause: cause.to_string() }
    }

    pub(super) fn writing(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Write { path: path.into(), cause }
    }
}
