//! Keeps the device drawing batches while the caller takes the frames of earlier ones.

use std::collections::VecDeque;
use std::rc::Rc;

use glam::UVec2;

use super::gpu::{Batch, BatchRenderer, FrameBuffer, PixelQuad, Placement, PreparedFace, SynthKernels};
use super::{Clip, Lighting, Shot, Style, SynthError};
use crate::face::Face;
use crate::gpu::{Gpu, Output, Readback};
use crate::render::{RenderError, Scene, check_scene};
use crate::{Camera, Pose};

/// Batches under way at once: one being drawn, one waiting, and one being read.
const IN_FLIGHT: usize = 3;

/// Draws many frames of many faces in each dispatch, in bounded memory.
pub struct Synthesiser {
    gpu: Gpu,
    style: Style,
    kernels: SynthKernels,
}

impl Synthesiser {
    /// Compiles the shaders.
    pub fn new(gpu: &Gpu, style: Style) -> Result<Self, SynthError> {
        if !(1..=Style::MAX_SAMPLES).contains(&style.samples) {
            return Err(SynthError::Setting(format!("samples must be from 1 to {}", Style::MAX_SAMPLES)));
        }
        Ok(Self { gpu: gpu.clone(), style, kernels: SynthKernels::new(gpu, &style) })
    }

    /// Draws every face in every shot. `take` gets the face's index, the shot's, and the frame as rows of sRGB bytes:
    /// all of the first face's frames in order, then the next face's. Faces are asked for as they are needed.
    /// They stay neutral, since a [`Face`] has no landmarks.
    pub fn render<E: From<SynthError>>(
        &self,
        faces: impl IntoIterator<Item = Result<Face, E>>,
        camera: &Camera,
        shots: &[Shot],
        take: impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.render_clips(faces.into_iter().map(|face| Ok(Clip::rigid(face?, shots)?)), camera, take)
    }

    /// The same for people who each have shots of their own, with expressions and backgrounds.
    pub fn render_clips<E: From<SynthError>>(
        &self,
        clips: impl IntoIterator<Item = Result<Clip, E>>,
        camera: &Camera,
        mut take: impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        check_shots(camera, &[Shot::new(Pose::default(), Lighting::default())])?;
        let (mut queue, mut batch) = (BatchQueue::new(self, camera), Batch::default());
        for (index, clip) in clips.into_iter().enumerate() {
            let face = Rc::new(PreparedFace::new(index, clip?));
            check_shots(camera, &face.clip.shots)?;
            for (frame, shot) in face.clip.shots.iter().enumerate() {
                let mesh = face.mesh(&shot.expression);
                for place in Placement::bands(index, frame, &mesh, shot, camera, &self.style) {
                    if batch.places.len() == self.kernels.schedule.places || !batch.has_room(&face, &place, &self.style)
                    {
                        queue.start(std::mem::take(&mut batch), &mut take)?;
                    }
                    batch.add(&face, &mesh, place, camera, &self.style);
                }
            }
        }
        if !batch.places.is_empty() {
            queue.start(batch, &mut take)?;
        }
        while let Some(batch) = queue.pending.pop_front() {
            queue.deliver(batch, &mut take)?;
        }
        Ok(())
    }
}

pub(super) fn check_shots(camera: &Camera, shots: &[Shot]) -> Result<(), SynthError> {
    let check = |shot: &Shot| check_scene(&Scene { camera: *camera, pose: shot.pose, light: shot.lighting.grey() });
    Ok(shots.iter().try_for_each(check).map_err(RenderError::Scene)?)
}

/// One call of [`Synthesiser::render`].
struct BatchQueue<'a> {
    gpu: &'a Gpu,
    renderer: BatchRenderer<'a>,
    pending: VecDeque<PendingBatch>,
    frame: FrameBuffer,
    size: UVec2,
}

