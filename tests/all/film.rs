//! The reference's film of a made-up person, and the lens that it is shot through.

pub use ninelight::bench::reference::FilmFrame;
use ninelight::{Camera, Lens};

pub const LENS: Lens = Lens::Focal(300.0);

pub fn camera() -> Camera {
    FilmFrame::looking_around(0).camera
}
