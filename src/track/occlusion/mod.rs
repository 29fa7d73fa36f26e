//! Finds what covers a face.

pub mod mask;
pub mod other_heads;
