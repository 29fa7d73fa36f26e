//! The tracker's kernels and its solver together, on the benchmark's card. That checks the sums themselves.

use glam::{DVec3, UVec2};

use crate::bench::workloads::sums::{Card, photograph};
use crate::gpu::Gpu;
use crate::render::Scene;
use crate::track::Parameters;
use crate::track::align::expression_flow::WeightPrior;
use crate::track::align::gauss_newton::{Start, alternate};
use crate::track::linearise::cell::{COARSE, FINE, LASTING, RECENT};
use crate::track::linearise::deformation::BroadWeights;
use crate::track::linearise::normal_equations::NormalEquations;
use crate::track::linearise::twist::{Twist, apply, between};
use crate::{Light, Picture};

#[test]
fn one_dispatch_gives_a_small_motion_and_a_change_of_light() {
    for index in 0..Gpu::adapters().len().max(1) {
        let mut card = Card::new(&Gpu::new(Some(&index.to_string())).unwrap(), UVec2::splat(200)).unwrap();
        let before = card.scene;
        let pose = before.pose.moved(DVec3::new(0.5, -0.4, 2.0), DVec3::new(0.004, -0.006, 0.006), DVec3::ZERO);
        let after = Scene { pose, light: before.light + Light::ambient(0.1), ..before };
        let (normal, image) = (pose.rotation * DVec3::NEG_Z, photograph(&after));
        for (level, layer) in [(FINE, LASTING), (FINE, RECENT), (COARSE, LASTING)] {
            let cells = card.sums.measure_at(&Picture::grey(200, 200, &image).unwrap(), level).unwrap().0;
            let gains = [LASTING, RECENT].map(|each| f64::from(each == layer));
            let (p, rest) = (Parameters::default(), BroadWeights::zeros());
            let expression_prior = WeightPrior::new(&rest, &rest, 1e-6, &p);
            let start = Start {
                pose: before.pose,
                light: before.light,
                weights: rest,
                motion_prior: NormalEquations::default(),
                expression_prior,
            };
            let solution = alternate(&cells, &vec![1.0; cells.len()], gains, &start, &p);
            let left = between(&apply(&before.pose, &solution.motion), &pose);
            let moved = |motion: &Twist| cells.iter().map(|cell| cell.flow(motion).norm()).sum::<f64>();
            assert!(moved(&left) < 0.2 * moved(&between(&before.pose, &pose)), "{level} {layer}: {left}");
            assert!((solution.light.irradiance(normal) / after.light.irradiance(normal) - 1.0).abs() < 0.02);
        }
    }
}