struct PendingBatch {
    faces: Vec<Rc<PreparedFace>>,
    /// Each with its first quad.
    places: Vec<(Placement, u32)>,
    pixels: ResultBuffer,
    readback: Readback,
}

/// Room for the results of a batch.
struct ResultBuffer {
    quads: u32,
    output: Output<PixelQuad>,
}

impl<'a> BatchQueue<'a> {
    fn new(Synthesiser { gpu, style, kernels }: &'a Synthesiser, camera: &Camera) -> Self {
        let frame = FrameBuffer::new(camera, style);
        Self { gpu, renderer: BatchRenderer::new(gpu, kernels), pending: VecDeque::new(), frame, size: camera.size }
    }

    fn start<E: From<SynthError>>(
        &mut self,
        batch: Batch,
        take: &mut impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (gpu, needed, is_full) = (self.gpu, batch.quads, self.pending.len() == IN_FLIGHT);
        let spare = self.pending.pop_front_if(|_| is_full).map(|oldest| self.deliver(oldest, take)).transpose()?;
        let pixels = spare.filter(|spare| spare.quads >= needed).unwrap_or_else(|| {
            let quads = needed + needed / 4;
            ResultBuffer { quads, output: Output::new(gpu, quads as usize) }
        });
        let mut encoder = gpu.encoder();
        self.renderer.draw(&mut encoder, &batch, &pixels.output);
        let readback = pixels.output.start(gpu, encoder, needed as usize);
        let places = batch.places.into_iter().zip(batch.tiles.iter().map(|tile| tile.first_result)).collect();
        self.pending.push_back(PendingBatch { faces: batch.faces, places, pixels, readback });
        Ok(())
    }

    /// Hands over a batch's frames, and frees its room for another.
    fn deliver<E: From<SynthError>>(
        &mut self,
        PendingBatch { faces, places, pixels, readback }: PendingBatch,
        take: &mut impl FnMut(usize, usize, &[u8]) -> Result<(), E>,
    ) -> Result<ResultBuffer, E> {
        let (frame, size) = (&mut self.frame, self.size);
        let read = |quads: &[PixelQuad]| -> Result<(), E> {
            for (place, first) in &places {
                if place.starts_frame {
                    let face = faces.iter().find(|face| face.index == place.person).expect("a batch holds its faces");
                    frame.clear(face.clip.background(place.frame, size)?);
                }
                frame.paste(place, &quads[*first as usize..]);
                if place.ends_frame {
                    take(place.person, place.frame, frame.bytes())?;
                }
            }
            Ok(())
        };
        pixels.output.collect(self.gpu, readback, read).map_err(SynthError::from)??;
        Ok(pixels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synth::Script;
    use crate::synth::gpu::Schedule;

    #[test]
    fn the_schedules_of_hardware_and_software_draw_the_same() {
        let (gpu, script) = (Gpu::new(None).unwrap(), Script::yaw_sweep(-70.0, 70.0, 11));
        let camera = script.framing(UVec2::new(301, 207));
        for style in [Style { samples: 1, ..Style::default() }, Style { shadows: true, ..Style::default() }] {
            let mut synthesiser = Synthesiser::new(&gpu, style).unwrap();
            let [hardware, software] = [Schedule::HARDWARE, Schedule::SOFTWARE].map(|schedule| {
                let mut frames = Vec::new();
                let take = |_, _, rgb: &[u8]| {
                    frames.extend_from_slice(rgb);
                    Ok::<_, SynthError>(())
                };
                synthesiser.kernels.schedule = schedule;
                synthesiser.render([Ok(Face::generic().clone())], &camera, &script.shots, take).unwrap();
                frames
            });
            let differing = hardware.iter().zip(&software).filter(|(a, b)| a.abs_diff(**b) > 1).count();
            assert!(differing < 10, "{differing}");
            assert!(hardware.len() == software.len() && hardware.iter().filter(|&&byte| byte > 0).count() > 100_000);
        }
    }
}
