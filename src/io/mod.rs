//! File formats and ways of writing that several modules share.

pub mod pending_file;
pub mod png;
pub mod svg;
pub mod table;
pub mod text;
