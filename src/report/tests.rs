//! Rows, the plot, the overlay, smoothing and crops, from made-up results.

use super::{ColumnGroup, CropStyle, Cropper, Overlay, Plot, RowFormat, RowWriter, Smoother, draw_overlay};
use crate::face::expression::{BlendShape, SHAPES, deformed};
use crate::face::{Face, markup};
use crate::gpu::Gpu;
use crate::render::{Renderer, Scene};
use crate::track::{Annotation, Expression, TrackedFace};
use crate::{Camera, Light, Picture, Pose, Rect};
use glam::{DVec2, DVec3, UVec2};
use image::{DynamicImage, Rgb, RgbImage};

const HEADER: &str = "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,\
    box_x,box_y,box_w,box_h,occlusion,light_x,light_y,light_z,sh_0,sh_1,sh_2,sh_3,sh_4,sh_5,sh_6,sh_7,sh_8,focal,albedo";

fn face() -> TrackedFace {
    TrackedFace {
        id: 3,
        confidence: 0.9,
        pose: Pose::from_angles(DVec3::new(0.1, 0.2, 0.3), DVec3::new(10.0, -20.0, 500.0)),
        bounds: Rect { corner: DVec2::new(100.0, 50.0), size: DVec2::new(80.0, 110.0) },
        occlusion: 0.25,
        light: Light([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]),
        light_direction: DVec3::new(0.6, 0.0, -0.8),
        focal: 500.0,
        albedo: 0.25,
        skin: glam::Vec3::splat(0.25),
        colours: None,
    }
}

/// A face, no face, and a face with a value that is not a number.
fn three_rows(format: RowFormat) -> String {
    let mut rows = RowWriter::new(Vec::new(), format);
    rows.write(1, 0.0, Some(&face())).unwrap();
    rows.write(2, 0.04, None).unwrap();
    rows.write(3, 0.08, Some(&TrackedFace { occlusion: f64::NAN, ..face() })).unwrap();
    String::from_utf8(rows.finish().unwrap()).unwrap()
}

#[test]
fn csv_has_the_promised_columns_and_empty_cells_without_a_face() {
    let found = "1,3,0.000000,0.900,1,10.000,-20.000,500.000,0.100000,0.200000,0.300000,100.00,50.00,80.00,110.00,0.250,\
        0.60000,0.00000,-0.80000,1.000000,2.000000,3.000000,4.000000,5.000000,6.000000,7.000000,8.000000,9.000000,500.0,0.2500";
    let empty = ",".repeat(25);
    let expected = format!("{HEADER}\n{found}\n2,0,0.040000,0.000,0{empty}\n3,0,0.080000,0.000,0{empty}\n");
    assert_eq!(three_rows(RowFormat::Csv), expected);
}

#[test]
fn json_lines_hold_the_same_values_as_csv() {
    let (csv, json) = (three_rows(RowFormat::Csv), three_rows(RowFormat::JsonLines));
    assert_eq!(json.lines().count(), 3);
    for (cells, line) in csv.lines().skip(1).zip(json.lines()) {
        let object: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        for (name, cell) in HEADER.split(',').zip(cells.split(',')) {
            assert_eq!(object[name].as_f64(), cell.parse().ok(), "{name}");
        }
    }
}

#[test]
fn a_plot_keeps_its_title_as_text_and_holds_no_nan() {
    let mut plot = Plot::new("</text><script>a & b\u{1}");
    let empty = plot.to_string();
    plot.add(0.0, None);
    plot.add(0.1, Some(&TrackedFace { confidence: f64::NAN, occlusion: f64::INFINITY, ..face() }));
    for svg in [empty, plot.to_string()] {
        assert!(svg.contains("&lt;/text&gt;&lt;script&gt;a &amp; b\u{fffd}<"));
        assert!(!svg.contains("NaN") && !svg.contains("inf"));
    }
}

#[test]
fn a_long_plot_stays_small_and_keeps_a_spike() {
    let mut plot = Plot::new("long");
    let far = TrackedFace { pose: Pose { translation: DVec3::Z * 9000.0, ..face().pose }, ..face() };
    for index in 0..100_000 {
        plot.add(f64::from(index) / 30.0, Some(&if index == 54_321 { far } else { face() }));
    }
    let svg = plot.to_string();
    assert!(svg.len() < 1 << 20, "{} bytes", svg.len());
    assert!(svg.contains(">8000</text>"), "the distance axis does not reach the spike");
}

