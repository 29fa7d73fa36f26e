//! Aligns faces with one frame, from coarse to fine.

use std::ops::ControlFlow;

use super::FaceModel;
use crate::Pose;
use crate::gpu::GpuError;
use crate::render::Scene;
use crate::track::Parameters;
use crate::track::align::alignment::Alignment;
use crate::track::align::expression_flow::WeightPrior;
use crate::track::align::gauss_newton::{Start, alternate};
use crate::track::align::motion_model::MotionModel;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::align::ransac;
use crate::track::frame::CameraFrame;
use crate::track::light::sh_fit::{self, LightEstimate};
use crate::track::light::shading::Shading;
use crate::track::linearise::cell::{COARSE, Cell, FINE, LASTING, RECENT, zncc};
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::{self, FACE, Twist};
use crate::track::occlusion::mask::OcclusionMask;

/// What was drawn ahead is used unless it is this many millimetres from the prediction, or the light has changed by
/// this much.
const AHEAD_MOVED: f64 = 3.0;
const AHEAD_RELIT: f64 = 0.02;

/// An alignment between two of its round trips.
pub struct Iteration {
    /// The pose to measure at next, and the one that the window was drawn for.
    pub pose: Pose,
    drawn: Pose,
    lighting: LightEstimate,
    level: usize,
    trips: u32,
    thumbnail: Thumbnail,
    flows_on: bool,
}

/// Aligns several faces from where they start. They share the dispatches, and one round trip for each round of
/// measurements.
pub fn align<'a>(
    starts: impl Iterator<Item = (Iteration, &'a mut FaceModel)>,
    frame: &CameraFrame,
    p: &Parameters,
) -> Result<Vec<Alignment>, GpuError> {
    let mut unfinished: Vec<_> = starts.enumerate().map(|(index, (start, model))| (start, model, index)).collect();
    let mut finished = Vec::new();
    while let Some(batcher) = unfinished.first().map(|(_, model, _)| model.window.batcher.clone()) {
        let request = |(iteration, model, _): &mut (Iteration, &mut FaceModel, _)| {
            model.window.request(frame.picture, iteration.level, &iteration.pose)
        };
        let answers = batcher.run(unfinished.iter_mut().map(request).collect())?;
        for ((iteration, model, index), sums) in std::mem::take(&mut unfinished).into_iter().zip(answers) {
            let cells = model.window.cells(iteration.level, &iteration.pose, &sums);
            match model.step(frame, iteration, cells, p) {
                ControlFlow::Continue(iteration) => unfinished.push((iteration, model, index)),
                ControlFlow::Break(alignment) => finished.push((index, alignment)),
            }
        }
    }
    finished.sort_by_key(|&(index, _)| index);
    Ok(finished.into_iter().map(|(_, alignment)| alignment).collect())
}

impl FaceModel {
    /// Forgets how the face moved and what covered it, for it to be taken up again at `pose`.
    pub fn restart_motion(&mut self, pose: Pose) {
        (self.motion, self.peak_occlusion) = (MotionModel::new(pose), 0.0);
    }

    /// Aligns from `pose` with the lasting albedo alone, as if there had been no frame before.
    pub fn align_from(&mut self, frame: &CameraFrame, pose: Pose, p: &Parameters) -> Result<Alignment, GpuError> {
        (self.occluders.mask, self.occlusion, self.thumbnail) = (OcclusionMask::default(), 0.0, None);
        self.motion.pose = pose;
        self.window.aim(Scene { camera: frame.camera, pose, light: self.lighting.light });
        let thumbnail = Thumbnail::new(frame, self.bounds(&pose, &frame.camera), None);
        let first = Iteration {
            pose,
            drawn: pose,
            lighting: self.lighting,
            level: COARSE,
            trips: 0,
            thumbnail,
            flows_on: false,
        };
        Ok(align([(first, self)].into_iter(), frame, p)?.remove(0))
    }

    /// Starts from the motion model's prediction, shifted to where the last frame's thumbnail is found.
    pub fn predict(&mut self, frame: &CameraFrame, p: &Parameters) -> Iteration {
        self.motion.wait(frame.interval);
        let mut pose = self.motion.predicted(p);
        let thumbnail = Thumbnail::new(frame, self.bounds(&pose, &frame.camera), self.thumbnail.as_ref());
        let [from, expected] = [self.motion.pose, pose].map(|pose| pose.camera_from_head(FACE));
        let seek = |last| thumbnail.seek(last, frame.camera.project(from), frame.camera.project(expected));
        let found = self.thumbnail.as_ref().and_then(seek);
        if let Some(found) = found.as_ref().filter(|found| found.unexpected) {
            pose.translation += frame.camera.ray(found.centre) * expected.z - expected;
        }
        let likeness = found.map_or(0.0, |found| found.likeness);
        let flows_on = likeness > 0.5;
        let level = if self.motion.miss <= p.erratic_miss || likeness > p.plain_shift { FINE } else { COARSE };
        Iteration {
            pose,
            drawn: self.aim_now_and_ahead(frame, pose, p),
            lighting: self.lighting,
            level,
            trips: 0,
            thumbnail,
            flows_on,
        }
    }

