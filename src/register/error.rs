//! What can go wrong in getting and running the networks.

use std::io;
use std::path::PathBuf;

/// Why the networks could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RegisterError {
    /// The setting that picks the source names none.
    #[error("{0:?} is not a source for the face networks: give auto, google, pip or a folder that exists")]
    UnknownSource(String),
    /// The system has no cache folder for this user.
    #[error("there is no cache folder for the face networks: set HOME, or name a folder in NINELIGHT_NETWORKS")]
    NoCacheFolder,
    /// A network could not be read from, or saved in, its folder.
    #[error("cannot {action} the face network {}: {cause}", path.display())]
    File {
        /// "read" or "save".
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file in the user's own folder is not the network that it is named after.
    #[error("{} is damaged or another version: its SHA-256 should be {expected}", path.display())]
    WrongFile {
        /// The file.
        path: PathBuf,
        /// The checksum of the right one.
        expected: &'static str,
    },
    /// No source gave the networks.
    #[error(
        "cannot fetch the face networks ({}). Check the connection, or copy face_detection_short_range.tflite and \
         face_landmark.tflite (for expressions, also iris_landmark.tflite) from the mediapipe 0.10.14 wheel to a \
         folder and name it in NINELIGHT_NETWORKS",
        .0.join("; ")
    )]
    Fetch(Vec<String>),
    /// Neither the folder nor the address gave dlib's network.
    #[error("cannot get dlib's network ({cause}). Download {address} and put it in {}", folder.display())]
    NoEmbedder {
        /// Why not.
        cause: String,
        /// Where its maker serves it.
        address: String,
        /// Where it is looked for.
        folder: PathBuf,
    },
    /// A network could not be translated or run.
    #[error("the face network failed: {0}")]
    Network(String),
}

impl RegisterError {
    pub(crate) fn network(cause: impl ToString) -> Self {
        Self::Network(cause.to_string())
    }
}
