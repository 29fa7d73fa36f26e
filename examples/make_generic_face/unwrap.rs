//! Texture coordinates and triangles. One half of the face is laid flat, triangulated, and mirrored.
//!
//! The flat map runs from −1 to 1, with the outline on a rounded square. That is convex, so no triangle can bridge a
//! bay in the outline.

use glam::{DMat2, DVec2, DVec3, Vec3};
use ninelight::face::Mesh;
use ninelight::face::anatomy::OUTLINE;

/// The share of the texture left clear on each side.
const MARGIN: f64 = 0.02;
/// The exponent of the rounded square `|u|ⁿ + |v|ⁿ = 1`, which then covers 93% of the square.
const SQUARENESS: f64 = 4.0;
/// A point behind the face and above the nose, in millimetres, from which no part of the face hides another.
const EYE_OF_PROJECTION: DVec3 = DVec3::new(0.0, -10.0, 90.0);
/// How much equal areas matter beside equal lengths.
const AREA_WEIGHT: f64 = 4.0;
const TRIANGULATIONS: usize = 8;
const SWEEPS: usize = 150;

pub fn mesh(positions: Vec<Vec3>, mirror: &[usize]) -> Mesh {
    let points: Vec<_> = positions.iter().map(|point| point.as_dvec3()).collect();
    let vertices = (0..points.len()).filter(|&vertex| points[vertex].x >= 0.0).collect();
    let mut half = Half { flat: projected(&points), points, vertices, triangles: Vec::new() };
    for _ in 0..TRIANGULATIONS {
        half.triangulate();
        half.relax();
    }
    half.triangulate();

    let uvs = (0..positions.len()).map(|vertex| {
        let place = half.flat[mirror[vertex]] * DVec2::new(-1.0, 1.0);
        let place = if positions[vertex].x >= 0.0 { half.flat[vertex] } else { place };
        (0.5 + (0.5 - MARGIN) * place).as_vec2()
    });
    let triangles = half.triangles.iter().flat_map(|&[a, b, c]| [[a, b, c], [mirror[a], mirror[c], mirror[b]]]);
    Mesh::new(positions.clone(), uvs.collect(), triangles.map(|corners| corners.map(|corner| corner as u32)).collect())
}

fn square_radius(place: DVec2) -> f64 {
    place.abs().powf(SQUARENESS).element_sum().powf(SQUARENESS.recip())
}

/// A stereographic projection, stretched from its middle so that the outline lies on the rounded square.
fn projected(points: &[DVec3]) -> Vec<DVec2> {
    let rays = points.iter().map(|point| (point - EYE_OF_PROJECTION).normalize());
    let places: Vec<_> = rays.map(|ray| ray.truncate() / (1.0 - ray.z)).collect();
    let middle = DVec2::Y * OUTLINE.iter().map(|&vertex| places[vertex].y).sum::<f64>() / OUTLINE.len() as f64;
    let outline = OUTLINE.map(|vertex| places[vertex] - middle);
    let stretch = |(vertex, place): (usize, &DVec2)| {
        let place = place - middle;
        let sides = (0..outline.len()).map(|side| (outline[side], outline[(side + 1) % outline.len()]));
        // The ray through `place` leaves between corners a and b, where `place` is a sum of both with weights ≥ 0.
        let weights = sides.map(|(a, b)| DMat2::from_cols(a, b).inverse() * place);
        let reach = weights.filter(|weights| weights.min_element() > -1e-9).map(DVec2::element_sum).fold(0.0, f64::max);
        place / square_radius(place) * if OUTLINE.contains(&vertex) { 1.0 } else { reach.min(0.98) }
    };
    places.iter().enumerate().map(stretch).collect()
}

/// The half of the face on the picture's right, with the midline.
struct Half {
    points: Vec<DVec3>,
    flat: Vec<DVec2>,
    vertices: Vec<usize>,
    triangles: Vec<[usize; 3]>,
}

impl Half {
    fn triangulate(&mut self) {
        let places = self.vertices.iter().map(|&vertex| self.flat[vertex]);
        let places: Vec<_> = places.map(|place| delaunator::Point { x: place.x, y: place.y }).collect();
        // These wind anticlockwise with y down, which is outward.
        let corners = delaunator::triangulate(&places).triangles;
        self.triangles = corners.as_chunks().0.iter().map(|triangle| triangle.map(|i| self.vertices[i])).collect();
    }

    /// Moves one vertex at a time to where it distorts its triangles less.
    fn relax(&mut self) {
        let area = |edges: DMat2| edges.determinant();
        let flat_area: f64 = self.triangles.iter().map(|&triangle| area(self.flat_edges(triangle))).sum();
        let true_area: f64 = self.triangles.iter().map(|&triangle| area(self.true_edges(triangle))).sum();
        let millimetres = (true_area / flat_area).sqrt();
        let fan = |vertex| self.triangles.iter().copied().filter(|triangle| triangle.contains(vertex)).collect();
        let fans: Vec<(usize, Vec<_>)> = self.vertices.iter().map(|vertex| (*vertex, fan(vertex))).collect();
        for step in [0.01, 0.003, 0.001].repeat(SWEEPS) {
            for (vertex, fan) in &fans {
                let energy =
                    |half: &Self| fan.iter().map(|&triangle| half.distortion(triangle, millimetres)).sum::<f64>();
                let mut best = (energy(self), self.flat[*vertex]);
                let directions = [DVec2::Y, DVec2::NEG_Y, DVec2::X, DVec2::NEG_X];
                for direction in &directions[..if self.points[*vertex].x == 0.0 { 2 } else { 4 }] {
                    let place = best.1 + step * direction;
                    self.flat[*vertex] = if OUTLINE.contains(vertex) { place / square_radius(place) } else { place };
                    if energy(self) < best.0 {
                        best = (energy(self), self.flat[*vertex]);
                    }
                }
                self.flat[*vertex] = best.1;
            }
        }
    }

    /// The symmetric Dirichlet energy, with a term for area. It is infinite for a triangle that has flipped.
    fn distortion(&self, triangle: [usize; 3], millimetres: f64) -> f64 {
        let true_edges = self.true_edges(triangle);
        let map = self.flat_edges(triangle) * millimetres * true_edges.inverse();
        let (growth, stretch) = (map.determinant(), map.x_axis.length_squared() + map.y_axis.length_squared());
        if growth <= 0.0 {
            return f64::INFINITY;
        }
        true_edges.determinant() * (stretch * (1.0 + growth.powi(-2)) + AREA_WEIGHT * (growth + growth.recip()))
    }

    fn flat_edges(&self, [a, b, c]: [usize; 3]) -> DMat2 {
        DMat2::from_cols(self.flat[c] - self.flat[a], self.flat[b] - self.flat[a])
    }

    /// The same two edges on the face, in axes that lie in the triangle's plane.
    fn true_edges(&self, [a, b, c]: [usize; 3]) -> DMat2 {
        let (first, second) = (self.points[c] - self.points[a], self.points[b] - self.points[a]);
        let along = first.normalize();
        DMat2::from_cols(DVec2::X * first.length(), DVec2::new(second.dot(along), second.cross(along).length()))
    }
}
