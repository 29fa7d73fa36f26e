//! The life cycle of tracks: their states, when one is lost, and who a detection is. It has no GPU and no network in it.

pub mod association;
pub mod looks;
pub mod loss;
pub mod shot_boundary;
#[cfg(test)]
mod tests;
pub mod tracks;
pub mod verification;
