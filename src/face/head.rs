//! The rest of a head around the face: a skull, a short neck and two ears.
//!
//! The first vertices and triangles are the generic face's. Rings of vertices then lead from its outline over the skull
//! and down the neck. The skull and each ear are closed shells. In the texture the face keeps the middle two thirds, the
//! rings surround it, and the ears take the upper corners.

use std::f32::consts::PI;
use std::sync::LazyLock;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::anatomy::{LANDMARKS, OUTLINE};
use super::{Face, Mesh};

/// The share of the texture's side that the face's own map takes.
pub(crate) const FACE_SHARE: f32 = 2.0 / 3.0;

/// A closed curve that is laid on the skull. Lengths are millimetres in head axes.
struct Ring {
    /// On each half.
    segments: usize,
    /// The y and z at which it crosses the midline.
    top: Vec2,
    bottom: Vec2,
    /// How far its sides lie behind those.
    sweep: f32,
    /// The share that it keeps of the outline's distance from the skull.
    kept: f32,
    /// Its place in the texture, from 0 at the outline to 1 at the border.
    outward: f32,
}

const fn ring(segments: usize, top: [f32; 2], bottom: [f32; 2], sweep: f32, kept: f32, outward: f32) -> Ring {
    Ring { segments, top: Vec2::from_array(top), bottom: Vec2::from_array(bottom), sweep, kept, outward }
}

/// The first is the outline.
const RINGS: [Ring; 11] = [
    ring(18, [-53.0, -12.0], [113.0, 0.0], 65.0, 1.0, 0.0),
    ring(14, [-70.0, -6.0], [116.0, 11.0], 68.0, 0.7, 0.25),
    ring(12, [-88.0, 13.0], [117.0, 24.0], 64.0, 0.35, 0.48),
    ring(10, [-103.0, 46.0], [119.0, 36.0], 54.0, 0.1, 0.66),
    ring(8, [-107.0, 86.0], [122.0, 43.0], 42.0, 0.0, 0.76),
    ring(8, [-96.0, 128.0], [126.0, 47.0], 30.0, 0.0, 0.82),
    ring(8, [-68.0, 162.0], [130.0, 49.0], 22.0, 0.0, 0.86),
    ring(8, [-26.0, 178.0], [134.0, 50.0], 16.0, 0.0, 0.90),
    ring(8, [18.0, 170.0], [138.0, 51.0], 10.0, 0.0, 0.93),
    ring(8, [72.0, 148.0], [143.0, 52.0], 4.0, 0.0, 0.965),
    ring(8, [128.0, 156.0], [150.0, 53.0], 0.0, 0.0, 1.0),
];

/// The z and y of the ear's canal.
pub(crate) const EAR_CANAL: Vec2 = Vec2::new(78.0, 19.0);
/// The ear's rim, in millimetres back and down from there.
#[rustfmt::skip]
const EAR_RIM: [[f32; 2]; 11] = [
    [-5.0, -16.0], [1.0, -27.0], [11.0, -31.0], [21.0, -26.0], [26.0, -13.0], [24.0, 2.0], [17.0, 16.0], [9.0, 27.0],
    [1.0, 28.0], [-5.0, 18.0], [-7.0, 2.0],
];

/// The generic face with the rest of its head.
pub fn generic() -> &'static Mesh {
    &SHAPE.0
}

/// The first vertex of the ears, which come last.
pub(crate) fn first_of_ears() -> usize {
    SHAPE.1
}

/// The head around a face of 468 vertices. Each added vertex moves with the nearest parts of the face's outline.
///
/// # Panics
/// With fewer vertices than that.
pub fn around(face: &[Vec3]) -> Mesh {
    let Mesh { positions, uvs, triangles, .. } = generic();
    let moved = |point: &Vec3| {
        let pull = |&vertex: &usize| {
            (face[vertex] - positions[vertex]).extend(1.0) / point.distance_squared(positions[vertex]).powi(2)
        };
        let sum: glam::Vec4 = OUTLINE.iter().map(pull).sum();
        point + sum.truncate() / sum.w
    };
    let positions = face[..LANDMARKS].iter().copied().chain(positions[LANDMARKS..].iter().map(moved));
    Mesh::new(positions.collect(), uvs.clone(), triangles.clone())
}

static SHAPE: LazyLock<(Mesh, usize)> = LazyLock::new(|| {
    let mut mesh = Face::generic().mesh.clone();
    mesh.uvs.iter_mut().for_each(|uv| *uv = 0.5 + (*uv - 0.5) * FACE_SHARE);
    add_skull(&mut mesh);
    let first_of_ears = mesh.positions.len();
    [1.0, -1.0].into_iter().for_each(|side| add_ear(&mut mesh, side));
    (Mesh::new(mesh.positions, mesh.uvs, mesh.triangles), first_of_ears)
});

