//! Synthesises many faces under one motion and light: sections 3 and 5 of Roy-Chowdhury and Xu.
//!
//! [`Synthesiser`] draws frames into memory, and [`Job`] writes a gallery's to a folder. A [`Dataset`] gives each person
//! expressions, backgrounds, random draws and labels.
//!
//! ```
//! use ninelight::synth::{Script, Style, SynthError, Synthesiser};
//! use ninelight::{face::Face, glam::UVec2, gpu::Gpu};
//!
//! let script = Script::yaw_sweep(-30.0, 30.0, 10);
//! let camera = script.framing(UVec2::new(64, 64));
//! let synthesiser = Synthesiser::new(&Gpu::new(None)?, Style::default())?;
//! let mut bytes = 0;
//! synthesiser.render([Ok(Face::generic().clone())], &camera, &script.shots, |_person, _frame, rgb| {
//!     bytes += rgb.len();
//!     Ok::<(), SynthError>(())
//! })?;
//! assert_eq!(bytes, 10 * 64 * 64 * 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dataset;
mod error;
mod gpu;
mod input;
mod output;
mod style;
mod synthesiser;

pub use dataset::{Clip, Dataset};
pub use error::SynthError;
pub use input::{Angles, Backgrounds, Lamp, Lighting, Script, Shot, TrackFile, Variation};
pub use output::{Format, Job, Layer, LayerRenderer, Progress, Shard};
pub use style::Style;
pub use synthesiser::Synthesiser;
