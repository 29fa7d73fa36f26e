//! Names the person in a video or a still, under any pose and light. `docs/recognition.md` gives the methods.
//!
//! ```no_run
//! use ninelight::recognize::{Method, Probe, Recognizer};
//! use ninelight::register::{FaceFinder, NetworkSource};
//! use ninelight::{Lens, gallery::Gallery, gpu::Gpu, track::Registration};
//!
//! let (gpu, finder) = (Gpu::new(None)?, FaceFinder::new(&NetworkSource::from_env()?)?);
//! let mut recognizer = Recognizer::new(&gpu)?;
//! for outcome in recognizer.load(&Gallery::open("people")?.entries()?)? {
//!     outcome?;
//! }
//! let probe = Probe::track(&gpu, "door.mp4".as_ref(), Lens::default(), &Registration::Automatic(finder), |_| {})?;
//! println!("{:?}", recognizer.identify(&probe, Method::Default)?.name);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bootstrap;
mod detail;
mod error;
mod evaluation;
mod explanation;
mod frontal;
mod grey_view;
mod grid;
mod identification;
mod manifest;
mod matcher;
mod measure;
mod method;
mod probe;
mod recognizer;
mod relight;
mod synthesis;
mod verdict;

pub use bootstrap::Bootstrap;
pub use error::RecognizeError;
pub use evaluation::{Rate, Tally};
pub use explanation::Explanation;
pub use identification::{Candidate, Identification};
pub use manifest::{Manifest, Sample};
pub use measure::Measure;
pub use method::Method;
pub use probe::{Part, Probe};
pub use recognizer::Recognizer;
#[doc(hidden)]
pub use synthesis::Comparer;
pub use synthesis::Difference;