/// About the signed distance from a cranium, a jaw and a neck, smoothly joined.
fn distance_from_skull(point: Vec3) -> f32 {
    let ellipsoid = |point: Vec3, centre: [f32; 3], radii: [f32; 3]| {
        let scaled = (point - Vec3::from(centre)) / Vec3::from(radii);
        scaled.length() * (scaled.length() - 1.0) / (scaled / Vec3::from(radii)).length()
    };
    let joined = |a: f32, b: f32| a.min(b) - (25.0 - (a - b).abs()).max(0.0).powi(2) / 100.0;
    let cranium = ellipsoid(point, [0.0, -20.0, 80.0], [75.0, 88.0, 98.0]);
    let jaw = ellipsoid(point, [0.0, 48.0, 42.0], [64.0, 74.0, 66.0]);
    let on_neck = Vec3::new(point.x, point.y.min(60.0), point.z - 0.18 * (point.y - 110.0));
    joined(joined(cranium, jaw), ellipsoid(on_neck, [0.0, 60.0, 98.0], [53.0, 53.0, 55.0]))
}

impl Ring {
    /// Its point on the skull, at an angle from the top.
    fn point(&self, angle: f32) -> Vec3 {
        let (sine, cosine) = angle.sin_cos();
        let in_profile = self.bottom.lerp(self.top, (1.0 + cosine) / 2.0) + Vec2::Y * self.sweep * sine * sine;
        (0..6).fold(in_profile.extend(70.0 * sine).zxy(), |point, _| {
            let slope = |axis: Vec3| distance_from_skull(point + axis / 2.0) - distance_from_skull(point - axis / 2.0);
            let gradient = Vec3::from(Vec3::AXES.map(slope));
            point - distance_from_skull(point) * gradient / gradient.length_squared()
        })
    }

    /// It lies between two rounded squares: the face's outline, and one that leaves the corners free.
    fn uv(&self, angle: f32) -> Vec2 {
        let direction = Vec2::new(angle.sin(), -angle.cos());
        let radius =
            |half_side: f32, power: f32| half_side / direction.abs().powf(power).element_sum().powf(1.0 / power);
        let (inner, outer) = (radius(0.48 * FACE_SHARE, 4.0), radius(0.495, 2.5));
        0.5 + direction * (inner + self.outward * (outer - inner))
    }
}

fn add_vertex(mesh: &mut Mesh, position: Vec3, uv: Vec2) -> u32 {
    mesh.positions.push(position);
    mesh.uvs.push(uv);
    mesh.positions.len() as u32 - 1
}

/// Closes a hole, with vertices of its own so that the edge stays sharp. It takes no room in the texture.
fn add_cap(mesh: &mut Mesh, rim: impl Iterator<Item = u32>, uv: Vec2) {
    let rim: Vec<_> = rim.map(|vertex| add_vertex(mesh, mesh.positions[vertex as usize], uv)).collect();
    mesh.triangles.extend(rim[1..].windows(2).map(|pair| [rim[0], pair[0], pair[1]]));
}

fn add_skull(mesh: &mut Mesh) {
    let half = RINGS[0].segments;
    // A ring is its vertices on the picture's right from the top down, each with its mirror partner.
    let mut last: Vec<_> = (0..=half).map(|k| [k, (2 * half - k) % (2 * half)].map(|k| OUTLINE[k] as u32)).collect();
    let off_skull = |&vertex: &usize| {
        let angle = (mesh.uvs[vertex].x - 0.5).abs().atan2(0.5 - mesh.uvs[vertex].y);
        (angle, mesh.positions[vertex] - RINGS[0].point(angle))
    };
    let offsets: Vec<_> = OUTLINE[..=half].iter().map(off_skull).collect();
    for ring in &RINGS[1..] {
        let add_pair = |k: usize| {
            let angle = PI * k as f32 / ring.segments as f32;
            let after = offsets.partition_point(|offset| offset.0 < angle).clamp(1, half);
            let ((from, first), (to, second)) = (offsets[after - 1], offsets[after]);
            let position = ring.point(angle) + ring.kept * first.lerp(second, (angle - from) / (to - from));
            let uv = ring.uv(angle);
            match k % ring.segments {
                0 => [add_vertex(mesh, position.with_x(0.0), uv.with_x(0.5)); 2],
                _ => [(position, uv), (position.with_x(-position.x), uv.with_x(1.0 - uv.x))]
                    .map(|(position, uv)| add_vertex(mesh, position, uv)),
            }
        };
        let next: Vec<_> = (0..=ring.segments).map(add_pair).collect();
        stitch(mesh, &last, &next);
        last = next;
    }
    let rim = last.iter().map(|pair| pair[0]).chain(last[1..last.len() - 1].iter().rev().map(|pair| pair[1]));
    add_cap(mesh, rim, mesh.uvs[last[last.len() - 1][0] as usize]);
}

