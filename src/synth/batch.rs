//! The tiles of one dispatch, as `shaders/synthesise.wgsl` reads them.

use std::rc::Rc;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec3};

use super::actor::{Actor, SHADOW_SIDE};
use super::{Lamp, Shot, Style};
use crate::gpu::{Shader, shader};
use crate::render::view::{BATCH, Harmonics, View};
use crate::render::{Renderer, Scene};
use crate::{Camera, Light, Rect};

pub(super) const SYNTHESISE: Shader = shader!("view" "mesh" "bilinear_model" "srgb" => "synthesise");
pub(super) const WORDS_PER_ROW: u32 = 2048;
/// The most samples in a batch. With [`TRIANGLES`] it bounds memory, and time against the driver's watchdog.
pub(super) const WORDS: u32 = 1 << 21;
/// The most triangles drawn in a batch of several tiles.
const TRIANGLES: u32 = Renderer::MAX_TRIANGLES as u32;
/// The most rows of albedo in a batch of several people.
const ALBEDO_ROWS: u32 = 2048;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Tile {
    red: Harmonics,
    green: Harmonics,
    blue: Harmonics,
    lamp_direction: Vec3,
    pub first_pixel: u32,
    lamp_colour: Vec3,
    albedo_row: u32,
    background: Vec3,
    pub background_bytes: u32,
    albedo_size: UVec2,
    pub size: UVec2,
}

/// The part of a frame that a tile shows.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub person: usize,
    pub frame: usize,
    pub corner: UVec2,
    pub size: UVec2,
    pub ends_frame: bool,
}

impl Place {
    /// The face's part of a frame, in as many bands as it takes for each to fit in a batch.
    pub fn bands(
        actor: &Actor,
        frame: usize,
        shot: &Shot,
        camera: &Camera,
        style: &Style,
    ) -> impl Iterator<Item = Self> {
        let (person, (corner, size)) = (actor.index, actor.pixels(camera, &shot.pose));
        let rows = (WORDS - SHADOW_SIDE.pow(2)) / (size.x * style.samples.pow(2));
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
pub(super) struct Batch {
    pub actors: Vec<Rc<Actor>>,
    pub views: Vec<View>,
    pub tiles: Vec<Tile>,
    pub places: Vec<Place>,
    pub words: u32,
    pub pixels: u32,
}

impl Batch {
    pub fn has_room(&self, actor: &Actor, place: &Place, style: &Style) -> bool {
        let words = place.size.element_product() * style.samples.pow(2) + u32::from(style.shadows) * SHADOW_SIDE.pow(2);
        let triangles: u32 = self.views.iter().map(|view| view.triangle_count).sum();
        let albedo_fits = || self.before(actor).1 + actor.face.albedo.height() <= ALBEDO_ROWS;
        self.places.is_empty()
            || (self.views.len() < BATCH
                && self.words + words <= WORDS
                && triangles + actor.extent.triangle_count <= TRIANGLES
                && (self.holds(actor) || albedo_fits()))
    }

    pub fn add(&mut self, actor: &Rc<Actor>, place: Place, shot: &Shot, camera: &Camera, style: &Style) {
        if !self.holds(actor) {
            self.actors.push(actor.clone());
        }
        let (first_triangle, albedo_row) = self.before(actor);
        let Shot { pose, lighting, .. } = *shot;
        let region = Rect { corner: place.corner.as_dvec2() - 0.5, size: place.size.as_dvec2() };
        let scene = Scene { camera: camera.cropped(region, place.size * style.samples), pose, light: Light::default() };
        let from_lamp = style.shadows.then(|| actor.seen_from(lighting.main.direction, &pose));
        for scene in [scene].iter().chain(&from_lamp) {
            let mut view = View::new(scene, &actor.extent);
            (view.first_triangle, view.first_word) = (first_triangle, self.words);
            self.views.push(view);
            self.words += scene.camera.size.element_product();
        }
        let [red, green, blue] =
            if style.shadows { lighting.fill() } else { lighting.channels }.each_ref().map(Into::into);
        let [r, g, b] = style.background;
        self.tiles.push(Tile {
            red,
            green,
            blue,
            lamp_direction: lighting.main.direction.as_vec3(),
            first_pixel: self.pixels,
            lamp_colour: lighting.main.colour.as_vec3(),
            albedo_row,
            background: Lamp::colour_of(style.background).as_vec3(),
            background_bytes: u32::from_le_bytes([r, g, b, 0]),
            albedo_size: actor.face.albedo.dimensions().into(),
            size: place.size,
        });
        self.pixels += place.size.element_product();
        self.places.push(place);
    }

    fn holds(&self, actor: &Actor) -> bool {
        self.actors.last().is_some_and(|last| last.index == actor.index)
    }

    /// The triangles and the rows of albedo that come before this actor's.
    fn before(&self, actor: &Actor) -> (u32, u32) {
        let earlier = self.actors.iter().filter(|other| other.index < actor.index);
        earlier.fold((0, 0), |sums, other| (sums.0 + other.extent.triangle_count, sums.1 + other.face.albedo.height()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::reflect::{assert_same_layout, constant};

    #[test]
    fn layouts_match_wgsl() {
        assert_eq!(constant(SYNTHESISE, "WORDS_PER_ROW"), WORDS_PER_ROW);
        assert_same_layout!(
            SYNTHESISE,
            Tile {
                red,
                green,
                blue,
                lamp_direction,
                first_pixel,
                lamp_colour,
                albedo_row,
                background,
                background_bytes,
                albedo_size,
                size
            }
        );
    }
}
