//! Estimates the motion of a face from one frame to the next.

pub mod alignment;
pub mod expression_flow;
pub mod gauss_newton;
pub mod motion_model;
pub mod ncc_search;
pub mod ransac;
