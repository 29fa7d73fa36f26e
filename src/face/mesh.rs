//! A triangle mesh with smooth normals.

use glam::{Vec2, Vec3};

/// A surface in head axes: millimetres, x towards the picture's right, y down and z into the head, from the point
/// midway between the eyes.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    /// The vertices.
    pub positions: Vec<Vec3>,
    /// The outward unit normal at each vertex. On the front of the face its z is negative.
    pub normals: Vec<Vec3>,
    /// The texture coordinates of each vertex, from 0 to 1 with v down.
    pub uvs: Vec<Vec2>,
    /// Vertex indices `[a, b, c]`, ordered so that `(b − a) × (c − a)` points outward.
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// A mesh with smooth normals.
    ///
    /// # Panics
    /// If `positions` and `uvs` differ in length, or a triangle names a vertex beyond them.
    pub fn new(positions: Vec<Vec3>, uvs: Vec<Vec2>, triangles: Vec<[u32; 3]>) -> Self {
        let mut mesh = Self { positions: Vec::new(), normals: Vec::new(), uvs, triangles };
        mesh.set_positions(positions);
        mesh
    }

    /// Moves the vertices and recomputes their normals.
    ///
    /// # Panics
    /// If the number of vertices changes.
    pub fn set_positions(&mut self, positions: Vec<Vec3>) {
        assert_eq!(positions.len(), self.uvs.len(), "a mesh needs one position for each texture coordinate");
        self.positions = positions;
        let mut sums = vec![Vec3::ZERO; self.positions.len()];
        for &triangle in &self.triangles {
            // Weighting by area keeps thin triangles, whose normals are noisy, from showing.
            let normal = self.area_normal(triangle);
            for vertex in triangle {
                sums[vertex as usize] += normal;
            }
        }
        self.normals = sums.into_iter().map(|sum| sum.normalize_or(Vec3::NEG_Z)).collect();
    }

    /// A triangle's outward normal, as long as its area in square millimetres.
    pub fn area_normal(&self, triangle: [u32; 3]) -> Vec3 {
        let [a, b, c] = triangle.map(|vertex| self.positions[vertex as usize]);
        (b - a).cross(c - a) / 2.0
    }

    /// Whether the triangles enclose a volume and face out of it. Vertices at the same place count as one.
    pub fn is_closed(&self) -> bool {
        let hash = |position: &Vec3| {
            let mix = |sum, part: f32| fastrand::Rng::with_seed(sum ^ u64::from((part + 0.0).to_bits())).u64(..);
            position.to_array().into_iter().fold(0, mix)
        };
        let hashes: Vec<_> = self.positions.iter().map(hash).collect();
        // An edge cancels the same edge run the other way, and all but surely nothing else does.
        let edge = |a: u64, b: u64| a.wrapping_mul(b.rotate_left(31)).wrapping_sub(b.wrapping_mul(a.rotate_left(31)));
        let corners = self.triangles.iter().map(|triangle| triangle.map(|vertex| hashes[vertex as usize]));
        let volume = |&triangle: &[u32; 3]| self.area_normal(triangle).dot(self.positions[triangle[0] as usize]);
        corners.flat_map(|[a, b, c]| [edge(a, b), edge(b, c), edge(c, a)]).fold(0, u64::wrapping_add) == 0
            && self.triangles.iter().map(volume).sum::<f32>() > 0.0
    }

    /// Each edge once, as its two vertices with the lower first, in order.
    pub fn edges(&self) -> Vec<[usize; 2]> {
        let sides = self.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
        let mut edges: Vec<_> = sides.map(|(a, b)| [a.min(b) as usize, a.max(b) as usize]).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}
