//! Bends the generic face smoothly onto one person's landmarks.
//!
//! The offsets d from the generic vertices minimise, with t the offsets that were seen,
//! `Σ (d − t)ᵀ·trust·(d − t) + Σ stiffness·|dᵢ − dⱼ|² + Σ symmetry·|d − mirrored d|²`.

use glam::Vec3;

use crate::face::{Face, anatomy};

/// Trust in a landmark's depth, against 1 for its place in the picture.
const DEPTH_TRUST: f32 = 0.3;
/// Trust in a landmark that faces away from the camera, which the network can only guess.
const HIDDEN_TRUST: f32 = 0.05;
/// An edge's stiffness times its length in millimetres.
const STIFFNESS: f32 = 1.5;
/// The share of that left to edges across the mouth and the eyes, which open and shut freely.
const OPENING_STIFFNESS: f32 = 0.03;
/// The pull towards symmetry in depth, where asymmetry is mostly the network's error, and across the face.
const SYMMETRY: Vec3 = Vec3::new(0.05, 0.05, 1.0);
/// A triangle has folded when less than this share of its generic area still faces the way it did.
const LEAST_AREA: f32 = 0.1;
/// Each round stiffens the folded triangles by this factor and solves again.
const STIFFENING: f32 = 3.0;
const ROUNDS: usize = 16;

/// The shape for landmarks `seen` in head axes from a camera at `viewpoint`.
pub fn shape(seen: &[Vec3], viewpoint: Vec3) -> Vec<Vec3> {
    let generic = &Face::generic().mesh;
    let mut system = System::new(viewpoint);
    let pulls: Vec<_> = (0..seen.len()).map(|i| system.trusted(i, seen[i] - generic.positions[i])).collect();
    let (mut offsets, mut bent) = (vec![Vec3::ZERO; seen.len()], generic.clone());
    for _ in 0..ROUNDS {
        system.solve(&pulls, &mut offsets);
        bent.positions = generic.positions.iter().zip(&offsets).map(|(point, offset)| point + offset).collect();
        let mut folded = generic
            .triangles
            .iter()
            .filter(|&&triangle| {
                let before = generic.area_normal(triangle);
                bent.area_normal(triangle).dot(before) < LEAST_AREA * before.length_squared()
            })
            .peekable();
        if folded.peek().is_none() {
            break;
        }
        for triangle in folded {
            let inside = |ends: &[usize; 2]| ends.iter().all(|&end| triangle.contains(&(end as u32)));
            system.edges.iter_mut().filter(|(ends, _)| inside(ends)).for_each(|(_, k)| *k *= STIFFENING);
        }
    }
    bent.positions
}

/// The normal equations, kept as their terms.
struct System {
    /// Each vertex's unit line of sight, and the trust in its landmark.
    views: Vec<(Vec3, f32)>,
    /// Each edge's ends and stiffness.
    edges: Vec<([usize; 2], f32)>,
}

impl System {
    fn new(viewpoint: Vec3) -> Self {
        let mesh = &Face::generic().mesh;
        let views = mesh.positions.iter().zip(&mesh.normals).map(|(point, normal)| {
            let sight = (viewpoint - point).normalize();
            (sight, (0.5 + 2.0 * normal.dot(sight)).clamp(HIDDEN_TRUST, 1.0))
        });
        let openings: [&[usize]; 3] = [&anatomy::MOUTH, &anatomy::EYES[0], &anatomy::EYES[1]];
        let edges = mesh.edges().into_iter().map(|[a, b]| {
            let across = openings.iter().any(|rim| rim.contains(&a) && rim.contains(&b));
            let stiffness = STIFFNESS / mesh.positions[a].distance(mesh.positions[b]);
            ([a, b], if across { stiffness * OPENING_STIFFNESS } else { stiffness })
        });
        Self { views: views.collect(), edges: edges.collect() }
    }

    fn trusted(&self, vertex: usize, offset: Vec3) -> Vec3 {
        let (sight, trust) = self.views[vertex];
        trust * (offset - (1.0 - DEPTH_TRUST) * offset.dot(sight) * sight)
    }

    /// The system's matrix times `offsets`.
    fn times(&self, offsets: &[Vec3]) -> Vec<Vec3> {
        let own = anatomy::mirror().iter().enumerate().map(|(vertex, &partner)| {
            let mirrored = offsets[partner].with_x(-offsets[partner].x);
            self.trusted(vertex, offsets[vertex]) + SYMMETRY * (offsets[vertex] - mirrored)
        });
        let mut forces: Vec<_> = own.collect();
        for &([a, b], stiffness) in &self.edges {
            let force = stiffness * (offsets[a] - offsets[b]);
            forces[a] += force;
            forces[b] -= force;
        }
        forces
    }

    /// Conjugate gradients, starting from `offsets`.
    fn solve(&self, pulls: &[Vec3], offsets: &mut [Vec3]) {
        const ITERATIONS: usize = 200;
        /// The sum of squared residuals, in mm², that leaves errors of hundredths of a millimetre.
        const TOLERANCE: f32 = 1e-2;
        let dot = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.dot(*b)).sum::<f32>();
        let mut residual: Vec<_> = pulls.iter().zip(self.times(offsets)).map(|(pull, force)| pull - force).collect();
        let (mut direction, mut error) = (residual.clone(), dot(&residual, &residual));
        for _ in 0..ITERATIONS {
            if error < TOLERANCE {
                break;
            }
            let response = self.times(&direction);
            let step = error / dot(&direction, &response);
            offsets.iter_mut().zip(&direction).for_each(|(offset, direction)| *offset += step * direction);
            residual.iter_mut().zip(&response).for_each(|(residual, response)| *residual -= step * response);
            let previous = std::mem::replace(&mut error, dot(&residual, &residual));
            direction.iter_mut().zip(&residual).for_each(|(d, residual)| *d = residual + error / previous * *d);
        }
    }
}
