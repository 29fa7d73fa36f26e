//! Tracking results for people and programs: rows, a plot and an overlay.

mod curves;
mod overlay;
mod plot;
mod rows;
#[cfg(test)]
mod tests;

pub use overlay::{Annotation, draw_overlay};
pub use plot::Plot;
pub use rows::{RowFormat, RowWriter};