#[test]
fn the_overlay_draws_each_part_where_it_belongs() {
    let camera = Camera::centred(UVec2::new(400, 300), 500.0);
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::Z * 500.0);
    let face = TrackedFace { pose, light: Light::lamp(DVec3::NEG_X, 1.0), ..face() };
    let covered = [Rect::square(DVec2::new(30.0, 250.0), 20.0)];
    let mut image = RgbImage::new(400, 300);
    draw_overlay(
        &mut image,
        &[Annotation {
            camera,
            distortion: Default::default(),
            face: &face,
            mesh: &Face::generic().mesh,
            covered: &covered,
        }],
    );

    let strongest = |x, y| (0..3).max_by_key(|&channel| image.get_pixel(x, y)[channel]).unwrap();
    assert_eq!([strongest(245, 150), strongest(200, 195), strongest(30, 250)], [0, 1, 0], "x axis, y axis, cover");
    let cheek = (150..190).flat_map(|x| (160..200).map(move |y| (x, y)));
    assert!(cheek.filter(|&(x, y)| image.get_pixel(x, y)[1] > 10).count() > 100, "mesh");
    assert!(image.get_pixel(340, 40)[0] > 150 && image.get_pixel(380, 40)[0] < 60, "the sphere is lit from the left");
    assert_eq!(*image.get_pixel(30, 30), Rgb([0; 3]));
}

#[test]
fn groups_of_columns_come_once_and_in_order_and_are_empty_without_an_expression() {
    let groups = [ColumnGroup::Colour, ColumnGroup::Expressions, ColumnGroup::Landmarks, ColumnGroup::Expressions];
    let mut rows = RowWriter::with_groups(Vec::new(), RowFormat::Csv, &groups);
    rows.write_frame(1, 0.0, &[]).unwrap();
    let text = String::from_utf8(rows.finish().unwrap()).unwrap();
    let (header, row) = text.split_once('\n').unwrap();
    let added: Vec<_> = header.strip_prefix(HEADER.trim_end_matches(",albedo")).unwrap().split(',').skip(1).collect();
    let expected = ["x_0", "y_0", "X_0", "Z_67", "jawOpen", "gaze_angle_y", "albedo", "sh_r_0", "sh_b_8"];
    assert_eq!(([0, 68, 136, 339, 340, 366, 367, 368, 394].map(|index| added[index]), added.len()), (expected, 395));
    assert_eq!(row.matches(',').count(), header.matches(',').count());
}

fn annotation(face: &TrackedFace) -> Annotation<'_> {
    let camera = Camera::centred(UVec2::new(400, 300), 500.0);
    Annotation { camera, distortion: Default::default(), face, mesh: &Face::generic().mesh, covered: &[] }
}

/// The generic face with one shape in full, looking 30° to the picture's left.
fn expression(face: &TrackedFace, shape: BlendShape) -> Expression {
    let weights: [f32; SHAPES] = BlendShape::ALL.map(|other| f32::from(other == shape));
    let (mesh, gaze_in_head) = (deformed(&Face::generic().mesh.positions, &weights), DVec3::new(-0.5, 0.0, -0.866));
    let points = markup::points(&mesh).map(|point| face.pose.camera_from_head(point.as_dvec3()));
    let pixels = points.map(|point| annotation(face).camera.project(point));
    let eyes = [-31.0, 31.0].map(|x| face.pose.camera_from_head(DVec3::X * x));
    Expression { weights, gaze: face.pose.rotation * gaze_in_head, gaze_in_head, eyes, mesh, points, pixels }
}

#[test]
fn the_overlay_shows_the_jaw_the_gaze_of_open_eyes_and_the_number() {
    let face = TrackedFace { pose: Pose::from_angles(DVec3::ZERO, DVec3::Z * 500.0), ..face() };
    let draw = |face: &TrackedFace, shape| {
        let mut image = RgbImage::new(400, 300);
        Overlay::default().draw(&mut image, &[annotation(face)], &[expression(face, shape)]);
        image
    };
    let [open, wink] = [BlendShape::JawOpen, BlendShape::EyeBlinkRight].map(|shape| draw(&face, shape));
    let chin = |image: &RgbImage| (0..300).rfind(|&y| image.get_pixel(200, y)[2] > 10).unwrap();
    assert!(chin(&open) > chin(&wink) + 5);
    let has_gaze =
        |image: &RgbImage| (140..160).any(|y| matches!(image.get_pixel(145, y).0, [120..=255, 100..=255, 0..90]));
    assert!(has_gaze(&open) && !has_gaze(&wink));
    assert!(open != draw(&TrackedFace { id: 4, ..face }, BlendShape::JawOpen));
}

