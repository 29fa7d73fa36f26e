//! The embedded face keeps the promises that the renderer and the tracker rely on.

use std::collections::HashSet;

use ninelight::face::anatomy::{self, CHIN, EYES, LANDMARKS, LIPS, NOSE_TIP, OUTLINE, PUPIL_DISTANCE, centre_of};
use ninelight::face::expression::{BlendShape, SHAPES, deformed};
use ninelight::face::{Face, MEAN_ALBEDO, luminance, markup};
use ninelight::glam::{Vec2, Vec3};

fn uv_area(triangle: [u32; 3]) -> f32 {
    let [a, b, c] = triangle.map(|vertex| Face::generic().mesh.uvs[vertex as usize]);
    (c - a).perp_dot(b - a) / 2.0
}

fn luminance_at(uv: Vec2) -> f32 {
    luminance(image::imageops::sample_bilinear(&Face::generic().albedo, uv.x, uv.y).unwrap().0)
}

#[test]
fn it_is_one_sheet_whose_only_border_is_the_outline() {
    let mesh = &Face::generic().mesh;
    assert_eq!((mesh.positions.len(), mesh.triangles.len()), (LANDMARKS, 2 * LANDMARKS - 2 - OUTLINE.len()));
    let sides: HashSet<_> = mesh.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
    assert_eq!(sides.len(), 3 * mesh.triangles.len());
    let border = sides.iter().filter(|&&(a, b)| !sides.contains(&(b, a))).map(|side| side.0 as usize);
    assert_eq!(border.collect::<HashSet<_>>(), HashSet::from(OUTLINE));
}

#[test]
fn it_lies_in_head_axes() {
    let shape = &Face::generic().mesh.positions;
    for (eye, side) in EYES.iter().zip([-0.5, 0.5]) {
        assert!(centre_of(shape, eye).distance(side * PUPIL_DISTANCE * Vec3::X) < 0.01);
    }
    assert!(shape.iter().all(|point| point.z >= shape[NOSE_TIP].z && point.y <= shape[CHIN].y));
}

#[test]
fn it_is_symmetric() {
    let (mesh, mirror) = (&Face::generic().mesh, anatomy::mirror());
    for (vertex, &partner) in mirror.iter().enumerate() {
        assert_eq!(mirror[partner], vertex);
        assert!((mesh.uvs[vertex] - mesh.uvs[partner].with_x(1.0 - mesh.uvs[partner].x)).length() < 1e-4);
        assert!(mesh.normals[vertex].distance(mesh.normals[partner] * Vec3::new(-1.0, 1.0, 1.0)) < 1e-4);
    }
    for (left, right) in [(&EYES[0][..], &EYES[1][..]), (&anatomy::BROWS[0], &anatomy::BROWS[1])] {
        assert!(left.iter().map(|&vertex| &mirror[vertex]).eq(right));
    }
}

#[test]
fn its_triangles_face_outward_and_share_the_texture_by_area() {
    let mesh = &Face::generic().mesh;
    let covered: f32 = mesh.triangles.iter().map(|&triangle| uv_area(triangle)).sum();
    let surface: f32 = mesh.triangles.iter().map(|&triangle| mesh.area_normal(triangle).length()).sum();
    assert!(covered > 0.8 && mesh.uvs.iter().all(|uv| (uv - 0.5).abs().max_element() < 0.481));
    for &triangle in &mesh.triangles {
        let (normal, area) = mesh.area_normal(triangle).normalize_and_length();
        assert!(normal.z < 0.0 && triangle.iter().all(|&vertex| normal.dot(mesh.normals[vertex as usize]) > 0.5));
        assert!((0.3..3.0).contains(&(uv_area(triangle) / covered / (area / surface))), "{triangle:?}");
    }
}

#[test]
fn its_albedo_has_the_standard_mean_and_lines_up_with_the_mesh() {
    let mesh = &Face::generic().mesh;
    let at =
        |vertices: &[usize]| luminance_at(vertices.iter().map(|&v| mesh.uvs[v]).sum::<Vec2>() / vertices.len() as f32);
    let weighted = mesh.triangles.iter().map(|&t| Vec2::new(at(&t.map(|vertex| vertex as usize)), 1.0) * uv_area(t));
    let total: Vec2 = weighted.sum();
    assert!((total.x / total.y - MEAN_ALBEDO).abs() < 0.01);
    assert!(
        at(&EYES[0]) < 0.15 && at(&[anatomy::BROWS[1][2], anatomy::BROWS[1][7]]) < 0.3 && at(&[CHIN]) > MEAN_ALBEDO
    );
}

