//! Gallery scoring by synthesis: the distance of every frame of a probe from every enrolled face.

use glam::UVec2;
use image::DynamicImage;

use super::{Failure, TimedWork, swinging_head, with_finer_mesh, worst};
use crate::bench::Check;
use crate::bench::reference::somebody;
use crate::face::Face;
use crate::gallery::View;
use crate::gpu::Gpu;
use crate::recognize::{Comparer, Difference};

const PROBE_FRAMES: usize = 16;
const FRAME_SIZE: UVec2 = UVec2::splat(160);
/// Millimetres, as in a [`Recognizer`](crate::recognize::Recognizer).
const TEXEL: f32 = 2.0;

pub struct Scoring {
    comparer: Comparer,
    faces: Vec<Face>,
    /// Each frame shows another person, from all over the gallery and, if that is small, from beyond it.
    frames: Vec<View>,
    shown: Vec<usize>,
    distances: Vec<Vec<f64>>,
}

impl Scoring {
    pub fn new(gpu: &Gpu, cuts: u32, people: u32) -> Self {
        let person = |seed: usize| somebody(seed as u64).with_texels_up_to(TEXEL);
        let last = (people as usize).max(PROBE_FRAMES) - 1;
        let shown: Vec<_> = (0..PROBE_FRAMES).map(|frame| frame * last / (PROBE_FRAMES - 1)).collect();
        let view = |(frame, &seed): (usize, &usize)| {
            let (shot, face) =
                (swinging_head(FRAME_SIZE, 2.0 * frame as f64 / PROBE_FRAMES as f64 - 1.0), person(seed));
            let picture = DynamicImage::from(shot.picture_of(&face)).into_rgba8();
            View { picture, scene: shot.scene(), shape: face.mesh.positions, quality: 1.0 }
        };
        Self {
            comparer: Comparer::new(gpu),
            faces: (0..people as usize).map(|seed| with_finer_mesh(person(seed), cuts)).collect(),
            frames: shown.iter().enumerate().map(view).collect(),
            shown,
            distances: Vec::new(),
        }
    }
}

impl TimedWork for Scoring {
    fn step(&mut self, _: usize) -> Result<(), Failure> {
        self.frames.rotate_left(1);
        self.shown.rotate_left(1);
        self.distances = self.comparer.distances(&self.frames, &self.faces, Difference::Local)?;
        Ok(())
    }

    fn check(&self) -> Check {
        let distance = |person: usize, frame: usize| self.distances.get(person)?.get(frame).copied();
        let of = |is_own: bool| {
            let pairs = (0..self.faces.len()).flat_map(|person| (0..PROBE_FRAMES).map(move |frame| (person, frame)));
            let pairs = pairs.filter(move |&(person, frame)| (self.shown[frame] == person) == is_own);
            pairs.map(|(person, frame)| distance(person, frame).unwrap_or(f64::NAN))
        };
        let ratio = worst(of(true)) * worst(of(false).map(f64::recip));
        Check::new("largest distance from the right person over the least from a wrong one", ratio, 0.8)
    }

    fn frames(&self) -> u32 {
        (self.faces.len() * PROBE_FRAMES) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::super::assert_check_catches;
    use super::*;

    #[test]
    fn distances_that_are_stale_constant_or_missing_fail() {
        assert_check_catches::<Scoring>(
            |gpu| Scoring::new(gpu, 1, 2),
            &[
                |work| work.shown.rotate_left(1),
                |work| work.distances.iter_mut().for_each(|frames| frames.fill(0.0)),
                |work| work.distances.truncate(1),
            ],
        );
    }
}
