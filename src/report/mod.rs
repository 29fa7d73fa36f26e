//! Results for people and programs: rows, plots, an overlay, close-ups, crops, a glTF scene and datagrams.

mod caption;
mod cmc;
mod crops;
mod curves;
mod inspector;
mod one_euro;
mod opentrack;
mod osc;
mod overlay;
mod plot;
mod pose_stream;
mod rows;
mod scene;
mod sketch;
mod smoother;
mod sphere;
#[cfg(test)]
mod tests;
mod vmc;

#[doc(hidden)]
pub use caption::draw_caption;
pub use cmc::CmcPlot;
pub use crops::{CropStyle, Cropper};
pub use inspector::{Inspection, Inspector};
pub use one_euro::OneEuro;
pub use opentrack::OpenTrack;
pub use overlay::{Overlay, draw_overlay};
pub use plot::Plot;
pub use rows::{ColumnGroup, RowFormat, RowWriter};
pub use scene::{SceneError, SceneRecorder};
pub use smoother::Smoother;
pub use vmc::{Vmc, VmcNames};

use crate::face::Mesh;
use crate::face::anatomy::LANDMARKS;
use crate::track::{Annotation, Expression};

/// A face's 468 vertices in this frame: with its expression, or else as the tracker has learned them.
fn moving_mesh(annotation: &Annotation, expression: Option<&Expression>) -> Mesh {
    Mesh::of_landmarks(expression.map_or(&annotation.mesh.positions, |expression| &expression.mesh)[..LANDMARKS].into())
}
