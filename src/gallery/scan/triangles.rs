//! A scan as every format gives it: a list of triangles, each with its own corners.

use std::path::PathBuf;
use std::rc::Rc;

use glam::{Vec2, Vec3};

use super::Fallible;
use crate::photometry::srgb;
use crate::render::Renderer;

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub position: Vec3,
    /// With v down.
    pub uv: Option<Vec2>,
    /// Linear red, green and blue.
    pub colour: Option<Vec3>,
}

pub(super) struct Triangle {
    pub corners: [Corner; 3],
    /// An index into [`Triangles::textures`].
    pub texture: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub(super) enum TextureFile {
    At(PathBuf),
    Embedded(Rc<[u8]>),
}

#[derive(Default)]
pub(super) struct Triangles {
    pub list: Vec<Triangle>,
    pub textures: Vec<TextureFile>,
}

impl Triangles {
    /// The index of a texture, which is added if it is new.
    pub fn texture(&mut self, file: TextureFile) -> usize {
        self.textures.iter().position(|known| *known == file).unwrap_or_else(|| {
            self.textures.push(file);
            self.textures.len() - 1
        })
    }

    /// Adds a triangle. A corner is `None` if its index named no vertex.
    pub fn push(&mut self, corners: [Option<Corner>; 3], texture: Option<usize>) -> Fallible<()> {
        let [Some(a), Some(b), Some(c)] = corners else {
            return Err("a triangle uses a vertex that is not there".into());
        };
        check_count(self.list.len() + 1)?;
        self.list.push(Triangle { corners: [a, b, c], texture });
        Ok(())
    }
}

pub(super) fn check_count(triangles: usize) -> Fallible<()> {
    let most = Renderer::MAX_TRIANGLES;
    if triangles > most { Err(format!("it has over {most} triangles; decimate it first").into()) } else { Ok(()) }
}

/// The corners of each triangle in a polygon or a fan of `count` corners.
pub(super) fn fan(count: usize) -> impl Iterator<Item = [usize; 3]> {
    (2..count).map(|last| [0, last - 1, last])
}

/// What makes linear light of sRGB colours like these, which may run to 1, 255 or 65,535.
pub(super) fn colour_decoder(values: impl Iterator<Item = f32>) -> impl Fn(Vec3) -> Vec3 {
    let brightest = values.fold(0.0, f32::max);
    let white = [1.0, 255.0].into_iter().find(|white| brightest < 2.0 * white).unwrap_or(65_535.0);
    move |colour| (colour / white).map(srgb::decode)
}
