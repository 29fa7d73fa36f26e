//! Keeps the device drawing batches while the caller takes the frames of earlier ones.

use std::collections::VecDeque;
use std::rc::Rc;

use bytemuck::{Pod, Zeroable};
use glam::UVec2;
use wgpu::BufferUsages;

use super::actor::{Actor, Cast};
use super::batch::{Batch, Place, SYNTHESISE, Tile, WORDS, WORDS_PER_ROW};
use super::{Shot, SynthError};
use crate::Camera;
use crate::face::Face;
use crate::gpu::{Gpu, Kernel, Output, Readback, Texture, Uniform};
use crate::render::raster::BatchRasteriser;
use crate::render::view::{BATCH, View};
use crate::render::{RenderError, Scene, check_scene};

/// Batches under way at once: one being drawn, one waiting, and one being read.
const IN_FLIGHT: usize = 3;

/// How frames are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// Samples along each side of a pixel, from 1 to [`Self::MAX_SAMPLES`]. They are averaged in linear light.
    pub samples: u32,
    /// Whether the main lamp casts shadows.
    pub shadows: bool,
    /// The sRGB colour behind the face.
    pub background: [u8; 3],
}

impl Style {
    /// The most samples along a pixel's side.
    pub const MAX_SAMPLES: u32 = 4;
}

/// Four samples a pixel, no cast shadows, on black.
impl Default for Style {
    fn default() -> Self {
        Self { samples: 2, shadows: false, background: [0; 3] }
    }
}

/// Draws many frames of many faces in each dispatch, in bounded memory.
pub struct Synthesiser {
    gpu: Gpu,
    style: Style,
    rasteriser: BatchRasteriser,
    shade: Kernel,
    columns_per_thread: u32,
}

impl Synthesiser {
    /// Compiles the shaders.
    pub fn new(gpu: &Gpu, style: Style) -> Result<Self, SynthError> {
        if !(1..=Style::MAX_SAMPLES).contains(&style.samples) {
            return Err(SynthError::Setting(format!("samples must be from 1 to {}", Style::MAX_SAMPLES)));
        }
        // A CPU gains from long threads, and a GPU from many.
        let columns_per_thread = if gpu.adapter().is_software() { 512 } else { 8 };
        let constants = [
            ("SAMPLES", style.samples.into()),
            ("SHADOWS", style.shadows.into()),
            ("COLUMNS", columns_per_thread.into()),
        ];
        let shade = Kernel::specialised(gpu, SYNTHESISE, "synthesise", &constants);
        Ok(Self { gpu: gpu.clone(), style, rasteriser: BatchRasteriser::new(gpu), shade, columns_per_thread })
    }

    /// Draws every face in every shot. `take` gets the face's index, the shot's, and the frame as rows of sRGB bytes:
    /// all of the first face's frames in order, then the next face's. Faces are asked for as they are needed.
    pub fn render<E: From<SynthError>>(
        &self,
        faces: impl IntoIterator<Item = Result<Face, E>>,
        camera: &Camera,
        shots: &[Shot],
        mut take: impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        check_shots(camera, shots)?;
        let (mut run, mut batch) = (Run::new(self, camera.size), Batch::default());
        for (index, face) in faces.into_iter().enumerate() {
            let actor = Rc::new(Actor::new(index, face?).map_err(SynthError::from)?);
            for (frame, shot) in shots.iter().enumerate() {
                for place in Place::bands(&actor, frame, shot, camera, &self.style) {
                    if !batch.has_room(&actor, &place, &self.style) {
                        run.start(std::mem::take(&mut batch), &mut take)?;
                    }
                    batch.add(&actor, place, shot, camera, &self.style);
                }
            }
        }
        if !batch.places.is_empty() {
            run.start(batch, &mut take)?;
        }
        while let Some(flight) = run.flights.pop_front() {
            run.land(flight, &mut take)?;
        }
        Ok(())
    }
}

pub(super) fn check_shots(camera: &Camera, shots: &[Shot]) -> Result<(), SynthError> {
    let check = |shot: &Shot| check_scene(&Scene { camera: *camera, pose: shot.pose, light: shot.lighting.grey() });
    Ok(shots.iter().try_for_each(check).map_err(RenderError::Scene)?)
}

/// The resources of one call of [`Synthesiser::render`]. The device runs batches in order, so they share all but
/// their output.
struct Run<'a> {
    synthesiser: &'a Synthesiser,
    views: Uniform<[View; BATCH]>,
    tiles: Uniform<[Tile; BATCH]>,
    words: wgpu::Buffer,
    visibility: Texture,
    cast: Option<Cast>,
    flights: VecDeque<Flight>,
    canvas: Canvas,
}

struct Flight {
    tiles: Vec<(Tile, Place)>,
    output: Output<u32>,
    readback: Readback,
}

