//! Tracks the pose and light of faces from frame to frame.
//!
//! Make a [`Tracker`], push frames from memory, and get a [`TrackedFace`] for each. This one registers by hand
//! on a rendered face; [`Registration::Automatic`] finds a real one.
//!
//! ```
//! use ninelight::glam::{DVec3, UVec2};
//! use ninelight::render::{Renderer, Scene};
//! use ninelight::track::{Registration, Tracker};
//! use ninelight::{Lens, Light, Picture, Pose, face::Face, gpu::Gpu, register::SevenPoints};
//!
//! let (gpu, lens) = (Gpu::new(None)?, Lens::Focal(400.0));
//! let scene = |yaw| Scene {
//!     camera: lens.camera(UVec2::new(240, 180)),
//!     pose: Pose::from_angles(DVec3::Y * yaw, DVec3::new(0.0, -20.0, 550.0)),
//!     light: Light::lamp(DVec3::NEG_Z, 0.9) + Light::ambient(0.2),
//! };
//! let renderer = Renderer::new(&gpu, Face::generic())?;
//! let points = SevenPoints::of(&Face::generic().mesh.positions, &scene(0.0).pose, &scene(0.0).camera);
//!
//! let mut tracker = Tracker::new(&gpu, lens, Registration::Manual(points))?;
//! for frame in (0..10).map(f64::from) {
//!     let rgb = image::DynamicImage::from(renderer.picture(&scene(0.01 * frame))?).into_rgb8();
//!     let face = tracker.push(&Picture::rgb(240, 180, &rgb)?, frame / 30.0)?.expect("a face");
//!     assert!((face.pose.angles().y - 0.01 * frame).abs() < 0.03);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
mod background_task;
mod detection;
mod error;
mod expression;
mod face_model;
mod face_track;
mod frame;
mod fusion;
mod gpu;
mod group;
mod lens_estimate;
mod lifecycle;
mod light;
mod linearise;
mod model;
mod occlusion;
mod output;
mod parameters;
mod pipeline;
mod registration;
pub(crate) mod sums;
#[cfg(test)]
mod tests;
mod tracker;

pub use error::TrackError;
pub(crate) use expression::apparent_weights;
pub use expression::{Expression, ExpressionNetworks};
pub use group::TrackerGroup;
pub use output::{Annotation, TrackedFace};
pub use parameters::{Parameters, UnknownParameter};
pub use registration::Registration;
pub use tracker::Tracker;
