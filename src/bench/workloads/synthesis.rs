//! Batch synthesis, from faces and a script to RGB frames in memory.

use glam::{DVec3, UVec2};

use super::{Failure, TimedWork, pixel_check, with_finer_mesh, worst, wrong_share};
use crate::Camera;
use crate::bench::Check;
use crate::bench::reference::{Caster, somebody};
use crate::face::Face;
use crate::gpu::Gpu;
use crate::render::Scene;
use crate::synth::{Lamp, Lighting, Script, Shot, Style, SynthError, Synthesiser};

/// A batch has one more person for each this many frames.
const FRAMES_A_PERSON: u32 = 64;

pub struct Synthesis {
    synthesiser: Synthesiser,
    faces: Vec<Face>,
    camera: Camera,
    shots: Vec<Shot>,
    /// The first, the middle and the last frame of the latest step, each with its place in the batch.
    kept: [(usize, Vec<u8>); 3],
    delivered: usize,
}

impl Synthesis {
    pub fn new(gpu: &Gpu, size: UVec2, cuts: u32, batch: u32) -> Result<Self, SynthError> {
        let people = batch.div_ceil(FRAMES_A_PERSON);
        let lamps =
            [Lamp::at(-35.0, 20.0, DVec3::new(0.8, 0.7, 0.5)), Lamp::at(50.0, -10.0, DVec3::new(0.1, 0.2, 0.4))];
        let script = Script::yaw_sweep(-30.0, 30.0, batch.div_ceil(people) as usize)
            .lit_by(&[Lighting::from_lamps(&lamps, DVec3::splat(0.1))]);
        let total = people as usize * script.shots.len();
        Ok(Self {
            synthesiser: Synthesiser::new(gpu, Style::default())?,
            faces: (0..people).map(|seed| with_finer_mesh(somebody(seed.into()), cuts)).collect(),
            camera: Script::yaw_sweep(-30.0, 30.0, 9).framing(size),
            shots: script.shots,
            kept: [0, total / 2, total - 1].map(|place| (place, Vec::new())),
            delivered: 0,
        })
    }

    fn wrong_share(&self, (place, frame): &(usize, Vec<u8>)) -> f64 {
        let (face, shot) = (&self.faces[place / self.shots.len()], &self.shots[place % self.shots.len()]);
        let caster = Caster::new(face, &Scene { camera: self.camera, pose: shot.pose, light: shot.lighting.grey() });
        wrong_share(self.camera.size, |pixel| {
            let found = frame.as_chunks::<3>().0.get((pixel.y * self.camera.size.x + pixel.x) as usize)?;
            let expected = caster.colour(pixel, Style::default().samples, &shot.lighting.channels, DVec3::ZERO);
            let is_right = expected.unwrap_or_default().abs_diff_eq(found.map(f64::from).into(), 1.5);
            (!is_right || expected.is_some()).then_some(is_right)
        })
    }
}

impl TimedWork for Synthesis {
    fn step(&mut self, index: usize) -> Result<(), Failure> {
        self.shots.iter_mut().for_each(|shot| shot.pose.translation.x += [2.0, -2.0][index % 2]);
        self.delivered = 0;
        let shot = |person: usize, frame: usize, rgb: &[u8]| {
            let wanted = self.kept.iter_mut().filter(|(place, _)| *place == person * self.shots.len() + frame);
            wanted.for_each(|(_, kept)| rgb.clone_into(kept));
            self.delivered += 1;
            Ok::<_, SynthError>(())
        };
        Ok(self.synthesiser.render(self.faces.iter().cloned().map(Ok), &self.camera, &self.shots, shot)?)
    }

    fn check(&self) -> Check {
        let missing = 1.0 - self.delivered as f64 / f64::from(self.frames());
        let shares = self.kept.iter().map(|kept| self.wrong_share(kept));
        pixel_check(if missing == 0.0 { worst(shares) } else { 1.0 })
    }

    fn frames(&self) -> u32 {
        (self.faces.len() * self.shots.len()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::super::assert_check_catches;
    use super::*;

    #[test]
    fn frames_that_are_dim_missing_or_of_another_person_fail() {
        assert_check_catches::<Synthesis>(
            |gpu| Synthesis::new(gpu, UVec2::splat(48), 1, 66).unwrap(),
            &[
                |work| work.kept[1].1.iter_mut().for_each(|byte| *byte = byte.saturating_sub(3)),
                |work| work.delivered -= 1,
                |work| work.faces.reverse(),
            ],
        );
    }
}
