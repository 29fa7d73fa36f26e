//! A person's 3D face.

use glam::Vec3;

use crate::face::Face;

/// A face, and where its landmarks are.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The shape, and the albedo with the light removed.
    pub face: Face,
    /// The 468 points of [`anatomy`](crate::face::anatomy), in head axes. Except in a scan, they are the vertices.
    pub landmarks: Vec<Vec3>,
}
