//! The tiles of one submission, and where the data of each lies.

use std::rc::Rc;

use bytemuck::Zeroable;
use glam::UVec2;

use super::prepared_face::PreparedFace;
use super::tile::{BLOCK, Paint, Tile, TileRow, block_size};
use crate::face::Mesh;
use crate::render::pixels_touched;
use crate::synth::{Shot, Style};
use crate::{Camera, Rect};

/// The tiles that a software adapter draws in step.
pub const BUNDLE: u32 = 8;
/// The most samples in a band, and about the most in a batch. With [`TRIANGLES`] it bounds memory, and time against
/// the driver's watchdog.
const SAMPLES: u32 = 1 << 21;
/// The most rows of pixels in a band, which bounds the workgroups of a dispatch.
const BAND_ROWS: u32 = 4096;
/// The most triangles in a batch of several tiles, if each had as many as the largest.
const TRIANGLES: u64 = 1 << 18;
/// The most rows of albedo in a batch of several people.
const ALBEDO_ROWS: u32 = 2048;

/// The part of a frame that a tile shows.
#[derive(Clone, Copy)]
pub struct Placement {
    pub person: usize,
    pub frame: usize,
    pub corner: UVec2,
    pub size: UVec2,
    pub starts_frame: bool,
    pub ends_frame: bool,
}

impl Placement {
    /// The face's part of a frame, in bands of rows that each fit in a batch.
    pub fn bands(
        person: usize,
        frame: usize,
        mesh: &Mesh,
        shot: &Shot,
        camera: &Camera,
        style: &Style,
    ) -> impl Iterator<Item = Self> {
        let (corner, size) = pixels_touched(&mesh.positions, camera, &shot.pose);
        let rows = BAND_ROWS.min(SAMPLES / (size.x * style.samples.pow(2)));
        (0..size.y).step_by(rows as usize).map(move |top| Self {
            person,
            frame,
            corner: corner + UVec2::Y * top,
            size: size.with_y(rows.min(size.y - top)),
            starts_frame: top == 0,
            ends_frame: top + rows >= size.y,
        })
    }
}

/// The most blocks across and down in any of these.
pub fn most_blocks(tiles: &[Tile]) -> UVec2 {
    tiles.iter().map(|tile| tile.blocks).fold(UVec2::ZERO, UVec2::max)
}

#[derive(Default)]
pub struct Batch {
    pub faces: Vec<Rc<PreparedFace>>,
    /// One for each neutral face, and for each frame with an expression.
    pub meshes: Vec<Rc<Mesh>>,
    /// The triangles before the last of them.
    first_triangle: u32,
    pub places: Vec<Placement>,
    /// One for each place.
    pub tiles: Vec<Tile>,
    paints: Vec<Paint>,
    /// With shadows, the view of each place from its main lamp.
    pub lamps: Vec<Tile>,
    /// The length of the results, in groups of four pixels.
    pub quads: u32,
    /// The length of the shadow maps, in texels of four samples.
    pub lamp_texels: u32,
}

impl Batch {
    pub fn has_room(&self, face: &PreparedFace, place: &Placement, style: &Style) -> bool {
        // Every tile costs as much memory and time as the largest, and the last bundle is padded to its full size.
        let places = self.places.len() as u32 + 1;
        let slots = if places > BUNDLE { places.next_multiple_of(BUNDLE) } else { places };
        let samples = (most_blocks(&self.tiles) * block_size(style.samples)).max(place.size) * style.samples;
        self.places.is_empty()
            || (u64::from(slots) * u64::from(samples.x) * u64::from(samples.y) <= SAMPLES.into()
                && self.lamp_texels <= SAMPLES / 2
                && u64::from(slots) * u64::from(self.most_triangles().max(face.extent.triangle_count)) <= TRIANGLES
                && (self.holds(face) || self.albedo_row(face) + face.albedo().height() <= ALBEDO_ROWS))
    }

    pub fn add(&mut self, face: &Rc<PreparedFace>, mesh: &Rc<Mesh>, place: Placement, camera: &Camera, style: &Style) {
        if !self.holds(face) {
            self.faces.push(face.clone());
        }
        if !self.meshes.last().is_some_and(|last| Rc::ptr_eq(last, mesh)) {
            self.first_triangle += self.meshes.last().map_or(0, |last| last.triangles.len() as u32);
            self.meshes.push(mesh.clone());
        }
        let (first_triangle, albedo_row, shot) =
            (self.first_triangle, self.albedo_row(face), &face.clip.shots[place.frame]);
        let region = Rect::of_pixels(place.corner, place.size);
        let tile = Tile::new(face, &camera.cropped(region, place.size * style.samples), &shot.pose, style.samples);
        self.places.push(place);
        self.tiles.push(Tile { first_triangle, first_result: self.quads, ..tile });
        self.quads += tile.pixels(style.samples) / BLOCK;
        let shadow_spacing = style.shadows.then(|| {
            let (camera, pose) = face.seen_from_lamp(camera, shot);
            let lamp = Tile::new(face, &camera, &pose, 1);
            self.lamps.push(Tile { first_triangle, first_result: self.lamp_texels, ..lamp });
            self.lamp_texels += lamp.pixels(1) / 4;
            pose.translation.z / camera.focal.x
        });
        self.paints.push(Paint::new(face, albedo_row, &tile, shot, shadow_spacing));
    }

    /// The rows of the tiles, then of the lamps.
    pub fn rows(&self) -> Vec<TileRow> {
        let paints = self.paints.iter().copied().chain(std::iter::repeat(Paint::zeroed()));
        self.tiles.iter().chain(&self.lamps).zip(paints).map(|(tile, paint)| tile.row(paint)).collect()
    }

    pub fn most_triangles(&self) -> u32 {
        self.faces.iter().map(|face| face.extent.triangle_count).max().unwrap_or(0)
    }

    fn holds(&self, face: &PreparedFace) -> bool {
        self.faces.last().is_some_and(|last| last.index == face.index)
    }

    /// The rows of albedo that come before this face's.
    fn albedo_row(&self, face: &PreparedFace) -> u32 {
        self.faces.iter().filter(|other| other.index < face.index).map(|other| other.albedo().height()).sum()
    }
}
