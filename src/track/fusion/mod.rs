//! Joins the alignment, which is precise but can slip, with the landmarks, which are coarse but cannot.

pub mod check_schedule;
pub mod drift_filter;
pub mod landmark_pose;
