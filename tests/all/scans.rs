//! One coloured square in every form of scan. Each must draw the same picture.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{Rgb, RgbImage};
use ninelight::face::Face;
use ninelight::gallery::Scan;
use ninelight::glam::{DVec3, UVec2, Vec3};
use ninelight::render::{Renderer, Scene};
use ninelight::{Camera, Light, Pose};
use serde_json::{Value, json};

use crate::every_gpu;

/// Clockwise from the top left. Red rises to the right and green downward.
const CORNERS: [[u8; 2]; 4] = [[0, 0], [1, 0], [1, 1], [0, 1]];

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Face, String> {
    let folder = tempfile::TempDir::new().unwrap();
    let byte = |texel: u32| (255.0 * (1.055 * ((texel as f32 + 0.5) / 64.0).powf(1.0 / 2.4) - 0.055)).round() as u8;
    RgbImage::from_fn(64, 64, |x, y| Rgb([byte(x), byte(y), 188])).save(folder.path().join("the skin.png")).unwrap();
    RgbImage::new(1, 1).save(folder.path().join("other.png")).unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    Scan::read(&folder.path().join(name), None).map(|scan| scan.face().clone()).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_is_the_square(name: &str, content: impl AsRef<[u8]>) {
    let mut face = read(name, content).unwrap().with_texels_up_to(0.1);
    assert_eq!(face.mesh.triangles.len(), 2);
    assert!(face.mesh.normals.iter().all(|normal| normal.abs_diff_eq(Vec3::Z, 1e-6)), "{:?}", face.mesh.normals);
    face.mesh.positions.iter_mut().for_each(|position| *position *= 100.0);
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::new(-50.0, -50.0, 100.0));
    let scene = Scene { camera: Camera::centred(UVec2::splat(5), 5.0), pose, light: Light::default() };
    let surface = Renderer::new(&every_gpu()[0], &face).unwrap().surface(&scene).unwrap();
    for (x, y) in [(1, 0), (4, 1), (3, 2), (0, 3), (3, 4)] {
        let (found, expected) = (surface.at(x, y).albedo, Vec3::new(x as f32 + 0.5, y as f32 + 0.5, 2.5) / 5.0);
        assert!(found.abs_diff_eq(expected, 0.01), "{found} at {x}, {y}");
    }
}

fn lines(line: impl Fn(u8, u8) -> String) -> String {
    CORNERS.map(|[x, y]| line(x, y) + "\n").concat()
}

fn ply_header(format: &str, comment: &str, vertex: &[&str], face: &[&str]) -> String {
    let [vertex, face] = [vertex, face].map(|names| names.iter().map(|name| format!("property {name}\n")));
    format!(
        "ply\nformat {format} 1.0\ncomment {comment}\nelement vertex 4\nproperty float x\nproperty float y\n\
         property float z\n{}element face 1\nproperty list uchar int vertex_indices\n{}end_header\n",
        vertex.collect::<String>(),
        face.collect::<String>()
    )
}

#[test]
fn vertex_colours_are_blended_over_each_triangle() {
    assert_is_the_square("a.obj", lines(|x, y| format!("v {x} {y} 0 {x} {y} 0.7354")) + "f 1 2 3 4\n");
    assert_is_the_square("a.obj", lines(|x, y| format!("v {x} {y} 0 {} {} 188", 255 * x, 255 * y)) + "f 1 2 3 4\n");
    let colours = ["uchar red", "uchar green", "uchar blue", "uchar alpha"];
    let vertices = lines(|x, y| format!("{x} {y} 0 {} {} 188 255 ", 255 * x, 255 * y));
    let text = ply_header("ascii", "VCGLIB generated", &colours, &[]) + &vertices + "4 0 1 2 3\n";
    assert_is_the_square("a.PLY", text.replace('\n', "\r\n"));
    for (format, bytes) in
        [("binary_little_endian", u32::to_le_bytes as fn(_) -> _), ("binary_big_endian", u32::to_be_bytes)]
    {
        let mut file = ply_header(format, "", &colours, &[]).into_bytes();
        for [x, y] in CORNERS {
            file.extend([x, y, 0].into_iter().flat_map(|value| bytes(f32::from(value).to_bits())));
            file.extend([255 * x, 255 * y, 188, 255]);
        }
        file.extend([4].into_iter().chain((0..4).flat_map(bytes)));
        assert_is_the_square("a.ply", file);
    }
}

