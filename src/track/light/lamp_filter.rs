//! Separates the lamp from the albedo over time: the albedo turns with the head, and the lamp stays in camera axes.
//!
//! An extended information filter holds both. It is updated only at key frames, when the head or the lamp has moved.
//! Every frame is also fitted on its own under the filter's albedo, and the change of that fit since the last key frame
//! tells how far the lamp has moved.

use glam::{DQuat, DVec2};
use nalgebra::{DMatrix, DVector, Vector6};

use crate::track::Parameters;
use crate::track::light::albedo_grid::{self, LogAlbedo, NODES};
use crate::track::light::lamp::{self, AMBIENT, CONTRAST, DIRECTION, DominantLight, GLOSS, LEVEL, TERMS};
use crate::track::light::shading::Shading;

/// The lamp's terms, then the albedo's nodes.
const UNKNOWNS: usize = TERMS + NODES;
/// Gauss-Newton steps at the first key frame. Later ones start close enough for one.
const FIRST_STEPS: usize = 3;
/// The variance by which the level changes between key frames, and that by which the gloss does in a second.
const LEVEL_VARIANCE: f64 = 1.0;
const GLOSS_VARIANCE: f64 = 1e-4;

/// A Gaussian belief, as its information matrix and that matrix times its mean.
#[derive(Clone)]
struct Belief {
    matrix: DMatrix<f64>,
    vector: DVector<f64>,
}

impl Belief {
    fn prior(p: &Parameters) -> Self {
        let mut prior = Self { matrix: DMatrix::zeros(UNKNOWNS, UNKNOWNS), vector: DVector::zeros(UNKNOWNS) };
        prior.matrix.view_mut((TERMS, TERMS), (NODES, NODES)).copy_from(&albedo_grid::prior(p));
        (0..TERMS).for_each(|term| prior.expect(term, DominantLight::usual(p).0[term], DominantLight::prior(p)[term]));
        prior
    }

    fn expect(&mut self, unknown: usize, mean: f64, information: f64) {
        self.matrix[(unknown, unknown)] += information;
        self.vector[unknown] += information * mean;
    }

    /// Adds `shift` to an unknown's mean and `variance` to its variance, by the Sherman-Morrison formula.
    fn diffuse(&mut self, unknown: usize, shift: f64, variance: f64) {
        let column = self.matrix.column(unknown).into_owned();
        let factor = -variance / (1.0 + variance * column[unknown]);
        self.vector.axpy(shift, &column, 1.0);
        self.vector.axpy(factor * self.vector[unknown], &column, 1.0);
        self.matrix.ger(factor, &column, &column, 1.0);
    }

    /// Adds a frame's equations about a lamp and an albedo.
    fn observe(&mut self, shading: &Shading, lamp: DominantLight, albedo: &LogAlbedo, gain: f64, p: &Parameters) {
        for (sample, equation) in shading.samples.iter().zip(lamp.equations(shading, albedo, p)) {
            let row: [(usize, f64); TERMS + 4] = std::array::from_fn(|k| match k.checked_sub(TERMS) {
                None => (k, equation.row[k]),
                Some(corner) => (TERMS + sample.nodes[corner].0, equation.sensitivity * sample.nodes[corner].1),
            });
            let target =
                equation.residual + equation.row.dot(&lamp.0) + equation.sensitivity * sample.log_albedo(albedo);
            // The unknowns are in ascending order, so this fills the lower triangle.
            for (k, &(column, value)) in row.iter().enumerate() {
                let weighted = gain * equation.weight * value;
                self.vector[column] += weighted * target;
                for &(line, other) in &row[k..] {
                    self.matrix[(line, column)] += weighted * other;
                }
            }
        }
        self.matrix.fill_upper_triangle_with_lower_triangle();
    }

    /// The mean, with the lamp's step from `start` damped.
    fn solve(mut self, start: DominantLight, p: &Parameters) -> Option<(DominantLight, LogAlbedo)> {
        (0..TERMS).for_each(|term| self.expect(term, start.0[term], p.lamp_damping));
        let mean = self.matrix.cholesky()?.solve(&self.vector);
        Some((
            DominantLight(mean.fixed_rows::<TERMS>(0).into()).with_possible_contrast(),
            mean.fixed_rows::<NODES>(TERMS).into(),
        ))
    }
}

#[derive(Clone, Copy)]
struct LampKeyFrame {
    /// The head's rotation in it.
    rotation: DQuat,
    /// The filter's lamp after it, and the lamp that fits it alone.
    filtered: DominantLight,
    fitted: DominantLight,
    /// Seconds since.
    age: f64,
}

impl LampKeyFrame {
    /// Degrees by which the head has turned since.
    fn turn(&self, shading: &Shading) -> f64 {
        self.rotation.angle_between(shading.pose.rotation).to_degrees()
    }

