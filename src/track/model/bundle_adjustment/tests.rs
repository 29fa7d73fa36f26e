use super::*;
use crate::face::Face;
use crate::track::linearise::deformation::basis_at;
use crate::track::linearise::twist::Twist;
use crate::track::model::shape_prior::nodes_at;

#[test]
fn blocks_give_the_plain_factor_and_refuse_what_has_none() {
    let mut random = fastrand::Rng::with_seed(1);
    for size in [1, 24, 25, 70] {
        let root = DMatrix::from_fn(size, size, |_, _| random.f64() - 0.5);
        let mut matrix = root.tr_mul(&root) + DMatrix::identity(size, size);
        let [plain, by_blocks] = [matrix.clone().cholesky(), cholesky_by_blocks(matrix.clone())];
        assert!((plain.unwrap().l() - by_blocks.unwrap().l()).amax() < 1e-10, "{size}");
        matrix[(size - 1, size - 1)] = -1.0;
        assert!(cholesky_by_blocks(matrix).is_none());
    }
}

const FOCAL_PIXELS: f64 = 500.0;

fn key(pose: Pose, focal: f64) -> KeyFrame {
    KeyFrame {
        pose,
        focal,
        expression: BroadWeights::zeros(),
        expression_change: BroadWeights::zeros(),
        observations: Vec::new(),
    }
}

fn pose(index: usize) -> Pose {
    let step = index as f64;
    let angles = DVec3::new(0.25 * (1.3 * step).sin(), 0.5 * (0.8 * step).sin(), 0.1 * step.sin());
    Pose::from_angles(angles, DVec3::new(60.0 * (0.6 * step).sin(), -20.0, 500.0))
}

#[test]
fn the_jacobians_match_finite_differences() {
    let (at, point, step) = (pose(2), DVec3::new(40.0, 30.0, 15.0), 1e-5);
    let exact = key(at, FOCAL_PIXELS).projector()(point);
    let check = |moved: PointJacobian, column: Vector2<f64>| {
        let numerical = Vector2::from(((moved.pixel - exact.pixel) / step).to_array());
        assert!((numerical - column).norm() < 1e-3 * column.norm().max(1.0), "{numerical} is not {column}");
    };
    for axis in 0..6 {
        check(
            key(apply(&at, &Twist::ith(axis, step)), FOCAL_PIXELS).projector()(point),
            exact.by_pose.column(axis).into(),
        );
    }
    for axis in 0..3 {
        check(key(at, FOCAL_PIXELS).projector()(point + step * DVec3::AXES[axis]), exact.by_point.column(axis).into());
    }
    check(key(refocused(&at, 1.0 + step), FOCAL_PIXELS * (1.0 + step)).projector()(point), exact.by_focal);
}

/// Adjusts the generic face to exact views of a deeper one, from poses that turn too little and the `assumed` lens.
fn adjusted(assumed: f64) -> Bundle {
    let base = &Face::generic().mesh.positions;
    let mut bundle = Bundle::new(base.clone(), &Parameters::default());
    let start = |index| {
        refocused(&Pose::from_angles(0.9 * pose(index).angles(), pose(index).translation), assumed / FOCAL_PIXELS)
    };
    for index in 0..12 {
        let project = key(pose(index), FOCAL_PIXELS).projector();
        let observe = |vertex: &Vec3| {
            // The true point lies on the ray through which the first view's texture was laid on the base.
            let (base, first) = (vertex.as_dvec3(), start(0).camera_from_head(vertex.as_dvec3()));
            let ray = (first.truncate() / first.z * assumed / FOCAL_PIXELS).extend(1.0);
            let tried = project(pose(0).head_from_camera(ray * (pose(0).translation.z + 1.1 * base.z))).pixel;
            let (normal, rhs, by_focal) = (100.0 * Matrix2::identity(), Vector2::zeros(), Vector3::zeros());
            Observation { base, nodes: nodes_at(base), shapes: basis_at(base), tried, normal, rhs, by_focal }
        };
        bundle
            .adjust(vec![KeyFrame { observations: base.iter().map(observe).collect(), ..key(start(index), assumed) }]);
    }
    bundle
}

#[test]
fn the_poses_converge_to_the_true_ones() {
    let bundle = adjusted(FOCAL_PIXELS);
    for (index, found) in bundle.poses().enumerate() {
        let error = found.rotation.angle_between(pose(index).rotation).to_degrees();
        assert!(error < 0.6, "key frame {index} is {error}° off");
    }
}

#[test]
fn the_focal_length_is_measured_from_a_wrong_one() {
    for assumed in [300.0, FOCAL_PIXELS, 800.0] {
        let measured = 1.0 / adjusted(assumed).lens.unwrap().mean;
        assert!((measured / FOCAL_PIXELS - 1.0).abs() < 0.12, "{measured} from {assumed}");
    }
}
