//! Aligns faces with one frame, from coarse to fine.

use std::ops::ControlFlow;

use super::Shot;
use super::cell::{Cell, LASTING, Motion, RECENT, agreement};
use super::consensus;
use super::follower::Follower;
use super::lighting::{self, Lighting};
use super::motion::{self, FACE};
use super::pace::Rates;
use super::shift::Thumbnail;
use super::solve::{Solution, alternate};
use super::window::{COARSE, FINE};
use crate::Pose;
use crate::gpu::GpuError;
use crate::render::Scene;

/// How many independent samples a cell's detail is worth, against the lasting and the recent albedo.
const GAINS: [f64; 2] = [6.0, 3.6];
/// Start coarse when predictions have lately been off by this many millimetres.
const ERRATIC: f64 = 2.0;
/// A level has converged when its step is below this many millimetres. Indexed by level.
const CONVERGED: [f64; 2] = [0.8, 3.0];
/// The spread in degrees of one step's turn. Coarse cells find the face, but tell turning from shifting poorly.
const STEP_TURN: [f64; 2] = [4.0, 1.0];
/// The window is drawn again once the face has left it by this many millimetres.
const REDRAW: f64 = 8.0;
/// The [`lighting::change`] that counts as a switched lamp.
const SWITCHED: f64 = 0.3;
/// The next frame is drawn ahead while predictions have lately been off by fewer millimetres than this.
const SMOOTH: f64 = 1.5;
/// That drawing is used unless it is this many millimetres from the prediction, the light has changed by this much, or
/// the frame between has this share of the recent albedo.
const AHEAD_MOVED: f64 = 3.0;
const AHEAD_RELIT: f64 = 0.02;
const AHEAD_MISSED: f32 = 0.32;

/// The face aligned with one frame. Nothing has been learned from it yet.
pub(super) struct Fit {
    pub pose: Pose,
    /// The fine cells, the pose that they were measured at, and the step from there.
    pub cells: Vec<Cell>,
    pub tried: Pose,
    pub solution: Solution,
    pub thumbnail: Thumbnail,
    /// The correlation of the uncovered detail with each albedo.
    pub agreement: [f64; 2],
    /// Whether the frame plainly follows from the last, with no cut between them.
    pub flows_on: bool,
    /// How much the light has changed since the last frame, from 0 to 1.
    pub relit: f64,
    /// Whether that shows on the generic face too. Another person's skin changes `relit` alone.
    pub lamp_switched: bool,
    /// Whether the face suddenly stopped looking as it just did.
    pub jolted: bool,
}

impl Fit {
    /// Whether the face and the frame both broke with the last, as at a cut.
    pub fn is_abrupt(&self) -> bool {
        self.jolted && !self.flows_on
    }
}

/// An alignment between two of its round trips.
struct Attempt {
    /// The pose to measure at next, and the one that the window was drawn for.
    pose: Pose,
    drawn: Pose,
    lighting: Lighting,
    level: usize,
    trips: u32,
    thumbnail: Thumbnail,
    flows_on: bool,
}

