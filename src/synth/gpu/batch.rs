//! The tiles of one submission, and where the data of each lies.

use std::rc::Rc;

use bytemuck::Zeroable;
use glam::UVec2;

use super::prepared_face::PreparedFace;
use super::tile::{BLOCK, Paint, Tile, TileRow, block_size};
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
    pub ends_frame: bool,
}

impl Placement {
    /// The face's part of a frame, in bands of rows that each fit in a batch.
    pub fn bands(
        face: &PreparedFace,
        frame: usize,
        shot: &Shot,
        camera: &Camera,
        style: &Style,
    ) -> impl Iterator<Item = Self> {
        let (corner, size) = pixels_touched(&face.mesh.positions, camera, &shot.pose);
        let (person, rows) = (face.index, BAND_ROWS.min(SAMPLES / (size.x * style.samples.pow(2))));
        (0..size.y).step_by(rows as usize).map(move |top| Self {
            person,
            frame,
            corner: corner + UVec2::Y * top,
            size: size.with_y(rows.min(size.y - top)),
            ends_frame: top + rows >= size.y,
        })
    }
}

#[derive(Default)]
pub struct Batch {
    pub faces: Vec<Rc<PreparedFace>>,
    pub places: Vec<Placement>,
    /// One for each place.
    pub tiles: Vec<Tile>,
    paints: Vec<Paint>,
    /// With shadows, the view of each place from its main lamp.
    pub lamps: Vec<Tile>,
    /// The most blocks across and down in any tile or lamp.
    pub blocks: UVec2,
    /// The length of the results, in groups of four pixels.
    pub quads: u32,
    /// The length of the shadow maps.
    pub lamp_samples: u32,
}

impl Batch {
    pub fn has_room(&self, face: &PreparedFace, place: &Placement, style: &Style) -> bool {
        // Every tile costs as much memory and time as the largest, and the last bundle is padded to its full size.
        let places = self.places.len() as u32 + 1;
        let slots = if places > BUNDLE { places.next_multiple_of(BUNDLE) } else { places };
        let tiles = u64::from(slots) << u32::from(style.shadows);
        let samples = (self.blocks * block_size(style)).max(place.size) * style.samples;
        self.places.is_empty()
            || (tiles * u64::from(samples.x) * u64::from(samples.y) <= SAMPLES.into()
                && tiles * u64::from(self.most_triangles().max(face.extent.triangle_count)) <= TRIANGLES
                && (self.holds(face) || self.before(face).1 + face.albedo_rows() <= ALBEDO_ROWS))
    }

    pub fn add(&mut self, face: &Rc<PreparedFace>, place: Placement, shot: &Shot, camera: &Camera, style: &Style) {
        if !self.holds(face) {
            self.faces.push(face.clone());
        }
        let (first_triangle, albedo_row) = self.before(face);
        let region = Rect::of_pixels(place.corner, place.size);
        let tile = Tile::new(face, &camera.cropped(region, place.size * style.samples), &shot.pose, style);
        self.places.push(place);
        self.tiles.push(Tile { first_triangle, first_result: self.quads, ..tile });
        self.paints.push(Paint::new(face, albedo_row, &tile, shot, style));
        self.quads += tile.pixels(style) / BLOCK;
        self.blocks = self.blocks.max(tile.blocks);
        if style.shadows {
            let (camera, pose) = face.seen_from(shot.lighting.main.direction, &shot.pose);
            let lamp = Tile::new(face, &camera, &pose, style);
            self.lamps.push(Tile { first_triangle, first_result: self.lamp_samples, ..lamp });
            self.lamp_samples += lamp.pixels(style) * style.samples.pow(2);
            self.blocks = self.blocks.max(lamp.blocks);
        }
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

    /// The triangles and the rows of albedo that come before this face's.
    fn before(&self, face: &PreparedFace) -> (u32, u32) {
        let earlier = self.faces.iter().filter(|other| other.index < face.index);
        earlier.fold((0, 0), |sums, other| (sums.0 + other.extent.triangle_count, sums.1 + other.albedo_rows()))
    }
}
