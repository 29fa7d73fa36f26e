//! Names the people in a video or a still, under any pose and light. `docs/recognition.md` gives the methods.
//!
//! ```no_run
//! use ninelight::recognize::{Footage, Method, Recognizer};
//! use ninelight::register::{Embedder, FaceFinder, NetworkSource};
//! use ninelight::{Lens, gallery::Gallery, gpu::Gpu, track::Registration};
//!
//! let (gpu, source) = (Gpu::new(None)?, NetworkSource::from_env()?);
//! let mut recognizer = Recognizer::with_embedder(&gpu, Some(Embedder::new(&source, |_| {})?));
//! for outcome in recognizer.load(&Gallery::open("people")?.entries()?)? {
//!     outcome?;
//! }
//! let registration = Registration::Automatic(FaceFinder::new(&source)?);
//! let footage = Footage::read(&gpu, "door.mp4".as_ref(), Lens::default(), &registration, |_| {})?;
//! for person in recognizer.identify_everyone(footage, Method::Default)?.people {
//!     println!("{:?} from {:.1} s", person.name, person.appearances[0].start);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attendance;
mod bootstrap;
mod error;
mod evaluation;
mod explanation;
pub(crate) mod features;
mod footage;
mod grey_view;
mod identification;
mod manifest;
mod measure;
mod member;
mod method;
mod namer;
mod probe;
mod recognizer;
mod relight;
mod synthesis;
pub(crate) mod verdict;

pub use attendance::{Attendance, Attendee};
pub use bootstrap::Bootstrap;
pub use error::RecognizeError;
pub use evaluation::{Rate, Tally};
pub use explanation::Explanation;
pub use footage::{Appearance, Footage};
pub use identification::{Candidate, Identification};
pub use manifest::{Manifest, Sample};
pub use measure::Measure;
pub use method::Method;
pub use namer::Namer;
pub use probe::{Part, Probe};
pub use recognizer::Recognizer;
#[doc(hidden)]
pub use synthesis::Comparer;
pub use synthesis::Difference;