#[test]
fn each_face_is_smoothed_apart_and_its_landmarks_follow() {
    let mut smoother = Smoother::new(1.0);
    let at = |id, x| TrackedFace { id, pose: Pose::from_angles(DVec3::ZERO, DVec3::new(x, 0.0, 500.0)), ..face() };
    let mut smooth = |timestamp, faces: &[TrackedFace]| {
        let expressions: Vec<_> = faces.iter().map(|face| expression(face, BlendShape::JawOpen)).collect();
        smoother.smooth(timestamp, &faces.iter().map(annotation).collect::<Vec<_>>(), &expressions)
    };
    smooth(0.0, &[at(0, -100.0), at(1, 100.0)]);
    let (faces, expressions) = smooth(0.03, &[at(1, 101.0)]);
    assert!((100.05..100.4).contains(&faces[0].pose.translation.x));
    assert!(expressions[0].pixels[8].distance(expression(&faces[0], BlendShape::JawOpen).pixels[8]) < 1e-6);
    assert_eq!(smooth(0.06, &[at(0, -99.0)]).0[0].pose, at(0, -99.0).pose, "it starts anew after a gap");
}

#[test]
fn aligned_crops_undo_roll_and_size_and_frontal_ones_also_yaw_and_light() {
    let gpu = Gpu::new(None).unwrap();
    let (renderer, mut cropper) = (Renderer::new(&gpu, Face::generic()).unwrap(), Cropper::new(&gpu, 112).unwrap());
    let mut crop = |style, angles, place, light| {
        let face = TrackedFace { pose: Pose::from_angles(angles, place), light, ..face() };
        let seen = annotation(&face);
        let mut frame = renderer.picture(&Scene { camera: seen.camera, pose: face.pose, light }).unwrap();
        frame.pixels_mut().filter(|pixel| pixel[3] == 0).for_each(|pixel| pixel.0 = [0, 200, 0, 255]);
        let frame = DynamicImage::from(frame).into_rgb8();
        cropper.crop(style, &Picture::rgb(400, 300, &frame).unwrap(), &seen, None).unwrap()
    };
    let difference = |a: &RgbImage, b: &RgbImage| {
        let middle = (20..92).flat_map(|x| (15..90).map(move |y| (x, y)));
        middle.map(|(x, y)| f64::from(a.get_pixel(x, y)[0].abs_diff(b.get_pixel(x, y)[0]))).sum::<f64>() / (72.0 * 75.0)
    };
    let (even, ahead) = (Light::ambient(0.6), DVec3::new(0.0, -20.0, 600.0));
    let plain = crop(CropStyle::Aligned, DVec3::ZERO, ahead, even);
    let rolled = crop(CropStyle::Aligned, DVec3::Z * 0.6, DVec3::new(10.0, -20.0, 500.0), even);
    assert!(difference(&plain, &rolled) < 4.0, "{}", difference(&plain, &rolled));
    assert_eq!(*plain.get_pixel(3, 108), Rgb([0; 3]));
    assert_eq!(*crop(CropStyle::Unmasked, DVec3::ZERO, ahead, even).get_pixel(3, 108), Rgb([0, 200, 0]));

    let lamp = Light::lamp(DVec3::new(0.8, 0.0, -0.6), 1.0) + Light::ambient(0.15);
    let [turned, frontal] =
        [CropStyle::Aligned, CropStyle::Frontal].map(|style| crop(style, DVec3::Y * 0.5, ahead, lamp));
    let wanted = crop(CropStyle::Frontal, DVec3::ZERO, ahead, even);
    let differences = [&frontal, &plain, &turned].map(|other| difference(&wanted, other));
    assert!(differences[0] < 8.0 && differences[1] < 8.0 && differences[2] > 40.0, "{differences:?}");
}
