//! The embedded generic face, which `examples/make_generic_face` writes.

use std::sync::LazyLock;

use glam::{Vec2, Vec3};

use super::{Face, Mesh};

const MESH: &str = include_str!("../../assets/generic_face.obj");
const ALBEDO: &[u8] = include_bytes!("../../assets/generic_face.png");

impl Face {
    /// A mirror-symmetric mean face whose vertices are the 468 landmarks, in the network's order.
    pub fn generic() -> &'static Self {
        static GENERIC: LazyLock<Face> = LazyLock::new(|| {
            let albedo = image::load_from_memory(ALBEDO).expect("the embedded albedo is a PNG").into_rgb32f();
            Face { mesh: embedded_mesh(), albedo }
        });
        &GENERIC
    }
}

impl Mesh {
    /// The generic mesh with other positions.
    pub(crate) fn of_landmarks(positions: Vec<Vec3>) -> Self {
        let Self { uvs, triangles, .. } = &Face::generic().mesh;
        Self::new(positions, uvs.clone(), triangles.clone())
    }
}

fn embedded_mesh() -> Mesh {
    let positions = records("v ").map(Vec3::from).collect();
    // OBJ counts v upward and vertices from 1.
    let uvs = records("vt ").map(|[u, v]| Vec2::new(u, 1.0 - v)).collect();
    let triangles = records("f ").map(|corners| corners.map(|vertex| vertex as u32 - 1)).collect();
    Mesh::new(positions, uvs, triangles)
}

/// The numbers on each line that starts with `keyword`. Of a corner such as `7/7`, the first counts.
fn records<const N: usize>(keyword: &str) -> impl Iterator<Item = [f32; N]> {
    MESH.lines().filter_map(move |line| line.strip_prefix(keyword)).map(|line| {
        let mut numbers = line.split(' ').map(|word| word.split('/').next()?.parse().ok());
        std::array::from_fn(|_| numbers.next().flatten().expect("the embedded mesh is well formed"))
    })
}
