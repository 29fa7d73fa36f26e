//! Results for people and programs: rows, plots, an overlay, close-ups and datagrams.

mod cmc;
mod curves;
mod inspector;
mod one_euro;
mod opentrack;
mod overlay;
mod plot;
mod rows;
#[cfg(test)]
mod tests;

pub use cmc::CmcPlot;
pub use inspector::{Inspection, Inspector};
pub use one_euro::OneEuro;
pub use opentrack::OpenTrack;
pub use overlay::draw_overlay;
pub use plot::Plot;
pub use rows::{ColumnGroup, RowFormat, RowWriter};
