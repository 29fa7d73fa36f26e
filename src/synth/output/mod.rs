//! Writes a gallery's frames, arrays and contact sheets to a folder.

mod bulk_file;
mod contact_sheet;
mod folder;
mod frame_writer;
mod job;
mod layers;
mod npy;

pub use frame_writer::Format;
pub use job::{Job, Progress, Shard};
pub use layers::{Layer, LayerRenderer};