/// Aligns several faces, with the same dispatches and one round trip for each round of measurements.
pub(super) fn together<'a>(
    followers: impl IntoIterator<Item = &'a mut Follower>,
    shot: &Shot,
) -> Result<Vec<Fit>, GpuError> {
    let begin = |(index, follower): (usize, &'a mut Follower)| (follower.begin(shot), follower, index);
    let mut unfinished: Vec<_> = followers.into_iter().enumerate().map(begin).collect();
    let mut fits = Vec::new();
    while let Some(stage) = unfinished.first().map(|(_, follower, _)| follower.window.stage.clone()) {
        let order = |(attempt, follower, _): &mut (Attempt, &mut Follower, _)| {
            follower.window.order(shot.picture, attempt.level, &attempt.pose)
        };
        let answers = stage.run(unfinished.iter_mut().map(order).collect())?;
        for ((attempt, follower, index), sums) in std::mem::take(&mut unfinished).into_iter().zip(answers) {
            let cells = follower.window.cells(attempt.level, &attempt.pose, &sums);
            match follower.step(shot, attempt, cells) {
                ControlFlow::Continue(attempt) => unfinished.push((attempt, follower, index)),
                ControlFlow::Break(fit) => fits.push((index, fit)),
            }
        }
    }
    fits.sort_by_key(|&(index, _)| index);
    Ok(fits.into_iter().map(|(_, fit)| fit).collect())
}

impl Follower {
    pub fn align(&mut self, shot: &Shot) -> Result<Fit, GpuError> {
        Ok(together([self], shot)?.remove(0))
    }

    fn begin(&mut self, shot: &Shot) -> Attempt {
        let (pose, thumbnail, flows_on) = self.predict(shot);
        let drawn = self.aim_now_and_ahead(shot, pose);
        let level = if self.thumbnail.is_some() && self.trajectory.surprise <= ERRATIC { FINE } else { COARSE };
        Attempt { pose, drawn, lighting: self.lighting, level, trips: 0, thumbnail, flows_on }
    }

    /// Aims the window at about `pose`, and returns the pose that it is drawn for. While the head moves smoothly, each
    /// frame's window is drawn during the frame before, so that the adapter and the CPU work side by side.
    fn aim_now_and_ahead(&mut self, shot: &Shot, pose: Pose) -> Pose {
        let (camera, light, continuous) = (shot.camera, self.lighting.light, self.thumbnail.is_some());
        let suits = |ahead: &Scene, missed: Option<Rates>| {
            continuous
                && ahead.camera == camera
                && motion::extent(&motion::between(&ahead.pose, &pose)) < AHEAD_MOVED
                && lighting::change(&ahead.light, &light) < AHEAD_RELIT
                && missed.is_none_or(|rates| rates.recent < AHEAD_MISSED)
        };
        let drawn = self.window.use_ahead(suits).unwrap_or_else(|| {
            self.aim(shot, pose, light);
            pose
        });
        if continuous && self.trajectory.surprise < SMOOTH {
            let pose = motion::apply(&pose, &motion::between(&self.trajectory.pose, &pose));
            self.window.aim_ahead(Scene { camera, pose, light });
        }
        drawn
    }

    /// Solves from the cells that were measured for an attempt, and ends it or says what to measure next.
    fn step(&mut self, shot: &Shot, attempt: Attempt, cells: Vec<Cell>) -> ControlFlow<Fit, Attempt> {
        let Attempt { pose: tried, mut drawn, mut lighting, mut level, trips, thumbnail, flows_on } = attempt;
        let (continuous, trip) = (self.thumbnail.is_some(), trips + 1);
        // Behind heavy cover the little that shows is not to be trusted far.
        let uncovered = (2.0 - 2.5 * self.occlusion).clamp(0.25, 1.0).powi(2);
        let gains = [GAINS[LASTING] * uncovered, if continuous { GAINS[RECENT] * uncovered } else { 0.0 }];
        let (most_coarse_trips, most_trips) = if continuous { (3, 5) } else { (5, 8) };
        let mut clear = self.mask.clear(&cells);
        let agreement = [LASTING, RECENT].map(|layer| agreement(&cells, &clear, layer));
        let kept = if continuous { agreement[RECENT] / self.usual[RECENT].max(0.01) } else { 1.0 };
        let startled = kept < 0.8;
        let mut prior = self.trajectory.prior(&tried);
        prior.expect(&Motion::zeros(), &motion::information(20.0, 8.0 * STEP_TURN[level], STEP_TURN[level]));
        if startled && level == FINE {
            consensus::distrust_outliers(&cells, &mut clear, &prior);
        }
        let solution = alternate(&cells, &clear, gains, &lighting.light, &prior);
        let mut pose = motion::apply(&tried, &solution.motion);

        let converged = motion::extent(&solution.motion) < CONVERGED[level];
        let change = lighting::change(&self.explained, &solution.light);
        // A and B were taken under the old light, so a step after a switch is not to be trusted.
        let switched = trip == 1 && change > SWITCHED;
        if switched || (trip < 5 && motion::extent(&motion::between(&drawn, &pose)) > REDRAW) {
            lighting = Lighting::estimate(&cells, &clear, (!switched).then_some(lighting.lamp));
            pose = if switched { tried } else { pose };
            drawn = pose;
            self.aim(shot, pose, lighting.light);
        } else if level == FINE && (converged && (trip > 1 || !startled) || trip >= most_trips) {
            let (relit, jolted) = ((4.0 * change).min(1.0), kept < 0.7);
            return ControlFlow::Break(Fit {
                lamp_switched: lighting::change(&self.lighting.light, &lighting.light) > SWITCHED,
                pose,
                cells,
                tried,
                solution,
                thumbnail,
                agreement,
                flows_on,
                relit,
                jolted,
            });
        }
        if trip == 1 && !switched && agreement[LASTING].max(agreement[RECENT]) < 0.5 {
            level = COARSE;
        } else if converged || trip >= most_coarse_trips {
            level = FINE;
        }
        ControlFlow::Continue(Attempt { pose, drawn, lighting, level, trips: trip, thumbnail, flows_on })
    }

    /// The pose to start from, this frame's thumbnail, and whether it is much like the last.
    fn predict(&mut self, shot: &Shot) -> (Pose, Thumbnail, bool) {
        self.trajectory.wait(shot.interval);
        let mut pose = self.trajectory.predicted();
        let thumbnail = Thumbnail::new(shot, self.bounds(&pose, &shot.camera), self.thumbnail.as_ref());
        let [from, expected] = [self.trajectory.pose, pose].map(|pose| pose.camera_from_head(FACE));
        let seek = |last| thumbnail.seek(last, shot, shot.camera.project(from), shot.camera.project(expected));
        let found = self.thumbnail.as_ref().and_then(seek);
        if let Some(found) = found.as_ref().filter(|found| found.unexpected) {
            pose.translation += shot.camera.ray(found.centre) * expected.z - expected;
        }
        (pose, thumbnail, found.is_some_and(|found| found.likeness > 0.5))
    }
}