/// Joins two rings, always by the diagonal that is shorter in the texture.
fn stitch(mesh: &mut Mesh, mut inner: &[[u32; 2]], mut outer: &[[u32; 2]]) {
    while inner.len() + outer.len() > 2 {
        let apart = |a: [u32; 2], b: [u32; 2]| mesh.uvs[a[0] as usize].distance(mesh.uvs[b[0] as usize]);
        let is_inner_next =
            outer.len() == 1 || (inner.len() > 1 && apart(inner[1], outer[0]) < apart(inner[0], outer[1]));
        let (a, b, c) = (inner[0], outer[0], if is_inner_next { inner[1] } else { outer[1] });
        mesh.triangles.extend([[a[0], c[0], b[0]], [a[1], b[1], c[1]]]);
        (inner, outer) = if is_inner_next { (&inner[1..], outer) } else { (inner, &outer[1..]) };
    }
}

/// A dish that flares out towards its back, on a root inside the skull. `side` is the sign of x.
fn add_ear(mesh: &mut Mesh, side: f32) {
    let middle = Vec2::new(6.0, -1.0);
    let position = |place: Vec2, lift: f32| {
        let across = 76.5 + 0.58 * place.x - 0.1 * place.y + lift;
        (EAR_CANAL + place).extend(side * across).zyx()
    };
    let uv = |place: Vec2| {
        let in_corner = Vec2::new(0.932, 0.068) + (place - Vec2::new(9.5, -1.5)) * Vec2::new(0.0022, 0.0015);
        in_corner.with_x(0.5 + side * (in_corner.x - 0.5))
    };
    // The scales about the middle on the head and in the texture, and the millimetres outward.
    let [dish, rim, root] =
        [(0.75, 0.75, 0.0), (1.0, 1.0, -1.0), (0.6, 1.15, -17.0)].map(|(scale, in_texture, lift)| {
            let scaled = |place: [f32; 2], scale: f32| middle.lerp(place.into(), scale);
            EAR_RIM.map(|place| add_vertex(mesh, position(scaled(place, scale), lift), uv(scaled(place, in_texture))))
        });
    let (centre, first) = (add_vertex(mesh, position(middle, -2.0), uv(middle)), mesh.triangles.len());
    for (a, b) in (0..EAR_RIM.len()).map(|k| (k, (k + 1) % EAR_RIM.len())) {
        mesh.triangles.push([centre, dish[b], dish[a]]);
        for (inner, outer) in [(dish, rim), (rim, root)] {
            mesh.triangles.extend([[inner[a], outer[b], outer[a]], [inner[a], inner[b], outer[b]]]);
        }
    }
    add_cap(mesh, root.into_iter(), uv(middle));
    if side < 0.0 {
        mesh.triangles[first..].iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_head_is_closed_and_wound_outward() {
        let wide: Vec<_> = Face::generic().mesh.positions.iter().map(|p| p * Vec3::new(1.1, 0.9, 1.0)).collect();
        let head = around(&wide);
        assert_eq!(
            (&head.positions[..LANDMARKS], &head.triangles[..898]),
            (&wide[..], &Face::generic().mesh.triangles[..])
        );
        let place = |vertex: u32| head.positions[vertex as usize].to_array().map(f32::to_bits);
        let sides = head.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let edges: HashSet<_> = sides.map(|side| side.map(place)).collect();
        assert_eq!(edges.len(), 3 * head.triangles.len());
        assert!(edges.iter().all(|&[from, to]| edges.contains(&[to, from])));

        let litres = |is_in_shell: &dyn Fn(usize) -> bool| {
            let shell = head.triangles.iter().filter(|triangle| is_in_shell(triangle[0] as usize));
            shell.map(|&triangle| head.area_normal(triangle).dot(head.positions[triangle[0] as usize])).sum::<f32>()
                / 3e6
        };
        assert!((3.0..5.0).contains(&litres(&|vertex| vertex < first_of_ears())));
        for side in [1.0, -1.0] {
            assert!(litres(&|vertex| vertex >= first_of_ears() && head.positions[vertex].x * side > 0.0) > 0.005);
        }
    }
}
