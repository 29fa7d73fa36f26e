//! Seeded random poses, lights, expressions and backgrounds. Each draw depends only on the seed, the person's name and
//! the frame's number, so any part of a data set can be made alone.

use glam::{DVec3, UVec2};
use sha2::{Digest, Sha256};

use super::script::{Angles, pose_about_pivot};
use super::{Backgrounds, Lamp, Lighting, Script, Shot};
use crate::Camera;
use crate::face::expression::BlendShape::{self, *};
use crate::face::expression::{LOOKS, NEUTRAL, SHAPES, Weights};

/// Millimetres by which a random pose may be moved along each of the camera's axes.
const SHIFT: DVec3 = DVec3::new(12.0, 12.0, 50.0);
/// The logarithm of the colour of a warm lamp, over white. A cool one has the opposite.
const WARMTH: DVec3 = DVec3::new(0.2, -0.03, -0.35);

/// What differs between people, or between frames. By default nothing does.
#[derive(Clone, Debug, Default)]
pub struct Variation {
    /// The same seed gives the same draws.
    pub seed: u64,
    /// Draws poses evenly within these angles.
    pub pose: Option<Angles>,
    /// Draws lights, and multiplies them by this.
    pub light: Option<f64>,
    /// Whether to draw expressions.
    pub expression: bool,
    /// Draws one of these pictures to lie behind the face.
    pub backgrounds: Option<Backgrounds>,
    /// Whether each frame has a draw of its own. If not, one lasts through all of a person's frames.
    pub each_frame: bool,
}

impl Variation {
    /// The ranges of random poses, for the angles that have none given.
    pub const USUAL_ANGLES: Angles = Angles { pitch: [-20.0, 20.0], yaw: [-45.0, 45.0], roll: [-15.0, 15.0] };

    /// Whether people's shots differ from the script's.
    pub fn changes_shots(&self) -> bool {
        self.pose.is_some() || self.light.is_some() || self.expression
    }

    /// The script's `frame` as the person with this name has it.
    ///
    /// # Panics
    /// If the script has no such frame.
    pub fn shot(&self, script: &Script, name: &str, frame: usize) -> Shot {
        let mut shot = script.shots[frame];
        if let Some(angles) = self.pose {
            let mut random = self.draws("pose", name, frame);
            let [shares, shift] = [(); 2].map(|()| DVec3::from([(); 3].map(|()| random.within(0.0, 1.0))));
            shot.pose = pose_about_pivot(angles.at(shares), (2.0 * shift - 1.0) * SHIFT);
        }
        if let Some(gain) = self.light {
            shot.lighting = self.draws("light", name, frame).lighting().scaled(gain);
        }
        if self.expression {
            shot.expression = self.draws("expression", name, frame).expression();
        }
        shot
    }

    /// [`Script::framing`] for all that may be drawn, so that it is the same for every person and seed.
    pub fn framing(&self, script: &Script, size: UVec2) -> Camera {
        let (Some(angles), Some(&first)) = (self.pose, script.shots.first()) else { return script.framing(size) };
        let grid = (0..125).map(|index| DVec3::from([1, 5, 25].map(|place| f64::from(index / place % 5) / 4.0)));
        let poses = grid.flat_map(|shares| {
            [-1.0, 1.0].map(|side| pose_about_pivot(angles.at(shares), DVec3::new(side, side, -1.0) * SHIFT))
        });
        Script { shots: poses.map(|pose| Shot { pose, ..first }).collect() }.framing(size)
    }

    /// Which of so many backgrounds a frame has.
    pub(in crate::synth) fn background(&self, name: &str, frame: usize, count: usize) -> usize {
        self.draws("background", name, frame).within(0.0, count as f64) as usize
    }

    /// Each `kind` has numbers of its own, so that varying one more thing leaves the others as they were.
    fn draws(&self, kind: &str, name: &str, frame: usize) -> Draws {
        let key = format!("{kind} {} {} {name}", self.seed, if self.each_frame { frame } else { 0 });
        let digest = Sha256::digest(key);
        Draws(fastrand::Rng::with_seed(u64::from_le_bytes(std::array::from_fn(|byte| digest[byte]))))
    }
}

struct Draws(fastrand::Rng);

impl Draws {
    fn within(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.0.u32(..)) / 2.0_f64.powi(32)
    }

    fn colour(&mut self, least: f64, most: f64) -> DVec3 {
        self.within(least, most) * (self.within(-1.0, 1.0) * WARMTH).exp()
    }

    /// A main lamp in front, a weak one from anywhere, and even light.
    fn lighting(&mut self) -> Lighting {
        let main = Lamp::at(self.within(-80.0, 80.0), self.within(-15.0, 55.0), self.colour(0.4, 1.0));
        let fill = Lamp::at(self.within(-150.0, 150.0), self.within(-30.0, 60.0), self.colour(0.0, 0.25));
        Lighting::from_lamps(&[main, fill], self.colour(0.1, 0.35))
    }

    /// With this `chance`, a weight up to `most`; otherwise 0.
    fn sometimes(&mut self, chance: f64, most: f64) -> f64 {
        (1.0 - self.within(0.0, 1.0) / chance).max(0.0) * most
    }

    /// Muscles that oppose each other are not used together, and the two sides differ a little.
    fn expression(&mut self) -> Weights {
        let smile = self.sometimes(0.45, 1.0);
        let pucker = self.sometimes(0.3, 0.8) * f64::from(smile == 0.0);
        let bare = smile * self.sometimes(0.7, 0.8);
        let frown = self.sometimes(0.25, 1.0);
        let [inner_up, outer_up] = [(); 2].map(|()| self.sometimes(0.3, 1.0) * f64::from(frown == 0.0));
        let blink = self.sometimes(0.2, 1.4);
        let wide = self.sometimes(0.15, 0.8) * f64::from(blink == 0.0);
        let groups: [(&[BlendShape], f64); 10] = [
            (&[JawOpen], self.sometimes(0.45, 0.6)),
            (&[MouthSmileLeft, MouthSmileRight], smile),
            (&[MouthPucker], pucker),
            (&[MouthUpperUpLeft, MouthUpperUpRight], bare),
            (&[MouthLowerDownLeft, MouthLowerDownRight], bare),
            (&[BrowDownLeft, BrowDownRight], frown),
            (&[BrowInnerUp], inner_up),
            (&[BrowOuterUpLeft, BrowOuterUpRight], outer_up),
            (&[EyeBlinkLeft, EyeBlinkRight], blink),
            (&[EyeWideLeft, EyeWideRight], wide),
        ];
        let mut weights = NEUTRAL;
        for (shapes, weight) in groups {
            shapes
                .iter()
                .for_each(|&shape| weights[shape as usize] = (weight * self.within(0.85, 1.0)).min(1.0) as f32);
        }
        let look = DVec3::new(self.within(-0.6, 0.6), self.within(-0.25, 0.25), 0.0);
        weights[SHAPES..].copy_from_slice(&LOOKS.map(|(_, direction)| look.dot(direction).max(0.0) as f32));
        weights
    }
}
