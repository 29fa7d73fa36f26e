//! Decides which faces are tracked, and who they are.

pub mod detection_schedule;
pub mod landmark_check;
pub mod lost_tracks;
pub mod manager;
pub mod neighbour_search;
pub mod reidentification;
pub mod shot_boundary;
pub mod verification;
