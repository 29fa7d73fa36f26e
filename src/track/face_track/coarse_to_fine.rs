//! Aligns faces with one frame, from coarse to fine.

use std::ops::ControlFlow;

use crate::Pose;
use crate::gpu::GpuError;
use crate::render::Scene;
use crate::track::align::alignment::Alignment;
use crate::track::align::gauss_newton::alternate;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::align::ransac;
use crate::track::face_track::FaceTrack;
use crate::track::frame::CameraFrame;
use crate::track::gpu::kernels::Rates;
use crate::track::light::sh_fit::{self, LightEstimate};
use crate::track::linearise::cell::{COARSE, Cell, FINE, LASTING, RECENT, zncc};
use crate::track::linearise::twist::{self, FACE, Twist};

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
/// The [`sh_fit::change`] that counts as a switched lamp.
const SWITCHED: f64 = 0.3;
/// The next frame is drawn ahead while predictions have lately been off by fewer millimetres than this.
const SMOOTH: f64 = 1.5;
/// That drawing is used unless it is this many millimetres from the prediction, the light has changed by this much, or
/// the frame between has this share of the recent albedo.
const AHEAD_MOVED: f64 = 3.0;
const AHEAD_RELIT: f64 = 0.02;
const AHEAD_MISSED: f32 = 0.32;

/// An alignment between two of its round trips.
struct Iteration {
    /// The pose to measure at next, and the one that the window was drawn for.
    pose: Pose,
    drawn: Pose,
    lighting: LightEstimate,
    level: usize,
    trips: u32,
    thumbnail: Thumbnail,
    flows_on: bool,
}

