//! Packs frames into batches of tiles, and draws them with the kernels in `shaders/synth`.

mod atlas;
mod batch;
mod frame_buffer;
mod kernels;
mod prepared_face;
mod tile;

pub use batch::{Batch, Placement};
pub use frame_buffer::FrameBuffer;
#[cfg(test)]
pub use kernels::Schedule;
pub use kernels::{BatchRenderer, PixelQuad, SynthKernels};
pub use prepared_face::PreparedFace;
