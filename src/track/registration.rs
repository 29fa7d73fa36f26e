//! The choice between automatic and manual registration.

use crate::register::{FaceFinder, SevenPoints};

/// How the face is found.
#[derive(Clone, Debug)]
pub enum Registration {
    /// By the two networks, at the start and whenever the face is lost.
    Automatic(FaceFinder),
    /// From seven points in the first frame.
    Manual(SevenPoints),
}

impl Registration {
    /// The networks, unless the face is registered by hand.
    pub fn finder(&self) -> Option<&FaceFinder> {
        if let Self::Automatic(finder) = self { Some(finder) } else { None }
    }
}
