//! The motion, light and backgrounds to synthesise, and the files that they are read from.

mod backgrounds;
mod environment;
mod lighting;
mod script;
pub(super) mod track_file;
mod variation;

pub use backgrounds::Backgrounds;
pub use lighting::{Lamp, Lighting};
pub use script::{Angles, Script, Shot};
pub use track_file::TrackFile;
pub use variation::Variation;
