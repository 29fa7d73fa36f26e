//! A mesh that gains parts, in which each vertex follows a few handles.

use std::array;

use glam::{Vec2, Vec3};

use super::binding::{Binder, Binding};
use super::palette::Palette;
use super::{MorphTarget, VertexStep, eyes};
use crate::face::anatomy::LANDMARKS;
use crate::face::expression::{BlendShape, WEIGHTS};
use crate::face::{Face, markup};

/// How far each weight moves a handle.
pub(super) type Motion = [Vec3; WEIGHTS];

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub binding: Binding,
}

pub(super) struct RigBuilder<'a> {
    pub face: Face,
    pub landmarks: &'a [Vec3],
    pub binder: Binder,
    pub palette: Palette,
    /// Whether the landmarks are vertices of the mesh. On a scan they only lie near it.
    pub has_landmark_vertices: bool,
    /// The landmarks come first.
    pub handles: Vec<Motion>,
    bindings: Vec<Binding>,
    /// How many vertices the face came with. The normals of the others do not change.
    skin: usize,
}

impl<'a> RigBuilder<'a> {
    pub fn new(mut face: Face, landmarks: &'a [Vec3]) -> Self {
        let (landmarks, binder) = (&landmarks[..LANDMARKS], Binder::new(landmarks));
        let motion = |landmark: usize| {
            let lid_scale = eyes::lid_scale(landmarks, landmark);
            let step =
                |shape: &BlendShape| shape.displacements()[landmark] * if shape.is_of_lids() { lid_scale } else { 1.0 };
            array::from_fn(|weight| BlendShape::ALL.get(weight).map_or(Vec3::ZERO, step))
        };
        let bind = |(vertex, &position): (usize, &Vec3)| binder.bind(vertex, binder.place(vertex, position));
        let bindings: Vec<_> = face.mesh.positions.iter().enumerate().map(bind).collect();
        Self {
            handles: (0..LANDMARKS).map(motion).collect(),
            palette: Palette::add_to(&mut face),
            has_landmark_vertices: face.mesh.positions.starts_with(landmarks),
            skin: bindings.len(),
            face,
            landmarks,
            binder,
            bindings,
        }
    }

    pub fn vertex(&self, index: usize) -> Vertex {
        let mesh = &self.face.mesh;
        let (position, normal, uv) = (mesh.positions[index], mesh.normals[index], mesh.uvs[index]);
        Vertex { position, normal, uv, binding: self.bindings[index] }
    }

    pub fn add_vertex(&mut self, Vertex { position, normal, uv, binding }: Vertex) -> u32 {
        self.face.mesh.positions.push(position);
        self.face.mesh.normals.push(normal);
        self.face.mesh.uvs.push(uv);
        self.bindings.push(binding);
        self.bindings.len() as u32 - 1
    }

    pub fn add_handle(&mut self, motion: Motion) -> usize {
        self.handles.push(motion);
        self.handles.len() - 1
    }

    /// Joins two rows of vertices. The strip faces whoever sees them run to the right, with `above` on top.
    pub fn add_strip(&mut self, above: impl IntoIterator<Item = u32>, below: impl IntoIterator<Item = u32>) {
        let columns: Vec<_> = above.into_iter().zip(below).collect();
        let triangles = columns.array_windows().flat_map(|&[(a, c), (b, d)]| [[a, c, b], [b, c, d]]);
        self.face.mesh.triangles.extend(triangles.filter(|&[a, b, c]| a != b && b != c && c != a));
    }

    pub fn finish(self) -> (Face, Vec<MorphTarget>) {
        let mut mesh = self.face.mesh.clone();
        let rest = &self.face.mesh.positions;
        mesh.set_positions(rest.clone());
        let smooth_normals = mesh.normals.clone();
        let target = |weight: usize| {
            let handles: Vec<_> = self.handles.iter().map(|motion| motion[weight]).collect();
            let step = |binding: &Binding| binding.iter().map(|&(handle, share)| share * handles[handle]).sum::<Vec3>();
            let steps: Vec<_> = self.bindings.iter().map(step).collect();
            mesh.set_positions(rest.iter().zip(&steps).map(|(position, step)| position + step).collect());
            let vertices = steps.into_iter().enumerate().map(|(vertex, position)| {
                let normal =
                    if vertex < self.skin { mesh.normals[vertex] - smooth_normals[vertex] } else { Vec3::ZERO };
                VertexStep { vertex, position, normal }
            });
            let vertices = vertices.filter(|step| step.position != Vec3::ZERO || step.normal != Vec3::ZERO).collect();
            MorphTarget { vertices, points: markup::points(&handles) }
        };
        let targets = (0..WEIGHTS).map(target).collect();
        (self.face, targets)
    }
}

/// A ring of vertices as a row that ends where it began.
pub(super) fn closed(ring: &[u32]) -> impl Iterator<Item = u32> {
    ring.iter().chain(&ring[..1]).copied()
}