/// Aligns several faces, with the same dispatches and one round trip for each round of measurements.
pub fn together<'a>(
    tracks: impl IntoIterator<Item = &'a mut FaceTrack>,
    frame: &CameraFrame,
) -> Result<Vec<Alignment>, GpuError> {
    let begin = |(index, track): (usize, &'a mut FaceTrack)| (track.begin(frame), track, index);
    let mut unfinished: Vec<_> = tracks.into_iter().enumerate().map(begin).collect();
    let mut fits = Vec::new();
    while let Some(batcher) = unfinished.first().map(|(_, track, _)| track.window.batcher.clone()) {
        let request = |(iteration, track, _): &mut (Iteration, &mut FaceTrack, _)| {
            track.window.request(frame.picture, iteration.level, &iteration.pose)
        };
        let answers = batcher.run(unfinished.iter_mut().map(request).collect())?;
        for ((iteration, track, index), sums) in std::mem::take(&mut unfinished).into_iter().zip(answers) {
            let cells = track.window.cells(iteration.level, &iteration.pose, &sums);
            match track.step(frame, iteration, cells) {
                ControlFlow::Continue(iteration) => unfinished.push((iteration, track, index)),
                ControlFlow::Break(fit) => fits.push((index, fit)),
            }
        }
    }
    fits.sort_by_key(|&(index, _)| index);
    Ok(fits.into_iter().map(|(_, fit)| fit).collect())
}

impl FaceTrack {
    pub fn align(&mut self, frame: &CameraFrame) -> Result<Alignment, GpuError> {
        Ok(together([self], frame)?.remove(0))
    }

    fn begin(&mut self, frame: &CameraFrame) -> Iteration {
        let (pose, thumbnail, flows_on) = self.predict(frame);
        let drawn = self.aim_now_and_ahead(frame, pose);
        let level = if self.thumbnail.is_some() && self.motion.surprise <= ERRATIC { FINE } else { COARSE };
        Iteration { pose, drawn, lighting: self.lighting, level, trips: 0, thumbnail, flows_on }
    }

    /// Aims the window at about `pose`, and returns the pose that it is drawn for. While the head moves smoothly, each
    /// frame's window is drawn during the frame before, so that the adapter and the CPU work side by side.
    fn aim_now_and_ahead(&mut self, frame: &CameraFrame, pose: Pose) -> Pose {
        let (camera, light, continuous) = (frame.camera, self.lighting.light, self.thumbnail.is_some());
        let suits = |ahead: &Scene, missed: Option<Rates>| {
            continuous
                && ahead.camera == camera
                && twist::extent(&twist::between(&ahead.pose, &pose)) < AHEAD_MOVED
                && sh_fit::change(&ahead.light, &light) < AHEAD_RELIT
                && missed.is_none_or(|rates| rates.recent < AHEAD_MISSED)
        };
        let drawn = self.window.use_ahead(suits).unwrap_or_else(|| {
            self.aim(frame, pose, light);
            pose
        });
        if continuous && self.motion.surprise < SMOOTH {
            let pose = twist::apply(&pose, &twist::between(&self.motion.pose, &pose));
            self.window.aim_ahead(Scene { camera, pose, light });
        }
        drawn
    }

    /// Solves from the cells that were measured for an iteration, and ends it or says what to measure next.
    fn step(
        &mut self,
        frame: &CameraFrame,
        iteration: Iteration,
        cells: Vec<Cell>,
    ) -> ControlFlow<Alignment, Iteration> {
        let Iteration { pose: tried, mut drawn, mut lighting, mut level, trips, thumbnail, flows_on } = iteration;
        let (continuous, trip) = (self.thumbnail.is_some(), trips + 1);
        // Behind heavy cover the little that shows is not to be trusted far.
        let uncovered = (2.0 - 2.5 * self.occlusion).clamp(0.25, 1.0).powi(2);
        let gains = [GAINS[LASTING] * uncovered, if continuous { GAINS[RECENT] * uncovered } else { 0.0 }];
        let (most_coarse_trips, most_trips) = if continuous { (3, 5) } else { (5, 8) };
        let mut clear = self.mask.clear(&cells);
        let zncc = [LASTING, RECENT].map(|layer| zncc(&cells, &clear, layer));
        let kept = if continuous { zncc[RECENT] / self.usual[RECENT].max(0.01) } else { 1.0 };
        let startled = kept < 0.8;
        let mut prior = self.motion.prior(&tried);
        prior.expect(&Twist::zeros(), &twist::information(20.0, 8.0 * STEP_TURN[level], STEP_TURN[level]));
        if startled && level == FINE {
            ransac::distrust_outliers(&cells, &mut clear, &prior);
        }
        let solution = alternate(&cells, &clear, gains, &lighting.light, &prior);
        let mut pose = twist::apply(&tried, &solution.motion);

        let converged = twist::extent(&solution.motion) < CONVERGED[level];
        let change = sh_fit::change(&self.explained, &solution.light);
        // A and B were taken under the old light, so a step after a switch is not to be trusted.
        let switched = trip == 1 && change > SWITCHED;
        if switched || (trip < 5 && twist::extent(&twist::between(&drawn, &pose)) > REDRAW) {
            lighting = LightEstimate::estimate(&cells, &clear, (!switched).then_some(lighting.lamp));
            pose = if switched { tried } else { pose };
            drawn = pose;
            self.aim(frame, pose, lighting.light);
        } else if level == FINE && (converged && (trip > 1 || !startled) || trip >= most_trips) {
            let (relit, jolted) = ((4.0 * change).min(1.0), kept < 0.7);
            return ControlFlow::Break(Alignment {
                lamp_switched: sh_fit::change(&self.lighting.light, &lighting.light) > SWITCHED,
                pose,
                cells,
                tried,
                solution,
                thumbnail,
                zncc,
                flows_on,
                relit,
                jolted,
            });
        }
        if trip == 1 && !switched && zncc[LASTING].max(zncc[RECENT]) < 0.5 {
            level = COARSE;
        } else if converged || trip >= most_coarse_trips {
            level = FINE;
        }
        ControlFlow::Continue(Iteration { pose, drawn, lighting, level, trips: trip, thumbnail, flows_on })
    }

    /// The pose to start from, this frame's thumbnail, and whether it is much like the last.
    fn predict(&mut self, frame: &CameraFrame) -> (Pose, Thumbnail, bool) {
        self.motion.wait(frame.interval);
        let mut pose = self.motion.predicted();
        let thumbnail = Thumbnail::new(frame, self.bounds(&pose, &frame.camera), self.thumbnail.as_ref());
        let [from, expected] = [self.motion.pose, pose].map(|pose| pose.camera_from_head(FACE));
        let seek = |last| thumbnail.seek(last, frame, frame.camera.project(from), frame.camera.project(expected));
        let found = self.thumbnail.as_ref().and_then(seek);
        if let Some(found) = found.as_ref().filter(|found| found.unexpected) {
            pose.translation += frame.camera.ray(found.centre) * expected.z - expected;
        }
        (pose, thumbnail, found.is_some_and(|found| found.likeness > 0.5))
    }
}