impl<'a> Run<'a> {
    fn new(synthesiser: &'a Synthesiser, size: UVec2) -> Self {
        let Synthesiser { gpu, style: Style { background, .. }, .. } = synthesiser;
        Self {
            synthesiser,
            views: Uniform::new(gpu),
            tiles: Uniform::new(gpu),
            words: gpu
                .buffer(4 * WORDS as usize, BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC),
            visibility: Texture::words(gpu, UVec2::new(WORDS_PER_ROW, WORDS / WORDS_PER_ROW)),
            cast: None,
            flights: VecDeque::new(),
            canvas: Canvas::new(size, *background),
        }
    }

    fn start<E: From<SynthError>>(
        &mut self,
        batch: Batch,
        take: &mut impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let Synthesiser { gpu, rasteriser, shade, columns_per_thread, .. } = self.synthesiser;
        let is_full = self.flights.len() == IN_FLIGHT;
        let output = match self.flights.pop_front_if(|_| is_full) {
            Some(oldest) => self.land(oldest, take)?,
            None => Output::new(gpu, WORDS as usize),
        };
        self.cast.take_if(|cast| !cast.indices.iter().eq(batch.actors.iter().map(|actor| &actor.index)));
        let cast = self.cast.get_or_insert_with(|| Cast::new(gpu, &batch.actors));
        self.views.write(gpu, &padded(&batch.views));
        self.tiles.write(gpu, &padded(&batch.tiles));

        let (mut encoder, rows) = (gpu.encoder(), batch.words.div_ceil(WORDS_PER_ROW));
        encoder.clear_buffer(&self.words, 0, Some((4 * rows * WORDS_PER_ROW).into()));
        rasteriser.draw(&mut encoder, &batch.views, &self.views, &cast.corners, &self.words);
        self.visibility.copy_from(&mut encoder, &self.words, rows);
        output.clear(&mut encoder, batch.pixels as usize);
        // A workgroup takes 64 rows.
        let largest = batch.tiles.iter().map(|tile| tile.size).fold(UVec2::ZERO, UVec2::max);
        let groups =
            UVec2::new(largest.y.div_ceil(Kernel::GROUP.element_product()), largest.x.div_ceil(*columns_per_thread));
        let resources = [
            self.views.binding(),
            self.tiles.binding(),
            cast.corners.binding(),
            cast.albedos.binding(),
            self.visibility.binding(),
            output.binding(),
        ];
        shade.bind(&resources).record_layers(&mut encoder, groups * Kernel::GROUP, batch.tiles.len() as u32);
        let readback = output.start(gpu, encoder, batch.pixels as usize);
        self.flights.push_back(Flight { tiles: batch.tiles.into_iter().zip(batch.places).collect(), output, readback });
        Ok(())
    }

    /// Hands over a batch's frames, and frees its output for another.
    fn land<E: From<SynthError>>(
        &mut self,
        Flight { tiles, output, readback }: Flight,
        take: &mut impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<Output<u32>, E> {
        let canvas = &mut self.canvas;
        let read = |pixels: &[u32]| -> Result<(), E> {
            for (tile, place) in &tiles {
                canvas.paste(place, &pixels[tile.first_pixel as usize..], tile.background_bytes);
                if place.ends_frame {
                    take(place.person, place.frame, canvas.pixels.as_flattened())?;
                    canvas.wipe();
                }
            }
            Ok(())
        };
        output.collect(&self.synthesiser.gpu, readback, read).map_err(SynthError::from)??;
        Ok(output)
    }
}

fn padded<T: Pod>(values: &[T]) -> [T; BATCH] {
    let mut all = <[T; BATCH]>::zeroed();
    all[..values.len()].copy_from_slice(values);
    all
}

/// A whole frame, in which only the face's rows change.
struct Canvas {
    width: usize,
    pixels: Vec<[u8; 3]>,
    blank_row: Vec<[u8; 3]>,
    painted: Vec<std::ops::Range<usize>>,
}

impl Canvas {
    fn new(size: UVec2, background: [u8; 3]) -> Self {
        let blank_row = vec![background; size.x as usize];
        Self { width: size.x as usize, pixels: blank_row.repeat(size.y as usize), blank_row, painted: Vec::new() }
    }

    fn paste(&mut self, place: &Place, words: &[u32], background: u32) {
        let rows = place.corner.y..place.corner.y + place.size.y;
        for (y, words) in rows.zip(words.chunks(place.size.x as usize)) {
            let start = y as usize * self.width + place.corner.x as usize;
            let span = start..start + words.len();
            for (pixel, word) in self.pixels[span.clone()].iter_mut().zip(words) {
                pixel.copy_from_slice(&(word ^ background).to_le_bytes()[..3]);
            }
            self.painted.push(span);
        }
    }

    fn wipe(&mut self) {
        for span in self.painted.drain(..) {
            self.pixels[span.clone()].copy_from_slice(&self.blank_row[..span.len()]);
        }
    }
}