#[test]
fn the_nose_and_forehead_are_rigid_and_the_lips_and_chin_are_not() {
    let rigidity = anatomy::rigidity();
    assert!(rigidity.iter().all(|share| (0.0..=1.0).contains(share)));
    assert!(rigidity[NOSE_TIP] > 0.7 && rigidity[OUTLINE[0]] > 0.7);
    assert!(LIPS.iter().chain(&[CHIN]).all(|&vertex| rigidity[vertex] < 0.15));
}

fn with_expression(weights: &[(BlendShape, f32)]) -> Vec<Vec3> {
    let mut all = [0.0; SHAPES];
    weights.iter().for_each(|&(shape, weight)| all[shape as usize] = weight);
    deformed(&Face::generic().mesh.positions, &all)
}

#[test]
fn each_blend_shape_mirrors_its_twin_and_leaves_the_skull_still() {
    for shape in BlendShape::ALL {
        let name = shape.name();
        let twin = if name.ends_with("Left") { name.replace("Left", "Right") } else { name.replace("Right", "Left") };
        let twin = BlendShape::ALL.into_iter().find(|other| other.name() == twin).unwrap();
        let steps = shape.displacements();
        for (step, &partner) in steps.iter().zip(anatomy::mirror()) {
            assert_eq!(step.with_x(-step.x), twin.displacements()[partner], "{name}");
        }
        assert!(steps.iter().any(|step| step.length() > 2.0), "{name}");
        let skull = [anatomy::INNER_EYE_CORNERS, anatomy::OUTER_EYE_CORNERS, [OUTLINE[8], OUTLINE[28]]];
        assert!(skull.as_flattened().iter().all(|&vertex| steps[vertex] == Vec3::ZERO), "{name}");
    }
}

#[test]
fn no_expression_folds_a_triangle() {
    use BlendShape::*;
    let laugh = vec![(JawOpen, 0.6), (MouthSmileLeft, 1.0), (MouthSmileRight, 1.0), (MouthUpperUpLeft, 0.6)];
    let surprise = vec![(JawOpen, 0.7), (MouthPucker, 0.5), (BrowInnerUp, 1.0), (BrowOuterUpLeft, 1.0)];
    let neutral = &Face::generic().mesh;
    for weights in BlendShape::ALL.map(|shape| vec![(shape, 1.0)]).into_iter().chain([laugh, surprise]) {
        let mut mesh = neutral.clone();
        mesh.set_positions(with_expression(&weights));
        for &triangle in &mesh.triangles {
            assert!(mesh.area_normal(triangle).dot(neutral.area_normal(triangle)) > 0.0, "{weights:?} {triangle:?}");
        }
    }
}

#[test]
fn the_left_blink_shuts_the_eye_on_the_right_of_the_picture_and_the_jaw_parts_the_lips() {
    let shape = with_expression(&[(BlendShape::EyeBlinkLeft, 1.0), (BlendShape::JawOpen, 1.0)]);
    let gap = |upper: usize, lower: usize| shape[lower].y - shape[upper].y;
    assert!(gap(EYES[0][4], EYES[0][12]) > 8.0 && (0.0..1.0).contains(&gap(EYES[1][4], EYES[1][12])));
    assert!(gap(anatomy::MOUTH[5], anatomy::MOUTH[15]) > 25.0);
}

#[test]
fn the_68_points_are_symmetric_and_run_as_in_the_markup() {
    let points = markup::points(&Face::generic().mesh.positions);
    assert!(points.iter().all(|point| points.contains(&point.with_x(-point.x))));
    for rightward in [&points[2..15], &points[17..27], &points[31..36], &points[48..55], &points[60..65]] {
        assert!(rightward.is_sorted_by(|a, b| a.x < b.x));
    }
    assert!([27, 28, 29, 30, 33, 51, 62, 66, 57, 8].map(|point| points[point].y).is_sorted());
}