    /// Aims the window at about `pose`, and returns the pose that it is drawn for. While the head moves smoothly, each
    /// frame's window is drawn during the frame before, so that the adapter and the CPU work side by side.
    fn aim_now_and_ahead(&mut self, frame: &CameraFrame, pose: Pose, p: &Parameters) -> Pose {
        let (camera, light) = (frame.camera, self.lighting.light);
        let suits = |ahead: &Scene| {
            ahead.camera == camera
                && twist::extent(&twist::between(&ahead.pose, &pose)) < AHEAD_MOVED
                && sh_fit::change(&ahead.light, &light) < AHEAD_RELIT
        };
        let drawn = self.window.use_ahead(suits).unwrap_or_else(|| {
            self.window.aim(Scene { camera, pose, light });
            pose
        });
        if self.motion.miss < p.smooth_miss {
            let pose = twist::apply(&pose, &twist::between(&self.motion.pose, &pose));
            self.window.aim_ahead(Scene { camera, pose, light });
        }
        drawn
    }

    /// Solves from the cells that were measured, and ends the alignment or says what to measure next.
    fn step(
        &mut self,
        frame: &CameraFrame,
        iteration: Iteration,
        cells: Vec<Cell>,
        p: &Parameters,
    ) -> ControlFlow<Alignment, Iteration> {
        let Iteration { pose: tried, mut drawn, mut lighting, mut level, trips, thumbnail, flows_on } = iteration;
        let (is_continuous, trip) = (self.thumbnail.is_some(), trips + 1);
        // Behind heavy cover the little that shows is not to be trusted far.
        let uncovered = (2.0 - 2.5 * self.occlusion).clamp(0.25, 1.0).powi(2);
        let gains = [p.lasting_gain * uncovered, if is_continuous { p.recent_gain * uncovered } else { 0.0 }];
        let (most_coarse_trips, most_trips) =
            if is_continuous { (p.most_coarse_trips as u32, p.most_trips as u32) } else { (5, 8) };
        let mut clear = self.occluders.clear(&cells);
        let zncc = [LASTING, RECENT].map(|layer| zncc(&cells, &clear, layer));
        let kept = if is_continuous { zncc[RECENT] / self.usual_zncc[RECENT].max(0.01) } else { 1.0 };
        let is_disturbed = kept < p.ransac_below;
        let mut prior = NormalEquations::default();
        if is_continuous {
            prior = self.motion.prior(&tried, p);
        } else {
            prior.expect(
                &twist::between(&tried, &self.motion.pose),
                &twist::information(8.0 * p.restart_spread, 12.0 * p.restart_spread, p.restart_spread),
            );
        }
        let step_turn = [p.fine_step_turn, p.coarse_step_turn][level];
        prior.expect(&Twist::zeros(), &twist::information(20.0, 8.0 * step_turn, step_turn));
        if is_disturbed && level == FINE {
            ransac::distrust_outliers(&cells, &mut clear, &prior, p);
        }
        let seconds = if is_continuous { frame.interval } else { 1.0 };
        let expression_prior = WeightPrior::new(&self.window.expression, &self.expression, seconds, p);
        let start = Start {
            pose: tried,
            light: lighting.light,
            weights: self.window.expression,
            motion_prior: prior,
            expression_prior,
        };
        let solution = alternate(&cells, &clear, gains, &start, p);
        self.window.expression = solution.weights.map(|weight| weight.clamp(-1.2, 1.5));
        let mut pose = twist::apply(&tried, &solution.motion);

        let converged = twist::extent(&solution.motion).max(p.expression_extent * solution.expression.amax())
            < [p.fine_converged, p.coarse_converged][level];
        let change = sh_fit::change(&self.explained, &solution.light);
        // A and B were taken under the old light, so a step after a switch is not to be trusted.
        let switched = trip == 1 && change > p.lamp_switch;
        if switched || (trip < 5 && twist::extent(&twist::between(&drawn, &pose)) > p.redraw_distance) {
            let lamp = self.lamp.peek(&Shading::of_cells(&cells, &clear, tried, p), switched, p);
            lighting = LightEstimate::near(lamp, &cells, &clear, p);
            pose = if switched { tried } else { pose };
            drawn = pose;
            self.window.aim(Scene { camera: frame.camera, pose, light: lighting.light });
        } else if level == FINE && (converged && (trip > 1 || !is_disturbed) || trip >= most_trips) {
            let (relit, jolted) = ((4.0 * change).min(1.0), kept < p.jolt_below);
            let lamp_switched = sh_fit::change(&self.lighting.light, &lighting.light) > p.lamp_switch;
            return ControlFlow::Break(Alignment {
                pose,
                cells,
                tried,
                solution,
                thumbnail,
                zncc,
                flows_on,
                relit,
                lamp_switched,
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
}
