//! Makes one mesh and one albedo of a scan's triangles, from their textures or their vertex colours.

use std::collections::HashMap;

use glam::{DVec3, UVec2, Vec2, Vec3};
use image::{Rgb, Rgb32FImage, RgbImage};

use super::Fallible;
use super::triangles::{TextureFile, Triangle, Triangles};
use crate::face::{Face, Mesh};
use crate::photometry::srgb;
use crate::video::read_upright;

/// The most texels along a side of the albedo. Larger textures are scaled down.
const LARGEST_SIDE: u32 = 2048;

/// The textured triangles, with their textures side by side in the albedo.
pub(super) fn from_textures(Triangles { list, textures }: &Triangles) -> Fallible<Face> {
    let across = (textures.len() as f64).sqrt().ceil() as u32;
    let images = textures.iter().map(|file| decode(file, LARGEST_SIDE / across)).collect::<Fallible<Vec<_>>>()?;
    let cell = images.iter().map(|image| UVec2::from(image.dimensions())).fold(UVec2::ONE, UVec2::max);
    let origin = |index: usize| UVec2::new(index as u32 % across, index as u32 / across) * cell;
    let mut albedo = Rgb32FImage::new(across * cell.x, across * cell.y);
    for (index, image) in images.iter().enumerate() {
        for (x, y, colour) in image.enumerate_pixels() {
            albedo.put_pixel(origin(index).x + x, origin(index).y + y, Rgb(colour.0.map(srgb::decode_byte)));
        }
    }
    let mapped = list.iter().filter_map(|triangle @ Triangle { corners: [a, b, c], texture }| {
        let (uvs, index) = ([a.uv?, b.uv?, c.uv?], (*texture)?);
        // Textures repeat, so a triangle may lie in any whole square of the plane.
        let square = (uvs.iter().sum::<Vec2>() / 3.0).floor();
        let size = UVec2::from(images[index].dimensions()).as_vec2();
        let texel = |uv: Vec2| origin(index).as_vec2() + ((uv - square) * size).clamp(Vec2::splat(0.5), size - 0.5);
        Some((triangle, uvs.map(|uv| texel(uv) / (across * cell).as_vec2())))
    });
    Ok(Face { mesh: indexed(mapped), albedo })
}

/// Gives each triangle 2×2 texels, between which bilinear filtering is the linear blend of its corners' colours.
pub(super) fn from_vertex_colours(triangles: &[Triangle]) -> Face {
    let across = (triangles.len() as f64).sqrt().ceil() as u32;
    // An albedo with an odd side is never halved, which would mix the colours of unrelated triangles.
    let side = 2 * across + 1;
    let mut albedo = Rgb32FImage::new(side, side);
    let mesh = indexed((0..).zip(triangles).map(|(index, triangle)| {
        let [a, b, c] = triangle.corners.map(|corner| corner.colour.unwrap_or_default());
        let texels = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];
        let texels = texels.map(|offset| 2 * UVec2::new(index % across, index / across) + offset);
        for (texel, colour) in texels.into_iter().zip([a, b, c, (b + c - a).max(Vec3::ZERO)]) {
            albedo.put_pixel(texel.x, texel.y, Rgb(colour.into()));
        }
        (triangle, [0, 1, 2].map(|corner| (texels[corner].as_vec2() + 0.5) / side as f32))
    }));
    Face { mesh, albedo }
}

/// The mesh of triangles with these texture coordinates. Its normals agree across the texture's seams.
fn indexed<'a>(triangles: impl Iterator<Item = (&'a Triangle, [Vec2; 3])>) -> Mesh {
    let mut mesh = Mesh { positions: Vec::new(), normals: Vec::new(), uvs: Vec::new(), triangles: Vec::new() };
    let (mut vertices, mut normals) = (HashMap::new(), HashMap::<_, DVec3>::new());
    let place = |position: Vec3| (position + 0.0).to_array().map(f32::to_bits);
    for (Triangle { corners, .. }, uvs) in triangles {
        // In f64, since the square of an area overflows f32 in some units.
        let [a, b, c] = corners.map(|corner| corner.position.as_dvec3());
        let triangle = [0, 1, 2].map(|corner| {
            let (position, uv) = (corners[corner].position, uvs[corner]);
            *normals.entry(place(position)).or_default() += (b - a).cross(c - a);
            *vertices.entry((place(position), uv.to_array().map(f32::to_bits))).or_insert_with(|| {
                mesh.positions.push(position);
                mesh.uvs.push(uv);
                mesh.uvs.len() as u32 - 1
            })
        });
        mesh.triangles.push(triangle);
    }
    let normal = |&position: &Vec3| normals[&place(position)].normalize_or(DVec3::NEG_Z).as_vec3();
    Mesh { normals: mesh.positions.iter().map(normal).collect(), ..mesh }
}

fn decode(file: &TextureFile, largest_side: u32) -> Fallible<RgbImage> {
    let image = match file {
        TextureFile::At(path) => {
            read_upright(path).map_err(|fault| format!("its texture {}: {fault}", path.display()))?
        }
        TextureFile::Embedded(bytes) => {
            image::load_from_memory(bytes).map_err(|error| format!("its texture: {error}"))?
        }
    };
    let is_large = image.width().max(image.height()) > largest_side;
    Ok(if is_large { image.thumbnail(largest_side, largest_side) } else { image }.into_rgb8())
}
