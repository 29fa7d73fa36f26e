//! Compares two faces by the fine contrast of their skin, on the CPU and with nothing trained. Recognition names people
//! with it, and the tracker numbers them.

pub mod detail;
pub mod frontal;
pub mod grid;
pub mod matcher;
