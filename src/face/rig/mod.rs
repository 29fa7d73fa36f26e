//! A person's face made ready for expressions: a morph target for each weight, eyeballs behind the lids, and a mouth
//! with an inside.

mod binding;
mod builder;
mod eyes;
mod mouth;
mod palette;

use std::borrow::Cow;

use glam::Vec3;

use self::builder::RigBuilder;
use super::expression::Weights;
use super::markup::{self, POINTS};
use super::{Face, Mesh};

/// What one weight does at a value of 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MorphTarget {
    /// Only the vertices that it changes.
    pub vertices: Vec<VertexStep>,
    points: [Vec3; POINTS],
}

/// What is added to a vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct VertexStep {
    pub vertex: usize,
    pub position: Vec3,
    pub normal: Vec3,
}

/// A face that can show any [`Weights`].
#[derive(Clone, Debug, PartialEq)]
pub struct Rig {
    pub(crate) face: Face,
    /// One for each weight, or none.
    pub(crate) targets: Vec<MorphTarget>,
    /// Whether the inside of the skin cannot be seen from outside.
    pub(crate) is_closed: bool,
    points: [Vec3; POINTS],
}

impl Rig {
    /// Carries the generic [blend shapes](super::expression) over to a neutral face of any mesh.
    ///
    /// # Panics
    /// With fewer than 468 landmarks, or a face that cannot be drawn.
    pub fn new(face: Face, landmarks: &[Vec3]) -> Self {
        let is_closed = face.mesh.is_closed();
        let mut builder = RigBuilder::new(face, landmarks);
        mouth::part_lips(&mut builder);
        eyes::add_eyes(&mut builder);
        mouth::add_inside(&mut builder);
        let (face, targets) = builder.finish();
        Self { face, targets, is_closed, points: markup::points(landmarks) }
    }

    /// The face as it is, which no weight changes.
    ///
    /// # Panics
    /// As [`Self::new`].
    pub fn rigid(face: Face, landmarks: &[Vec3]) -> Self {
        Self { is_closed: face.mesh.is_closed(), face, targets: Vec::new(), points: markup::points(landmarks) }
    }

    /// The neutral face.
    pub fn face(&self) -> &Face {
        &self.face
    }

    /// The mesh with an expression. Its normals are of about unit length.
    pub fn mesh(&self, weights: &Weights) -> Cow<'_, Mesh> {
        let mut mesh = Cow::Borrowed(&self.face.mesh);
        for (target, weight) in self.used(weights) {
            let Mesh { positions, normals, .. } = mesh.to_mut();
            for step in &target.vertices {
                positions[step.vertex] += weight * step.position;
                normals[step.vertex] += weight * step.normal;
            }
        }
        mesh
    }

    /// The 68 points of the [`markup`] with an expression, in head axes.
    pub fn points(&self, weights: &Weights) -> [Vec3; POINTS] {
        let moved =
            |point: usize| self.used(weights).map(|(target, weight)| weight * target.points[point]).sum::<Vec3>();
        std::array::from_fn(|point| self.points[point] + moved(point))
    }

    fn used(&self, weights: &Weights) -> impl Iterator<Item = (&MorphTarget, f32)> {
        self.targets.iter().zip(*weights).filter(|&(_, weight)| weight != 0.0)
    }
}