    /// How far the lamp has moved since, given the one `fitted` to this frame. An error of the albedo makes the lamp
    /// seem to turn with the head, so that part does not count, nor does a change that is small beside the turn.
    fn lamp_motion(&self, fitted: DominantLight, shading: &Shading, p: &Parameters) -> DVec2 {
        let carried = shading.pose.rotation * self.rotation.inverse() * self.fitted.direction();
        let (change, with_head) =
            (fitted.place() - self.fitted.place(), lamp::stereographic(carried) - self.fitted.place());
        let motion = change - with_head * (change.dot(with_head) / (with_head.length_squared() + 1e-8)).clamp(0.0, 1.0);
        let noise = p.lamp_noise.hypot(p.lamp_noise_per_turn * self.turn(shading)).to_radians();
        motion * motion.length_squared() / (motion.length_squared() + noise * noise)
    }
}

#[derive(Clone)]
pub struct LampFilter {
    prior: Belief,
    belief: Belief,
    albedo: LogAlbedo,
    /// The lamp that fits the last frame alone.
    fitted: DominantLight,
    key: Option<LampKeyFrame>,
}

impl LampFilter {
    pub fn new(p: &Parameters) -> Self {
        let prior = Belief::prior(p);
        Self { belief: prior.clone(), prior, albedo: LogAlbedo::zeros(), fitted: DominantLight::usual(p), key: None }
    }

    /// The lamp of a frame, with nothing learned from it. If `is_switched`, it need not be near the last one.
    pub fn peek(&self, shading: &Shading, is_switched: bool, p: &Parameters) -> DominantLight {
        self.lamp(self.fit(shading, is_switched, p), shading, p)
    }

    /// The same, learning from the frame, which comes `interval` seconds after the last.
    pub fn update(&mut self, shading: &Shading, is_switched: bool, interval: f64, p: &Parameters) -> DominantLight {
        self.fitted = self.fit(shading, is_switched, p);
        let is_due = self.key.as_mut().is_none_or(|key| {
            key.age += interval;
            let moved = key.turn(shading).max(self.fitted.place().distance(key.fitted.place()).to_degrees());
            is_switched
                || key.age > p.longest_lamp_interval
                || (key.age > p.shortest_lamp_interval && moved > p.lamp_keyframe_spacing)
        });
        if is_due && !shading.samples.is_empty() {
            self.add_key_frame(shading, is_switched, p);
        }
        self.lamp(self.fitted, shading, p)
    }

    fn fit(&self, shading: &Shading, is_switched: bool, p: &Parameters) -> DominantLight {
        match self.key {
            _ if shading.samples.is_empty() => self.fitted,
            Some(_) if !is_switched => self.fitted.improved(shading, &self.albedo, p),
            _ => DominantLight::find(shading, &self.albedo, p),
        }
    }

    fn lamp(&self, fitted: DominantLight, shading: &Shading, p: &Parameters) -> DominantLight {
        self.key.map_or(fitted, |key| fitted.with_place(key.filtered.place() + key.lamp_motion(fitted, shading, p)))
    }

    /// Changes nothing if the equations have no solution.
    fn add_key_frame(&mut self, shading: &Shading, is_switched: bool, p: &Parameters) {
        let (predicted, gain, steps) = match &self.key {
            Some(key) => (self.predict(key, shading, is_switched, p), p.lamp_keyframe_gain, 1),
            None => (self.prior.clone(), p.first_lamp_gain, FIRST_STEPS),
        };
        let (mut filtered, mut albedo) = (self.fitted, self.albedo);
        for step in 1..=steps {
            let mut belief = predicted.clone();
            belief.observe(shading, filtered, &albedo, gain, p);
            let Some(solution) = belief.clone().solve(filtered, p) else { return };
            (filtered, albedo) = solution;
            if step == steps {
                (self.belief, self.albedo) = (belief, albedo);
            }
        }
        self.fitted = self.key.map_or(filtered, |_| self.fitted).improved(shading, &albedo, p);
        self.key = Some(LampKeyFrame { rotation: shading.pose.rotation, filtered, fitted: self.fitted, age: 0.0 });
    }

