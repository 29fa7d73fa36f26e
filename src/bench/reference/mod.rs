//! What the benchmark and the tests hold results against: a ray caster in f64 that shares no code with the shaders,
//! and made-up surfaces, people and films whose truth is known.

mod caster;
mod film;
mod shapes;

pub use caster::{Caster, Hit, encoded};
pub use film::FilmFrame;
pub(super) use shapes::subdivided;
pub use shapes::{hill, sheet, somebody};
