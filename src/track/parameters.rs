//! The tracker's tuning values, each with its unit.

/// A name that no field of [`Parameters`] has.
#[derive(Debug, thiserror::Error)]
#[error("there is no parameter `{0}`")]
pub struct UnknownParameter(String);

macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident = $default:expr,)*) => {
        /// The tracker's tuning values, for research: they may change with any release. `examples/vary_parameters.rs`
        /// sets them from the command line.
        ///
        /// ZNCC is the correlation of a frame's detail with an albedo's. A spread is a standard deviation.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct Parameters {
            $($(#[$doc])* pub $name: f64,)*
        }

        impl Default for Parameters {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Parameters {
            /// Sets the field with this name.
            pub fn set(&mut self, name: &str, value: f64) -> Result<(), UnknownParameter> {
                match name {
                    $(stringify!($name) => self.$name = value,)*
                    _ => return Err(UnknownParameter(name.into())),
                }
                Ok(())
            }
        }
    };
}

parameters! {
    // align/motion_model.rs

    /// Seconds in which the predicted velocity falls by a factor of e.
    velocity_memory = 0.65,
    /// The share of the last acceleration that is predicted to go on.
    acceleration_kept = 0.15,
    /// The least spread of a prediction, in degrees.
    prediction_spread = 0.08,
    /// Its growth for each millimetre a frame that the face moves.
    spread_per_speed = 0.025,
    /// Its growth for each millimetre by which predictions have lately missed.
    spread_per_miss = 0.55,
    /// Its limit, in degrees a second. A shaking camera makes predictions miss without turning the head.
    most_turn_spread = 100.0,
    /// The spread of the turn of a face that stays put in the picture, in degrees a frame.
    still_spread = 0.05,
    /// The root of its growth, for each millimetre a frame that the face moves.
    still_spread_per_speed = 2.4,
    /// The share of the skin's speed in a steady turn that counts as such motion.
    steady_turn_share = 0.5,

    // face_model/coarse_to_fine.rs

    /// Millimetres by which predictions must lately have missed for alignment to start at the coarse level.
    erratic_miss = 3.5,
    /// The correlation with the last frame's thumbnail above which it starts at the fine level all the same.
    plain_shift = 0.65,
    /// Millimetres of that miss below which the next frame is drawn ahead.
    smooth_miss = 1.5,
    /// The step in millimetres below which the fine level has converged.
    fine_converged = 0.7,
    /// The same for the coarse level.
    coarse_converged = 3.0,
    /// The most round trips for a frame that follows the last.
    most_trips = 4.0,
    /// The most of those at the coarse level.
    most_coarse_trips = 2.0,
    /// The spread of one step's turn at the fine level, in degrees.
    fine_step_turn = 4.0,
    /// The same at the coarse level, which tells turning from shifting poorly.
    coarse_step_turn = 1.0,
    /// The spread in degrees about the starting pose of an alignment that has no frame before it.
    restart_spread = 1.5,
    /// Millimetres of motion after which the face is drawn again.
    redraw_distance = 10.0,
    /// The relative change of shading that counts as a switched lamp.
    lamp_switch = 0.3,
    /// The share of its usual value below which the recent ZNCC starts RANSAC.
    ransac_below = 0.83,
    /// The share of it below which the face has jolted.
    jolt_below = 0.73,

    // linearise/deformation.rs and align/expression_flow.rs

    /// The spread of a blend shape's weight about the expression that the face was learned with.
    expression_spread = 0.03,
    /// Its growth with the weight.
    expression_tail = 1.0,
    /// The spread of its change, per second.
    expression_speed = 2.0,
    /// How many millimetres of motion a change of 1 in a weight counts as, in the test of convergence.
    expression_extent = 3.0,

    // align/gauss_newton.rs, and the weights of cells

    /// The millimetres by which a round after the first must change the motion, for another to follow.
    settled_round = 0.1,
    /// How many independent samples a cell's detail is worth, against the lasting albedo.
    lasting_gain = 6.0,
    /// The same against the recent albedo.
    recent_gain = 3.8,
    /// What a cell's mean counts beside its detail. Errors of shading go straight into it.
    mean_gain = 0.06,
    /// The weight of the skin that speech moves most, against 1 for the bridge of the nose.
    mobile_skin_weight = 0.55,
    /// The weight of the mesh beyond the landmarks, against 1 for the face.
    rim_weight = 0.45,
    /// The weight of a cell near the outline that is not as bright as skin would be.
    hair_weight = 0.05,
    /// The logarithm of the ratio to skin at which its weight is halfway there.
    skin_spread = 0.55,
    /// What is added to both sides of that ratio, as a share of the irradiance facing the light.
    skin_floor = 0.03,
    /// The least error of a pixel's logarithm, against the lasting albedo.
    lasting_noise = 0.014,
    /// The same against the recent albedo.
    recent_noise = 0.02,
    /// The least error of a cell's place, in pixels. It keeps one sharp edge from outweighing the rest.
    least_flow_error = 0.1,

    // model/learning_rate.rs

    /// The weight in the lasting albedo of a perfect sample.
    lasting_rate = 0.16,
    /// The same on skin that is known, at a ZNCC of 0.15 below `good_zncc`.
    known_rate = 0.18,
    /// The ZNCC above which known skin is hardly learned.
    good_zncc = 0.95,
    /// The least share of a frame in the recent albedo.
    recent_rate = 0.2,
    /// Seconds after which known skin is learned at half the rate.
    settling_time = 10.0,
    /// The ZNCC above which a face that has settled is learned half as often.
    familiar_zncc = 0.78,

    // model/: the shape

    /// Degrees of viewpoint between key frames.
    keyframe_spacing = 5.0,
    /// The most key frames.
    most_keyframes = 40.0,
    /// How many independent samples a key frame's cell is worth.
    keyframe_gain = 10.0,
    /// The same for the first, which defines the albedo and so has no error.
    first_keyframe_gain = 40.0,
    /// The share of the first landmarks' own relief that a face starts with. The rest is the generic face's.
    relief_share = 0.3,
    /// The power of a cell's ZNCC in a key frame's weights.
    keyframe_likeness = 0.5,
    /// The factor on the belief that a key frame has no expression.
    keyframe_rest = 3.0,
    /// The power of the skin's rigidity in a key frame's weights.
    keyframe_rigidity = 0.5,
    /// The spread of a face's true shape about that of its landmarks, across it, in millimetres.
    shape_spread = 2.5,
    /// The same in depth.
    depth_spread = 4.0,
    /// The spread of the first frame's error of yaw, in radians.
    first_yaw_spread = 0.03,
    /// The same of pitch.
    first_pitch_spread = 0.11,
    /// The same of the scale of depth.
    first_depth_spread = 0.1,
    /// How far that bends in with the skull, as a tangent.
    rim_bend = 0.15,

    // light/shading.rs and light/lamp.rs

    /// The share of its weight that a clipped cell loses.
    clipped_distrust = 0.9,
    /// How many independent samples a face's shading is worth. The errors of neighbouring cells go together.
    shading_samples = 38.0,
    /// The spread of one, in the logarithm of brightness.
    shading_spread = 0.21,
    /// The factor on a sample's squared residual in its variance, if it is darker than predicted, as in a cast shadow.
    darker_distrust = 1.0,
    /// The same if it is brighter.
    brighter_distrust = 0.4,
    /// What is added to brightness before its logarithm is taken, as a share of the face's mean.
    shading_floor = 0.16,
    /// The width of the edge of the attached shadow, as a cosine.
    terminator_width = 0.07,
    /// How much darker skin is edge-on than face-on, in the logarithm of brightness.
    limb_darkening = 0.18,
    /// The usual even light, as a share of the lamp's.
    usual_ambient = 0.11,
    /// The spread of its logarithm.
    ambient_spread = 4.5,
    /// The usual power of irradiance that the frame shows. It is 1 for sRGB.
    usual_contrast = 0.9,
    /// Its spread.
    contrast_spread = 1.0,
    /// The spread of a highlight's height, in the logarithm of brightness.
    gloss_spread = 0.24,
    /// The spread of the lamp's direction about the camera's, in radians.
    lamp_spread = 0.7,
    /// The inverse variance of one Gauss-Newton step in each of the lamp's terms.
    lamp_damping = 2.0,

    // light/albedo_grid.rs

    /// The spread of the logarithm of a node's albedo about the generic face's.
    albedo_spread = 0.7,
    /// The same about that of the node beside it.
    albedo_spread_across = 0.26,
    /// The same about that of the node above it.
    albedo_spread_down = 1.8,
    /// The same about that of its mirror image.
    albedo_asymmetry = 0.13,
    /// The share by which the first three variances are greater at the side of the face.
    side_albedo_variance = 2.0,

    // light/lamp_filter.rs

    /// Degrees by which the head or the lamp turns between the filter's key frames.
    lamp_keyframe_spacing = 8.0,
    /// The shortest time between them in seconds, unless a lamp is switched.
    shortest_lamp_interval = 0.15,
    /// The longest.
    longest_lamp_interval = 0.3,
    /// The factor on a key frame's weight.
    lamp_keyframe_gain = 0.5,
    /// The same for the first.
    first_lamp_gain = 3.0,
    /// Seconds for which key frames are remembered.
    lamp_memory = 10.0,
    /// The seeming motion of the lamp, in degrees, of which half is believed while the head is still.
    lamp_noise = 1.5,
    /// Its growth for each degree that the head turns.
    lamp_noise_per_turn = 1.4,
    /// The spread in radians by which a lamp moves unnoticed in a second.
    lamp_walk = 0.005,
    /// The variance that a motion of the lamp adds, as a share of its square.
    lamp_motion_variance = 0.4,
    /// The variance in square radians that is added when a frame's own lamp is a radian from the filter's. It goes with
    /// the fourth power.
    lamp_disagreement_variance = 0.3,
    /// The variance in square radians that a switch adds.
    lamp_switch_variance = 0.5,
    /// The share of those three variances that the contrast gets.
    contrast_change = 0.04,

    // light/sh_fit.rs

    /// The share by which a cell's variance is greater at the edge of the face.
    outer_skin_distrust = 0.3,
    /// The weight that holds the constant term to that of the lamp, as a share of the cells' weight on that term.
    band_0_stiffness = 0.001,
    /// The same for the three first-order terms. It makes them point to the lamp.
    band_1_stiffness = 0.2,
    /// The same for the five second-order terms.
    band_2_stiffness = 0.008,

    // occlusion/mask.rs

    /// The mismatch, beyond the face's usual one, at which cover starts. A mismatch is 1 − ZNCC.
    cover_starts = 0.1,
    /// The same at which it spreads to a neighbouring cell.
    cover_spreads = 0.04,
    /// The same at which it stays.
    cover_stays = 0.04,
    /// The relative error of brightness at which it stays.
    cover_stays_brightness = 0.15,
    /// How much it fades when a lamp is switched.
    cover_fade_relit = 0.3,
    /// How much it fades for each millimetre that the head moves. What rides along must in the end be learned.
    cover_fade_moved = 0.007,

    // fusion/, and its use in face_track.rs

    /// The spread in degrees that a jolt adds.
    jolt_spread = 1.0,
    /// The spread in degrees of the alignment's error in a usual frame.
    alignment_spread = 1.1,
    /// The share by which it is less for a familiar face.
    familiar_relief = 0.65,
    /// Seconds over which the alignment's error changes.
    alignment_error_time = 4.6,
    /// The same in degrees of viewpoint.
    alignment_error_turn = 20.0,
    /// The same in millimetres across the picture.
    alignment_error_shift = 22.0,
    /// The share by which the alignment's variance grows with one check, for each variance of the landmarks beyond `slip_gate`.
    unexplained_gain = 0.42,
    /// Seconds for which it is remembered.
    unexplained_memory = 0.8,
    /// The share of each change of the alignment's error that the lasting albedo learns, and so keeps.
    drift_share = 0.016,
    /// The spread in degrees of the landmarks' constant bias on one person.
    landmark_bias = 1.8,
    /// The factor on the first landmarks' spread in that of the first pose.
    first_error_factor = 1.8,
    /// The spread in degrees up to which the first frame's error is left as the zero of the angles.
    first_error_kept = 3.2,
    /// The most of it that is left, in degrees.
    most_bias = 5.5,
    /// Seconds over which the rest of the landmarks' error changes.
    landmark_error_time = 0.45,
    /// The same in degrees of viewpoint.
    landmark_error_turn = 50.0,
    /// Their noise from run to run, as a share of that error.
    landmark_noise = 1.0,
    /// The part of their error that changes sign with the mirror image, as a share of the rest.
    mirror_scatter = 1.35,
    /// What a landmark's depth counts in their pose, against 1 for its place across the face.
    landmark_depth_trust = 0.2,
    /// The factor on the landmarks' spread.
    landmark_spread = 1.1,
    /// The share of it that changes while a face is followed.
    followed_landmark_share = 0.69,
    /// Its growth in degrees for each degree of turn.
    landmark_spread_per_turn = 0.022,
    /// The number of spreads beyond which a disagreement with the landmarks is taken for a slip of the mesh.
    slip_gate = 3.2,
    /// The number of spreads at which a surprising check counts half.
    outlier_gate = 3.25,
    /// The share of the slip in distance that is corrected. The landmarks' size changes with view and expression.
    distance_share = 0.1,
    /// Seconds in which a correction reaches the reported pose.
    correction_time = 0.028,

    // face_track.rs: checks and recovery

    /// The most seconds between runs of the landmark network.
    longest_check_interval = 1.0,
    /// The variance in square degrees that the mesh may gain between them.
    unchecked_variance = 0.3,
    /// The variance gained in a frame below which its check is collected in the next.
    deferred_variance = 0.15,
    /// The correction in degrees from which the mesh is aligned again from the corrected pose.
    realign_from = 8.0,
    /// The least such correction, in spreads of the landmarks.
    realign_spreads = 1.5,
    /// The factor by which the landmarks must be surer than those that a face was learned from, to replace them.
    better_view = 2.0,
    /// The landmarks' evidence of a face, in log odds, at which a check clears half of the occlusion mask.
    uncovered_evidence = 19.0,
    /// The same as a share of this face's usual evidence, where that is less.
    uncovered_share = 0.85,
    /// The share of cover from which a face is not learned afresh: it would have the cover for skin.
    relearn_cover = 0.2,
    /// The variance in square degrees that is added each second while the network misses a face in plain view.
    unseen_variance = 300.0,
    /// The error for each degree that a face has turned since the network last saw it, in degrees.
    unseen_turn_error = 0.25,
    /// The share of the slip's spread that shows as error. The spread that weighs the checks best is wider than the true one.
    felt_slip_share = 0.55,
    /// The least confidence that is reported.
    least_confidence = 0.35,

    // lens_estimate.rs

    /// The spread of 1/f among cameras, as a share of the assumed value.
    lens_spread = 1.2,
    /// The factor on what the bundle adjustment measures. The albedo was learned with the assumed lens, and hides part
    /// of its error.
    focal_gain = 1.8,
    /// The factor on the spread with which the bundle adjustment measures it.
    focal_spread_factor = 4.0,
    /// The least such spread, as that share.
    least_focal_spread = 0.22,
    /// The spread of the face's place, as a share of the assumed focal length, at which that spread doubles.
    focal_baseline = 0.06,
    /// The number of spreads by which a measurement must contradict the assumption.
    focal_gate = 1.2,
    /// The fastest change of the focal length's logarithm, per second.
    focal_speed = 0.5,

    // lifecycle/loss.rs

    /// The share of a face that must be in the picture.
    least_in_view = 0.35,
    /// The share of a face behind other heads from which the landmarks may be another's.
    partly_hidden = 0.1,
    /// The same from which it is hidden.
    hidden = 0.6,
    /// The lasting ZNCC below which a face that the network does not see is gone.
    gone_zncc = 0.25,
    /// The expected error in degrees from which a face that the network cannot see is given up.
    most_error = 25.0,

    // lifecycle/tracks.rs and lifecycle/association.rs

    /// The ZNCC with the model of someone who is waited for that shows them, wherever they are.
    same_person_zncc = 0.78,
    /// The same near where they were.
    awaited_zncc = 0.65,
    /// The same where it is not in question who this is.
    resume_zncc = 0.55,
    /// Seconds for which a face that is lost leaves its number to one near its place, unless their looks differ.
    inherit_time = 10.0,
    /// Seconds for which the search expects it back there.
    recent_time = 0.7,
    /// The same while others are in view, when the search runs less often.
    recent_time_among_others = 2.0,
    /// Seconds for which a hidden person is waited for.
    wait_time = 4.0,
    /// Seconds for which a face that comes out of hiding may fail to match before it is learned afresh.
    coming_out_time = 0.2,
    /// Seconds for which a bystander is followed after touching nobody.
    bystander_time = 0.67,
    /// Seconds after a cut in which a loss is put down to it.
    cut_time = 0.27,

    // detection/

    /// Seconds between searches for more faces while some are followed.
    search_interval = 0.25,
    /// Seconds between looks for a hidden person.
    hidden_look_interval = 0.09,
    /// The same for one who was lost in mid-picture.
    replaced_look_interval = 0.32,
    /// The least fall of ZNCC, or rise of cover, that starts a look for a passer-by.
    least_trouble = 0.05,

    // expression/

    /// The power of the cosine of the head's turn by which landmarks count less.
    frontal_preference = 4.0,
    /// Seconds over which a value that moves by less than its noise is averaged.
    rest_memory = 0.2,

    // expression/weights.rs

    /// The spread of a weight's change in a second.
    weight_walk = 1.8,
    /// The spread of the weights of the jaw, the cheeks and the brows.
    broad_weight_spread = 0.25,
    /// The same for the lips' finer shapes.
    fine_weight_spread = 0.25,
    /// The pull of every weight towards 0, in millimetres of evidence.
    weight_sparsity = 0.04,
    /// The noise of a weight, in the same unit.
    weight_noise = 0.05,
    /// Seconds over which the neutral face is learned.
    neutral_memory = 20.0,
    /// The share of that rate at which it moves towards an expression that is held.
    neutral_rise = 0.28,
    /// The same at which it takes up a slight one besides.
    neutral_creep = 0.2,
    /// What the alignment's weights count beside the landmarks.
    pixel_share = 0.4,
    /// The factor on those weights. The albedo learns part of an expression, so they read low.
    pixel_gain = 1.7,
    /// The spread of each by itself.
    pixel_weight_spread = 0.3,
    /// Seconds over which its zero is learned.
    pixel_zero_memory = 8.0,
    /// The share of that rate at which it moves.
    pixel_zero_rate = 0.8,

    // expression/lids.rs

    /// The share of the iris's contrast in an eye's openness.
    contrast_share = 0.55,
    /// The share of the eye's network in the rest, which is the gap between the lids.
    eye_gap_share = 0.8,
    /// Seconds over which the gap of an open eye is learned.
    open_gap_memory = 10.0,
    /// The same for its contrast.
    contrast_memory = 0.6,
    /// The share of its rate at which that gap falls.
    open_gap_fall = 0.7,
    /// The same for that contrast.
    contrast_fall = 0.1,
    /// The difference in openness from which one eye winks.
    wink_from = 0.25,
    /// The openness at which a blink starts.
    open_at = 0.9,
    /// The same at which it is complete.
    shut_at = 0.45,
    /// The noise of the openness.
    lid_noise = 0.02,

    // expression/gaze.rs

    /// Millimetres by which the iris seems to move for each radian.
    eyeball_radius = 12.0,
    /// The spread in degrees of one measurement of the eyes' turn.
    gaze_noise = 4.5,
    /// The number of spreads beyond which a miss is a saccade.
    saccade_gate = 0.55,
    /// Seconds in which the turn wanders by its usual spread.
    gaze_walk_time = 0.15,
    /// Seconds in which eyes that are not seen return to the middle.
    gaze_memory = 1.2,
    /// The blink at which an iris counts half.
    iris_halved_at = 0.22,
    /// Seconds over which the difference between the two eyes is learned.
    divergence_memory = 1.0,
    /// The degrees of turn below which it is averaged.
    gaze_tremor = 1.0,
    /// How much the iris is measured from the corners that its network sees, and not from the mesh.
    corner_share = 0.45,
    /// Seconds over which an eye's place in the head is learned.
    eye_place_memory = 10.0,

    // expression/surface.rs

    /// Seconds over which the neutral vertices are learned.
    surface_memory = 6.0,
    /// The share that the mesh takes of what the landmarks show beyond the blend shapes.
    residual_share = 0.5,
    /// The power of the landmarks' quality by which that share falls.
    residual_fade = 0.6,
    /// The noise of that residual, in millimetres.
    residual_noise = 0.3,
}
