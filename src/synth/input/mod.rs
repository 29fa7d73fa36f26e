//! The motion and the light to synthesise, and the files that they are read from.

mod environment;
mod lighting;
mod script;
mod track_file;

pub use lighting::{Lamp, Lighting};
pub use script::{Script, Shot};
pub use track_file::TrackFile;
