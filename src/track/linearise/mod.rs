//! The bilinear model about one pose: its six unknowns of motion, and its terms for each cell of the picture.

pub mod cell;
pub mod cylindrical_grid;
pub mod deformation;
pub mod normal_equations;
pub mod patch;
pub mod twist;
