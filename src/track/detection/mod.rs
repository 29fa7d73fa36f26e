//! When and where the networks look for faces.

pub mod detector;
pub mod look_schedule;
pub mod neighbour_search;
pub mod search_schedule;
