//! Results for people and programs: rows, plots and an overlay.

mod cmc;
mod curves;
mod overlay;
pub(crate) mod page;
mod plot;
mod rows;
#[cfg(test)]
mod tests;

pub use cmc::CmcPlot;
pub use overlay::{Annotation, draw_overlay};
pub use plot::Plot;
pub use rows::{RowFormat, RowWriter};
