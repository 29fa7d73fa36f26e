//! Finding a face and its starting pose: automatically with two small networks, or from seven points.

mod crop;
mod detect;
mod embedder;
mod error;
mod eyes;
mod fetch;
mod finder;
mod landmarks;
mod network;
mod personal;
mod points_file;
mod region;
mod search;
mod seven_points;
mod similarity;
mod sweep;
mod tiles;

pub(crate) use crop::Crop;
pub use detect::Detection;
pub use embedder::Embedder;
pub(crate) use embedder::Embedding;
pub use error::RegisterError;
pub use eyes::EyeFinder;
pub(crate) use eyes::{EyeCrop, EyeLandmarks};
pub use fetch::{FetchProgress, NetworkSource, NetworkStore};
pub use finder::{FaceFinder, LandmarkCrop};
pub use landmarks::Landmarks;
pub use region::Region;
pub(crate) use search::Search;
pub use seven_points::{PointsError, SevenPoints};
pub use similarity::Similarity;
pub(crate) use sweep::{Sweep, is_same_face};
pub use tiles::Effort;
