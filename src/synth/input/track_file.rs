//! Poses, lights and expressions in the columns that `track` and OpenFace write.

use std::array;
use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use glam::DVec3;

use super::script::default_timestamp;
use super::{Lighting, Script, Shot};
use crate::face::MEAN_ALBEDO;
use crate::face::expression::{NEUTRAL, WEIGHTS, Weights, weight_names};
use crate::io::table::{self, NumberedRow};
use crate::io::text;
use crate::synth::SynthError;
use crate::{Light, Pose};

/// In bytes.
const LARGEST_FILE: u64 = 256 << 20;
/// Where each group starts in [`columns`].
const FRAME: usize = 0;
const FACE: usize = 1;
const TIMESTAMP: usize = 2;
const SUCCESS: usize = 3;
const POSE: usize = 4;
const DIRECTION: usize = 10;
const GREY: usize = 13;
const COLOURS: usize = 22;
const EXPRESSION: usize = 49;
const ALBEDO: usize = EXPRESSION + WEIGHTS;
/// A weight is clamped from this far outside 0 to 1. Beyond, it is in other units.
const OVERSHOOT: f64 = 0.5;
/// Millimetres. A nearer head has its nose at the camera.
const NEAREST: f64 = 50.0;

fn columns() -> Vec<String> {
    let plain =
        "frame face_id timestamp success pose_Tx pose_Ty pose_Tz pose_Rx pose_Ry pose_Rz light_x light_y light_z";
    let harmonics =
        ["sh", "sh_r", "sh_g", "sh_b"].into_iter().flat_map(|set| (0..9).map(move |k| format!("{set}_{k}")));
    plain
        .split(' ')
        .map(String::from)
        .chain(harmonics)
        .chain(weight_names().chain(["albedo"]).map(String::from))
        .collect()
}

/// A track's frames, in order, with one face in each.
#[derive(Clone, Debug)]
pub struct TrackFile {
    path: PathBuf,
    frames: Vec<NumberedRow>,
}

impl TrackFile {
    /// Reads CSV or JSON Lines. Where a frame has several faces, the one of the frame before is followed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, SynthError> {
        let path = path.as_ref();
        let text = text::read(path, LARGEST_FILE).map_err(|cause| SynthError::input(path, cause))?;
        let frames = table::read(&text, &columns()).and_then(one_a_frame);
        Ok(Self { path: path.into(), frames: frames.map_err(|cause| SynthError::input(path, cause))? })
    }

    /// The poses and expressions, under the track's own light if it has any, else the default.
    ///
    /// A lost frame holds the pose before it; those at the start take the first.
    pub fn script(&self) -> Result<Script, SynthError> {
        let poses = self.each(|row| {
            let Some([x, y, z, angles @ ..]) = group::<6>(row, POSE)? else { return Ok(None) };
            if z < NEAREST {
                return Err(format!("pose_Tz is {z}, but it must be at least {NEAREST}, in millimetres"));
            }
            if let Some(angle) = angles.iter().find(|angle| angle.abs() > std::f64::consts::TAU) {
                return Err(format!("a rotation is {angle}, but rotations are in radians"));
            }
            Ok(Some(Pose::from_angles(angles.into(), DVec3::new(x, y, z))))
        })?;
        let held_poses = held(&poses).ok_or_else(|| self.lacks("a pose, in pose_Tx to pose_Rz"))?;
        let expressions = held(&self.each(|row| expression(row).map(Some))?).unwrap_or_default();
        let times: Vec<_> = self.frames.iter().map(|(_, row)| row[TIMESTAMP] - self.frames[0].1[TIMESTAMP]).collect();
        // OpenFace gives every image of a folder the time 0.
        let is_timed = times[0] == 0.0 && times.is_sorted_by(|a, b| a < b);
        let shot = |(index, pose): (usize, Pose)| Shot {
            timestamp: if is_timed { times[index] } else { default_timestamp(index) },
            tracked: poses[index].is_some(),
            pose,
            lighting: Lighting::default(),
            expression: expressions[index],
        };
        let script = Script { shots: held_poses.into_iter().enumerate().map(shot).collect() };
        Ok(script.lit_by(&self.lights_if_any()?.unwrap_or_default()))
    }

    /// The light of each frame, on the scale of true albedos if the track has the column `albedo`. Lost frames hold it as they hold the pose.
    pub fn lights(&self) -> Result<Vec<Lighting>, SynthError> {
        self.lights_if_any()?.ok_or_else(|| self.lacks("a light, in sh_0 to sh_8"))
    }

    /// Whether any frame has a light.
    pub fn has_light(&self) -> bool {
        self.frames.iter().any(|(_, row)| row[GREY..EXPRESSION].iter().any(|value| !value.is_nan()))
    }

    fn lights_if_any(&self) -> Result<Option<Vec<Lighting>>, SynthError> {
        // Each row has the estimate so far, so a face's last is the best.
        let stated = self.frames.iter().map(|(_, row)| row).filter(|row| !row[ALBEDO].is_nan());
        let albedos: HashMap<_, _> = stated.map(|row| (row[FACE].to_bits(), row[ALBEDO])).collect();
        let lights = self.each(|row| {
            if row[ALBEDO] <= 0.0 || row[ALBEDO] > 10.0 {
                return Err(format!("albedo is {}, but it is a share of the light, such as 0.3", row[ALBEDO]));
            }
            let gain = albedos.get(&row[FACE].to_bits()).map_or(1.0, |albedo| f64::from(MEAN_ALBEDO) / albedo);
            let colours = group::<27>(row, COLOURS)?.map(|all| array::from_fn(|c| Light(all.as_chunks().0[c])));
            let channels = colours.or(group(row, GREY)?.map(|grey| [Light(grey); 3]));
            let direction = group(row, DIRECTION)?.map(DVec3::from);
            Ok(channels.map(|channels| Lighting::from_coefficients(channels, direction).scaled(gain)))
        })?;
        Ok(held(&lights))
    }

    /// What `read` makes of each frame that is not lost.
    fn each<T>(&self, read: impl Fn(&[f64]) -> Result<Option<T>, String>) -> Result<Vec<Option<T>>, SynthError> {
        let frame = |(line, row): &NumberedRow| match row[SUCCESS] {
            0.0 => Ok(None),
            _ => read(row).map_err(|cause| SynthError::input(&self.path, format!("line {line}: {cause}"))),
        };
        self.frames.iter().map(frame).collect()
    }

    fn lacks(&self, what: &str) -> SynthError {
        SynthError::input(&self.path, format!("no frame has {what}"))
    }
}