    /// The belief, carried from the last key frame to this one.
    fn predict(&self, key: &LampKeyFrame, shading: &Shading, is_switched: bool, p: &Parameters) -> Belief {
        let motion = key.lamp_motion(self.fitted, shading, p);
        // A lamp that moves with the head shows only as a disagreement that keeps growing.
        let disagreement = self.fitted.place().distance_squared(key.filtered.place() + motion);
        let change = p.lamp_motion_variance * motion.length_squared()
            + p.lamp_disagreement_variance * disagreement.powi(2)
            + if is_switched { p.lamp_switch_variance } else { 0.0 };
        let mut variances = Vector6::repeat(change + p.lamp_walk.powi(2) * key.age);
        (variances[LEVEL], variances[AMBIENT]) = (LEVEL_VARIANCE, change);
        (variances[CONTRAST], variances[GLOSS]) = (p.contrast_change * change, GLOSS_VARIANCE * key.age);
        let mut shifts = Vector6::zeros();
        (shifts[DIRECTION], shifts[DIRECTION + 1]) = motion.into();

        let kept = (-key.age / p.lamp_memory).exp();
        let mut belief = Belief {
            matrix: self.belief.matrix.zip_map(&self.prior.matrix, |now, prior| prior + kept * (now - prior)),
            vector: self.prior.vector.lerp(&self.belief.vector, kept),
        };
        let (usual, prior) = (DominantLight::usual(p), DominantLight::prior(p));
        for term in 0..TERMS {
            belief.diffuse(term, shifts[term], variances[term]);
            // Diffusion weakens the prior too, which holds at all times, so its loss is made good.
            belief.expect(term, usual.0[term], prior[term] - 1.0 / (prior[term].recip() + variances[term]));
        }
        belief
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;
    use crate::Pose;
    use crate::track::light::shading::ShadingSample;
    use crate::track::linearise::cylindrical_grid::GridPoint;

    const INTERVAL: f64 = 1.0 / 30.0;

    fn lamp_at(degrees: f64) -> DVec3 {
        DQuat::from_rotation_y(degrees.to_radians()) * DVec3::new(0.0, -0.4, -1.0).normalize()
    }

    /// A round head, turned by `yaw` degrees, with darker skin towards both ears.
    fn head(yaw: f64, lamp: DVec3) -> Shading {
        let pose = Pose { rotation: DQuat::from_rotation_y(yaw.to_radians()), translation: DVec3::Z * 600.0 };
        let samples = (0..300).map(|index| {
            let (across, down) = (f64::from(index % 20) / 19.0, f64::from(index / 20) / 14.0);
            let outward = DQuat::from_rotation_y(2.8 * (0.5 - across)) * DQuat::from_rotation_x(1.8 * (down - 0.5));
            let normal = pose.rotation * outward * DVec3::NEG_Z;
            ShadingSample {
                normal,
                irradiance: (-5.0 * (across - 0.5).powi(2)).exp() * (0.25 + normal.dot(lamp).max(0.0)),
                weight: -16.0 * normal.z,
                nodes: albedo_grid::nodes(GridPoint(DVec2::new(0.12 + 0.76 * across, down))),
            }
        });
        Shading::new(samples, pose)
    }

    fn degrees(lamp: DominantLight, truth: DVec3) -> f64 {
        lamp.direction().angle_between(truth).to_degrees()
    }

    /// The filter after four seconds of turning 50° to each side, and each frame's lamp.
    fn turned_under(lamp: DVec3, p: &Parameters) -> (LampFilter, Vec<DominantLight>) {
        let mut filter = LampFilter::new(p);
        let yaws = (0..=120).map(|frame| 50.0 * (f64::from(frame) / 60.0 * std::f64::consts::TAU).sin());
        let lamps = yaws.map(|yaw| filter.update(&head(yaw, lamp), false, INTERVAL, p)).collect();
        (filter, lamps)
    }

    #[test]
    fn a_turning_head_tells_its_albedo_from_the_lamp() {
        let (p, truth) = (Parameters::default(), lamp_at(-20.0));
        let alone = degrees(DominantLight::find(&head(50.0, truth), &LogAlbedo::zeros(), &p), truth);
        let worst = turned_under(truth, &p).1[60..].iter().map(|&lamp| degrees(lamp, truth)).fold(0.0, f64::max);
        assert!(alone > 30.0 && worst < 10.0, "{alone}° from one frame, and up to {worst}° filtered");
    }

    #[test]
    fn a_switched_lamp_is_found_in_its_first_frame() {
        let (p, truth) = (Parameters::default(), lamp_at(45.0));
        let found = turned_under(lamp_at(-20.0), &p).0.update(&head(0.0, truth), true, INTERVAL, &p);
        assert!(degrees(found, truth) < 8.0, "{}", degrees(found, truth));
    }

    #[test]
    fn a_moving_lamp_is_followed() {
        let p = Parameters::default();
        let mut filter = turned_under(lamp_at(-20.0), &p).0;
        for truth in (0..30).map(|frame| lamp_at(2.0 * f64::from(frame) - 20.0)) {
            let error = degrees(filter.update(&head(0.0, truth), false, INTERVAL, &p), truth);
            assert!(error < 9.0, "{error}");
        }
    }

    #[test]
    fn a_frame_with_nothing_in_view_keeps_the_lamp() {
        let p = Parameters::default();
        let (mut filter, lamps) = turned_under(lamp_at(-20.0), &p);
        let nothing = Shading::new([].into_iter(), head(0.0, DVec3::NEG_Z).pose);
        assert!(degrees(filter.update(&nothing, true, 1.0, &p), lamps[120].direction()) < 0.01);
    }
}
