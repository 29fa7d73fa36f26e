//! What can go wrong in building and keeping people.

use std::io;
use std::path::{Path, PathBuf};

use crate::Rect;
use crate::register::RegisterError;
use crate::render::RenderError;
use crate::track::TrackError;
use crate::video::VideoError;

/// Why a gallery or one of its files cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GalleryError {
    /// The system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A name is blank, too long or holds a control character.
    #[error("{0:?} cannot be a name: it must be 1 to {max} bytes of text on one line", max = super::name::LONGEST)]
    Name(String),
    /// The name is taken.
    #[error("{0:?} is already enrolled")]
    AlreadyEnrolled(String),
    /// Several people have the name, each with its accents encoded in another way, and none exactly as given.
    #[error("several people are named {0:?}; copy the name from ninelight list, or rename their files")]
    Ambiguous(String),
    /// Nobody has the name.
    #[error("nobody in {} is named {name:?}", folder.display())]
    NotEnrolled {
        /// The gallery.
        folder: PathBuf,
        /// The name.
        name: String,
    },
    /// A file is not a whole gallery file.
    #[error("{} is damaged ({cause}); restore it, or enrol the person again", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// A later release wrote the file.
    #[error("{} is in the newer format {version}; update ninelight to read it", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format's version.
        version: u32,
    },
}

impl GalleryError {
    pub(super) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

/// Why a person cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EnrollError {
    /// No frame of a file, and no side of a scan, shows a face.
    #[error("no face was found in {}", .0.display())]
    NoFace(PathBuf),
    /// A picture shows faces in these boxes, from left to right, and none is plainly its subject.
    #[error("{} shows several people, and it is not clear who is meant: {}", .0.display(), places(.1))]
    SeveralFaces(PathBuf, Vec<Rect>),
    /// A file does not match the others, or the person that it is added to.
    #[error("{} does not seem to show the person {}", path.display(), if *is_added { "who is enrolled" } else { "in the other files" })]
    SomeoneElse {
        /// The file.
        path: PathBuf,
        /// Whether the person was enrolled before.
        is_added: bool,
    },
    /// A video goes on to someone else, so only its start was used.
    #[error("{} from {seconds:.1} s on, where someone else takes the first person's place", path.display())]
    Replaced {
        /// The file.
        path: PathBuf,
        /// When.
        seconds: f64,
    },
    /// A file is not of the kind needed, or is past a limit.
    #[error("cannot enrol {}: {cause}", path.display())]
    Input {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// There is neither a view nor a scan.
    #[error("there is nothing to build a face from")]
    NoEvidence,
    /// A second scan would discard the first.
    #[error("a person can have only one scan")]
    SecondScan,
    /// A picture or video cannot be read.
    #[error(transparent)]
    Video(#[from] VideoError),
    /// The tracker failed.
    #[error(transparent)]
    Track(#[from] TrackError),
    /// A network failed.
    #[error(transparent)]
    Register(#[from] RegisterError),
    /// The face cannot be drawn.
    #[error(transparent)]
    Render(#[from] RenderError),
}

fn places(faces: &[Rect]) -> String {
    let place =
        |(number, face): (usize, &Rect)| format!("face {number} is at {:.0}, {:.0}", face.centre().x, face.centre().y);
    (1..).zip(faces).map(place).collect::<Vec<_>>().join("; ")
}

impl EnrollError {
    pub(super) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { path: path.into(), cause: cause.to_string() }
    }
}