fn one_a_frame(mut rows: Vec<NumberedRow>) -> Result<Vec<NumberedRow>, String> {
    if rows.iter().any(|(_, row)| !row[FRAME].is_nan()) {
        if let Some((line, _)) = rows.iter().find(|(_, row)| row[FRAME].is_nan()) {
            return Err(format!("line {line} has no frame number"));
        }
        rows.sort_by(|a, b| a.1[FRAME].total_cmp(&b.1[FRAME]));
    }
    let (mut frames, mut followed) = (Vec::new(), f64::NAN);
    for faces in rows.chunk_by(|a, b| a.1[FRAME] == b.1[FRAME]) {
        let differs = |a: &NumberedRow, b: &NumberedRow| a.1.iter().zip(&b.1).any(|(a, b)| a.total_cmp(b).is_ne());
        let clash =
            |pair: &&[NumberedRow]| pair[0].1[FACE].total_cmp(&pair[1].1[FACE]).is_eq() && differs(&pair[0], &pair[1]);
        if let Some([(first, row), (second, _)]) = faces.windows(2).find(clash) {
            return Err(format!("lines {first} and {second} are both frame {}; renumber one", row[FRAME]));
        }
        let mut found = faces.iter().filter(|(_, row)| row[SUCCESS] != 0.0);
        let chosen = found.clone().find(|(_, row)| row[FACE] == followed).or_else(|| found.next());
        followed = chosen.map_or(followed, |(_, row)| row[FACE]);
        frames.push(chosen.unwrap_or(&faces[0]).clone());
    }
    if frames.len() > Script::MAX_FRAMES {
        return Err(format!("it has {} frames, over the limit of {}", frames.len(), Script::MAX_FRAMES));
    }
    Ok(frames)
}

/// `N` values that must be all given or all absent.
fn group<const N: usize>(row: &[f64], first: usize) -> Result<Option<[f64; N]>, String> {
    let values: [f64; N] = array::from_fn(|index| row[first + index]);
    match values.iter().position(|value| value.is_nan()) {
        None => Ok(Some(values)),
        Some(_) if values.iter().all(|value| value.is_nan()) => Ok(None),
        Some(index) => Err(format!("{} is missing", columns()[first + index])),
    }
}

/// A weight that is not given is 0.
fn expression(row: &[f64]) -> Result<Weights, String> {
    let values = &row[EXPRESSION..][..WEIGHTS];
    match weight_names().zip(values).find(|&(_, &value)| (value - value.clamp(0.0, 1.0)).abs() > OVERSHOOT) {
        Some((name, value)) => Err(format!("{name} is {value}, but weights run from 0 to 1")),
        None => Ok(array::from_fn(|k| if values[k] > 0.0 { values[k].min(1.0) as f32 } else { 0.0 })),
    }
}

fn held<T: Copy>(values: &[Option<T>]) -> Option<Vec<T>> {
    let mut last = values.iter().flatten().next().copied()?;
    let hold = |value: &Option<T>| {
        last = value.unwrap_or(last);
        last
    };
    Some(values.iter().map(hold).collect())
}

impl Script {
    /// The script as CSV that [`TrackFile`] reads. Its column `tracked` is 0 where a pose was held.
    pub fn to_csv(&self) -> String {
        to_csv(&self.shots, &[], |_| Vec::new())
    }
}

/// The same with `more` columns, which `cells` fills for the shot with an index.
pub(in crate::synth) fn to_csv(shots: &[Shot], more: &[String], cells: impl Fn(usize) -> Vec<f64>) -> String {
    let is_white = |shot: &Shot| shot.lighting.channels.iter().all(|light| *light == shot.lighting.channels[0]);
    let columns = columns();
    let plain = &columns[POSE..if shots.iter().all(is_white) { COLOURS } else { EXPRESSION }];
    let weights =
        &columns[EXPRESSION..][..if shots.iter().all(|shot| shot.expression == NEUTRAL) { 0 } else { WEIGHTS }];
    let mut csv = format!("frame,timestamp,tracked,{}", [plain, weights, more].concat().join(","));
    for (index, Shot { timestamp, tracked, pose, lighting, expression }) in shots.iter().enumerate() {
        let vectors = [pose.translation, pose.angles(), lighting.main.direction].map(|vector| vector.to_array());
        let lights = [lighting.grey()].into_iter().chain(lighting.channels).flat_map(|light| light.0);
        let values = vectors.into_iter().flatten().chain(lights).take(plain.len());
        // Writing to a string cannot fail.
        _ = write!(csv, "\n{},{timestamp:.6},{}", index + 1, u8::from(*tracked));
        for value in values.chain(expression.map(f64::from).into_iter().take(weights.len())) {
            _ = write!(csv, ",{value:.6}");
        }
        cells(index).iter().for_each(|value| _ = write!(csv, ",{value:.2}"));
    }
    csv + "\n"
}