#[test]
fn a_ply_texture_is_mapped_by_vertices_or_by_corners() {
    let header = ply_header("ascii", r"TextureFile C:\scans\the skin.png", &["float s", "float t"], &[]);
    assert_is_the_square("a.ply", header + &lines(|x, y| format!("{x} {y} 0 {x} {}", 1 - y)) + "4 0 1 2 3\n");
    let (white, corners) = (["uchar red", "uchar green", "uchar blue"], ["list uchar float texcoord", "int texnumber"]);
    let header = ply_header("ascii", "TextureFile other.png\ncomment TextureFile the skin.png", &white, &corners);
    let vertices = lines(|x, y| format!("{x} {y} 0 255 255 255"));
    assert_is_the_square("a.ply", header + &vertices + "4 0 1 2 3 8 0 1 1 1 1 0 0 0 1\n");
}

/// The corners in this `order`, with `values` as their second attribute.
fn gltf(mode: u32, order: &[usize], attribute: &str, values: impl Fn(f32, f32) -> Vec<f32>, material: Value) -> String {
    let corners = || order.iter().map(|&index| CORNERS[index].map(f32::from));
    let floats: Vec<_> =
        corners().flat_map(|[x, y]| [x, y, 0.0]).chain(corners().flat_map(|[x, y]| values(x, y))).collect();
    let (bytes, count) = (bytemuck::cast_slice::<_, u8>(&floats), order.len());
    json!({
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_materials_unlit", "KHR_texture_transform"],
        "extensionsRequired": ["KHR_materials_unlit", "KHR_texture_transform"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"mode": mode, "attributes": {"POSITION": 0, attribute: 1}, "material": 0}]}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "the%20skin.png"}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": count, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
            {"bufferView": 0, "byteOffset": 12 * count, "componentType": 5126, "count": count,
             "type": format!("VEC{}", values(0.0, 0.0).len())},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"byteLength": bytes.len(), "uri": format!("data:;base64,{}", BASE64_STANDARD.encode(bytes))}],
    })
    .to_string()
}

#[test]
fn gltf_gives_the_same_in_every_mode_and_material() {
    let unlit = |texture: Value| json!({"pbrMetallicRoughness": {"baseColorTexture": texture}, "extensions": {"KHR_materials_unlit": {}}});
    for (mode, order) in [(4, &[0, 1, 2, 0, 2, 3][..]), (5, &[0, 1, 3, 2]), (6, &[0, 1, 2, 3])] {
        assert_is_the_square("a.gltf", gltf(mode, order, "TEXCOORD_0", |x, y| vec![x, y], unlit(json!({"index": 0}))));
    }
    let fan = |attribute, values: fn(_, _) -> _, material| gltf(6, &[0, 1, 2, 3], attribute, values, material);
    // This takes (u, v) to (v / 4, 1 - u / 2).
    let turn = json!({"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [0.5, 0.25], "texCoord": 1});
    let turned = unlit(json!({"index": 0, "extensions": {"KHR_texture_transform": turn}}));
    assert_is_the_square("a.gltf", fan("TEXCOORD_1", |x, y| vec![2.0 - 2.0 * y, 4.0 * x], turned));
    let emissive = json!({"emissiveTexture": {"index": 0}});
    assert_is_the_square("a.gltf", fan("TEXCOORD_0", |x, y| vec![x + 3.0, y - 1.0], emissive));
    assert_is_the_square("a.gltf", fan("COLOR_0", |x, y| vec![x, y, 0.5], json!({})));
}

#[test]
fn bad_scans_are_explained() {
    let triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    let ply = ply_header("ascii", "", &[], &[]) + &lines(|x, y| format!("{x} {y} 0"));
    for (name, content, cause) in [
        ("a.obj", triangle.into(), "no triangles"),
        ("b.obj", format!("{triangle}f 1 2 3\n"), "no texture coordinates"),
        ("c.obj", format!("{triangle}vt 0 0\nf 1/1 2/1 3/1\n"), "--texture"),
        ("d.glb", "glTF".into(), "d.glb"),
        ("e.ply", "solid".into(), "header"),
        ("f.ply", ply.replace("face 1", "face 0"), "point cloud"),
        ("g.ply", ply.replace("face 1", "face 2000000"), "decimate"),
        ("h.ply", format!("{ply}3 0 1 4\n"), "not there"),
        ("i.ply", ply, "end of file"),
    ] {
        let message = read(name, content).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
