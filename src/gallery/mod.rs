//! People's faces: building them from pictures or scans, and keeping them in a folder.
//!
//! ```no_run
//! use ninelight::gallery::{Enroller, Gallery, Person};
//! use ninelight::register::{FaceFinder, NetworkSource};
//! use ninelight::{Lens, gpu::Gpu, track::Registration};
//!
//! let (gpu, finder) = (Gpu::new(None)?, FaceFinder::new(&NetworkSource::from_env()?)?);
//! let enroller = Enroller::new(&gpu, Lens::default());
//! let evidence = enroller.footage("ada.mp4".as_ref(), Registration::Automatic(finder), |_| {})?;
//! Gallery::create("people")?.insert("Ada", &Person::new(&gpu, evidence)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aligned;
mod cache;
mod enroller;
mod error;
mod export;
mod file;
mod fuse;
mod mesh_point;
mod model;
pub(crate) mod name;
mod neutral;
mod person;
mod scan;
mod selector;
mod sources;
mod store;
mod subject;
mod texture_map;
mod tone;
pub(crate) mod view;

pub(crate) use aligned::AlignedCrop;
pub(crate) use cache::CacheSlot;
pub use enroller::Enroller;
pub(crate) use enroller::longer_lens;
pub use error::{EnrollError, GalleryError};
pub use export::export_obj;
pub(crate) use mesh_point::{MeshPoint, mesh_points};
pub use model::Model;
pub use person::{Evidence, Person};
pub use scan::Scan;
pub(crate) use selector::ViewSelector;
pub use sources::Sources;
pub use store::{Entry, Gallery};
pub(crate) use subject::prominence;
pub(crate) use texture_map::bilinear;
pub use view::View;
