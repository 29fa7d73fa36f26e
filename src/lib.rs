//! Tracks a face's 3D pose and its lighting through video, re-renders enrolled faces under any motion and light, and
//! recognises people by comparing the two. The pixel work runs in compute shaders on a [`gpu::Gpu`], which is a
//! software adapter where there is no hardware.
//!
//! Camera axes are x right, y down and z forward, in millimetres and radians. Pixel centres are at integers. A
//! [`Light`] is nine spherical-harmonic coefficients of linear radiance in camera axes. Errors are typed, and nothing
//! is printed. The types of [`glam`] and [`image`] appear in the interface, so both crates are exported here.
//!
//! # Track pose and light
//!
//! Push frames to a [`track::Tracker`]. They may come from a [`video::Video`], or from your own buffers as a
//! [`Picture`]. The first [`register::FaceFinder`] downloads two small networks; the example in [`track`] does without.
//!
//! ```no_run
//! use ninelight::register::{FaceFinder, NetworkSource};
//! use ninelight::track::{Registration, Tracker};
//! use ninelight::{Lens, gpu::Gpu, video::Video};
//!
//! let finder = FaceFinder::new(&NetworkSource::from_env()?)?;
//! let mut tracker = Tracker::new(&Gpu::new(None)?, Lens::default(), Registration::Automatic(finder))?;
//! for frame in Video::open("clip.mp4")? {
//!     let frame = frame?;
//!     if let Some(face) = tracker.push(&frame.picture(), frame.timestamp)? {
//!         println!("turned {:.2}, lit from {:.2}", face.pose.angles(), face.light_direction);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Synthesise and recognise
//!
//! [`gallery`] builds a person's face from video, photographs or a scan. [`synth`] draws many faces under one motion and
//! light, and [`recognize`] names the person in a probe. Here `somebody` makes up a [`face::Face`], and
//! three of them stand in for a gallery.
//!
//! ```
//! # use ninelight::bench::reference::somebody;
//! use ninelight::gallery::{Model, View};
//! use ninelight::recognize::{Method, Probe, Recognizer};
//! use ninelight::render::{Renderer, Scene};
//! use ninelight::{glam::UVec2, gpu::Gpu, synth::Script};
//!
//! let gpu = Gpu::new(None)?;
//! let mut recognizer = Recognizer::new(&gpu)?;
//! for (name, face) in [("Ada", somebody(0)), ("Ben", somebody(1)), ("Cy", somebody(2))] {
//!     recognizer.add(name, Model { landmarks: face.mesh.positions.clone(), face }.into())?;
//! }
//!
//! // Ben, turned by 25 degrees.
//! let (face, script) = (somebody(1), Script::yaw_sweep(25.0, 25.0, 1));
//! let shot = script.shots[0];
//! let scene = Scene { camera: script.framing(UVec2::splat(160)), pose: shot.pose, light: shot.lighting.grey() };
//! let picture = Renderer::new(&gpu, &face)?.picture(&scene)?;
//! let probe = Probe::from_views([View { picture, scene, shape: face.mesh.positions, quality: 1.0 }]);
//! assert_eq!(recognizer.identify(&probe, Method::Default)?.ranking[0].name, "Ben");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Benchmark an adapter
//!
//! [`mod@bench`] times each stage on any adapter, and checks its result against a reference.
//!
//! ```
//! use ninelight::bench::{Plan, Workload};
//! use ninelight::gpu::Gpu;
//!
//! let plan = Plan { workloads: vec![Workload::Sums], sizes: vec![[320, 240]], ..Plan::default() };
//! for adapter in Gpu::adapters() {
//!     let timing = plan.measure(&adapter, &plan.cases()?[0]).timing.expect("a right answer");
//!     println!("{adapter}: {:.0} frames a second", timing.summary().fps);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! `cli`, which is on by default, builds the `ninelight` program. To use the library alone:
//!
//! ```toml
//! ninelight = { git = "URL", default-features = false, features = ["ffmpeg"] }
//! ```
//!
//! `sysinfo`, which `cli` turns on, names the processor and the system in a benchmark's results.
//!
//! `ffmpeg`, which is on by default, reads video files, cameras and streams, and writes MP4. It needs FFmpeg's headers
//! and clang to build. Without it, images, folders of images and frames from memory still work.
#![deny(missing_docs)]

// The command line names the library as any other user does.
#[cfg(feature = "cli")]
extern crate self as ninelight;

pub mod bench;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod face;
pub mod gallery;
mod geometry;
pub mod gpu;
mod io;
mod matching;
mod photometry;
mod picture;
pub mod recognize;
pub mod register;
pub mod render;
pub mod report;
pub mod synth;
pub mod track;
pub mod video;

pub use geometry::calibration::{Calibration, CalibrationError, Distortion};
pub use geometry::camera::{Camera, Lens, Rect};
pub use geometry::pose::Pose;
pub use glam;
pub use image;
#[doc(hidden)]
pub use io::pending_file::PendingFile;
pub use photometry::light::Light;
pub use picture::{Picture, PictureError, PixelFormat, Plane, YuvMatrix, YuvRange};
